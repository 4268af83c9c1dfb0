//! `openreports.io/v1alpha1` Reports, as YAML that `kubectl apply` takes.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::wording::{Needed, SHADOWED, UNKNOWN, needed, upcoming, violating};
use crate::checks::Danger;
use crate::cluster::published::OWNER;
use crate::commands::output::phrases::granted;
use crate::commands::survey::readiness::{Readiness, Survey};
use crate::commands::survey::{Group, Status, Summary};

/// `kubectl apply` copies an object into an annotation, which may hold 256 KiB.
const MOST_RESULTS: usize = 250;

pub fn write(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    reports(survey).try_for_each(|report| {
        write!(out, "---\n{}", serde_saphyr::to_string(&report).map_err(io::Error::other)?)
    })
}

/// Each is made when it is asked for.
pub fn reports(survey: &Survey) -> impl Iterator<Item = Value> {
    let timestamp = json!({"seconds": survey.now.as_second(), "nanos": 0});
    survey.namespaces.iter().flat_map(move |namespace| {
        let unread = namespace
            .unread
            .iter()
            .map(|what| result(namespace, "unread", "error", format!("could not be read: {what}")));
        let judged = namespace.workloads.iter().flat_map(|group| results(namespace, group));
        let (mut results, timestamp) = (unread.chain(judged), timestamp.clone());
        (1..).map_while(move |part| {
            let mut chunk: Vec<_> = results.by_ref().take(MOST_RESULTS).collect();
            chunk.iter_mut().for_each(|result| result["timestamp"] = timestamp.clone());
            // Even an empty one is written, so that it replaces that of the last scan.
            (part == 1 || !chunk.is_empty()).then(|| report(namespace, part, chunk))
        })
    })
}

fn report(namespace: &Readiness, part: usize, results: Vec<Value>) -> Value {
    let count = |outcome| (outcome, results.iter().filter(|it| it["result"] == outcome).count());
    let mut report = json!({
        "apiVersion": "openreports.io/v1alpha1",
        "kind": "Report",
        "metadata": {
            "name": if part == 1 { "plimsoll".to_owned() } else { format!("plimsoll-{part}") },
            "namespace": namespace.name(),
            "labels": {OWNER.0: OWNER.1},
        },
        "source": "plimsoll",
        "summary": Value::from_iter(["pass", "fail", "warn", "error", "skip"].map(count)),
    });
    report["results"] = results.into();
    report
}

fn results(
    namespace: &Readiness,
    Group { owner, found, violators, .. }: &Group<Summary>,
) -> Vec<Value> {
    let admission = &found.admission;
    let mut results = Vec::new();
    let mut add = |rule: &str, outcome, message| {
        let mut result = result(namespace, rule, outcome, message);
        result["resources"] = json!([{
            "apiVersion": owner.api_version, "kind": owner.kind,
            "namespace": namespace.name(), "name": owner.name,
        }]);
        results.push(result);
    };
    let needs = needed(found.needs());
    for Needed { entry, .. } in &needs {
        match found.status() {
            Status::Unknown => {
                add(&entry.control, "error", format!("{UNKNOWN}: {}", granted(entry)))
            }
            Status::NeedsExemptions => {
                add(&entry.control, "fail", format!("needs an exemption: {}", granted(entry)))
            }
            _ => add(&entry.control, "warn", format!("needs a patch: {}", granted(entry))),
        }
    }
    for remedy in found.remedies.advised() {
        let is_due = found.status() == Status::NeedsExemptions && found.is_cured_by_remedies();
        let outcome = if is_due { "fail" } else { "warn" };
        add("runAsNonRoot", outcome, remedy.to_string());
    }
    if let Some(violators) = violators {
        add("running", "fail", format!("running in violation: {}", violating(violators)));
    }
    for (remarks, outcome) in [(&admission.errors, "fail"), (&admission.warnings, "warn")] {
        remarks.iter().for_each(|it| add(it.control, outcome, it.message.clone()));
    }
    for (version, entries) in upcoming(found) {
        for Needed { entry, .. } in entries {
            add(&entry.control, "warn", format!("refused from {version}: {}", granted(&entry)));
        }
    }
    if admission.is_shadowed() {
        add("floor", "fail", SHADOWED.into());
    }
    if !found.excuses.is_empty() {
        add("exemptions", "skip", format!("excused by {}", found.exemptions().join(", ")));
    }
    match (admission.exempt, found.status()) {
        (Some(by), _) => add("exemptions", "skip", format!("the configuration exempts its {by}")),
        (_, Status::Ready) => add("admission", "pass", "admitted as it is".into()),
        (_, Status::ReadyWithPatches) => {
            add(
                "admission",
                "pass",
                format!("admitted with patches: {}", found.patches().join(", ")),
            );
        }
        _ => {}
    }
    for (result, need) in results.iter_mut().zip(needs) {
        result["properties"] = json!({"danger": need.danger});
        result["severity"] = json!(match need.danger {
            Danger::Node => "critical",
            Danger::Host => "high",
            Danger::Container => "low",
        });
    }
    results
}

fn result(namespace: &Readiness, rule: &str, outcome: &str, message: String) -> Value {
    json!({
        "policy": namespace.target.to_string(), "rule": rule, "result": outcome,
        "message": message, "category": "Pod Security Standards", "scored": true,
    })
}
