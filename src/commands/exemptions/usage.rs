//! Which granted values some live pod or template still needs.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::checks::os::unpinned;
use crate::checks::volumes::unreadable;
use crate::checks::{Control, Finding};
use crate::commands::setting::Setting;
use crate::commands::survey::tally::{Merge, Tally, unite};
use crate::commands::survey::{Group, Subject};
use crate::context::Context;
use crate::evaluation::{Verdict, evaluate};
use crate::exemption::{Grant, Requester};
use crate::patch::{Patch, PatchKind};
use crate::standard::{Level, Standard};

/// An entry for one of these is needed to keep a patch away, even from a pod with no finding.
static HOLDING_BACK: [(&Control, PatchKind); 2] =
    [(&unreadable::CONTROL, PatchKind::FsGroup), (&unpinned::CONTROL, PatchKind::NodeSelector)];

/// An exemption's name, the index of an entry, and one of its values.
type Key = (String, usize, Option<String>);

/// The workloads that need each grant, as `NAMESPACE/KIND/NAME`.
pub(super) type Needed = HashMap<Key, Vec<String>>;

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
        for (namespace, groups) in self.tally.into_groups() {
            for Group { owner, found, .. } in groups {
                let name = format!("{namespace}/{}/{}", owner.kind, owner.name);
                found
                    .iter()
                    .for_each(|key| needed.entry(key.clone()).or_default().push(name.clone()));
            }
        }
        needed
    }
}

fn needed_by(subject: &Subject, setting: Setting) -> Vec<Key> {
    let today = setting.today(subject.namespace);
    let namespace = &today.namespace;
    // Exemptions are written before a level is raised, and must not look idle until it is.
    let modes = namespace.policy.0.into_iter().rev();
    let strictest =
        modes.max_by_key(|it| it.level).filter(|_| !namespace.enforced().is_privileged());
    let standard = setting
        .level
        .or(strictest)
        .unwrap_or(Standard { level: Level::Restricted, ..namespace.enforced() });
    // Before any expiry, to show what would break for want of a renewal.
    let context = Context { now: Timestamp::MIN, ..today.enforcing(standard) };
    let mut needed = Vec::new();
    let next = evaluate(subject.as_created(), context.clone());
    for verdict in next.verdicts() {
        needed.extend(verdict.grants(|_| true).into_iter().map(key_of));
    }
    let unhindered = LazyCell::new(|| {
        let context = Context { exemptions: Arc::default(), ..context.clone() };
        evaluate(subject.as_created(), context).into_patched().1
    });
    let Verdict { pod, patch: made, .. } = next.verdict();
    let has = |patch: &Patch, kind| patch.changes.iter().any(|it| it.kind == kind);
    let matcher = context.matcher(pod);
    for (control, kind) in HOLDING_BACK {
        let holding =
            matcher.waivers(control).filter(|_| !has(made, kind) && has(&unhindered, kind));
        needed.extend(holding.map(key_of));
    }
    // A Linux field is taken off a Windows pod only if it is excused; and debug containers count.
    let is_stated =
        |it: &Finding| !it.is_unset || it.container().is_some_and(|at| at.is_ephemeral());
    let mut as_it_is = context.as_written();
    if subject.is_stored_pod() {
        as_it_is.requester = Requester::Forgotten;
    }
    let as_it_is = evaluate(subject.workload.clone(), as_it_is);
    needed.extend(as_it_is.verdict().grants(is_stated).into_iter().map(key_of));
    needed.sort_unstable();
    needed.dedup();
    needed
}

fn key_of((exemption, entry, value): Grant) -> Key {
    (exemption.to_owned(), entry, value.map(str::to_owned))
}
