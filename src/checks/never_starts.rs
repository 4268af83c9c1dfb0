use super::{Control, Finding, Values};
use crate::pod::{Platform, Pod, Scope};
use crate::standard::shortened;

pub static CONTROL: Control = Control {
    name: "neverStarts",
    level: None,
    numbers: "",
    why: "The API server accepts these, and an exemption can admit them, but no kubelet starts the \
          pod: UID 0 under `runAsNonRoot`, and a sysctl that holds for the whole node.",
    fields: &[
        "spec.containers[*].securityContext.{runAsUser,runAsNonRoot}",
        "spec.securityContext.sysctls[*].name",
    ],
    history: &[],
    fix: "Set `runAsNonRoot: false` on the container that runs as root; set such a sysctl on the node.",
    values: Values::None,
    risks: &[],
};

/// The beginnings of the sysctls that the kernel keeps for each pod.
const NAMESPACED: &[&str] =
    &["kernel.shm", "kernel.msg", "kernel.sem", "kernel.domainname", "fs.mqueue.", "net.", "user."];

const MOST_WARNINGS: usize = 256;

pub fn find<'a>(pod: &'a Pod<'a>, platform: &Platform, found: &mut Vec<Finding<'a>>) {
    if platform.is_windows() {
        return;
    }
    for (at, container) in pod.containers() {
        if pod.uid_of(container) == Some(0) && pod.demands_non_root(container) {
            let message = format!(
                "no kubelet starts container \"{}\" as UID 0 under runAsNonRoot; set its \
                 runAsNonRoot to false, or give it another UID",
                container.name
            );
            found.push(Finding::warning(&CONTROL, at.field("securityContext"), message));
        }
    }
    for (index, sysctl) in pod.security().sysctls.iter().enumerate().take(MOST_WARNINGS) {
        let name = shortened(&sysctl.name, 253);
        if !NAMESPACED.iter().any(|start| name.replace('/', ".").starts_with(start)) {
            let message =
                format!("no kubelet starts a pod with {name}, which holds for the whole node");
            let path = Scope::Spec.field("securityContext.sysctls.#.name").index(index);
            found.push(Finding::warning(&CONTROL, path, message));
        }
    }
}
