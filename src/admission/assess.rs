//! The fate of a workload's pods, in full. The command line shows this; the webhook words it.

use crate::checks::os::foreign_fields::forbidden_on;
use crate::checks::{Finding, Severity};
use crate::config::Config;
use crate::exemption::Exemption;
use crate::patch::{self, Patch};
use crate::pod::{Pod, Workload, WorkloadKind};
use crate::standard::Standard;
use crate::verdict::{Judge, Verdict};

/// Turns the workload's pod into the one that validation will see, and returns the patch.
///
/// Call it once, before [`assess`].
pub fn produce(workload: &mut Workload, patched: bool, config: &Config, judge: &Judge) -> Patch {
    let is_exempt = static_exemption(workload, config, judge).is_some();
    if let Some(os) = workload.pod.declared_os().filter(|_| workload.kind != WorkloadKind::Pod) {
        workload.forbidden = forbidden_on(os, &workload.pod);
    }
    let patch = match patched && !is_exempt {
        true => patch::new_pod(workload, false, &config.patches, judge),
        false => Patch::default(),
    };
    workload.prepare();
    workload.patched = patch.changes.iter().map(|change| change.path).collect();
    patch
}

#[derive(Default)]
pub struct Assessment<'a> {
    /// The standard that was applied.
    pub standard: Standard,
    /// The built-in's text for what is not excused.
    pub violation: Option<String>,
    /// Pod Security findings, then plimsoll's own. An OS error is a warning where it is not denied.
    pub verdict: Verdict<'a>,
    /// Why exemptions of the namespace did not excuse the violation.
    pub near_misses: Vec<String>,
    /// `namespace` or `runtimeClass`, if the configuration exempts the pod from everything.
    pub static_exemption: Option<&'static str>,
}

impl<'a> Assessment<'a> {
    pub fn is_allowed(&self) -> bool {
        self.verdict.open.iter().all(|finding| finding.severity == Severity::Warning)
    }

    /// What is open, then what is excused.
    pub fn findings(&self) -> impl Iterator<Item = (&Finding<'a>, Option<&'a Exemption>)> {
        let open = self.verdict.open.iter().map(|finding| (finding, None));
        open.chain(self.verdict.excused.iter().map(|(finding, by)| (finding, Some(*by))))
    }
}

/// Whether the pod would be admitted, by plimsoll and by the built-in before it.
pub fn assess<'a>(workload: &'a Workload<'a>, config: &Config, judge: &'a Judge) -> Assessment<'a> {
    let (pod, namespace) = (&workload.pod, judge.namespace);
    let mut standard = namespace.enforced();
    if let Some(reason) = static_exemption(workload, config, judge) {
        return Assessment { standard, static_exemption: Some(reason), ..Assessment::default() };
    }
    let mut verdict = judge.pod_security(pod, standard);
    let mut near_misses = Vec::new();
    if !verdict.open.is_empty() {
        near_misses = judge.near_misses(pod, &verdict);
    } else if let Some(refusal) = FloorRefusal::of(pod, &verdict.exemptions(), judge) {
        (standard, verdict, near_misses) = (refusal.floor, refusal.verdict, refusal.cures);
    }
    let violation = verdict.violation(pod);
    let mut advisories = advisories(workload, judge);
    verdict.open.append(&mut advisories.open);
    verdict.excused.append(&mut advisories.excused);
    Assessment { standard, violation, verdict, near_misses, static_exemption: None }
}

/// The built-in's refusal of a pod that plimsoll would admit.
pub(super) struct FloorRefusal<'a> {
    pub floor: Standard,
    pub verdict: Verdict<'a>,
    /// For each exemption that it overrules.
    pub cures: Vec<String>,
}

impl<'a> FloorRefusal<'a> {
    /// `used` are the exemptions with which plimsoll admits it.
    pub fn of(pod: &'a Pod<'a>, used: &[&Exemption], judge: &Judge) -> Option<Self> {
        let (namespace, floor) = (judge.namespace, judge.namespace.floor?);
        let open = Some(judge.floor(pod)).filter(|open| !open.is_empty())?;
        let cure = |it: &Exemption| {
            let shadow = it.shadow_in(namespace, judge.release)?;
            Some(format!("exemption \"{}\" is shadowed: {shadow}", it.name))
        };
        let cures = used.iter().copied().filter_map(cure).collect();
        Some(Self { floor, verdict: Verdict { open, excused: Vec::new() }, cures })
    }
}

/// plimsoll's own findings. Only a managed namespace has errors among them.
pub(super) fn advisories<'a>(workload: &'a Workload<'a>, judge: &'a Judge) -> Verdict<'a> {
    let mut verdict = judge.advisories(workload);
    if !judge.namespace.managed {
        verdict.open.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
    }
    verdict
}

/// Controllers create pods under their own names, so no username applies.
fn static_exemption(workload: &Workload, config: &Config, judge: &Judge) -> Option<&'static str> {
    config.exemptions.reason(&judge.namespace.name, "", &workload.pod.spec.runtime_class)
}
