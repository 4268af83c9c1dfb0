use crate::checks::{Control, Finding, Values};
use crate::pod::{Container, Platform, Pod};

pub static CONTROL: Control = Control {
    name: "debugCapabilitiesUnusable",
    level: None,
    numbers: "",
    why: "The kernel gives added capabilities only to a process that starts as root. A debug \
          container inherits the pod's `runAsUser` and `runAsNonRoot`, and then runs without them.",
    fields: &[
        "spec.ephemeralContainers[*].securityContext.capabilities.add",
        "spec.ephemeralContainers[*].securityContext.privileged",
    ],
    history: &[],
    fix: "Give the debug container `runAsUser: 0` and `runAsNonRoot: false`, with `kubectl debug --custom`.",
    values: Values::None,
    risks: &[],
};

/// Whether it asks for something that only root can use, and that `restricted` forbids.
pub fn wants_root(container: &Container) -> bool {
    let security = container.security();
    security.privileged == Some(true)
        || security.added_capabilities().iter().any(|it| *it != super::low_port::CAPABILITY)
}

pub fn find<'a>(pod: &'a Pod<'a>, platform: &Platform, found: &mut Vec<Finding<'a>>) {
    for (at, container) in pod.containers() {
        if at.is_ephemeral()
            && !platform.is_windows()
            && wants_root(container)
            && pod.is_non_root(container)
        {
            let user = match pod.uid_of(container) {
                Some(uid) => format!("runs as UID {uid}"),
                None => "has runAsNonRoot".to_owned(),
            };
            let message = format!(
                "container \"{}\" {user}, so its added capabilities have no effect; set runAsUser: 0 \
                 and runAsNonRoot: false with kubectl debug --custom",
                container.name
            );
            found.push(Finding::warning(&CONTROL, at.field("securityContext"), message));
        }
    }
}
