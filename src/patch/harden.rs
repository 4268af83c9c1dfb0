//! Fills in what `restricted` demands and the author left unset, where the pod will still run.

use serde_json::json;

use super::PatchKind;
use super::editor::Editor;
use crate::checks::capabilities::debug::wants_root;
use crate::checks::capabilities::low_port::{self, LowPorts};
use crate::checks::os::administrator::is_administrator;
use crate::checks::{Control, baseline, restricted};
use crate::config::Hardening;
use crate::pod::{
    ContainerRef, List, Pod, Profile, SECCOMP_CONTAINER_ANNOTATION, SECCOMP_POD_ANNOTATION, Scope,
    SecurityContext,
};

const SECCOMP: &str = "securityContext.seccompProfile";

/// In the order applied: a UID makes dropping capabilities safe.
static STEPS: [(Hardening, &Control); 4] = [
    (Hardening::RunAsNonRoot, &restricted::run_as_non_root::CONTROL),
    (Hardening::AllowPrivilegeEscalation, &restricted::privilege_escalation::CONTROL),
    (Hardening::DropCapabilities, &restricted::capabilities::CONTROL),
    (Hardening::SeccompProfile, &baseline::seccomp::CONTROL),
];

/// Whether the container's added capabilities work as it stands, and would not under a UID that a
/// patch could give it: the pod's for a debug container, or the configured one.
pub fn keeps_root(editor: &Editor, at: ContainerRef) -> bool {
    let (pod, container) = (&*editor.pod, editor.pod.container(at));
    let would_get_uid = editor.config.run_as_user.is_some() && pod.uid_of(container).is_none();
    (at.is_ephemeral() || would_get_uid) && wants_root(container) && !pod.is_non_root(container)
}

/// The unset, unexcused fields that would have the pod refused, container by container.
pub fn wanted(editor: &Editor) -> Vec<(ContainerRef, Hardening)> {
    let refusals = editor.context.refusals(editor.pod);
    let unset = refusals.iter().filter(|it| it.is_unset && editor.may_change(it.path.scope));
    let step_of = |control| STEPS.iter().position(|(_, it)| *it == control);
    let mut wanted: Vec<_> =
        unset.filter_map(|it| it.container().zip(step_of(it.control))).collect();
    // A UID is what makes dropping capabilities safe, so it is wanted even where root is excused.
    let lacks_uid = |(at, step): &&(ContainerRef, usize)| {
        let (pod, container) = (&*editor.pod, editor.pod.container(*at));
        STEPS[*step].0 == Hardening::DropCapabilities
            && !editor.platform.is_windows()
            && !keeps_root(editor, *at)
            && pod.uid_of(container).is_none()
            && pod.effective(container, |security| security.run_as_non_root).is_none()
    };
    let first_steps: Vec<_> = wanted.iter().filter(lacks_uid).map(|(at, _)| (*at, 0)).collect();
    wanted.extend(first_steps);
    wanted.sort_unstable();
    wanted.dedup();
    let wanted = wanted.into_iter().map(|(at, step)| (at, STEPS[step].0));
    wanted.filter(|(_, step)| editor.config.harden.contains(step)).collect()
}

pub fn apply(editor: &mut Editor) {
    let wanted = wanted(editor);
    let is_windows = editor.platform.is_windows();
    let wants_seccomp = wanted.iter().any(|(_, step)| *step == Hardening::SeccompProfile);
    let seccomp_for_all = wants_seccomp && !is_windows && suits_every_container(editor);
    if seccomp_for_all {
        default_seccomp(editor, Scope::Spec);
    }
    let (low_ports, is_host_process) = (LowPorts::of(editor.pod), editor.pod.is_host_process());
    for (at, step) in wanted {
        match step {
            Hardening::RunAsNonRoot if is_windows => non_administrator(editor, at, is_host_process),
            _ if is_windows => {}
            Hardening::RunAsNonRoot => non_root(editor, at),
            Hardening::AllowPrivilegeEscalation => no_escalation(editor, at),
            Hardening::DropCapabilities => drop_capabilities(editor, at, low_ports),
            Hardening::SeccompProfile if seccomp_for_all => {}
            Hardening::SeccompProfile => container_seccomp(editor, at),
        }
    }
}

const NON_ROOT: &str = "securityContext.runAsNonRoot";

/// Set per container: later debug containers would inherit the pod's, and then fail to start.
fn set_non_root(editor: &mut Editor, at: ContainerRef) {
    editor.security(Scope::Container(at)).run_as_non_root = Some(true);
    editor.set(PatchKind::RunAsNonRoot, at.field(NON_ROOT), true);
}

fn non_root(editor: &mut Editor, at: ContainerRef) {
    let container = editor.pod.container(at);
    match (editor.pod.uid_of(container), editor.config.run_as_user) {
        (Some(0), _) => {}
        (Some(_), _) => set_non_root(editor, at),
        (None, _) if keeps_root(editor, at) => {
            let reason = format!(
                "not patched: a UID would take the added capabilities from container \"{}\"; \
                 its exemption must allow runAsNonRoot too",
                container.name
            );
            editor.decline(at.field(NON_ROOT), reason);
        }
        (None, Some(uid)) => {
            editor.set_uid(at, uid);
            set_non_root(editor, at);
        }
        (None, None) => {
            let reason = format!(
                "not patched: container \"{}\" names no UID, so a root image would fail to start; \
                 set runAsUser to a non-zero UID",
                container.name
            );
            editor.decline(at.field(NON_ROOT), reason);
        }
    }
}

fn non_administrator(editor: &mut Editor, at: ContainerRef, is_host_process: bool) {
    let pod = &*editor.pod;
    let reason = match pod.effective(pod.container(at), SecurityContext::windows_user) {
        _ if is_host_process => "not patched: HostProcess containers run as a user of the node",
        Some(user) if !is_administrator(user) => return set_non_root(editor, at),
        _ => "not patched: set windowsOptions.runAsUserName to a user such as ContainerUser",
    };
    editor.decline(at.field(NON_ROOT), reason);
}

fn no_escalation(editor: &mut Editor, at: ContainerRef) {
    let path = at.field("securityContext.allowPrivilegeEscalation");
    let security = editor.pod.container(at).security();
    if security.privileged == Some(true) || security.adds_any(&["SYS_ADMIN", "ALL"]) {
        return editor
            .decline(path, "not patched: it cannot be false beside privileged or SYS_ADMIN");
    }
    editor.security(Scope::Container(at)).allow_privilege_escalation = Some(false);
    editor.set(PatchKind::AllowPrivilegeEscalation, path, false);
}

fn drop_capabilities(editor: &mut Editor, at: ContainerRef, low_ports: LowPorts) {
    let path = at.field("securityContext.capabilities.drop");
    let container = editor.pod.container(at);
    if !editor.pod.is_non_root(container) && !keeps_root(editor, at) {
        let reason = format!(
            "not patched: container \"{}\" may run as root, and many root images crash without \
             capabilities",
            container.name
        );
        return editor.decline(path, reason);
    }
    let binds_low_port = low_ports.at_risk(container).is_some()
        && !container.security().drops_any(&[low_port::CAPABILITY, "ALL"]);
    let capabilities = &mut editor.security(Scope::Container(at)).capabilities;
    let had_capabilities = capabilities.is_some();
    let dropped = &mut capabilities.get_or_insert_default().drop;
    let had_list = dropped.is_some();
    dropped.get_or_insert_with(List::default).push("ALL".into());
    if !had_capabilities {
        editor.patch.add(at.field("securityContext.capabilities"), json!({}));
    }
    match had_list {
        true => editor.set(
            PatchKind::DropCapabilities,
            at.field("securityContext.capabilities.drop.-"),
            "ALL",
        ),
        false => editor.set(PatchKind::DropCapabilities, path, json!(["ALL"])),
    }
    if binds_low_port {
        keep_binding(editor, at);
    }
}

/// Gives back the one default capability that `restricted` lets a container keep.
fn keep_binding(editor: &mut Editor, at: ContainerRef) {
    let added = &mut editor.security(Scope::Container(at)).capabilities.get_or_insert_default().add;
    added.push(low_port::CAPABILITY.into());
    let (field, value) = match added.len() {
        1 => ("securityContext.capabilities.add", json!([low_port::CAPABILITY])),
        _ => ("securityContext.capabilities.add.-", json!(low_port::CAPABILITY)),
    };
    editor.set(PatchKind::DropCapabilities, at.field(field), value);
}

/// A pod-level profile would also reach a container that is exempt, even one injected later.
fn suits_every_container(editor: &Editor) -> bool {
    let is_legacy =
        |key: &str| key == SECCOMP_POD_ANNOTATION || key.starts_with(SECCOMP_CONTAINER_ANNOTATION);
    editor.may_change(Scope::Spec)
        && !editor.pod.annotations().any(|(key, _)| is_legacy(key))
        && !editor.context.has_exemption_for(editor.pod, &baseline::seccomp::CONTROL)
}

fn container_seccomp(editor: &mut Editor, at: ContainerRef) {
    match legacy_seccomp(editor.pod, at) {
        None | Some("runtime/default" | "docker/default") => {
            default_seccomp(editor, Scope::Container(at))
        }
        Some(_) => editor.decline(
            at.field(SECCOMP),
            "not patched: a seccomp annotation asks for another profile",
        ),
    }
}

fn legacy_seccomp<'p>(pod: &'p Pod, at: ContainerRef) -> Option<&'p str> {
    let own = format!("{SECCOMP_CONTAINER_ANNOTATION}{}", pod.container(at).name);
    pod.annotation(&own).or_else(|| pod.annotation(SECCOMP_POD_ANNOTATION))
}

fn default_seccomp(editor: &mut Editor, scope: Scope) {
    editor.security(scope).seccomp = Some(Profile { kind: "RuntimeDefault".into() });
    editor.set(
        PatchKind::SeccompProfile,
        scope.field(SECCOMP),
        json!({ "type": "RuntimeDefault" }),
    );
}
