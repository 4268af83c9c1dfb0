//! Which granted values some live pod or template still needs, and which pods have no grant.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::checks::os::unpinned;
use crate::checks::volumes::unreadable;
use crate::checks::{Control, Danger};
use crate::commands::setting::Setting;
use crate::commands::survey::merge::{Merge, sorted, unite};
use crate::commands::survey::subject::Life;
use crate::commands::survey::tally::Tally;
use crate::commands::survey::{Group, Identity, Need, Subject};
use crate::context::{Context, Occasion};
use crate::evaluation::evaluate;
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

/// A workload with a pod that reaches the host or the node, and that no exemption answers for.
#[derive(Serialize)]
pub struct Ungranted {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub danger: Danger,
    pub controls: Vec<&'static str>,
}

/// Those of one workload.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Uses {
    granted: Vec<Key>,
    ungranted: Vec<(&'static str, Danger)>,
}

impl Merge for Uses {
    fn merge(&mut self, other: &Self) {
        unite(&mut self.granted, &other.granted);
        unite(&mut self.ungranted, &other.ungranted);
    }
}

pub struct Usage<'a> {
    setting: Setting<'a>,
    tally: Tally<Uses>,
}

impl<'a> Usage<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        Self { setting, tally: Tally::default() }
    }

    pub fn add(&mut self, subject: &Subject) {
        self.tally.add(subject, || Uses {
            granted: granted(subject, self.setting),
            ungranted: ungranted(subject, self.setting),
        });
    }

    pub(super) fn finish(self) -> (Needed, Vec<Ungranted>) {
        let mut needed = Needed::new();
        let mut ungranted = Vec::new();
        for (namespace, groups) in self.tally.into_groups() {
            for Group { owner: Identity { kind, name, .. }, found, .. } in groups {
                for key in &found.granted {
                    let workload = format!("{namespace}/{kind}/{name}");
                    needed.entry(key.clone()).or_default().push(workload);
                }
                if let Some(danger) = found.ungranted.iter().map(|(_, danger)| *danger).max() {
                    let namespace = namespace.clone();
                    let controls = sorted(found.ungranted.iter().map(|(control, _)| *control));
                    ungranted.push(Ungranted { namespace, kind, name, danger, controls });
                }
            }
        }
        (needed, ungranted)
    }
}

/// Exemptions are written before a level is raised, and must not look idle until it is.
fn strictest_context<'a>(setting: Setting<'a>, namespace: &str) -> Context<'a> {
    let today = setting.today(namespace);
    let enforced = today.namespace.enforced();
    let modes = today.namespace.policy.0.into_iter().rev();
    let strictest = modes.max_by_key(|standard| standard.level).unwrap_or(enforced);
    let least = if enforced.is_privileged() { Level::Restricted } else { enforced.level };
    let own = Standard { level: strictest.level.max(least), ..strictest };
    today.enforcing(setting.level.unwrap_or(own))
}

fn granted(subject: &Subject, setting: Setting) -> Vec<Key> {
    // Before any expiry, to show what would break for want of a renewal.
    let context = Context { now: Timestamp::MIN, ..strictest_context(setting, subject.namespace) };
    let mut as_written = context.as_written();
    let mut workload = subject.as_created();
    if subject.is_stored_pod() {
        as_written.requester = Requester::Forgotten;
        let debuggers = &subject.workload.pod.spec.ephemeral_containers;
        workload.pod.spec.ephemeral_containers = debuggers.clone();
    }
    let evaluation = evaluate(workload, as_written);
    let grants = evaluation.verdicts().flat_map(|verdict| verdict.grants(|_| true));
    sorted(grants.map(key_of).chain(holding_back(subject, &context)))
}

/// The entries that keep a patch away from the subject.
fn holding_back(subject: &Subject, context: &Context) -> Vec<Key> {
    let patch = |context| evaluate(subject.as_created(), context).into_patched().1;
    let made = LazyCell::new(|| patch(context.clone()));
    let unhindered =
        LazyCell::new(|| patch(Context { exemptions: Arc::default(), ..context.clone() }));
    let has = |patch: &Patch, kind| patch.changes.iter().any(|change| change.kind == kind);
    let matcher = context.matcher(&subject.workload.pod);
    let mut keys = Vec::new();
    for (control, kind) in HOLDING_BACK {
        let waivers = matcher.waivers(control);
        keys.extend(waivers.filter(|_| !has(&made, kind) && has(&unhindered, kind)).map(key_of));
    }
    keys
}

/// Each control by which the subject, if it is a pod that runs, reaches past its container.
fn ungranted(subject: &Subject, setting: Setting) -> Vec<(&'static str, Danger)> {
    if !subject.is_pod() || subject.life() != Life::Current {
        return Vec::new();
    }
    let context = Context {
        occasion: Occasion::Running,
        requester: Requester::Forgotten,
        ..strictest_context(setting, subject.namespace)
    };
    // Not by `evaluate`, which passes over a pod that the configuration exempts: that is no grant.
    let pod = subject.as_running().pod;
    let open = context.pod_security(&pod, context.namespace.enforced()).open;
    let needs = Need::of(&pod, &open).into_iter().map(|need| (need.control, need.risk().danger));
    sorted(needs.filter(|(_, danger)| *danger > Danger::Container))
}

fn key_of((exemption, entry, value): Grant) -> Key {
    (exemption.to_owned(), entry, value.map(str::to_owned))
}
