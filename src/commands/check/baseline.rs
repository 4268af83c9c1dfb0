//! A record of known findings, so that only others fail a run. It names no lines, as those move.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::diagnostic::{Diagnostic, Offence};
use super::report::Report;
use crate::checks::Severity;
use crate::input::manifest::Decoded;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    findings: Vec<Entry>,
}

/// It stands for one finding, so a second that is alike is new.
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    workload: String,
    #[serde(flatten)]
    offence: Offence,
}

impl Baseline {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let name = path.display();
        let bytes = fs::read(path).with_context(|| format!("cannot read the baseline {name}"))?;
        serde_json::from_str(&Decoded::new(&bytes).content)
            .with_context(|| format!("{name} is no baseline that --write-baseline wrote"))
    }

    pub fn of(report: &Report) -> Self {
        let all =
            report.diagnostics().flat_map(|(verdict, found)| entries(verdict.subject(), found));
        let mut findings: Vec<_> = all.collect();
        findings.sort();
        Self { findings }
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        fs::write(path, serde_json::to_string_pretty(self)? + "\n")
            .with_context(|| format!("cannot write the baseline {}", path.display()))
    }

    /// Takes the known findings out of a report, and names the entries that are left over.
    pub fn apply(self, report: &mut Report) -> Vec<String> {
        let mut unused = BTreeMap::<Entry, usize>::new();
        self.findings.into_iter().for_each(|entry| *unused.entry(entry).or_default() += 1);
        for verdict in &mut report.verdicts {
            let workload = verdict.subject();
            let is_known = |found: &mut Diagnostic| {
                let mut used = 0;
                for entry in entries(workload.clone(), found) {
                    if let Some(count) = unused.get_mut(&entry).filter(|count| **count > 0) {
                        *count -= 1;
                        used += 1;
                    }
                }
                used == found.offences.len()
            };
            let known: Vec<_> = verdict.findings.extract_if(.., is_known).collect();
            let has_error =
                |all: &[Diagnostic]| all.iter().any(|found| found.is_open(Severity::Error));
            verdict.is_known = has_error(&known) && !has_error(&verdict.findings);
            report.known.extend(known.iter().map(|found| found.control));
        }
        let gone = unused.into_iter().filter(|(_, count)| *count > 0);
        gone.map(|(entry, _)| format!("{} of {}", entry.offence, entry.workload)).collect()
    }
}

/// None for an exempted finding, which must fail a run once its exemption ends.
fn entries(workload: String, found: &Diagnostic) -> impl Iterator<Item = Entry> {
    let offences = found.offences.iter().filter(|_| found.exemption.is_none());
    offences.map(move |offence| Entry { workload: workload.clone(), offence: offence.clone() })
}
