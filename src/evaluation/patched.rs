//! The pods that a workload leads to, as validation will see them.

use crate::checks::os::foreign_fields::forbidden_on;
use crate::context::{Context, Occasion};
use crate::patch::{self, Patch};
use crate::pod::{Platform, Topology, Workload, WorkloadKind};

pub struct PatchedPod<'a> {
    pub workload: Workload<'a>,
    pub patch: Patch,
    pub windows_node: Option<String>,
}

impl<'a> PatchedPod<'a> {
    /// The pod, and then a DaemonSet's pod for a Windows node, which is patched otherwise than its
    /// others and can fail alone.
    pub fn all(workload: Workload<'a>, context: &Context) -> Vec<Self> {
        let on_windows = windows_node(&workload, context).map(|node| {
            let mut workload = workload.clone();
            workload.pod.spec.node_name.0 = node.clone().into();
            Self { windows_node: Some(node), ..Self::of(workload, context) }
        });
        std::iter::once(Self::of(workload, context)).chain(on_windows).collect()
    }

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
}

/// The DaemonSet controller gives a pod to every node that fits, whatever its system.
fn windows_node(workload: &Workload, context: &Context) -> Option<String> {
    let spans_systems = workload.kind == WorkloadKind::DaemonSet
        && context.namespace.managed
        && Platform::of(&workload.pod, context.snapshot).placed.is_none();
    spans_systems.then(|| context.snapshot.windows_node_for(&workload.pod))?
}
