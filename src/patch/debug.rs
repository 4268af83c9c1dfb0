//! A UID for a debug container that names none.

use super::{Editor, harden};
use crate::checks::volumes::access::obstacles;
use crate::config::Hardening;

pub fn lend_uid(editor: &mut Editor) {
    if editor.platform.is_windows() {
        return;
    }
    let pod = &*editor.pod;
    let common_uid = pod.common_uid();
    let (wanted, obstacles) = (harden::wanted(editor), obstacles(pod, common_uid));
    let mut loans = Vec::new();
    for at in editor.added.unwrap_or_default() {
        let container = pod.container(*at);
        let must_be_non_root = pod.uid_of(container).is_none()
            && (pod.demands_non_root(container)
                || wanted.contains(&(*at, Hardening::RunAsNonRoot)));
        let needs_token =
            obstacles.iter().any(|it| it.container == *at && it.file.spec.is_credential);
        if container.security().run_as_user.is_none() && (must_be_non_root || needs_token) {
            let target = pod.containers().find(|(_, it)| it.name == container.target);
            let targets_uid =
                target.and_then(|(_, it)| pod.uid_of(it)).filter(|_| must_be_non_root);
            loans.extend(targets_uid.or(common_uid).filter(|uid| *uid != 0).map(|uid| (*at, uid)));
        }
    }
    for (at, uid) in loans {
        editor.set_uid(at, uid);
    }
}
