//! What stands between one workload and its namespace's target level.
//!
//! A pod is evaluated twice: as written, which gives its needs, and with its patches, which says
//! whether it is admitted.

use serde::Serialize;

use super::admission::Admission;
use super::merge::{Merge, sorted, unite};
use super::need::Need;
use super::outage::{Standby, Wait};
use super::remedy::Remedies;
use super::subject::Subject;
use crate::checks::{self, Danger};
use crate::context::Context;
use crate::evaluation::{Verdict, evaluate};
use crate::patch::PatchKind;
use crate::pod::Workload;
use crate::standard::{Level, Namespace, Release, Standard, Version};

/// The patches that are made only because restricted would refuse the pod.
const HARDENING: [PatchKind; 5] = [
    PatchKind::RunAsUser,
    PatchKind::RunAsNonRoot,
    PatchKind::AllowPrivilegeEscalation,
    PatchKind::DropCapabilities,
    PatchKind::SeccompProfile,
];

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

/// What is asked of all the workloads of one namespace.
pub struct Question<'a> {
    /// At the target level.
    pub context: Context<'a>,
    /// The namespace's upstream label, which the context may be without.
    pub upstream: Option<Standard>,
    /// Exemptions could not be read, so a workload that seems to need one may have it.
    pub lacks_exemptions: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Summary {
    pub admission: Admission,
    pub floor: Floor,
    /// Each existing exemption that it relies on, with a control that it is excused from.
    pub excuses: Vec<(String, &'static str)>,
    pub remedies: Remedies,
    /// What newer policy versions add, each under the first minor version to do so.
    pub upcoming: Vec<(i64, Need)>,
    /// Its findings as written that no exemption excuses.
    open: Vec<Need>,
    /// A DaemonSet makes its pods, so a new node cannot do without them.
    is_daemon: bool,
    status: Status,
    waits: Vec<Wait>,
    history: History,
}

/// A live pod may pass only because it was hardened when it was admitted. That says nothing of the
/// next one if a template shows all of its containers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct History {
    hardening: Vec<&'static str>,
    /// The most containers in a pod that was hardened, and in a template.
    hardened_size: usize,
    template_size: usize,
}

impl History {
    fn of(subject: &Subject, context: &Context) -> Self {
        let levels = [Some(context.namespace.enforced()), context.namespace.floor];
        let hardens = levels.iter().flatten().any(|standard| standard.level >= Level::Restricted);
        let hardening = sorted(earlier_hardening(subject).filter(|_| hardens).map(PatchKind::name));
        Self {
            hardened_size: if hardening.is_empty() { 0 } else { subject.size() },
            template_size: if subject.is_pod() { 0 } else { subject.size() },
            hardening,
        }
    }

    fn hardening(&self) -> &[&'static str] {
        if self.hardened_size > self.template_size { &self.hardening } else { &[] }
    }
}

fn earlier_hardening(subject: &Subject) -> impl Iterator<Item = PatchKind> {
    subject.earlier_patches().filter(|kind| HARDENING.contains(kind))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Floor {
    /// The strictest upstream level that the pods pass unpatched, at the target's version.
    pub level: Level,
    /// Today's upstream level would refuse them, or have patches forced on them.
    pub is_outgrown: bool,
}

impl Summary {
    pub fn of(subject: &Subject, question: &Question, standby: &Standby) -> Self {
        let context = &question.context;
        let workload = subject.as_created();
        let unpatched = evaluate(workload.clone(), context.as_written());
        let patched = evaluate(workload.clone(), context.clone());
        let as_written = Vec::from_iter(unpatched.verdicts());
        let with_patches = Vec::from_iter(patched.verdicts());

        let admission = Admission::of(&with_patches);
        let open = Need::open_in(&as_written);
        let was_hardened = earlier_hardening(subject).next().is_some();
        let needs_hardening =
            !open.is_empty() || as_written.iter().any(|verdict| !verdict.built_in().is_empty());
        let needs_patches = needs_hardening || as_written.iter().any(|it| it.errors().count() > 0);
        let waits = as_written.iter().flat_map(|verdict| standby.waits(verdict));
        let rulings = as_written.iter().map(|verdict| &verdict.enforce);
        let rulings = rulings.chain(with_patches.iter().map(|verdict| &verdict.advisories));
        let excused = rulings.flat_map(|ruling| &ruling.excused);
        Self {
            status: status(&admission, needs_patches, question),
            floor: Floor::of(&workload, &as_written[0], was_hardened, question),
            excuses: sorted(excused.map(|(finding, by)| (by.name.clone(), finding.control.name))),
            remedies: match admission.violation {
                Some(_) => Remedies::find(subject, &with_patches, &open),
                None => Remedies::default(),
            },
            upcoming: upcoming(&workload, &as_written[0], &open),
            is_daemon: subject.is_daemon(),
            waits: sorted(waits.chain(needs_hardening.then_some(Wait::Patches))),
            history: History::of(subject, context),
            admission,
            open,
        }
    }

    pub fn status(&self) -> Status {
        let was_hardened = !self.history.hardening().is_empty();
        self.status.max(if was_hardened { Status::ReadyWithPatches } else { Status::Ready })
    }

    /// Whether `recommend` writes an exemption for it, unless it is told otherwise.
    pub fn gets_exemption(&self) -> bool {
        self.is_daemon || (self.admission.violation.is_some() && !self.is_cured_by_remedies())
    }

    /// What that exemption grants.
    pub fn needs(&self) -> &[Need] {
        if self.gets_exemption() { &self.open } else { &[] }
    }

    /// Whether its manifest can be changed so that it passes with patches, as it runs today.
    pub fn is_cured_by_remedies(&self) -> bool {
        self.admission.violation.is_some() && !self.is_daemon && self.remedies.cure(&self.open)
    }

    /// The names of the controls that keep it out.
    pub fn blocking(&self) -> Vec<&'static str> {
        let open = self.open.iter().filter(|_| self.admission.violation.is_some());
        let errors = self.admission.errors.iter().map(|error| error.control);
        sorted(open.map(|need| need.control).chain(errors))
    }

    /// That of its worst need.
    pub fn danger(&self) -> Option<Danger> {
        self.needs().iter().map(|need| need.risk().danger).max()
    }

    pub fn exemptions(&self) -> Vec<&str> {
        sorted(self.excuses.iter().map(|(name, _)| &**name))
    }

    /// It is refused today, and the exemption that admits it will keep its pods from being hardened.
    fn awaits_exemption(&self) -> bool {
        self.admission.violation.is_some() && self.gets_exemption()
    }

    /// What plimsoll will do to its pods once they are admitted.
    pub fn patches(&self) -> Vec<&str> {
        let is_hardening = |patch: &str| HARDENING.iter().any(|kind| kind.name() == patch);
        let coming = self.admission.patches.iter().map(|patch| &**patch);
        let coming = coming.filter(|patch| !(is_hardening(patch) && self.awaits_exemption()));
        sorted(coming.chain(self.history.hardening().iter().copied()))
    }

    /// Why its pods, once they are admitted, would wait while plimsoll is down.
    pub fn waits(&self) -> Vec<String> {
        let holds = |wait: &&Wait| **wait != Wait::Patches || !self.admission.is_refused();
        let earlier = self.history.hardening().first().map(|_| &Wait::Patches);
        let waits = sorted(self.waits.iter().filter(holds).chain(earlier));
        waits.into_iter().map(ToString::to_string).collect()
    }
}

fn status(admission: &Admission, needs_patches: bool, question: &Question) -> Status {
    let needs_only_exemptions = admission.violation.is_some() && admission.errors.is_empty();
    if needs_only_exemptions && question.lacks_exemptions {
        Status::Unknown
    } else if admission.is_refused() {
        Status::NeedsExemptions
    } else if needs_patches {
        Status::ReadyWithPatches
    } else {
        Status::Ready
    }
}

impl Floor {
    fn of(workload: &Workload, verdict: &Verdict, was_hardened: bool, question: &Question) -> Self {
        let context = &question.context;
        let target = context.namespace.enforced();
        let at = |level| Standard { level, ..target };
        let has_findings = !verdict.enforce.open.is_empty() || !verdict.enforce.excused.is_empty();
        let passes = |&level: &Level| match level {
            Level::Restricted if was_hardened => false,
            _ if level == target.level && verdict.exempt.is_none() => !has_findings,
            _ => checks::pod_security(verdict.pod, at(level), context.release).is_empty(),
        };
        let level = Level::BUILT_IN.into_iter().rfind(passes).unwrap_or_default();
        let is_outgrown = question.upstream.is_some_and(|upstream| {
            let is_exempted = has_findings && verdict.enforce.open.is_empty();
            let is_refused = || {
                let floor = Some(at(upstream.level));
                let namespace = Namespace { floor, ..(*context.namespace).clone() }.into();
                !evaluate(workload.clone(), Context { namespace, ..context.clone() }).is_allowed()
            };
            level < upstream.level && (is_exempted || is_refused())
        });
        Self { level, is_outgrown }
    }
}

/// `open` are the needs that the verdict as written leaves.
fn upcoming(workload: &Workload, verdict: &Verdict, open: &[Need]) -> Vec<(i64, Need)> {
    let context = verdict.context;
    let target = context.namespace.enforced();
    let newer = target.version.on(context.release) + 1..=Release::NEWEST.0;
    if newer.is_empty() || verdict.exempt.is_some() {
        return Vec::new();
    }
    // What a patch would fill in is no cause for alarm.
    let added_at = |minor| {
        let standard = Standard { version: Version::Minor(minor), ..target };
        let then = Context { release: context.release.max(Release(minor)), ..context.clone() };
        let mut added = Need::of(verdict.pod, &then.pod_security(verdict.pod, standard).open);
        added.retain(|need| open.binary_search(need).is_err());
        if !added.is_empty() {
            let patched = evaluate(workload.clone(), then.enforcing(standard).with_patches());
            let left = Need::open_in(&Vec::from_iter(patched.verdicts()));
            added.retain(|need| left.binary_search(need).is_ok());
        }
        sorted(added)
    };
    let mut undated = added_at(Release::NEWEST.0);
    let mut dated = Vec::new();
    for minor in newer {
        if undated.is_empty() {
            break;
        }
        let added = added_at(minor);
        let new = undated.extract_if(.., |need| added.binary_search(need).is_ok());
        dated.extend(new.map(|need| (minor, need)));
    }
    dated
}

impl Merge for Summary {
    fn merge(&mut self, other: &Self) {
        self.status = self.status.max(other.status);
        self.admission.merge(&other.admission);
        self.floor.level = self.floor.level.min(other.floor.level);
        self.floor.is_outgrown |= other.floor.is_outgrown;
        self.remedies.merge(&other.remedies);
        self.is_daemon |= other.is_daemon;
        unite(&mut self.excuses, &other.excuses);
        unite(&mut self.upcoming, &other.upcoming);
        unite(&mut self.open, &other.open);
        unite(&mut self.waits, &other.waits);
        let (own, other) = (&mut self.history, &other.history);
        unite(&mut own.hardening, &other.hardening);
        own.hardened_size = own.hardened_size.max(other.hardened_size);
        own.template_size = own.template_size.max(other.template_size);
    }
}
