//! SARIF 2.1.0, for code scanning.

use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::controls::controls;
use super::diagnostic::{Diagnostic, severity_name};
use super::report::{Checked, Report};
use crate::checks::{Control, Severity};
use crate::commands::explain::markdown;
use crate::commands::output;
use crate::commands::output::terminal::printable;
use crate::input::manifest::{Error, Position};
use crate::input::repository::STDIN;

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// GitHub refuses a whole file for a run with more.
const MOST_RESULTS: usize = 25_000;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let rules: Vec<_> = controls().map(rule).collect();
    let mut found: Vec<_> = report.diagnostics().collect();
    let mut cut = None;
    if found.len() > MOST_RESULTS {
        found.sort_by_key(|(_, found)| {
            (found.exemption.is_some(), found.severity != Severity::Error)
        });
        let left_out = found.drain(MOST_RESULTS..).count();
        let text =
            format!("GitHub takes {MOST_RESULTS} results, so the {left_out} mildest are left out");
        output::warning(&text);
        cut = Some(json!({"level": "warning", "message": message(&text)}));
    }
    let results: Vec<_> =
        found.into_iter().map(|(verdict, found)| result(verdict, found)).collect();
    let errors = report.errors.iter().map(|error| notification("error", error));
    let skipped = report.skipped.iter().map(|skipped| {
        let position = Some(Position { line: skipped.line, column: 1 });
        notification(
            "warning",
            &Error { file: skipped.file.as_str().into(), position, cause: skipped.sentence() },
        )
    });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "plimsoll", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.errors.is_empty(),
                "toolExecutionNotifications": cut.into_iter().chain(errors).chain(skipped).collect::<Vec<_>>(),
            }],
            "results": results,
        }],
    });
    writeln!(out, "{log:#}")
}

fn rule(control: &Control) -> Value {
    json!({
        "id": control.name,
        "shortDescription": {"text": control.name},
        "fullDescription": {"text": control.why},
        "help": {"text": control.fix, "markdown": markdown::control(control)},
    })
}

fn result(verdict: &Checked, found: &Diagnostic) -> Value {
    let region = json!({"startLine": found.line, "startColumn": found.column, "endColumn": found.excerpt.end_column()});
    let mut result = json!({
        "ruleId": found.control,
        "level": severity_name(found.severity),
        "message": message(&verdict.sentence(found)),
        "locations": [{"physicalLocation": {"artifactLocation": artifact(&found.file), "region": region}}],
    });
    if let Some(name) = &found.exemption {
        let justification = format!("PodSecurityExemption {name}");
        result["suppressions"] = json!([{"kind": "external", "justification": justification}]);
    }
    result
}

fn notification(level: &str, error: &Error) -> Value {
    let mut location = json!({"artifactLocation": artifact(&error.file)});
    if let Some(at) = error.position {
        location["region"] = json!({"startLine": at.line, "startColumn": at.column});
    }
    json!({"level": level, "message": message(&error.cause), "locations": [{"physicalLocation": location}]})
}

/// Even plain text can embed a link, written `[text](target)`; a space keeps it text.
fn message(text: &str) -> Value {
    json!({"text": printable(text).replace("](", "] (")})
}

/// Code scanning takes only what could be a path in the repository.
fn artifact(file: &str) -> Value {
    let is_piped = file == STDIN || file == "/dev/stdin" || file.starts_with("/dev/fd/");
    let file = if is_piped { "stdin" } else { file };
    let scheme = if Path::new(file).is_absolute() { "file://" } else { "" };
    let path = file.replace(MAIN_SEPARATOR, "/");
    json!({"uri": format!("{scheme}{}", utf8_percent_encode(&path, NOT_IN_A_PATH))})
}
