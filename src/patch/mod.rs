//! Defaults that are safe to fill in, as JSON Patch operations against the object received.
//!
//! Each step changes the pod's view as it records an operation, so the next step, and the verdict
//! after it, see the pod as it will be.

mod changes;
mod debug;
mod editor;
mod fs_group;
mod harden;
mod os;

pub use changes::{ANNOTATION, Change, Declined, Patch, PatchKind};

use crate::context::{Context, Occasion, Stage};
use crate::pod::{ContainerRef, Platform, Pod, SecurityContext, Workload, WorkloadKind};
use crate::standard::PATCH_LABEL;
use editor::Editor;

const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

/// Makes the patches that the workload has coming, if any.
pub fn apply(workload: &mut Workload, context: &Context) -> Patch {
    if context.stage == Stage::Final || context.static_exemption(&workload.pod).is_some() {
        return Patch::default();
    }
    match &context.occasion {
        Occasion::Create if is_wanted(&workload.pod, context) => new_pod(workload, context),
        Occasion::Update { added } if !added.is_empty() => {
            let mut patch = debug_containers(&mut workload.pod, added, context);
            patch.declined.extend(better_profile(&workload.pod, context));
            patch
        }
        _ => Patch::default(),
    }
}

/// Names a profile of `kubectl debug` with which a refused debug container would be admitted. It is
/// said here because the built-in may refuse before the validating webhook is asked.
fn better_profile(pod: &Pod, context: &Context) -> Option<Declined> {
    let added @ &[at] = context.added()? else {
        return None;
    };
    if context.refusals(pod).is_empty() {
        return None;
    }
    let passes = |(_, security): &(&str, SecurityContext<'static>)| {
        let mut pod = pod.clone();
        pod.container_mut(at).security_context = Some(security.clone().into());
        debug_containers(&mut pod, added, context);
        context.refusals(&pod).is_empty()
    };
    let (profile, _) = debug::plain_profiles().into_iter().find(passes)?;
    let reason = format!("will be refused, but kubectl debug --profile={profile} would pass");
    Some(Declined { path: at.field("securityContext"), reason })
}

fn is_wanted(pod: &Pod, context: &Context) -> bool {
    context.namespace.gets_patches
        && pod.label(PATCH_LABEL) != Some("false")
        // Patching a mirror pod would change nothing on its node.
        && pod.annotation(MIRROR_ANNOTATION).is_none()
}

fn new_pod(workload: &mut Workload, context: &Context) -> Patch {
    let mut platform = Platform::of(&workload.pod, context.snapshot);
    // The controller pins each pod to a node that it has already chosen.
    platform.bound |= workload.kind == WorkloadKind::DaemonSet;
    let mut editor = Editor::new(&mut workload.pod, context, platform, None);
    os::place(&mut editor);
    os::declare(&mut editor);
    harden::apply(&mut editor);
    fs_group::apply(&mut editor, context.stage == Stage::Resent);
    editor.patch
}

/// Patches the ephemeral containers that were just added; nothing else can change any more.
fn debug_containers(pod: &mut Pod, added: &[ContainerRef], context: &Context) -> Patch {
    if !is_wanted(pod, context) {
        return Patch::default();
    }
    let platform = Platform::of(pod, context.snapshot);
    let mut editor = Editor::new(pod, context, platform, Some(added));
    os::declare(&mut editor);
    debug::lend_uid(&mut editor);
    harden::apply(&mut editor);
    editor.patch
}
