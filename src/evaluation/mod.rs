//! The one verdict. The webhook and every command give [`evaluate`] a workload and a context, and put
//! its result into their own words.

#[cfg(test)]
mod tests;
mod verdict;

pub use verdict::Verdict;

use crate::checks::os::foreign_fields::forbidden_on;
use crate::context::{Context, Occasion};
use crate::exemption::Requester;
use crate::patch::{self, Patch};
use crate::pod::{Platform, Pod, Topology, Workload, WorkloadKind};

/// The pods that a workload leads to, as validation will see them.
///
/// A finding borrows from its pod, so each [`Verdict`] is lent out by this.
pub struct Evaluation<'a> {
    context: Context<'a>,
    general: PatchedPod<'a>,
    /// A DaemonSet's pod for a Windows node is patched otherwise than its others, and can fail alone.
    on_windows: Option<PatchedPod<'a>>,
}

struct PatchedPod<'a> {
    workload: Workload<'a>,
    patch: Patch,
    windows_node: Option<String>,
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
    let on_windows = windows_node(&workload, &context).map(|node| {
        let mut workload = workload.clone();
        workload.pod.spec.node_name.0 = node.clone().into();
        PatchedPod { windows_node: Some(node), ..PatchedPod::of(workload, &context) }
    });
    let general = PatchedPod::of(workload, &context);
    Evaluation { context, general, on_windows }
}

/// The DaemonSet controller gives a pod to every node that fits, whatever its system.
fn windows_node(workload: &Workload, context: &Context) -> Option<String> {
    let spans_systems = workload.kind == WorkloadKind::DaemonSet
        && context.namespace.managed
        && Platform::of(&workload.pod, context.snapshot).placed.is_none();
    spans_systems.then(|| context.snapshot.windows_node_for(&workload.pod))?
}

impl<'a> PatchedPod<'a> {
    fn of(mut workload: Workload<'a>, context: &Context) -> Self {
        let is_template = workload.kind != WorkloadKind::Pod;
        if let Some(os) = workload.pod.declared_os().filter(|_| is_template) {
            workload.forbidden = forbidden_on(os, &workload.pod);
        }
        let patch = patch::apply(&mut workload, context);
        if context.occasion == Occasion::Create {
            workload.prepare();
        }
        if is_template {
            workload.patched = patch.changes.iter().map(|change| change.path).collect();
        }
        Self { workload, patch, windows_node: None }
    }

    fn verdict(&'a self, context: &'a Context) -> Verdict<'a> {
        Verdict::new(&self.workload, &self.patch, self.windows_node.as_deref(), context)
    }
}

impl<'a> Evaluation<'a> {
    /// On the pod; for a DaemonSet that spans systems, on its pod for any node but a Windows one.
    pub fn verdict(&self) -> Verdict<'_> {
        self.general.verdict(&self.context)
    }

    pub fn on_windows(&self) -> Option<Verdict<'_>> {
        self.on_windows.as_ref().map(|pod| pod.verdict(&self.context))
    }

    /// One for each system that the workload can land on.
    pub fn verdicts(&self) -> impl Iterator<Item = Verdict<'_>> {
        let pods = std::iter::once(&self.general).chain(&self.on_windows);
        pods.map(|pod| pod.verdict(&self.context))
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
    pub fn into_patched(self) -> (Pod<'a>, Patch) {
        (self.general.workload.pod, self.general.patch)
    }
}
