//! A UID for a debug container that names none.

use super::{Editor, harden};
use crate::checks::volumes::access::obstacles;
use crate::config::Hardening;

const NO_UID: &str = "not patched: the pod names no UID to lend, so under runAsNonRoot an image that \
                      runs as root will not start; set runAsUser, as with kubectl debug --custom";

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
        // Root is the point of a privileged one, and reads any token.
        let needs_token = container.security().privileged != Some(true)
            && obstacles.iter().any(|it| it.container == *at && it.file.spec.is_credential);
        if container.security().run_as_user.is_none() && (must_be_non_root || needs_token) {
            let target = pod.containers().find(|(_, it)| it.name == container.target);
            let targets_uid =
                target.and_then(|(_, it)| pod.uid_of(it)).filter(|_| must_be_non_root);
            let uid = targets_uid.or(common_uid).filter(|uid| *uid != 0);
            // Hardening sees to a container that lacks `runAsNonRoot`, but not to one that inherits it.
            if must_be_non_root && pod.demands_non_root(container) {
                loans.push((*at, uid.or(editor.config.run_as_user)));
            } else if uid.is_some() {
                loans.push((*at, uid));
            }
        }
    }
    for (at, uid) in loans {
        match uid {
            Some(uid) => editor.set_uid(at, uid),
            None => editor.decline(at.field("securityContext.runAsUser"), NO_UID),
        }
    }
}
