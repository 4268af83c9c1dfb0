//! `spec.os` and the node selector, each added only on the evidence of the other.

use serde_json::json;

use super::editor::Editor;
use super::{PatchKind, harden};
use crate::checks::Finding;
use crate::checks::os::{foreign_fields, unpinned};
use crate::pod::{FieldPath, Named, OS_LABEL, Os, Pod, Scope, Topology};

/// Adds the selector, without which the scheduler would ignore `spec.os`.
pub fn place(editor: &mut Editor) {
    let (pod, platform) = (&*editor.pod, editor.platform);
    let by_default = || {
        let is_silent = pod.spec.os.is_none()
            && !platform.hints_at_windows(pod)
            && !(pod.picks_nodes() && editor.context.snapshot.windows_node_for(pod).is_some());
        is_silent.then_some(Os::Linux)
    };
    let is_free = platform.placed.is_none() && !platform.bound && platform.conflict.is_none();
    if !editor.config.os || !is_free {
        return;
    }
    let Some(os) =
        platform.declared.or_else(|| editor.config.default_os.and_then(|_| by_default()))
    else {
        return;
    };
    // Some operators replace a pod without end if its selector is not the one that they wrote.
    let is_needless = os == Os::Linux
        && editor.config.default_os.is_none()
        && !editor.context.snapshot.has_node_with(Os::Windows);
    if is_needless
        || !platform.can_be_scheduled_on(os)
        || editor.context.waives(pod, &unpinned::CONTROL)
    {
        return;
    }
    if pod.spec.node_selector.is_none() {
        editor.patch.add(Scope::Spec.field("nodeSelector"), json!({}));
    }
    editor.set(
        PatchKind::NodeSelector,
        Scope::Spec.field("nodeSelector.$").key(OS_LABEL),
        os.name(),
    );
    let selector = editor.pod.spec.node_selector.get_or_insert_default();
    selector.insert(OS_LABEL.into(), os.name().into());
    editor.platform.placed = Some(os);
}

/// Sets `spec.os`, and removes the fields that the API server would then refuse.
pub fn declare(editor: &mut Editor) {
    let is_declared = editor.platform.declared.is_some();
    // An unknown name is the API server's to refuse; and a running pod's `spec.os` is fixed.
    let can_declare = editor.pod.spec.os.is_none() && editor.added.is_none();
    let Some(os) =
        editor.platform.os().filter(|_| editor.config.os && (is_declared || can_declare))
    else {
        return;
    };
    let mut foreign = foreign_fields::forbidden_on(os, editor.pod);
    foreign.retain(|path| editor.may_change(path.scope));
    // Beside `spec.os` the API server refuses these fields, whatever an exemption says.
    if !is_declared && is_exempted(editor, &foreign) && is_admitted(editor, editor.pod.clone()) {
        return;
    }
    if let Some((path, objection)) = objection(editor, os, &foreign) {
        let name = os.name();
        let reason = match is_declared {
            true => format!("not removed, though spec.os {name} forbids it: {objection}"),
            false => format!("keeps spec.os from being set to {name}: {objection}"),
        };
        return editor.decline(path, reason);
    }
    convert(editor.pod, os, &foreign);
    if !is_declared {
        editor.set(PatchKind::Os, Scope::Spec.field("os"), json!({ "name": os.name() }));
    }
    for path in foreign {
        editor.remove(PatchKind::RemoveForeignField, path);
    }
}

fn convert(pod: &mut Pod, os: Os, foreign: &[FieldPath]) {
    pod.spec.os = Some(Named { name: os.name().into() });
    for path in foreign {
        foreign_fields::clear(os, pod, *path);
    }
}

fn is_exempted(editor: &Editor, foreign: &[FieldPath]) -> bool {
    let controls = [&foreign_fields::LINUX_ON_WINDOWS, &foreign_fields::WINDOWS_ON_LINUX];
    if foreign.is_empty() || !controls.iter().any(|it| editor.context.waives(editor.pod, it)) {
        return false;
    }
    let mut found = Vec::new();
    foreign_fields::find(editor.pod, &[], &editor.platform, &mut found);
    !editor.context.excuse(editor.pod, found).excused.is_empty()
}

fn permits_bidirectional_mount(pod: &Pod, path: &FieldPath) -> bool {
    let Scope::Container(at) = path.scope else {
        return false;
    };
    path.leaf() == "privileged"
        && pod.container(at).mounts.iter().any(|mount| mount.propagation == "Bidirectional")
}

fn objection(
    editor: &Editor,
    os: Os,
    foreign: &[FieldPath<'static>],
) -> Option<(FieldPath<'static>, String)> {
    let needed = |path: &&FieldPath| path.leaf() == "resources";
    if let Some(path) = foreign.iter().find(needed) {
        return Some((*path, "removing it would change what the pod may use".into()));
    }
    if let Some(path) = foreign.iter().find(|path| permits_bidirectional_mount(editor.pod, path)) {
        return Some((*path, "the API server demands it beside a Bidirectional mount".into()));
    }
    if os == Os::Linux {
        // No check reads any other Windows option, and none relaxes for Linux.
        let mut contexts = editor.pod.security_contexts();
        let (scope, _) = contexts.find(|(_, security)| security.is_host_process())?;
        return Some((
            scope.field("securityContext.windowsOptions"),
            "it asks for HostProcess".into(),
        ));
    }
    // Judged as if undeclared, since a Windows pod is spared checks of the very fields to remove.
    let mut trial = editor.pod.clone();
    trial.spec.os = None;
    let removals = FieldPath::by_scope(foreign);
    let hidden = |finding: &Finding| {
        let near = removals.get(&finding.path.scope).filter(|_| !finding.is_unset)?;
        let path = near.iter().find(|path| finding.path.is_within(**path))?;
        Some((*path, format!("removing it would hide a violation of {}", finding.control.name)))
    };
    if let Some(objection) = editor.context.refusals(&trial).iter().find_map(hidden) {
        return Some(objection);
    }
    convert(&mut trial, os, foreign);
    (!is_admitted(editor, trial) && is_admitted(editor, editor.pod.clone())).then(|| {
        let path = foreign.first().copied().unwrap_or(Scope::Spec.field("os"));
        (path, "the enforced policy version demands Linux fields of every pod".into())
    })
}

/// Once it is hardened.
fn is_admitted(editor: &Editor, mut pod: Pod) -> bool {
    let Editor { context, platform, added, .. } = *editor;
    harden::apply(&mut Editor::new(&mut pod, context, platform, added));
    context.refusals(&pod).is_empty()
}
