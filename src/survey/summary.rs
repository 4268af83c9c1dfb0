//! What stands between one workload and its namespace's target level.

use std::borrow::Cow;

use serde::Serialize;

use super::Subject;
use super::need::Need;
use super::rehearsal::Rehearsal;
use super::tally::{Merge, unite};
use crate::admission::{assess, produce};
use crate::checks::{self, Severity};
use crate::exemption::Exemptions;
use crate::patch::{Change, PatchKind};
use crate::pod::{Pod, Workload, WorkloadKind};
use crate::standard::{Family, Level, Release, Standard};

/// A later one outranks an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Ready,
    ReadyWithPatches,
    /// Something could not be read, and nothing that was read needs an exemption.
    Unknown,
    NeedsExemptions,
}

impl Status {
    pub const ALL: [Self; 4] =
        [Self::Ready, Self::ReadyWithPatches, Self::Unknown, Self::NeedsExemptions];

    /// As in JSON.
    pub fn name(self) -> &'static str {
        ["ready", "ready-with-patches", "unknown", "needs-exemptions"][self as usize]
    }

    pub fn words(self) -> String {
        self.name().replace('-', " ")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Summary {
    pub status: Status,
    /// The strictest level that the pods pass unpatched and unexempted.
    pub floor: Level,
    /// The built-in's words for what patches and existing exemptions leave.
    pub violation: Option<String>,
    /// As the annotation would list them.
    pub patches: Vec<Cow<'static, str>>,
    pub needs: Vec<Need>,
    /// The existing exemptions that it relies on.
    pub exemptions: Vec<String>,
    /// Its exemptions would do, but the upstream label refuses it first.
    pub shadowed: bool,
    /// What the configuration exempts it by: `namespace` or `runtimeClass`.
    pub exempt: Option<&'static str>,
    /// What no exemption can excuse.
    pub errors: Vec<Remark>,
    pub warnings: Vec<Remark>,
    /// What newer policy versions add, each under the first minor version to do so.
    pub upcoming: Vec<(i64, Need)>,
    pub(super) specimens: Vec<Specimen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Remark {
    pub control: &'static str,
    pub message: String,
}

impl std::fmt::Display for Remark {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}: {}", self.control, self.message)
    }
}

/// One object that stands for all of a workload's with the same needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Specimen {
    pub account: String,
    needs: Vec<Need>,
    pub kind: WorkloadKind,
    pub json: String,
}

/// Reported like a control, though only a manifest can have it.
const INVALID_NAME: &str = "invalidName";

/// The patches that are made only because restricted would refuse the pod.
const HARDENING: [PatchKind; 5] = [
    PatchKind::RunAsUser,
    PatchKind::RunAsNonRoot,
    PatchKind::AllowPrivilegeEscalation,
    PatchKind::DropCapabilities,
    PatchKind::SeccompProfile,
];

impl Summary {
    pub(super) fn of(subject: &Subject, rehearsal: &Rehearsal) -> Self {
        let (workload, existing) = (subject.as_created(), rehearsal.setting.snapshot.exemptions());
        let mut summary = Self::patched(&workload, rehearsal, &existing);
        if summary.exempt.is_none() {
            summary.upcoming = upcoming(&workload, &summary.needs, rehearsal, &existing);
        }
        if !summary.needs.is_empty() {
            summary.narrow(&workload, rehearsal);
        }

        let (config, judge) = (rehearsal.setting.snapshot.config(), rehearsal.judge(&existing));
        let mut unpatched = workload;
        produce(&mut unpatched, false, config, &judge);
        summary.floor = floor(&unpatched.pod, rehearsal);
        // A live pod may pass only because it has been patched already.
        let hardening = subject.earlier_patches().filter(|it| HARDENING.contains(it));
        let mut hardening: Vec<_> = hardening.map(|it| Cow::from(it.name())).collect();
        if !hardening.is_empty() {
            summary.floor = summary.floor.min(Level::Baseline);
        }
        hardening.retain(|_| rehearsal.target().level == Level::Restricted);
        hardening.sort_unstable();
        unite(&mut summary.patches, &hardening);

        summary.status = if summary.is_refused() {
            Status::NeedsExemptions
        } else if hardening.is_empty() && assess(&unpatched, config, &judge).is_allowed() {
            Status::Ready
        } else {
            Status::ReadyWithPatches
        };
        summary
    }

    pub fn is_refused(&self) -> bool {
        self.shadowed || !self.needs.is_empty() || !self.errors.is_empty()
    }

    fn patched(workload: &Workload, rehearsal: &Rehearsal, exemptions: &Exemptions) -> Self {
        let (config, judge) = (rehearsal.setting.snapshot.config(), rehearsal.judge(exemptions));
        let mut workload = workload.clone();
        let patch = produce(&mut workload, true, config, &judge);
        let (pod, assessment) = (&workload.pod, assess(&workload, config, &judge));
        let verdict = &assessment.verdict;
        let open = verdict.open.iter().cloned();
        let (standard, own): (Vec<_>, Vec<_>) = open.partition(|it| it.control.level.is_some());
        let remarks = |severity| {
            let mut remarks = Vec::new();
            for finding in own.iter().filter(|it| it.severity == severity) {
                let remark = Remark {
                    control: finding.control.name,
                    message: format!("{}: {}", finding.path, finding.message(pod)),
                };
                add_remarks(&mut remarks, &[remark]);
            }
            remarks
        };
        let mut patches: Vec<_> = patch.changes.iter().map(Change::label).collect();
        patches.sort_unstable();
        patches.dedup();
        let refuses = |floor| !checks::pod_security(pod, floor, judge.release).is_empty();
        let passes = standard.is_empty() && assessment.static_exemption.is_none();
        Self {
            violation: assessment.violation.clone(),
            patches,
            needs: Need::of(pod, &standard),
            exemptions: verdict.exemptions().iter().map(|it| it.name.clone()).collect(),
            shadowed: passes && rehearsal.floor.is_some_and(refuses),
            exempt: assessment.static_exemption,
            errors: remarks(Severity::Error),
            warnings: remarks(Severity::Warning),
            ..Self::default()
        }
    }

    /// Replaces the first guess at the needs, and says what happens to the pod once they are met.
    fn narrow(&mut self, workload: &Workload, rehearsal: &Rehearsal) {
        let account = workload.pod.service_account();
        let solved = rehearsal.solve(account, std::slice::from_ref(workload));
        match solved.and_then(|needs| Ok((rehearsal.granting(account, &needs)?, needs))) {
            Ok((exemptions, needs)) => {
                let then = Self::patched(workload, rehearsal, &exemptions);
                (self.patches, self.errors, self.warnings) =
                    (then.patches, then.errors, then.warnings);
                self.needs = needs;
            }
            Err(error) => self.errors.push(Remark { control: INVALID_NAME, message: error.cause }),
        }
    }

    /// Keeps the object, if exemptions for its service account could change its verdict. One for a
    /// namesake's container can stop a patch on which its admission relies.
    pub(super) fn keep_specimen(&mut self, subject: &Subject) {
        let fragile = [PatchKind::RunAsUser, PatchKind::RemoveForeignField].map(PatchKind::name);
        let is_fragile = |patch: &Cow<str>| fragile.iter().any(|it| patch.starts_with(it));
        let matters = !self.needs.is_empty() || self.patches.iter().any(is_fragile);
        if matters && self.errors.iter().all(|it| it.control != INVALID_NAME) {
            self.specimens.push(Specimen {
                account: subject.workload.pod.service_account().to_owned(),
                needs: self.needs.clone(),
                kind: subject.workload.kind,
                json: subject.object.to_string(),
            });
        }
    }
}

fn floor(pod: &Pod, rehearsal: &Rehearsal) -> Level {
    let label = Family::Upstream.label(&rehearsal.namespace.labels, "enforce-version");
    let version = label.and_then(|it| it.parse().ok()).unwrap_or_default();
    let release = rehearsal.setting.snapshot.release();
    let passes =
        |&level: &Level| checks::pod_security(pod, Standard { level, version }, release).is_empty();
    Level::ALL.into_iter().rfind(passes).unwrap_or_default()
}

fn upcoming(
    workload: &Workload,
    today: &[Need],
    rehearsal: &Rehearsal,
    exemptions: &Exemptions,
) -> Vec<(i64, Need)> {
    let unmet_at = |minor| rehearsal.at_version(minor).unmet(workload, exemptions);
    let newer = rehearsal.version() + 1..=Release::NEWEST.0;
    let mut added = newer.clone().next_back().map(unmet_at).unwrap_or_default();
    added.retain(|need| today.binary_search(need).is_err());
    let mut dated = Vec::new();
    for minor in newer {
        if added.is_empty() {
            break;
        }
        let unmet = unmet_at(minor);
        let new = added.extract_if(.., |need| unmet.binary_search(need).is_ok());
        dated.extend(new.map(|need| (minor, need)));
    }
    dated
}

/// One remark a control: the words can differ from pod to pod.
fn add_remarks(into: &mut Vec<Remark>, from: &[Remark]) {
    for remark in from {
        if let Err(position) = into.binary_search_by_key(&remark.control, |it| it.control) {
            into.insert(position, remark.clone());
        }
    }
}

impl Merge for Summary {
    fn merge(&mut self, other: &Self) {
        self.status = self.status.max(other.status);
        self.floor = self.floor.min(other.floor);
        // The longest says the most: it is the one that names the injected sidecar too.
        if other.violation.as_ref().map(String::len) > self.violation.as_ref().map(String::len) {
            self.violation.clone_from(&other.violation);
        }
        self.shadowed |= other.shadowed;
        self.exempt = self.exempt.and(other.exempt);
        unite(&mut self.patches, &other.patches);
        unite(&mut self.needs, &other.needs);
        unite(&mut self.exemptions, &other.exemptions);
        unite(&mut self.upcoming, &other.upcoming);
        add_remarks(&mut self.errors, &other.errors);
        add_remarks(&mut self.warnings, &other.warnings);
        for new in &other.specimens {
            let is_alike = |it: &Specimen| (&it.account, &it.needs) == (&new.account, &new.needs);
            if !self.specimens.iter().any(is_alike) {
                self.specimens.push(new.clone());
            }
        }
    }
}
