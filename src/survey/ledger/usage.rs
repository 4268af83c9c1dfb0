//! Which granted values some live pod or template still needs.

use std::cell::LazyCell;
use std::collections::HashMap;

use jiff::Timestamp;

use crate::admission::produce;
use crate::checks::os::unpinned;
use crate::checks::volumes::unreadable;
use crate::checks::{Control, Finding};
use crate::exemption::Entry;
use crate::exemption::spec::Allow;
use crate::patch::{Patch, PatchKind};
use crate::pod::Workload;
use crate::standard::{Level, Standard};
use crate::survey::tally::{Merge, Tally, unite};
use crate::survey::{Setting, Subject};
use crate::verdict::Judge;

/// An entry for one of these is needed to keep a patch away, even from a pod with no finding.
static HOLDING_BACK: [(&Control, PatchKind); 2] =
    [(&unreadable::CONTROL, PatchKind::FsGroup), (&unpinned::CONTROL, PatchKind::NodeSelector)];

/// An exemption's name, the index of an entry, and one of its values.
type Key = (String, usize, Option<String>);

/// The number of workloads that need each grant.
pub(super) type Needed = HashMap<Key, usize>;

impl Merge for Vec<Key> {
    fn merge(&mut self, other: &Self) {
        unite(self, other);
    }
}

pub struct Usage<'a> {
    setting: Setting<'a>,
    tally: Tally<Vec<Key>>,
}

impl<'a> Usage<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        Self { setting, tally: Tally::default() }
    }

    pub fn add(&mut self, subject: &Subject) {
        self.tally.add(subject, || needed_by(subject, self.setting));
    }

    pub(super) fn finish(self) -> Needed {
        let mut needed = Needed::new();
        for group in self.tally.into_groups().into_values().flatten() {
            for key in group.found.iter() {
                *needed.entry(key.clone()).or_default() += 1;
            }
        }
        needed
    }
}

/// Each of an entry's values, or else one `None`.
pub(super) fn values_of(allow: &Allow) -> impl Iterator<Item = Option<&String>> {
    let values = allow.values.iter().flatten().map(Some);
    values.chain(allow.values.is_none().then_some(None))
}

fn needed_by(subject: &Subject, Setting { snapshot, level, .. }: Setting) -> Vec<Key> {
    let namespace = snapshot.namespace_or_default(subject.namespace);
    // Exemptions are written before a level is raised, and must not look idle until it is.
    let modes = namespace.policy.0.into_iter().rev();
    let strictest =
        modes.max_by_key(|it| it.level).filter(|_| !namespace.enforced().is_privileged());
    let standard = level
        .or(strictest)
        .unwrap_or(Standard { level: Level::Restricted, ..namespace.enforced() });
    let (namespace, exemptions) = (namespace.enforcing(standard), snapshot.exemptions());
    // Before any expiry, to show what would break for want of a renewal.
    let judge = Judge::new(&namespace, &exemptions, snapshot, snapshot.release(), Timestamp::MIN);
    let mut needed = Vec::new();
    if judge.applying_to(&subject.workload.pod).next().is_none() {
        return needed;
    }
    let mut patched = subject.as_created();
    let made = produce(&mut patched, true, snapshot.config(), &judge);
    collect(&patched, &judge, |_| true, &mut needed);
    let unhindered = LazyCell::new(|| {
        produce(&mut subject.as_created(), true, snapshot.config(), &judge.without_exemptions())
    });
    let has = |patch: &Patch, kind| patch.changes.iter().any(|it| it.kind == kind);
    let holds_back = |entry: Entry| {
        let held = HOLDING_BACK.iter().find(|(control, _)| entry.control == *control);
        entry.reaches(&patched.pod)
            && held.is_some_and(|(_, kind)| !has(&made, *kind) && has(&unhindered, *kind))
    };
    for exemption in judge.applying_to(&patched.pod) {
        let holding = exemption.entries().enumerate().filter(|(_, entry)| holds_back(*entry));
        needed.extend(holding.map(|(index, _)| (exemption.name.clone(), index, None)));
    }
    // A Linux field is taken off a Windows pod only if it is excused; and debug containers count.
    let is_stated =
        |it: &Finding| !it.is_unset || it.container().is_some_and(|at| at.is_ephemeral());
    collect(&subject.workload, &judge, is_stated, &mut needed);
    needed.sort_unstable();
    needed.dedup();
    needed
}

fn collect(
    workload: &Workload,
    judge: &Judge,
    counts: impl Fn(&Finding) -> bool,
    needed: &mut Vec<Key>,
) {
    let pod = &workload.pod;
    let verdicts =
        [judge.pod_security(pod, judge.namespace.enforced()), judge.advisories(workload)];
    let excused = verdicts.iter().flat_map(|verdict| &verdict.excused);
    for (finding, _) in excused.filter(|(finding, _)| counts(finding)) {
        for exemption in judge.applying_to(pod) {
            let entries = exemption.entries().enumerate();
            for (index, entry) in entries.filter(|(_, it)| it.allows(pod, finding)) {
                let matching = values_of(entry.allow)
                    .filter(|value| value.is_none_or(|it| entry.value_matches(it, pod, finding)));
                needed
                    .extend(matching.map(|value| (exemption.name.clone(), index, value.cloned())));
            }
        }
    }
}
