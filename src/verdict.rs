//! Findings, less what exemptions excuse. Everything that a verdict depends on is an argument.

use std::cell::OnceCell;

use jiff::Timestamp;

use crate::checks::{self, Control, Finding};
use crate::exemption::{Exemption, Exemptions, near_misses};
use crate::pod::{Pod, Topology, Workload};
use crate::standard::{Namespace, Release, Standard};

/// Judges the pods of one namespace at one moment.
pub struct Judge<'a> {
    pub namespace: &'a Namespace,
    pub topology: &'a dyn Topology,
    pub release: Release,
    pub now: Timestamp,
    exemptions: &'a Exemptions,
    /// Looked up only for a pod with findings.
    in_namespace: OnceCell<Vec<usize>>,
}

#[derive(Default)]
pub struct Verdict<'a> {
    pub open: Vec<Finding<'a>>,
    pub excused: Vec<(Finding<'a>, &'a Exemption)>,
}

impl<'a> Judge<'a> {
    pub fn new(
        namespace: &'a Namespace,
        exemptions: &'a Exemptions,
        topology: &'a dyn Topology,
        release: Release,
        now: Timestamp,
    ) -> Self {
        Self { namespace, topology, release, now, exemptions, in_namespace: OnceCell::new() }
    }

    /// This judge, were there no exemptions.
    pub fn without_exemptions(&self) -> Self {
        Self { in_namespace: Vec::new().into(), ..*self }
    }

    pub fn pod_security<'p>(&'p self, pod: &'p Pod<'p>, standard: Standard) -> Verdict<'p> {
        self.excuse(pod, checks::pod_security(pod, standard, self.release))
    }

    pub fn advisories<'p>(&'p self, workload: &'p Workload<'p>) -> Verdict<'p> {
        self.excuse(&workload.pod, checks::advisories(workload, self.topology))
    }

    /// What the built-in will refuse before plimsoll is asked.
    pub fn floor<'p>(&self, pod: &'p Pod<'p>) -> Vec<Finding<'p>> {
        checks::pod_security(pod, self.namespace.floor.unwrap_or_default(), self.release)
    }

    /// Everything that would have the pod refused for Pod Security, by plimsoll or the built-in.
    pub fn refusals<'p>(&'p self, pod: &'p Pod<'p>) -> Vec<Finding<'p>> {
        let mut refusals = self.pod_security(pod, self.namespace.enforced()).open;
        refusals.append(&mut self.floor(pod));
        refusals
    }

    pub fn excuse<'p>(&'p self, pod: &'p Pod<'p>, findings: Vec<Finding<'p>>) -> Verdict<'p> {
        let mut verdict = Verdict { open: findings, excused: Vec::new() };
        if !verdict.open.is_empty() {
            let applying: Vec<&Exemption> = self.applying_to(pod).collect();
            verdict.open.retain(|finding| {
                let excuse = applying.iter().find(|exemption| exemption.allows(pod, finding));
                verdict.excused.extend(excuse.map(|exemption| (finding.clone(), *exemption)));
                excuse.is_none()
            });
        }
        verdict
    }

    /// Whether an exemption for this pod has any entry for the control.
    pub fn has_exemption_for(&self, pod: &Pod, control: &Control) -> bool {
        self.applying_to(pod).flat_map(Exemption::entries).any(|entry| entry.control == control)
    }

    /// Whether an exemption has an entry for the control and for some container of this pod.
    pub fn waives(&self, pod: &Pod, control: &Control) -> bool {
        let mut entries = self.applying_to(pod).flat_map(Exemption::entries);
        entries.any(|entry| entry.control == control && entry.reaches(pod))
    }

    /// Why the namespace's nearest exemptions did not excuse what is open.
    pub fn near_misses(&self, pod: &Pod, verdict: &Verdict) -> Vec<String> {
        let exemptions: Vec<&Exemption> = self.exemptions().collect();
        near_misses(&exemptions, &verdict.exemptions(), pod, &verdict.open, self.now)
    }

    /// The exemptions in force for a pod.
    pub fn applying_to(&self, pod: &Pod) -> impl Iterator<Item = &'a Exemption> {
        self.exemptions().filter(move |it| it.applies_to(pod, self.now))
    }

    fn exemptions(&self) -> impl Iterator<Item = &'a Exemption> {
        let all = self.exemptions;
        let positions = self.in_namespace.get_or_init(|| all.positions_in(self.namespace));
        positions.iter().map(move |position| all.at(*position))
    }
}

impl<'a> Verdict<'a> {
    /// The built-in's text for what is open, if anything is.
    pub fn violation(&self, pod: &Pod) -> Option<String> {
        (!self.open.is_empty()).then(|| checks::violation(pod, &self.open))
    }

    /// The exemptions that excused something, by name.
    pub fn exemptions(&self) -> Vec<&'a Exemption> {
        distinct(self.excused.iter().map(|(_, exemption)| *exemption).collect())
    }
}

pub fn distinct(mut exemptions: Vec<&Exemption>) -> Vec<&Exemption> {
    exemptions.sort_by_key(|exemption| &exemption.name);
    exemptions.dedup_by_key(|exemption| &exemption.name);
    exemptions
}
