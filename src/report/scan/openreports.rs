//! `openreports.io/v1alpha1` Reports, as YAML that `kubectl apply` takes.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{SHADOWED, upcoming};
use crate::report::granted;
use crate::survey::readiness::{Readiness, Survey};
use crate::survey::{Group, Status, Summary, entries};

/// `kubectl apply` copies an object into an annotation, which may hold 256 KiB.
const MOST_RESULTS: usize = 250;

pub fn write(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    for namespace in &survey.namespaces {
        let unread = namespace
            .unread
            .iter()
            .map(|what| result(namespace, "unread", "error", format!("could not be read: {what}")));
        let judged = namespace.workloads.iter().flat_map(|group| results(namespace, group));
        let mut results = unread.chain(judged).peekable();
        // Even an empty one is written, so that it replaces that of the last scan.
        for part in 1.. {
            let mut chunk: Vec<_> = results.by_ref().take(MOST_RESULTS).collect();
            for result in &mut chunk {
                result["timestamp"] = json!({"seconds": survey.now.as_second(), "nanos": 0});
            }
            let text = serde_saphyr::to_string(&report(namespace, part, &chunk));
            write!(out, "---\n{}", text.map_err(io::Error::other)?)?;
            if results.peek().is_none() {
                break;
            }
        }
    }
    Ok(())
}

fn report(namespace: &Readiness, part: usize, results: &[Value]) -> Value {
    let count = |outcome| (outcome, results.iter().filter(|it| it["result"] == outcome).count());
    json!({
        "apiVersion": "openreports.io/v1alpha1",
        "kind": "Report",
        "metadata": {
            "name": if part == 1 { "plimsoll".to_owned() } else { format!("plimsoll-{part}") },
            "namespace": namespace.name(),
            "labels": {"app.kubernetes.io/managed-by": "plimsoll"},
        },
        "source": "plimsoll",
        "summary": Value::from_iter(["pass", "fail", "warn", "error", "skip"].map(count)),
        "results": results,
    })
}

fn results(namespace: &Readiness, Group { owner, found, .. }: &Group<Summary>) -> Vec<Value> {
    let mut results = Vec::new();
    let mut add = |rule: &str, outcome, message| {
        let mut result = result(namespace, rule, outcome, message);
        result["resources"] = json!([{
            "apiVersion": owner.api_version, "kind": owner.kind,
            "namespace": namespace.name(), "name": owner.name,
        }]);
        results.push(result);
    };
    for entry in entries(&found.needs) {
        add(&entry.control, "fail", format!("needs an exemption: {}", granted(&entry)));
    }
    for (remarks, outcome) in [(&found.errors, "fail"), (&found.warnings, "warn")] {
        remarks.iter().for_each(|it| add(it.control, outcome, it.message.clone()));
    }
    for (version, entries) in upcoming(found) {
        for entry in entries {
            add(&entry.control, "warn", format!("refused from {version}: {}", granted(&entry)));
        }
    }
    if found.shadowed {
        add("floor", "fail", SHADOWED.into());
    }
    if !found.exemptions.is_empty() {
        add("exemptions", "skip", format!("excused by {}", found.exemptions.join(", ")));
    }
    match (found.exempt, found.status) {
        (Some(by), _) => add("exemptions", "skip", format!("the configuration exempts its {by}")),
        (_, Status::Ready) => add("admission", "pass", "admitted as it is".into()),
        (_, Status::ReadyWithPatches) => {
            add(
                "admission",
                "pass",
                format!("admitted with patches: {}", found.patches.join(", ")),
            );
        }
        _ => {}
    }
    results
}

fn result(namespace: &Readiness, rule: &str, outcome: &str, message: String) -> Value {
    json!({
        "policy": namespace.target.to_string(), "rule": rule, "result": outcome,
        "message": message, "category": "Pod Security Standards", "scored": true,
    })
}
