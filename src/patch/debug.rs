//! Debug containers: a UID for one that names none, and what `kubectl debug` can ask for.

use std::collections::{HashMap, HashSet};

use super::editor::Editor;
use super::harden::{self, keeps_root};
use crate::checks::volumes::access::obstacles;
use crate::config::Hardening;
use crate::pod::{Capabilities, List, Profile, SecurityContext};

const NO_UID: &str = "not patched: the pod names no UID to lend, so under runAsNonRoot an image that \
                      runs as root will not start; set runAsUser, as with kubectl debug --custom";

/// The profiles that ask for no privilege, the one that suits most images first.
pub fn plain_profiles() -> [(&'static str, SecurityContext<'static>); 2] {
    let restricted = SecurityContext {
        run_as_non_root: Some(true),
        allow_privilege_escalation: Some(false),
        capabilities: Some(Capabilities { drop: Some(List(vec!["ALL".into()])), ..<_>::default() }),
        seccomp: Some(Profile { kind: "RuntimeDefault".into() }),
        ..SecurityContext::default()
    };
    [("baseline", SecurityContext::default()), ("restricted", restricted)]
}

pub fn lend_uid(editor: &mut Editor) {
    if editor.platform.is_windows() {
        return;
    }
    let pod = &*editor.pod;
    let common_uid = pod.common_uid();
    let wanted = harden::wanted(editor).into_iter();
    let to_harden: HashSet<_> =
        wanted.filter_map(|(at, step)| (step == Hardening::RunAsNonRoot).then_some(at)).collect();
    let obstacles = obstacles(pod, common_uid, |it| it.file.spec.is_credential);
    let locked_out: HashSet<_> = obstacles.iter().map(|it| it.container).collect();
    let uids: HashMap<_, _> = pod.containers().map(|(_, it)| (&*it.name, pod.uid_of(it))).collect();
    let mut loans = Vec::new();
    for at in editor.added.unwrap_or_default().iter().filter(|at| !keeps_root(editor, **at)) {
        let container = pod.container(*at);
        let must_be_non_root = pod.uid_of(container).is_none()
            && (pod.demands_non_root(container) || to_harden.contains(at));
        let needs_token = locked_out.contains(at);
        if container.security().run_as_user.is_none() && (must_be_non_root || needs_token) {
            let targets_uid =
                uids.get(&*container.target).and_then(|uid| uid.filter(|_| must_be_non_root));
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
