//! What `check` found.

use serde::Serialize;

use super::diagnostic::Diagnostic;
use crate::input::manifest::{self, Object};
use crate::input::repository::Skipped;
use crate::standard::{Namespace, Release};

/// What came of one object.
pub enum Outcome {
    Checked(Checked),
    Skipped(Skipped),
    Unreadable(manifest::Error),
}

pub struct Report {
    pub verdicts: Vec<Checked>,
    /// Inputs that could not be read.
    pub errors: Vec<manifest::Error>,
    pub skipped: Vec<Skipped>,
    /// The control of each finding that the baseline took out.
    pub known: Vec<&'static str>,
    /// The version of Kubernetes that `latest` was taken to mean.
    pub release: Release,
}

impl Extend<Outcome> for Report {
    fn extend<T: IntoIterator<Item = Outcome>>(&mut self, outcomes: T) {
        for outcome in outcomes {
            match outcome {
                Outcome::Checked(checked) => self.verdicts.push(checked),
                Outcome::Skipped(skipped) => self.skipped.push(skipped),
                Outcome::Unreadable(error) => self.errors.push(error),
            }
        }
    }
}

impl Report {
    pub fn new(release: Release) -> Self {
        Self { verdicts: vec![], errors: vec![], skipped: vec![], known: vec![], release }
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
            verdict.findings.retain(|found| found.exemption.is_none());
        }
    }

    /// How many fail the run.
    pub fn refused(&self) -> usize {
        self.verdicts.iter().filter(|verdict| verdict.fails()).count()
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = (&Checked, &Diagnostic)> + Clone {
        self.verdicts
            .iter()
            .flat_map(|verdict| verdict.findings.iter().map(move |found| (verdict, found)))
    }
}

/// One workload, or an exemption that is past the limits. The field names are the keys of the JSON format.
#[derive(Serialize)]
pub struct Checked {
    pub file: String,
    pub line: usize,
    /// What built it: a kustomization, a chart, or a release of one.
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
    /// It is refused only for what the baseline records.
    #[serde(skip)]
    pub is_known: bool,
}

impl Checked {
    /// Allowed, so far.
    pub fn new(object: &Object, namespace: &Namespace) -> Self {
        Self {
            file: object.file.to_string(),
            line: object.position().line,
            root: object.origin.as_ref().map(|origin| origin.root.to_string()),
            kind: object.kind().to_owned(),
            namespace: namespace.name.clone(),
            name: object.name().to_owned(),
            policy: namespace.enforced().to_string(),
            allowed: true,
            violation: None,
            findings: Vec::new(),
            is_known: false,
        }
    }

    pub fn fails(&self) -> bool {
        !self.allowed && !self.is_known
    }

    pub fn subject(&self) -> String {
        let root = self.root.as_ref().map(|root| format!(" from {root}")).unwrap_or_default();
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        format!("{} {}{slash}{}{root}", self.kind, self.namespace, self.name)
    }

    /// One of its findings on one line, for formats that show no source.
    pub fn sentence(&self, found: &Diagnostic) -> String {
        let notes: String = found.notes.iter().map(|note| format!(" Note: {note}")).collect();
        format!("{}: {}. {}{notes}", self.subject(), found.message, found.help)
    }
}
