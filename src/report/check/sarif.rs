//! SARIF 2.1.0, for code scanning.

use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Diagnostic, Report, UNKNOWN_FIELD, Verdict, severity_name};
use crate::checks::CONTROLS;
use crate::manifest;
use crate::report::terminal::printable;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut rules: Vec<_> = CONTROLS
        .iter()
        .map(|it| rule(it.name, it.why, it.fix))
        .collect();
    rules.push(rule(
        UNKNOWN_FIELD,
        "The API server drops a field that it does not know, so the setting has no effect.",
        "Correct the field's name, or move it to where it belongs.",
    ));
    let results: Vec<_> = report
        .diagnostics()
        .map(|(verdict, it)| result(verdict, it))
        .collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "plimsoll", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.errors.is_empty(),
                "toolExecutionNotifications": report.errors.iter().map(notification).collect::<Vec<_>>(),
            }],
            "results": results,
        }],
    });
    writeln!(out, "{log:#}")
}

fn rule(id: &str, why: &str, fix: &str) -> Value {
    json!({
        "id": id,
        "shortDescription": {"text": id},
        "fullDescription": {"text": why},
        "help": {"text": fix},
    })
}

fn result(verdict: &Verdict, it: &Diagnostic) -> Value {
    let region =
        json!({"startLine": it.line, "startColumn": it.column, "endColumn": it.excerpt.end_column});
    let mut result = json!({
        "ruleId": it.control,
        "level": severity_name(it.severity),
        "message": message(&it.sentence(verdict)),
        "locations": [{"physicalLocation": {"artifactLocation": artifact(&verdict.file), "region": region}}],
    });
    if let Some(name) = &it.exemption {
        let justification = format!("PodSecurityExemption {name}");
        result["suppressions"] = json!([{"kind": "external", "justification": justification}]);
    }
    result
}

fn notification(error: &manifest::Error) -> Value {
    let mut location = json!({"artifactLocation": artifact(&error.file)});
    if let Some(at) = error.position {
        location["region"] = json!({"startLine": at.line, "startColumn": at.column});
    }
    json!({"level": "error", "message": message(&error.cause), "locations": [{"physicalLocation": location}]})
}

/// Even plain text can embed a link, written `[text](target)`; a space keeps it text.
fn message(text: &str) -> Value {
    json!({"text": printable(text).replace("](", "] (")})
}

fn artifact(file: &str) -> Value {
    let scheme = if Path::new(file).is_absolute() {
        "file://"
    } else {
        ""
    };
    let path = file.replace(MAIN_SEPARATOR, "/");
    json!({"uri": format!("{scheme}{}", utf8_percent_encode(&path, NOT_IN_A_PATH))})
}
