//! Admission as it will be once a namespace has opted in, tried with one set of exemptions after
//! another. Exemptions change what is patched, so what a pod needs is found by trial.

use super::Setting;
use super::need::{Need, entries};
use crate::admission::produce;
use crate::checks::baseline::host_path_volumes;
use crate::exemption::spec::Match;
use crate::exemption::{Exemption, Exemptions, Spec};
use crate::pod::{Platform, Unreadable, Workload};
use crate::standard::{Namespace, Release, Standard, Version};
use crate::verdict::Judge;

pub struct Rehearsal<'a> {
    pub setting: Setting<'a>,
    /// Managed at the target level, with no floor.
    pub namespace: Namespace,
    /// The upstream label, where no level was given to override it.
    pub floor: Option<Standard>,
    release: Release,
}

impl<'a> Rehearsal<'a> {
    pub fn new(setting: Setting<'a>, namespace: &str) -> Self {
        let today = setting.snapshot.namespace_or_default(namespace);
        let target = today.with_level(setting.level);
        Self {
            setting,
            namespace: target.enforcing(target.enforced()),
            floor: target.floor,
            release: setting.snapshot.release(),
        }
    }

    pub fn target(&self) -> Standard {
        self.namespace.enforced()
    }

    /// The minor policy version whose rules apply.
    pub fn version(&self) -> i64 {
        self.target().version.on(self.release)
    }

    /// The same level at another version, on a cluster that is new enough to have it.
    pub fn at_version(&self, minor: i64) -> Self {
        let standard = Standard { version: Version::Minor(minor), ..self.target() };
        Self {
            namespace: self.namespace.enforcing(standard),
            release: self.release.max(Release(minor)),
            ..*self
        }
    }

    pub fn judge<'j>(&'j self, exemptions: &'j Exemptions) -> Judge<'j> {
        let Setting { snapshot, now, .. } = self.setting;
        Judge::new(&self.namespace, exemptions, snapshot, self.release, now)
    }

    /// What the pod still needs after its patches.
    pub fn unmet(&self, workload: &Workload, exemptions: &Exemptions) -> Vec<Need> {
        let (mut workload, judge) = (workload.clone(), self.judge(exemptions));
        produce(&mut workload, true, self.setting.snapshot.config(), &judge);
        let pod = &workload.pod;
        Need::of(pod, &judge.pod_security(pod, self.target()).open)
    }

    /// The `match` of an exemption for a service account's pods.
    pub fn scope(&self, account: &str) -> Match {
        Match {
            namespaces: Some(vec![self.namespace.name.clone()]),
            service_accounts: Some(vec![account.to_owned()]),
            ..Match::default()
        }
    }

    /// The namespace's exemptions, and one more that grants `needs`. It fails for a name that the
    /// API server would refuse.
    pub fn granting<'n>(
        &self,
        account: &str,
        needs: impl IntoIterator<Item = &'n Need>,
    ) -> Result<Exemptions, Unreadable> {
        let spec = Spec {
            reason: "rehearsal".into(),
            owner: "plimsoll".into(),
            scope: self.scope(account),
            allow: entries(needs),
            ..Spec::default()
        };
        let trial = (!spec.allow.is_empty()).then(|| Exemption::new(String::new(), spec));
        let existing = self.setting.snapshot.exemptions();
        Ok(existing.extended(&self.namespace, trial.transpose()?))
    }

    /// Needs that are enough for all these pods of one service account, with none to spare.
    pub fn solve(&self, account: &str, pods: &[Workload]) -> Result<Vec<Need>, Unreadable> {
        let mut needs = Vec::new();
        loop {
            let (known, exemptions) = (needs.len(), self.granting(account, &needs)?);
            needs.extend(pods.iter().flat_map(|it| self.unmet(it, &exemptions)));
            needs.sort_unstable();
            needs.dedup();
            if needs.len() == known {
                break;
            }
        }
        for need in needs.clone() {
            let has_container = |it: &&Workload| {
                let mut containers = it.pod.containers();
                containers.any(|(_, container)| container.name == &*need.container)
            };
            let mut concerned = pods.iter().filter(has_container);
            if overlaps(&need, &needs) || concerned.clone().any(|it| self.is_windows(it)) {
                let others = self.granting(account, needs.iter().filter(|it| **it != need))?;
                if concerned.all(|it| self.unmet(it, &others).is_empty()) {
                    needs.retain(|it| *it != need);
                }
            }
        }
        Ok(needs)
    }

    /// Once its violations are excused, such a pod can gain `spec.os`, and is spared the Linux rules.
    fn is_windows(&self, workload: &Workload) -> bool {
        Platform::of(&workload.pod, self.setting.snapshot).is_windows()
    }
}

/// Whether another need may grant this one too.
fn overlaps(need: &Need, needs: &[Need]) -> bool {
    // A path can lie below another.
    let is_path = need.control == host_path_volumes::CONTROL.name;
    let is_wider = |other: &Need| {
        other.container == need.container && (is_path || other.value.is_none() || other.ephemeral)
    };
    needs.iter().any(|other| {
        other.control == need.control && other != need && (need.is_anyones || is_wider(other))
    })
}
