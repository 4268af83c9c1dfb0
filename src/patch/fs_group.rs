//! `fsGroup`, which applies to every volume of a pod, and so only where none can suffer.

use super::changes::fs_group_label;
use super::editor::Editor;
use super::{ANNOTATION, PatchKind};
use crate::checks::volumes::access::{GROUP_READ, obstacles};
use crate::checks::volumes::unreadable;
use crate::config::FsGroup;
use crate::pod::{Pod, Scope, Volume};

const FIELD: &str = "securityContext.fsGroup";

pub fn apply(editor: &mut Editor, is_reinvoked: bool) {
    let (pod, mode) = (&*editor.pod, editor.config.fs_group);
    if mode == FsGroup::Never || editor.platform.is_windows() {
        return;
    }
    if pod.security().fs_group.is_some() {
        if is_reinvoked {
            withdraw(editor);
        }
        return;
    }
    let is_wanted = match mode {
        FsGroup::Always => pod.containers().any(|(_, container)| pod.is_non_root(container)),
        _ => is_needed(pod),
    };
    if !is_wanted || editor.context.waives(pod, &unreadable::CONTROL) {
        return;
    }
    let path = Scope::Spec.field(FIELD);
    if let Some(harm) = harm(pod).filter(|_| mode == FsGroup::Safe) {
        return editor.decline(
            path,
            format!("not patched, though it would let any UID read the mounted files: {harm}"),
        );
    }
    let Some(group) = group(pod) else {
        return editor.decline(
            path,
            "not patched: the pod names no runAsUser or runAsGroup to take it from",
        );
    };
    let has_policy = pod.security().fs_group_change_policy.is_some();
    editor.security(Scope::Spec).fs_group = Some(group);
    editor.set(PatchKind::FsGroup, path, group);
    if mode == FsGroup::Always && !has_policy {
        let policy = Scope::Spec.field("securityContext.fsGroupChangePolicy");
        editor.set(PatchKind::FsGroup, policy, "OnRootMismatch");
    }
}

/// Takes back our own `fsGroup` when a later webhook has added a volume that it would harm.
fn withdraw(editor: &mut Editor) {
    let pod = &*editor.pod;
    let mut patched = pod.annotation(ANNOTATION).unwrap_or_default().split(',');
    let is_ours =
        pod.security().fs_group.map(fs_group_label).is_some_and(|own| patched.any(|it| it == own));
    if is_ours && editor.config.fs_group == FsGroup::Safe && harm(pod).is_some() {
        editor.security(Scope::Spec).fs_group = None;
        editor.remove(PatchKind::WithdrawFsGroup, Scope::Spec.field(FIELD));
    }
}

fn is_needed(pod: &Pod) -> bool {
    let common_uid = pod.common_uid();
    let declares_token =
        |volume: &Volume| !volume.is_automatic_token() && volume.tokens().next().is_some();
    (common_uid.is_some_and(|uid| uid != 0) && pod.spec.volumes.iter().any(declares_token))
        || !obstacles(pod, common_uid, |obstacle| {
            obstacle.file.mode & GROUP_READ != 0
                && pod.is_non_root(pod.container(obstacle.container))
        })
        .is_empty()
}

fn harm(pod: &Pod) -> Option<String> {
    pod.spec.volumes.iter().find_map(|volume| {
        let (name, source) = (&volume.name, volume.source());
        if !matches!(source, "emptyDir" | "projected" | "secret" | "configMap" | "downwardAPI") {
            return Some(format!("it could change the ownership of {source} volume \"{name}\""));
        }
        if let Some(mode) = volume.empty_dir.as_ref().and_then(|empty_dir| empty_dir.mode) {
            return Some(format!("it would override mode {mode:04o} of volume \"{name}\""));
        }
        let private = volume.files().find(|file| file.mode & GROUP_READ == 0)?;
        Some(format!("it would widen mode {:04o} in volume \"{name}\"", private.mode))
    })
}

fn group(pod: &Pod) -> Option<i64> {
    let uids = pod.containers().filter_map(|(_, container)| pod.uid_of(container));
    pod.security().run_as_group.into_iter().chain(uids).find(|id| *id != 0)
}
