//! The formats of `plimsoll scan`. Each writes as it goes, so none holds a copy of the survey.

pub mod html;
pub mod json;
pub mod openreports;
pub mod text;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::exemption::spec::Allow;
use crate::survey::readiness::Survey;
use crate::survey::{Summary, entries};

const SHADOWED: &str = "its exemptions would do, but the upstream label refuses it first";

/// The controls that keep a workload out.
fn blocking(found: &Summary) -> BTreeSet<&'static str> {
    let needs = found.needs.iter().map(|it| it.control);
    needs.chain(found.errors.iter().map(|it| it.control)).collect()
}

/// Each control with the number of workloads that it keeps out, the commonest first.
fn blockers(survey: &Survey) -> Vec<(&'static str, usize)> {
    let mut counts = BTreeMap::new();
    for control in survey.workloads().flat_map(|(_, it)| blocking(&it.found)) {
        *counts.entry(control).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}

/// What each newer policy version adds to a workload's needs.
fn upcoming(found: &Summary) -> impl Iterator<Item = (String, Vec<Allow>)> {
    let versions = found.upcoming.chunk_by(|a, b| a.0 == b.0);
    versions.map(|all| (format!("v1.{}", all[0].0), entries(all.iter().map(|(_, need)| need))))
}
