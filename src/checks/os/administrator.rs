use crate::checks::{Control, Finding, Values};
use crate::pod::{Os, Platform, Pod, Scope, SecurityContext};

pub static CONTROL: Control = Control {
    name: "windowsAdministrator",
    level: None,
    numbers: "",
    why: "On Windows, `runAsNonRoot` makes the kubelet refuse one name, `ContainerAdministrator`. \
          With that name the pod never starts, which is an error. With no name, `SYSTEM`, or either \
          after a domain, it starts unchecked, which is a warning. Localised names cannot be known.",
    fields: &[
        "spec.securityContext.windowsOptions.runAsUserName",
        "spec.containers[*].securityContext.windowsOptions.runAsUserName",
    ],
    history: &[],
    fix: "Set `securityContext.windowsOptions.runAsUserName: ContainerUser`.",
    values: Values::None,
    risks: &[],
};

const FIELD: &str = "securityContext.windowsOptions.runAsUserName";
const REFUSED: &str = "ContainerAdministrator";

/// The API server takes no longer `DOMAIN\user`. Every container can inherit the pod's.
const LONGEST_USER: usize = 256 + 1 + 104;

pub fn is_administrator(user: &str) -> bool {
    if user.len() > LONGEST_USER {
        return false;
    }
    let account = user.rsplit('\\').next().unwrap_or(user);
    [REFUSED, "SYSTEM"].iter().any(|name| account.eq_ignore_ascii_case(name))
}

pub fn find<'a>(pod: &'a Pod<'a>, platform: &Platform, found: &mut Vec<Finding<'a>>) {
    if platform.os() == Some(Os::Linux) {
        return;
    }
    let is_windows = platform.is_windows();
    for (at, container) in pod.containers().filter(|(_, it)| pod.demands_non_root(it)) {
        let name = &container.name;
        let (message, is_refused) = match pod.effective(container, SecurityContext::windows_user) {
            Some(user) if user.eq_ignore_ascii_case(REFUSED) => (
                format!(
                    "a Windows kubelet refuses to start container \"{name}\" as {user} under \
                     runAsNonRoot; use ContainerUser"
                ),
                true,
            ),
            Some(user) if is_administrator(user) => (
                format!(
                    "container \"{name}\" runs as the administrator {user}, which runAsNonRoot \
                     does not catch; use ContainerUser"
                ),
                false,
            ),
            None if is_windows => (
                format!(
                    "not set, so runAsNonRoot passes container \"{name}\" unchecked if its image \
                     names no user; set ContainerUser"
                ),
                false,
            ),
            _ => continue,
        };
        // A new debug container is answerable for a name that it inherits.
        let is_inherited = container.security().windows_user().is_none()
            && pod.security().windows_user().is_some();
        let scope =
            if is_inherited && !at.is_ephemeral() { Scope::Spec } else { Scope::Container(at) };
        let mut finding = Finding::warning(&CONTROL, scope.field(FIELD), message);
        finding.reach = crate::checks::finding::Reach::Container(name);
        found.push(if is_refused && is_windows { finding.fatal() } else { finding });
    }
}
