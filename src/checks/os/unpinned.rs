use super::foreign_fields::forbidden_on;
use crate::checks::{Control, Finding, Values};
use crate::pod::{FieldPath, Os, Platform, Scope, Topology, Workload, WorkloadKind};

pub static CONTROL: Control = Control {
    name: "osUnpinned",
    level: None,
    numbers: "",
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
    risks: &[],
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
        let is_all_linux =
            topology.has_node_with(Os::Linux) && !topology.has_node_with(Os::Windows);
        if os == Os::Windows || !is_all_linux {
            warn(Scope::Spec.field("os.name"), unplaced(os));
        }
        return;
    }
    let windows_field = forbidden_on(Os::Linux, pod).first().copied();
    if workload.kind != WorkloadKind::DaemonSet {
        return windows_field.into_iter().for_each(|path| warn(path, unplaced(Os::Windows)));
    }
    let remedy = |os: Os| {
        format!("unless it is meant for both, add nodeSelector kubernetes.io/os: {}", os.name())
    };
    let patched = FieldPath::by_scope(&workload.patched);
    let is_written = |path: &FieldPath| {
        !patched.get(&path.scope).into_iter().flatten().any(|it| it.is_within(*path))
    };
    let linux_field = forbidden_on(Os::Windows, pod).into_iter().find(is_written);
    let windows_nodes = || match topology.windows_node_for(pod) {
        Some(node) => Some(format!("Windows nodes, such as \"{node}\"")),
        None => platform.asks_for_windows_too(pod).then(|| "Windows nodes".to_owned()),
    };
    if let Some((path, nodes)) = linux_field.and_then(|path| Some((path, windows_nodes()?))) {
        let remedy = remedy(Os::Linux);
        warn(path, format!("is for Linux, but the DaemonSet also selects {nodes}; {remedy}"));
    } else if let Some(path) = windows_field {
        warn(path, format!("does not keep the DaemonSet off Linux nodes; {}", remedy(Os::Windows)));
    }
}
