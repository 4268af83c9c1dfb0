use crate::checks::{Control, Finding, Values};
use crate::pod::{Container, Platform, Pod};

pub static CONTROL: Control = Control {
    name: "lowPortUnbindable",
    level: None,
    numbers: "",
    why: "Under containerd 1.x and CRI-O, and on the node's network, only a process with \
          `NET_BIND_SERVICE` can listen on a port below 1024. Dropping `ALL` takes that away.",
    fields: &[
        "spec.containers[*].ports[*].containerPort",
        "spec.containers[*].securityContext.capabilities",
        "spec.securityContext.sysctls",
    ],
    history: &[],
    fix: "Listen on a port from 1024, add `NET_BIND_SERVICE`, or set the sysctl \
          `net.ipv4.ip_unprivileged_port_start` to 0.",
    values: Values::None,
    risks: &[],
};

pub const CAPABILITY: &str = "NET_BIND_SERVICE";

/// The ports that take the capability: from 1, up to but not including this.
#[derive(Clone, Copy)]
pub struct LowPorts(i32);

impl LowPorts {
    pub fn of(pod: &Pod) -> Self {
        let mut sysctls = pod.security().sysctls.iter();
        let start =
            sysctls.find(|it| it.name.replace('/', ".") == "net.ipv4.ip_unprivileged_port_start");
        Self(start.and_then(|it| it.value.trim().parse().ok()).unwrap_or(1024))
    }

    /// The index of the first port that the container could not bind after dropping `ALL`.
    pub fn at_risk(self, container: &Container) -> Option<usize> {
        let security = container.security();
        let index =
            container.ports.iter().position(|it| (1..self.0).contains(&it.container_port))?;
        (security.privileged != Some(true) && !security.adds_any(&[CAPABILITY, "ALL"]))
            .then_some(index)
    }
}

pub fn find<'a>(pod: &'a Pod<'a>, platform: &Platform, found: &mut Vec<Finding<'a>>) {
    let low_ports = LowPorts::of(pod);
    for (at, container) in pod.containers().filter(|_| !platform.is_windows()) {
        if let Some(index) = low_ports.at_risk(container)
            && container.security().drops_any(&[CAPABILITY, "ALL"])
        {
            let message = format!(
                "container \"{}\" may not bind port {} on containerd 1.x or CRI-O, as it drops \
                 {CAPABILITY}; add that, or use a port from 1024",
                container.name, container.ports[index].container_port
            );
            let path = at.field("ports.#.containerPort").index(index);
            found.push(Finding::warning(&CONTROL, path, message));
        }
    }
}
