//! What `check` found, and its five formats.

mod excerpt;
pub mod github;
pub mod json;
pub mod junit;
pub mod sarif;
pub mod text;

use serde::Serialize;

use crate::checks::{CONTROLS, Control, Severity, Values};
use crate::manifest;
pub use excerpt::Excerpt;

/// Reported like a control, though only a manifest can have it.
pub static UNKNOWN_FIELD: Control = Control {
    name: "unknownField",
    level: None,
    why: "The API server drops a field that it does not know, so a misspelt, miscased or misplaced \
          setting has no effect. Only a manifest can show one.",
    fields: &[],
    history: &[],
    fix: "Correct the field's name, or move it to where it belongs.",
    values: Values::Inexcusable,
};

/// Every control that a report can name.
pub fn controls() -> impl Iterator<Item = &'static Control> {
    CONTROLS.iter().copied().chain([&UNKNOWN_FIELD])
}

#[derive(Default)]
pub struct Report {
    pub verdicts: Vec<Verdict>,
    /// Inputs that could not be judged.
    pub errors: Vec<manifest::Error>,
}

impl Report {
    pub fn add(&mut self, judged: Result<Option<Verdict>, manifest::Error>) {
        match judged {
            Ok(verdict) => self.verdicts.extend(verdict),
            Err(error) => self.errors.push(error),
        }
    }

    /// By file and line, and each once, though the inputs were read twice.
    pub fn sort_errors(&mut self) {
        self.errors.sort();
        self.errors.dedup();
    }

    pub fn refused(&self) -> usize {
        self.verdicts.iter().filter(|verdict| !verdict.allowed).count()
    }

    fn diagnostics(&self) -> impl Iterator<Item = (&Verdict, &Diagnostic)> {
        self.verdicts
            .iter()
            .flat_map(|verdict| verdict.findings.iter().map(move |it| (verdict, it)))
    }
}

/// One workload. The field names are the keys of the JSON format.
#[derive(Serialize)]
pub struct Verdict {
    pub file: String,
    pub line: usize,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub policy: String,
    pub allowed: bool,
    /// The built-in's words.
    pub violation: Option<String>,
    pub findings: Vec<Diagnostic>,
}

impl Verdict {
    fn subject(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace, self.name)
    }
}

#[derive(Serialize)]
pub struct Diagnostic {
    pub control: &'static str,
    #[serde(serialize_with = "serialize_severity")]
    pub severity: Severity,
    pub message: String,
    pub path: String,
    pub line: usize,
    pub column: usize,
    /// The exemption that excuses it.
    pub exemption: Option<String>,
    /// What to change.
    pub help: String,
    /// Whether `plimsoll fix` makes that change.
    pub fixable: bool,
    /// More that the reader should know, such as why an exemption missed.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub excerpt: Excerpt,
}

impl Diagnostic {
    fn is_open(&self, severity: Severity) -> bool {
        self.severity == severity && self.exemption.is_none()
    }

    /// Everything on one line, for formats that show no source.
    pub fn sentence(&self, verdict: &Verdict) -> String {
        let notes: String = self.notes.iter().map(|note| format!(" Note: {note}")).collect();
        format!("{}: {}. {}{notes}", verdict.subject(), self.message, self.help)
    }
}

fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

fn serialize_severity<S: serde::Serializer>(severity: &Severity, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(severity_name(*severity))
}
