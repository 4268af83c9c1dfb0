//! What stands between one workload and its namespace's target level.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::Arc;

use serde::Serialize;

use super::Subject;
use super::need::Need;
use super::outage::Wait;
use super::pod_labels::PodLabels;
use super::rehearsal::Rehearsal;
use super::remedy::Remedies;
use super::tally::{Merge, unite};
use crate::checks::{Danger, Severity};
use crate::commands::setting::Setting;
use crate::context::Stage;
use crate::evaluation::Evaluation;
use crate::exemption::{Exemptions, Pinning};
use crate::patch::PatchKind;
use crate::pod::{Workload, WorkloadKind};
use crate::standard::{Level, Release};

/// A later one outranks an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Ready,
    ReadyWithPatches,
    /// Something could not be read, and nothing is known to need an exemption.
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
    /// Today's upstream label would refuse it, patched and with its needs met.
    pub outgrows_floor: bool,
    /// The built-in's words for what patches and existing exemptions leave.
    pub violation: Option<String>,
    /// As the annotation would list them.
    pub patches: Vec<Cow<'static, str>>,
    pub needs: Vec<Need>,
    pub remedies: Remedies,
    /// The existing exemptions that it relies on.
    pub exemptions: Vec<String>,
    /// The controls that those excuse it from.
    pub excused: Vec<&'static str>,
    /// Its exemptions would do, but the upstream label refuses it first.
    pub shadowed: bool,
    /// What the configuration exempts it by: `namespace` or `runtimeClass`.
    pub exempt: Option<&'static str>,
    /// What no exemption can excuse.
    pub errors: Vec<Remark>,
    pub warnings: Vec<Remark>,
    /// What newer policy versions add, each under the first minor version to do so.
    pub upcoming: Vec<(i64, Need)>,
    /// Why its pods, which are admitted today, would wait while plimsoll is down, even with standby on.
    pub waits: Vec<Wait>,
    pub specimens: Vec<Specimen>,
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
pub struct Specimen {
    pub account: String,
    pub needs: Vec<Need>,
    pub labels: PodLabels,
    /// Of all those objects, as they can run different programs.
    pub pinning: Pinning,
    /// As JSON, if an exemption could change its verdict.
    pub object: Option<(WorkloadKind, String)>,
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
    pub fn of(subject: &Subject, rehearsal: &Rehearsal) -> Self {
        let Setting { snapshot, level, .. } = rehearsal.setting;
        let (workload, existing) = (subject.as_created(), snapshot.exemptions());
        let floor = snapshot.namespace_or_default(subject.namespace).floor;
        // Who asks about another level is about to set both labels.
        let today = rehearsal.with_floor(floor.filter(|_| level.is_none()));
        let patched = today.evaluate(&workload, Stage::Sent, &existing);
        let mut summary = Self::read(&patched);
        let mut granted = None;
        if summary.shadowed || summary.violation.is_some() {
            granted = summary.narrow(&workload, rehearsal);
        }
        if !summary.needs.is_empty() {
            summary.remedies = Remedies::find(&workload, subject.uids(), &summary.needs, rehearsal);
        }
        if summary.exempt.is_none() {
            summary.upcoming = upcoming(&workload, rehearsal, &existing);
        }

        let unpatched = today.evaluate(&workload, Stage::Final, &existing);
        summary.floor = unpatched.verdict().strictest_floor();
        // A live pod may pass only because it has been patched already.
        let hardening = subject.earlier_patches().filter(|it| HARDENING.contains(it));
        let mut hardening: Vec<_> = hardening.map(|it| Cow::from(it.name())).collect();
        if !hardening.is_empty() {
            summary.floor = summary.floor.min(Level::Baseline);
        }
        summary.outgrows_floor = floor.is_some_and(|it| summary.floor < it.level) && {
            let (floored, exemptions) =
                (rehearsal.with_floor(floor), granted.as_ref().unwrap_or(&existing));
            !floored.evaluate(&workload, Stage::Sent, exemptions).is_allowed()
        };
        let levels = [Some(today.target()), today.namespace.floor];
        hardening.retain(|_| levels.iter().flatten().any(|it| it.level == Level::Restricted));
        hardening.sort_unstable();
        unite(&mut summary.patches, &hardening);

        if !summary.is_refused() {
            summary.waits = match hardening.is_empty() {
                true => Wait::of(&workload, &unpatched, &today),
                false => vec![Wait::Patches],
            };
        }
        summary.status = if summary.is_refused() {
            Status::NeedsExemptions
        } else if hardening.is_empty() && unpatched.is_allowed() {
            Status::Ready
        } else {
            Status::ReadyWithPatches
        };
        summary
    }

    pub fn is_refused(&self) -> bool {
        self.shadowed || !self.needs.is_empty() || self.must_change()
    }

    /// Whether it takes more than exemptions to admit it.
    pub fn must_change(&self) -> bool {
        !self.errors.is_empty() || !self.remedies.advised().is_empty()
    }

    /// That of its worst need.
    pub fn danger(&self) -> Option<Danger> {
        self.needs.iter().map(|it| it.risk().danger).max()
    }

    /// What can be said only once all of a workload's pods and templates are in, if that is anything.
    pub fn concluded(&self, lacks_exemptions: bool) -> Option<Self> {
        let cured = self.remedies.cured();
        let is_in_doubt = lacks_exemptions && !self.needs.is_empty() && self.errors.is_empty();
        (is_in_doubt || !cured.is_empty()).then(|| {
            let mut summary = self.clone();
            summary.needs.retain(|need| cured.binary_search(&need).is_err());
            if is_in_doubt {
                summary.status = Status::Unknown;
            }
            summary
        })
    }

    /// All but the needs, which take trials to find.
    fn read(evaluation: &Evaluation) -> Self {
        let mut summary = Self::default();
        for verdict in evaluation.verdicts() {
            let pod = verdict.pod;
            for finding in verdict
                .advisories
                .open
                .chunk_by(|a, b| a.control == b.control && a.severity == b.severity)
            {
                let remarks = match finding[0].severity {
                    Severity::Error => &mut summary.errors,
                    Severity::Warning if verdict.windows_node.is_none() => &mut summary.warnings,
                    Severity::Warning => continue,
                };
                let message = format!("{}: {}", finding[0].path, finding[0].message(pod));
                add_remarks(remarks, &[Remark { control: finding[0].control.name, message }]);
            }
            summary.exempt = verdict.exempt;
            summary.violation = summary.violation.or_else(|| verdict.enforce.violation(pod));
            summary.shadowed |= !verdict.built_in().is_empty();
            unite(&mut summary.patches, &verdict.patch.labels());
            for (finding, by) in verdict.enforce.excused.iter().chain(&verdict.advisories.excused) {
                unite(&mut summary.exemptions, std::slice::from_ref(&by.name));
                unite(&mut summary.excused, &[finding.control.name]);
            }
        }
        summary
    }

    /// Finds the needs of a refused pod, and says what happens to it once they are met.
    fn narrow(&mut self, workload: &Workload, rehearsal: &Rehearsal) -> Option<Arc<Exemptions>> {
        let account = workload.pod.service_account();
        let solved = rehearsal.solve(account, std::slice::from_ref(workload));
        let granted = match solved.and_then(|it| Ok((rehearsal.granting(account, &it)?, it))) {
            Ok((_, needs)) if needs.is_empty() => None,
            Ok((exemptions, needs)) => {
                let then = Self::read(&rehearsal.evaluate(workload, Stage::Sent, &exemptions));
                (self.patches, self.errors, self.warnings) =
                    (then.patches, then.errors, then.warnings);
                self.needs = needs;
                Some(exemptions)
            }
            Err(error) => {
                self.needs = rehearsal.unmet(workload, &rehearsal.setting.snapshot.exemptions());
                self.errors.push(Remark { control: INVALID_NAME, message: error.cause });
                None
            }
        };
        self.shadowed = self.needs.is_empty();
        granted
    }

    /// Keeps the labels, and the object if exemptions for its service account could change its verdict. One for a
    /// namesake's container can stop a patch on which its admission relies.
    pub fn keep_specimen(&mut self, subject: &Subject) {
        let fragile = [PatchKind::RunAsUser, PatchKind::RemoveForeignField].map(PatchKind::name);
        let is_fragile = |patch: &Cow<str>| fragile.iter().any(|it| patch.starts_with(it));
        let matters = !self.needs.is_empty() || self.patches.iter().any(is_fragile);
        if self.errors.iter().all(|it| it.control != INVALID_NAME) {
            self.specimens.push(Specimen {
                account: subject.workload.pod.service_account().to_owned(),
                needs: self.needs.clone(),
                labels: PodLabels::of(subject),
                pinning: Pinning::of(
                    &subject.workload.pod,
                    &self.needs.iter().map(|it| &*it.container).collect(),
                ),
                object: matters.then(|| (subject.workload.kind, subject.object.to_string())),
            });
        }
    }
}

fn upcoming(
    workload: &Workload,
    rehearsal: &Rehearsal,
    exemptions: &Arc<Exemptions>,
) -> Vec<(i64, Need)> {
    let unmet_at = |minor| rehearsal.at_version(minor).unmet(workload, exemptions);
    let newer = rehearsal.version() + 1..=Release::NEWEST.0;
    let mut added = newer.clone().next_back().map(unmet_at).unwrap_or_default();
    let today = LazyCell::new(|| rehearsal.unmet(workload, exemptions));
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
        self.outgrows_floor |= other.outgrows_floor;
        unite(&mut self.excused, &other.excused);
        self.exempt = self.exempt.and(other.exempt);
        unite(&mut self.patches, &other.patches);
        unite(&mut self.needs, &other.needs);
        self.remedies.merge(&other.remedies);
        unite(&mut self.exemptions, &other.exemptions);
        unite(&mut self.upcoming, &other.upcoming);
        unite(&mut self.waits, &other.waits);
        add_remarks(&mut self.errors, &other.errors);
        add_remarks(&mut self.warnings, &other.warnings);
        for new in &other.specimens {
            let is_alike =
                |it: &&mut Specimen| (&it.account, &it.needs) == (&new.account, &new.needs);
            match self.specimens.iter_mut().find(is_alike) {
                Some(own) => {
                    own.labels.merge(&new.labels);
                    own.pinning.absorb(&new.pinning);
                    own.object = own.object.take().or_else(|| new.object.clone());
                }
                None => self.specimens.push(new.clone()),
            }
        }
    }
}
