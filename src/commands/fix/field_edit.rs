//! The webhook's patches as edits of single fields, of which some can be withheld.

use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use crate::commands::setting::Setting;
use crate::evaluation::evaluate;
use crate::input::manifest::Object;
use crate::input::repository::{Readable, each_pod};
use crate::patch::{Change, Patch, PatchKind};
use crate::pod::{ContainerRef, Scope, Template, descendant, keys, takes_pod_fields};

#[derive(Clone)]
pub struct Edit {
    pub change: Change,
    /// From the object's root.
    pub path: Vec<String>,
    /// Null removes the field.
    pub value: Value,
    /// Why it is not made.
    pub withheld: Option<String>,
}

/// What the webhook would do to the pods of an object. Nothing, if the object is unreadable.
pub fn wanted(object: &Object, setting: Setting, default_namespace: &str) -> Vec<Edit> {
    let namespace = object.namespace().unwrap_or(default_namespace);
    let mut edits = Vec::new();
    let read =
        each_pod(object, setting.snapshot.config(), |Readable { template, workload, .. }| {
            let context = setting.context(namespace).with_patches();
            let (_, patch) = evaluate(workload, context).into_patched();
            let mut own = edits_of(template, &patch);
            if !takes_pod_fields(&object.value) {
                own = own.into_iter().flat_map(|edit| for_containers(edit, template)).collect();
            }
            keep_together(&mut own);
            edits.append(&mut own);
        });
    if read.is_ok() { edits } else { Vec::new() }
}

fn edits_of(template: &Template, patch: &Patch) -> Vec<Edit> {
    let mut pod = template.pod().clone();
    if json_patch::patch(&mut pod, &patch.operations).is_err() {
        return Vec::new();
    }
    let edit = |change: &Change| {
        // An item that is appended is an edit of its whole list.
        let value = descendant(&pod, keys(change.path).filter(|key| key != "-")).clone();
        let mut path = template.locate(change.path);
        path.pop_if(|last| last == "-");
        let is_added = template.addition_with(change.path).is_some();
        let withheld = is_added.then(|| "its controller adds that container".to_owned());
        Edit { change: *change, path, value, withheld }
    };
    patch.changes.iter().map(edit).collect()
}

/// A seccomp profile means the same on each container that has none. No other field of a pod does.
fn for_containers(edit: Edit, template: &Template) -> Vec<Edit> {
    if edit.change.path.scope != Scope::Spec {
        return vec![edit];
    } else if edit.change.kind != PatchKind::SeccompProfile {
        let reason = "Knative refuses that field of a pod unless a feature is turned on";
        return vec![Edit { withheld: Some(reason.into()), ..edit }];
    }
    let Ok(Some(workload)) = template.workload() else {
        return Vec::new();
    };
    let lacking =
        workload.pod.containers().filter(|(_, container)| container.security().seccomp.is_none());
    let path = |at: ContainerRef| template.locate(at.field("securityContext.seccompProfile"));
    lacking.map(|(at, _)| Edit { path: path(at), ..edit.clone() }).collect()
}

/// Withholds the edits that are safe only beside one that is withheld. Says whether it found any.
pub fn keep_together(edits: &mut [Edit]) -> bool {
    use PatchKind::{FsGroup, NodeSelector, Os, RemoveForeignField, RunAsUser};
    let reason_among = |kinds: &[PatchKind]| {
        edits
            .iter()
            .filter(|edit| kinds.contains(&edit.change.kind))
            .find_map(|edit| edit.withheld.clone())
    };
    // The other patches count on a UID that is filled in, and that UID on the group.
    let gains_uid = edits.iter().any(|edit| edit.change.kind == RunAsUser);
    let for_all = reason_among(&[RunAsUser, FsGroup]).filter(|_| gains_uid);
    let placement = [NodeSelector, Os, RemoveForeignField];
    let for_placement = reason_among(&placement);

    let mut found_any = false;
    for edit in edits.iter_mut().filter(|edit| edit.withheld.is_none()) {
        let own = for_placement.as_ref().filter(|_| placement.contains(&edit.change.kind));
        edit.withheld = for_all.as_ref().or(own).cloned();
        found_any |= edit.withheld.is_some();
    }
    found_any
}

/// The object with the edits that are not withheld.
pub fn applied(object: &Value, edits: &[Edit]) -> Value {
    let mut object = object.clone();
    for edit in edits.iter().filter(|edit| edit.withheld.is_none()) {
        let pointer = PointerBuf::from_tokens(&edit.path);
        match &edit.value {
            Value::Null => pointer.delete(&mut object),
            value => pointer.assign(&mut object, value.clone()).unwrap_or_default(),
        };
    }
    object
}
