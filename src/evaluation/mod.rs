//! The one verdict. The webhook and every command give [`evaluate`] a workload and a context, and put
//! its result into their own words.

mod patched;
#[cfg(test)]
mod tests;
mod verdict;

pub use verdict::Verdict;

use crate::context::{Context, Occasion};
use crate::exemption::Requester;
use crate::patch::Patch;
use crate::pod::{Pod, Workload, WorkloadKind};
use patched::PatchedPod;

/// A finding borrows from its pod, so this holds the pods and lends out a [`Verdict`] on each.
pub struct Evaluation<'a> {
    context: Context<'a>,
    /// Never empty.
    pods: Vec<PatchedPod<'a>>,
}

pub fn evaluate<'a>(workload: Workload<'a>, mut context: Context<'a>) -> Evaluation<'a> {
    if context.occasion == Occasion::Running {
        context.requester = Requester::Forgotten;
    } else if workload.kind != WorkloadKind::Pod {
        context.requester = Requester::Controller;
    }
    context.is_prebound = context.occasion == Occasion::Create
        && !workload.is_stored
        && !workload.pod.spec.node_name.is_empty();
    Evaluation { pods: PatchedPod::all(workload, &context), context }
}

impl<'a> Evaluation<'a> {
    /// On the pod; for a DaemonSet that spans systems, on its pod for any node but a Windows one.
    pub fn verdict(&self) -> Verdict<'_> {
        Verdict::new(&self.pods[0], &self.context)
    }

    pub fn on_windows(&self) -> Option<Verdict<'_>> {
        self.pods.get(1).map(|pod| Verdict::new(pod, &self.context))
    }

    /// One for each system that the workload can land on.
    pub fn verdicts(&self) -> impl Iterator<Item = Verdict<'_>> {
        self.pods.iter().map(|pod| Verdict::new(pod, &self.context))
    }

    /// Whether all of its pods get past both the built-in and plimsoll.
    pub fn is_allowed(&self) -> bool {
        self.verdicts().all(|verdict| verdict.is_allowed())
    }

    /// The names of the controls for which any of its pods is refused, in order.
    pub fn refusing_controls(&self) -> Vec<&'static str> {
        let refusals = self.verdicts().flat_map(|verdict| verdict.refusals());
        let mut names: Vec<_> = refusals.map(|finding| finding.control.name).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The pod of [`Self::verdict`] and its patch, for a caller that needs no judgement.
    pub fn into_patched(mut self) -> (Pod<'a>, Patch) {
        let PatchedPod { workload, patch, .. } = self.pods.swap_remove(0);
        (workload.pod, patch)
    }
}
