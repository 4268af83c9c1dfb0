use super::foreign_fields::forbidden_on;
use crate::checks::{Control, Finding, Values};
use crate::pod::{Os, Platform, Scope, Topology, Workload, WorkloadKind};

pub static CONTROL: Control = Control {
    name: "osUnpinned",
    level: None,
    why: "The scheduler and the DaemonSet controller ignore `spec.os` and `windowsOptions`. Without \
          a selector, the pod can land on a node that cannot run it.",
    fields: &[
        "spec.os",
        "spec.nodeSelector[kubernetes.io/os]",
        "spec.securityContext.windowsOptions",
    ],
    history: &[],
    fix: "Add `kubernetes.io/os` to `nodeSelector`.",
    values: Values::None,
};

pub fn find<'a>(
    workload: &'a Workload<'a>,
    platform: &Platform,
    topology: &dyn Topology,
    found: &mut Vec<Finding<'a>>,
) {
    let pod = &workload.pod;
    if platform.placed.is_some() || platform.bound || platform.conflict.is_some() {
        return;
    }
    let mut warn = |path, message| found.push(Finding::warning(&CONTROL, path, message));
    let unplaced = |os: Os| {
        format!("does not place the pod; add nodeSelector kubernetes.io/os: {}", os.name())
    };
    if let Some(os) = platform.declared {
        return warn(Scope::Spec.field("os.name"), unplaced(os));
    }
    if let Some(path) = forbidden_on(Os::Linux, pod).first() {
        warn(*path, unplaced(Os::Windows));
    }
    if workload.kind == WorkloadKind::DaemonSet
        && let Some(path) = forbidden_on(Os::Windows, pod).first()
    {
        let nodes = match topology.windows_node_for(pod) {
            Some(node) => format!("Windows nodes, such as \"{node}\""),
            None if platform.asks_for_windows_too(pod) => "Windows nodes".to_owned(),
            None => return,
        };
        let remedy = "unless it is meant for both, add nodeSelector kubernetes.io/os: linux";
        warn(*path, format!("is for Linux, but the DaemonSet also selects {nodes}; {remedy}"));
    }
}
