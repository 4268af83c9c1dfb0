//! Changes to a manifest that do away with an exemption, going by the UID that a container is seen
//! to run as.

use std::fmt;

use super::need::Need;
use super::rehearsal::Rehearsal;
use super::tally::unite;
use crate::checks::Danger;
use crate::context::Stage;
use crate::pod::{Platform, Scope, Workload};
use crate::standard::Level;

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

impl Remedy {
    pub fn apply(&self, workload: &mut Workload) {
        let pod = &mut workload.pod;
        match self {
            Self::UserNamespace => pod.spec.host_users = Some(false),
            Self::RunAsUser { container, uid } => {
                let found = pod.containers().find(|(_, it)| it.name == &**container);
                if let Some((at, _)) = found {
                    pod.security_slot(Scope::Container(at)).get_or_insert_default().run_as_user =
                        Some(*uid);
                }
            }
        }
    }
}

/// What the live pods of one workload show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Remedies {
    /// By container.
    uids: Vec<(String, i64)>,
    /// Each with a need that it ends.
    cures: Vec<(Remedy, Need)>,
}

impl Remedies {
    /// Tries each remedy on a pod that has `needs`, and whose containers run as `uids`.
    pub fn find(
        workload: &Workload,
        mut uids: Vec<(String, i64)>,
        needs: &[Need],
        rehearsal: &Rehearsal,
    ) -> Self {
        if uids.is_empty() {
            return Self::default();
        }
        uids.sort_unstable();
        let (mut workload, mut cures) = (workload.clone(), Vec::new());
        let mut left = needs.to_vec();
        let mut cured_in = |workload: &Workload| {
            let account = workload.pod.service_account();
            let Ok(then) = rehearsal.solve(account, std::slice::from_ref(workload)) else {
                return Vec::new();
            };
            left.extract_if(.., |need| then.binary_search(need).is_err()).collect()
        };
        let uid_of = |name: &str| {
            let at = uids.binary_search_by(|(container, _)| container.as_str().cmp(name)).ok()?;
            Some(uids[at].1).filter(|uid| *uid != 0)
        };
        let pod = &mut workload.pod;
        let nameless = pod.containers().filter(|(_, it)| pod.uid_of(it).is_none());
        let seen: Vec<_> = nameless.filter_map(|(at, it)| Some((at, uid_of(&it.name)?))).collect();
        for (at, uid) in &seen {
            pod.security_slot(Scope::Container(*at)).get_or_insert_default().run_as_user =
                Some(*uid);
        }
        if !seen.is_empty() {
            cures.extend(cured_in(&workload).into_iter().filter_map(|need: Need| {
                let (container, uid) = (need.container.clone(), uid_of(&need.container)?);
                Some((Remedy::RunAsUser { container, uid }, need))
            }));
        }
        if uids.iter().any(|(_, uid)| *uid == 0)
            && suits_user_namespace(&workload, needs, rehearsal)
        {
            Remedy::UserNamespace.apply(&mut workload);
            cures.extend(cured_in(&workload).into_iter().map(|need| (Remedy::UserNamespace, need)));
        }
        cures.sort_unstable();
        Self { uids, cures }
    }

    pub fn merge(&mut self, other: &Self) {
        unite(&mut self.uids, &other.uids);
        unite(&mut self.cures, &other.cures);
    }

    /// A container that runs as two UIDs, as in the middle of a rollout, shows nothing.
    fn certain(&self) -> impl Iterator<Item = &(Remedy, Need)> {
        self.cures.iter().filter(|(_, need)| self.uids_of(&need.container).len() <= 1)
    }

    fn uids_of(&self, container: &str) -> &[(String, i64)] {
        let rest = &self.uids[self.uids.partition_point(|it| it.0.as_str() < container)..];
        &rest[..rest.partition_point(|it| it.0 == container)]
    }

    pub fn advised(&self) -> Vec<&Remedy> {
        let mut remedies: Vec<_> = self.certain().map(|(remedy, _)| remedy).collect();
        remedies.dedup();
        remedies
    }

    /// In order.
    pub fn cured(&self) -> Vec<&Need> {
        let mut needs: Vec<_> = self.certain().map(|(_, need)| need).collect();
        needs.sort_unstable();
        needs
    }

    pub fn has_seen(&self, container: &str) -> bool {
        !self.uids_of(container).is_empty()
    }
}

/// A pod that reaches for the node would lose what it reaches for, and one with a block device or
/// an inline volume such as NFS would not start.
fn suits_user_namespace(workload: &Workload, needs: &[Need], rehearsal: &Rehearsal) -> bool {
    let (pod, exemptions) = (&workload.pod, rehearsal.setting.snapshot.exemptions());
    let evaluation = rehearsal.evaluate(workload, Stage::Final, &exemptions);
    let is_plain = |need: &Need| {
        need.risk().danger == Danger::Container && need.control != "restrictedVolumes"
    };
    needs.iter().all(is_plain)
        && evaluation.verdict().strictest_floor() >= Level::Baseline
        && pod.containers().all(|(_, it)| it.devices.is_empty())
        && !Platform::of(pod, rehearsal.setting.snapshot).is_windows()
}
