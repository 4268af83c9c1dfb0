//! Changes to a manifest that do away with an exemption, going by the UID that a container is seen
//! to run as.

use std::fmt;

use super::merge::{sorted, unite};
use super::need::Need;
use super::subject::Subject;
use crate::checks::{self, Danger};
use crate::context::Context;
use crate::evaluation::{Verdict, evaluate};
use crate::pod::{Platform, Pod, Scope, Workload};
use crate::standard::{Level, Standard};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Remedy {
    /// The image's own user is not root, which admission cannot see.
    RunAsUser { container: String, uid: i64 },
    /// Root in a user namespace is nobody on the node.
    UserNamespace,
}

impl fmt::Display for Remedy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::RunAsUser { container, uid } => {
                write!(
                    out,
                    "set runAsUser: {uid} on container {container}, which runs as that already"
                )
            }
            Self::UserNamespace => {
                write!(out, "set hostUsers: false on the pod, so that its root is not the node's")
            }
        }
    }
}

/// What the live pods of one workload show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Remedies {
    /// By container.
    uids: Vec<(String, i64)>,
    found: Vec<Remedy>,
    /// The needs of those pods that would pass with the remedies and patches alone.
    cured: Vec<Need>,
}

impl Remedies {
    /// Tries each remedy on a pod that the verdicts refuse, and that has `needs` as written.
    pub fn find(subject: &Subject, verdicts: &[Verdict], needs: &[Need]) -> Self {
        let uids = sorted(subject.uids());
        if uids.is_empty() {
            return Self::default();
        }
        let context = verdicts[0].context;
        let mut left = Need::open_in(verdicts).len();
        let mut helps = |workload: &Workload| {
            let evaluation = evaluate(workload.clone(), context.clone());
            let then = Need::open_in(&Vec::from_iter(evaluation.verdicts())).len();
            then < std::mem::replace(&mut left, then)
        };
        let mut workload = subject.as_created();
        let mut found = name_uids(&mut workload.pod, &uids);
        if !found.is_empty() && !helps(&workload) {
            found.clear();
        }
        let has_root = uids.iter().any(|(_, uid)| *uid == 0);
        if has_root && suits_user_namespace(&workload.pod, needs, context) {
            workload.pod.spec.host_users = Some(false);
            found.extend(helps(&workload).then_some(Remedy::UserNamespace));
        }
        let cured = if left == 0 { needs.to_vec() } else { Vec::new() };
        Self { uids, found: sorted(found), cured }
    }

    pub fn merge(&mut self, other: &Self) {
        unite(&mut self.uids, &other.uids);
        unite(&mut self.found, &other.found);
        unite(&mut self.cured, &other.cured);
    }

    /// None if a container runs as two UIDs, as in the middle of a rollout.
    pub fn advised(&self) -> &[Remedy] {
        let is_torn = self.uids.windows(2).any(|pair| pair[0].0 == pair[1].0);
        if is_torn { &[] } else { &self.found }
    }

    /// Whether they end all of these needs.
    pub fn cure(&self, needs: &[Need]) -> bool {
        !self.advised().is_empty() && needs.iter().all(|it| self.cured.binary_search(it).is_ok())
    }
}

/// Gives each container that names no UID the one that it runs as, unless that is root's.
fn name_uids(pod: &mut Pod, uids: &[(String, i64)]) -> Vec<Remedy> {
    let seen = |name: &str| {
        let at = uids.binary_search_by(|(container, _)| container.as_str().cmp(name)).ok()?;
        Some(uids[at].clone()).filter(|(_, uid)| *uid != 0)
    };
    let nameless = pod.containers().filter(|(_, container)| pod.uid_of(container).is_none());
    let seen: Vec<_> = nameless.filter_map(|(at, it)| Some((at, seen(&it.name)?))).collect();
    let mut remedies = Vec::new();
    for (at, (container, uid)) in seen {
        pod.security_slot(Scope::Container(at)).get_or_insert_default().run_as_user = Some(uid);
        remedies.push(Remedy::RunAsUser { container, uid });
    }
    remedies
}

/// A pod that reaches for the node would lose what it reaches for, and one with a block device or
/// an inline volume such as NFS would not start.
fn suits_user_namespace(pod: &Pod, needs: &[Need], context: &Context) -> bool {
    let is_plain = |need: &Need| {
        need.risk().danger == Danger::Container && need.control != "restrictedVolumes"
    };
    let baseline = Standard { level: Level::Baseline, ..context.namespace.enforced() };
    needs.iter().all(is_plain)
        && checks::pod_security(pod, baseline, context.release).is_empty()
        && pod.containers().all(|(_, container)| container.devices.is_empty())
        && !Platform::of(pod, context.snapshot).is_windows()
}
