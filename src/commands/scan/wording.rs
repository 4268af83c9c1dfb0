//! What the formats of `plimsoll scan` share.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::checks::{Control, Danger, Risk};
use crate::commands::output::phrases::first_of;
use crate::commands::survey::need::{containers, entries};
use crate::commands::survey::readiness::{Readiness, Survey};
use crate::commands::survey::{Group, Need, Status, Summary, Violators};
use crate::exemption::Entry;
use crate::exemption::spec::Allow;

pub const SHADOWED: &str = "its exemptions would do, but the upstream label refuses it first";

pub const UNKNOWN: &str = "exemptions could not be read, and one may cover this";

/// An entry that would meet some needs.
#[derive(Serialize)]
pub struct Needed {
    #[serde(flatten)]
    pub entry: Allow,
    pub danger: Danger,
    #[serde(skip)]
    pub risk: &'static Risk,
}

pub fn needed<'a>(needs: impl IntoIterator<Item = &'a Need>) -> Vec<Needed> {
    let rated = |entry: Allow| {
        let control = Control::named(&entry.control);
        let risk = Risk::worst(control.map(|control| Entry { control, allow: &entry }.risk()));
        Needed { entry, danger: risk.danger, risk }
    };
    let entries = entries(needs, |of| Allow { containers: containers(of), ..Allow::default() });
    entries.into_iter().map(rated).collect()
}

pub fn needed_worst_first(found: &Summary) -> Vec<Needed> {
    let mut all = needed(found.needs());
    all.sort_by_key(|it| Reverse(it.danger));
    all
}

/// By the danger of what they need, and otherwise as they are.
pub fn worst_first(survey: &Survey) -> Vec<(&Readiness, Vec<&Group<Summary>>)> {
    let mut namespaces = Vec::new();
    for namespace in &survey.namespaces {
        let mut groups = Vec::from_iter(&namespace.workloads);
        groups.sort_by_cached_key(|it| Reverse(it.found.danger()));
        namespaces.push((namespace, groups));
    }
    namespaces
        .sort_by_cached_key(|(_, groups)| Reverse(groups.first().and_then(|it| it.found.danger())));
    namespaces
}

/// `db-0, db-1: runAsNonRoot, seccompProfile`.
pub fn violating(Violators { count, names, controls }: &Violators) -> String {
    format!("{}: {}", first_of(*count, names), controls.join(", "))
}

/// Each control with the number of workloads that it keeps out, the commonest first.
pub fn blockers(survey: &Survey) -> Vec<(&'static str, usize)> {
    let mut counts = BTreeMap::new();
    let refused = survey.workloads().filter(|(_, it)| it.found.status() == Status::NeedsExemptions);
    for control in refused.flat_map(|(_, group)| group.found.blocking()) {
        *counts.entry(control).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}

/// What each newer policy version adds to a workload's needs.
pub fn upcoming(found: &Summary) -> impl Iterator<Item = (String, Vec<Needed>)> {
    let versions = found.upcoming.chunk_by(|a, b| a.0 == b.0);
    versions.map(|all| (format!("v1.{}", all[0].0), needed(all.iter().map(|(_, need)| need))))
}
