//! The JSON format.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::wording::{Needed, blockers, needed, upcoming};
use crate::checks::Danger;
use crate::commands::survey::readiness::{Readiness, Survey};
use crate::commands::survey::{Group, Identity, Remark, Status, Summary};
use crate::input::repository::Skipped;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    kube_version: String,
    namespaces: Vec<Namespace<'a>>,
    blockers: Vec<Value>,
    warnings: &'a [String],
    errors: &'a [String],
    skipped: &'a [Skipped],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Namespace<'a> {
    name: &'a str,
    enforce: Option<String>,
    target: String,
    status: Status,
    floor: Option<&'static str>,
    webhook_excluded: bool,
    unread: &'a [String],
    #[serde(serialize_with = "one_by_one")]
    workloads: &'a [Group<Summary>],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Workload<'a> {
    #[serde(flatten)]
    owner: &'a Identity,
    pods: usize,
    violating_pods: usize,
    status: Status,
    floor: &'static str,
    violation: Option<&'a str>,
    danger: Option<Danger>,
    needs: Vec<Needed>,
    advice: Vec<String>,
    patches: Vec<&'a str>,
    exemptions: Vec<&'a str>,
    shadowed: bool,
    statically_exempt: Option<&'static str>,
    newer_versions: Vec<Value>,
    waits_in_outage: Vec<String>,
    errors: &'a [Remark],
    warnings: &'a [Remark],
}

pub fn write(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    let blocker = |(control, count)| json!({"control": control, "workloads": count});
    let document = Document {
        kube_version: survey.release.to_string(),
        namespaces: survey.namespaces.iter().map(namespace).collect(),
        blockers: blockers(survey).into_iter().map(blocker).collect(),
        warnings: &survey.reading.warnings,
        errors: &survey.reading.errors,
        skipped: &survey.reading.skipped,
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn namespace(readiness: &Readiness) -> Namespace<'_> {
    Namespace {
        name: readiness.name(),
        enforce: readiness.enforce.map(|it| it.to_string()),
        target: readiness.target.to_string(),
        status: readiness.status,
        floor: readiness.floor.map(|it| it.name()),
        webhook_excluded: readiness.namespace.is_excluded,
        unread: &readiness.unread,
        workloads: &readiness.workloads,
    }
}

fn one_by_one<S: Serializer>(groups: &[Group<Summary>], out: S) -> Result<S::Ok, S::Error> {
    let newer = |(version, needs)| json!({"version": version, "needs": needs});
    out.collect_seq(groups.iter().map(|Group { owner, pods, violators, found }| Workload {
        owner,
        pods: *pods,
        violating_pods: violators.as_ref().map_or(0, |it| it.count),
        status: found.status(),
        floor: found.floor.level.name(),
        violation: found.admission.violation.as_deref(),
        danger: found.danger(),
        needs: needed(found.needs()),
        advice: found.remedies.advised().iter().map(ToString::to_string).collect(),
        patches: found.patches(),
        exemptions: found.exemptions(),
        shadowed: found.admission.is_shadowed(),
        statically_exempt: found.admission.exempt,
        newer_versions: upcoming(found).map(newer).collect(),
        waits_in_outage: found.waits(),
        errors: &found.admission.errors,
        warnings: &found.admission.warnings,
    }))
}
