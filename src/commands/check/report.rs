//! What `check` found.

use serde::Serialize;

use super::excerpt::Excerpt;
use crate::checks::{CONTROLS, Control, Severity, Values};
use crate::input::manifest;
use crate::input::repository::Skipped;
use crate::standard::Release;

/// Reported like a control, though only a manifest can have it.
pub static UNKNOWN_FIELD: Control = Control {
    name: "unknownField",
    level: None,
    numbers: "",
    why: "The API server drops a field that it does not know, so a misspelt, miscased or misplaced \
          setting has no effect. Only a manifest can show one.",
    fields: &[],
    history: &[],
    fix: "Correct the field's name, or move it to where it belongs.",
    values: Values::Inexcusable,
    risks: &[],
};

/// Reported like a control, though only an exemption can have it.
pub static EXEMPTION_LIMITS: Control = Control {
    name: "exemptionLimits",
    why: "The configuration can ask more of a more dangerous exemption: an end date, a link, or \
          pins. The webhook refuses one that falls short.",
    fix: "Give the exemption what the limit asks for, or take out its most dangerous grants.",
    ..UNKNOWN_FIELD
};

/// Every control that a report can name.
pub fn controls() -> impl Iterator<Item = &'static Control> {
    CONTROLS.iter().copied().chain([&UNKNOWN_FIELD, &EXEMPTION_LIMITS])
}

pub struct Report {
    pub verdicts: Vec<Checked>,
    /// Inputs that could not be read.
    pub errors: Vec<manifest::Error>,
    pub skipped: Vec<Skipped>,
    /// The version of Kubernetes that `latest` was taken to mean.
    pub release: Release,
}

impl Report {
    pub fn new(release: Release) -> Self {
        Self { verdicts: Vec::new(), errors: Vec::new(), skipped: Vec::new(), release }
    }

    pub fn joined(mut self, mut later: Self) -> Self {
        self.verdicts.append(&mut later.verdicts);
        self.errors.append(&mut later.errors);
        self.skipped.append(&mut later.skipped);
        self
    }

    /// By file and line, and each once, though several roots can share a file.
    pub fn sort_unjudged(&mut self) {
        self.errors.sort();
        self.errors.dedup();
        self.skipped.sort();
        self.skipped.dedup();
    }

    pub fn hide_exempted(&mut self) {
        for verdict in &mut self.verdicts {
            verdict.findings.retain(|it| it.exemption.is_none());
        }
    }

    pub fn refused(&self) -> usize {
        self.verdicts.iter().filter(|verdict| !verdict.allowed).count()
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = (&Checked, &Diagnostic)> {
        self.verdicts
            .iter()
            .flat_map(|verdict| verdict.findings.iter().map(move |it| (verdict, it)))
    }
}

/// One workload, or an exemption that is past the limits. The field names are the keys of the JSON format.
#[derive(Serialize)]
pub struct Checked {
    pub file: String,
    pub line: usize,
    /// The kustomization or the chart that built it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub policy: String,
    pub allowed: bool,
    /// The built-in's words.
    pub violation: Option<String>,
    pub findings: Vec<Diagnostic>,
}

impl Checked {
    pub fn subject(&self) -> String {
        let root = self.root.as_ref().map(|root| format!(" from {root}")).unwrap_or_default();
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        format!("{} {}{slash}{}{root}", self.kind, self.namespace, self.name)
    }
}

#[derive(Serialize)]
pub struct Diagnostic {
    pub control: &'static str,
    #[serde(serialize_with = "serialize_severity")]
    pub severity: Severity,
    pub message: String,
    pub path: String,
    /// The workload's own, unless a patch set the field.
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The exemption that excuses it.
    pub exemption: Option<String>,
    /// What to change.
    pub help: String,
    /// Whether `plimsoll fix` makes that change, unless another overlay stands in its way.
    pub fixable: bool,
    /// More that the reader should know, such as why an exemption missed.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub excerpt: Excerpt,
}

impl Diagnostic {
    pub fn is_open(&self, severity: Severity) -> bool {
        self.severity == severity && self.exemption.is_none()
    }

    pub fn place(&self) -> String {
        format!("{}:{}:{}", self.file, self.line, self.column)
    }

    /// Everything on one line, for formats that show no source.
    pub fn sentence(&self, verdict: &Checked) -> String {
        let notes: String = self.notes.iter().map(|note| format!(" Note: {note}")).collect();
        format!("{}: {}. {}{notes}", verdict.subject(), self.message, self.help)
    }
}

pub fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

fn serialize_severity<S: serde::Serializer>(severity: &Severity, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(severity_name(*severity))
}
