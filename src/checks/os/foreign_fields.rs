//! The fields that the API server forbids once `spec.os` names the other system.

use crate::checks::{Control, Finding, Values};
use crate::pod::{FieldPath, Os, Platform, Pod, PodSpec, Scope, SecurityContext};

pub static LINUX_ON_WINDOWS: Control = Control {
    name: "linuxFieldsOnWindows",
    level: None,
    numbers: "",
    why: "Windows ignores Linux security settings, so the pod is not what its manifest says. \
          `runAsUser` also leaves it in ContainerCreating on kubelets before 1.29.13, 1.30.9 and 1.31.",
    fields: &[
        "spec.{hostPID,hostIPC,hostUsers,shareProcessNamespace,resources}",
        "spec.securityContext, except runAsNonRoot and windowsOptions",
        "spec.containers[*].securityContext, except runAsNonRoot and windowsOptions",
    ],
    history: &[],
    fix: "Remove the field. The Windows counterpart of `runAsUser` is `windowsOptions.runAsUserName`.",
    values: Values::None,
    risks: &[],
};

pub static WINDOWS_ON_LINUX: Control = Control {
    name: "windowsFieldsOnLinux",
    level: None,
    numbers: "",
    why: "Linux ignores `windowsOptions`, so the pod does not run as the user that they name.",
    fields: &[
        "spec.securityContext.windowsOptions",
        "spec.containers[*].securityContext.windowsOptions",
    ],
    history: &[],
    fix: "Remove `windowsOptions`, or select Windows nodes.",
    values: Values::None,
    risks: &[],
};

/// Each container can have ten such fields.
const MOST_WARNINGS: usize = 4096;

/// A field of a pod, with the means to see and to remove it.
struct Field<T: ?Sized> {
    path: &'static str,
    is_set: fn(&T) -> bool,
    clear: fn(&mut T),
}

macro_rules! field {
    ($path:expr, $field:ident) => {
        field!($path, $field, |it| it.$field.is_some())
    };
    ($path:expr, $field:ident, $is_set:expr) => {
        Field { path: $path, is_set: $is_set, clear: |it| it.$field = Default::default() }
    };
}

fn of_spec<'a>(os: Os) -> impl Iterator<Item = Field<PodSpec<'a>>> {
    let linux: [Field<PodSpec>; 5] = [
        field!("resources", resources),
        field!("hostUsers", host_users),
        field!("hostPID", host_pid, |it| it.host_pid),
        field!("hostIPC", host_ipc, |it| it.host_ipc),
        field!("shareProcessNamespace", share_process_namespace),
    ];
    linux.into_iter().filter(move |_| os == Os::Windows)
}

fn of_security<'a>(os: Os, scope: Scope) -> impl Iterator<Item = Field<SecurityContext<'a>>> {
    let windows: [Field<SecurityContext>; 1] = [field!("securityContext.windowsOptions", windows)];
    let shared: [Field<SecurityContext>; 5] = [
        field!("securityContext.runAsUser", run_as_user),
        field!("securityContext.runAsGroup", run_as_group),
        field!("securityContext.appArmorProfile", app_armor),
        field!("securityContext.seLinuxOptions", se_linux),
        field!("securityContext.seccompProfile", seccomp),
    ];
    let pod: [Field<SecurityContext>; 6] = [
        field!("securityContext.fsGroup", fs_group),
        field!("securityContext.fsGroupChangePolicy", fs_group_change_policy),
        field!("securityContext.supplementalGroups", supplemental_groups),
        field!("securityContext.supplementalGroupsPolicy", supplemental_groups_policy),
        field!("securityContext.seLinuxChangePolicy", se_linux_change_policy),
        field!("securityContext.sysctls", sysctls, |it| !it.sysctls.is_empty()),
    ];
    let container: [Field<SecurityContext>; 5] = [
        field!("securityContext.capabilities", capabilities),
        field!("securityContext.readOnlyRootFilesystem", read_only_root),
        field!("securityContext.privileged", privileged),
        field!("securityContext.allowPrivilegeEscalation", allow_privilege_escalation),
        field!("securityContext.procMount", proc_mount),
    ];
    let (on_windows, is_pod) = (os == Os::Windows, scope == Scope::Spec);
    let windows = windows.into_iter().filter(move |_| !on_windows);
    let shared = shared.into_iter().filter(move |_| on_windows);
    let pod = pod.into_iter().filter(move |_| on_windows && is_pod);
    windows
        .chain(shared)
        .chain(pod)
        .chain(container.into_iter().filter(move |_| on_windows && !is_pod))
}

/// The pod's fields that `spec.os.name: os` forbids.
pub fn forbidden_on(os: Os, pod: &Pod) -> Vec<FieldPath<'static>> {
    let mut paths = Vec::new();
    for (scope, security) in pod.security_contexts() {
        let set = of_security(os, scope).filter(|field| (field.is_set)(security));
        paths.extend(set.map(|field| scope.field(field.path)));
    }
    let set = of_spec(os).filter(|field| (field.is_set)(&pod.spec));
    paths.extend(set.map(|field| Scope::Spec.field(field.path)));
    paths
}

/// Clears a field that [`forbidden_on`] named.
pub fn clear(os: Os, pod: &mut Pod, path: FieldPath) {
    let is_meant = |field| path == path.scope.field(field);
    if let Some(field) = of_spec(os).find(|field| is_meant(field.path)) {
        (field.clear)(&mut pod.spec);
    } else if let Some(field) = of_security(os, path.scope).find(|field| is_meant(field.path)) {
        (field.clear)(pod.security_slot(path.scope).get_or_insert_default());
    }
}

/// `in_template` are the fields that a patch may have taken from the pod, but not from its template.
pub fn find<'a>(
    pod: &'a Pod<'a>,
    in_template: &[FieldPath<'static>],
    platform: &Platform,
    found: &mut Vec<Finding<'a>>,
) {
    let Some(os) = platform.os() else {
        return;
    };
    let paths = if in_template.is_empty() { forbidden_on(os, pod) } else { in_template.to_vec() };
    let refusal = platform.declared.map_or("", |_| "the API server refuses it beside spec.os: it ");
    for path in paths.into_iter().take(MOST_WARNINGS) {
        let (control, message) = match (os, path.leaf()) {
            (Os::Linux, _) => (&WINDOWS_ON_LINUX, "has no effect, as the pod runs on Linux"),
            (Os::Windows, "runAsUser") => (
                &LINUX_ON_WINDOWS,
                "has no effect on Windows, and hangs the pod in ContainerCreating on kubelets \
                 before 1.29.13, 1.30.9 and 1.31; use windowsOptions.runAsUserName",
            ),
            (Os::Windows, _) => (&LINUX_ON_WINDOWS, "is for Linux, but the pod runs on Windows"),
        };
        found.push(Finding::warning(control, path, format!("{refusal}{message}")));
    }
}
