//! Admission as it will be once a namespace has opted in, tried with one set of exemptions after
//! another. Exemptions change what is patched, so what a pod needs is found by trial.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::need::{LONGEST_LIST, Need, entries};
use crate::checks::baseline::host_path_volumes;
use crate::checks::{Control, Values};
use crate::commands::setting::Setting;
use crate::context::{Context, Stage};
use crate::evaluation::{Evaluation, evaluate};
use crate::exemption::spec::{Allow, Match};
use crate::exemption::{Exemption, Exemptions, Spec};
use crate::pod::{Platform, Topology, Unreadable, Workload, WorkloadKind};
use crate::standard::{Namespace, Release, Standard, Version};

/// How many needs are tried for being spare. Each trial judges the pods again.
const MOST_TRIALS: usize = 128;

pub struct Rehearsal<'a> {
    pub setting: Setting<'a>,
    /// Managed at the target level. It has no floor, unless one is being tried.
    pub namespace: Arc<Namespace>,
    release: Release,
}

impl<'a> Rehearsal<'a> {
    pub fn new(setting: Setting<'a>, namespace: &str) -> Self {
        let target = setting.context(namespace).namespace;
        let namespace = target.enforcing(target.enforced()).into();
        Self { setting, namespace, release: setting.snapshot.release() }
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
            namespace: self.namespace.enforcing(standard).into(),
            release: self.release.max(Release(minor)),
            ..*self
        }
    }

    /// The same, behind an upstream label.
    pub fn with_floor(&self, floor: Option<Standard>) -> Self {
        Self { namespace: Namespace { floor, ..(*self.namespace).clone() }.into(), ..*self }
    }

    pub fn evaluate<'e>(
        &'e self,
        workload: &Workload<'e>,
        stage: Stage,
        exemptions: &Arc<Exemptions>,
    ) -> Evaluation<'e> {
        let context = Context {
            namespace: self.namespace.clone(),
            exemptions: exemptions.clone(),
            release: self.release,
            stage,
            ..self.setting.today(&self.namespace.name)
        };
        evaluate(workload.clone(), context)
    }

    /// What the workload's pods still need after their patches, in order.
    pub fn unmet(&self, workload: &Workload, exemptions: &Arc<Exemptions>) -> Vec<Need> {
        let evaluation = self.evaluate(workload, Stage::Sent, exemptions);
        let needs = evaluation.verdicts().flat_map(|it| Need::of(it.pod, &it.enforce.open));
        let mut needs: Vec<Need> = needs.collect();
        needs.sort_unstable();
        needs.dedup();
        needs
    }

    /// The `match` of an exemption for a service account's pods.
    pub fn scope(&self, account: &str) -> Match {
        Match {
            namespaces: Some(vec![self.namespace.name.clone()]),
            service_accounts: Some(vec![account.to_owned()]),
            ..Match::default()
        }
    }

    /// The namespace's exemptions, and more that grant `needs`. It fails for a name that the
    /// API server would refuse.
    pub fn granting<'n>(
        &self,
        account: &str,
        needs: impl IntoIterator<Item = &'n Need>,
    ) -> Result<Arc<Exemptions>, Unreadable> {
        let spec = |allow: &[Allow]| Spec {
            reason: "rehearsal".into(),
            owner: "plimsoll".into(),
            scope: self.scope(account),
            allow: allow.to_vec(),
            ..Spec::default()
        };
        let entries = entries(&coarsened(needs));
        let trials = entries.chunks(LONGEST_LIST).map(|it| Exemption::new(String::new(), spec(it)));
        let existing = self.setting.snapshot.exemptions();
        Ok(existing.extended(&self.namespace, trials.collect::<Result<Vec<_>, _>>()?).into())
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
        let crowded = crowded_controls(&needs);
        let spare = needs.iter().filter(|it| !crowded.contains(it.control));
        for need in spare.take(MOST_TRIALS).cloned().collect::<Vec<_>>() {
            let has_container = |it: &&Workload| {
                let mut containers = it.pod.containers();
                containers.any(|(_, it)| need.container.is_empty() || it.name == &*need.container)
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
        let (pod, nodes) = (&workload.pod, self.setting.snapshot);
        Platform::of(pod, nodes).is_windows()
            || (workload.kind == WorkloadKind::DaemonSet && nodes.windows_node_for(pod).is_some())
    }
}

/// The controls with more needs than a trial can match in linear time.
fn crowded_controls<'n>(needs: impl IntoIterator<Item = &'n Need>) -> HashSet<&'static str> {
    let mut counts = HashMap::<_, usize>::new();
    needs.into_iter().for_each(|need| *counts.entry(need.control).or_default() += 1);
    counts
        .into_iter()
        .filter(|(_, count)| *count > LONGEST_LIST)
        .map(|(control, _)| control)
        .collect()
}

/// For a trial, a crowded control is granted for any value. That hides no need: a value is written
/// in the pod, so the first trial finds them all. Only fields that are unset depend on the patches.
fn coarsened<'n>(needs: impl IntoIterator<Item = &'n Need>) -> Vec<Need> {
    let mut needs: Vec<Need> = needs.into_iter().cloned().collect();
    let crowded = crowded_controls(&needs);
    let is_open_ended = |control| {
        let values = Control::named(control).map(|it| it.values);
        matches!(values, Some(Values::Ports | Values::HostPaths | Values::Names(_)))
    };
    for need in
        needs.iter_mut().filter(|it| crowded.contains(it.control) && is_open_ended(it.control))
    {
        *need = Need {
            value: None,
            container: String::new(),
            read_only: false,
            ephemeral: true,
            ..*need
        };
    }
    needs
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
