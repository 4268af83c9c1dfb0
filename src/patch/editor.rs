//! Changes a pod's view and records the operation, in one step.

use serde_json::{Value, json};

use super::{Change, Declined, Patch, PatchKind};
use crate::config::Patches;
use crate::context::Context;
use crate::pod::{ContainerRef, FieldPath, Platform, Pod, Scope, SecurityContext};

pub struct Editor<'e, 'a> {
    pub pod: &'e mut Pod<'a>,
    pub config: &'e Patches,
    pub context: &'e Context<'e>,
    pub platform: Platform,
    /// The only containers that may change, sorted; `None` while the pod is being created.
    pub added: Option<&'e [ContainerRef]>,
    pub patch: Patch,
}

impl<'e, 'a> Editor<'e, 'a> {
    pub fn new(
        pod: &'e mut Pod<'a>,
        context: &'e Context<'e>,
        platform: Platform,
        added: Option<&'e [ContainerRef]>,
    ) -> Self {
        Self {
            pod,
            config: &context.config().patches,
            context,
            platform,
            added,
            patch: Patch::default(),
        }
    }

    pub fn may_change(&self, scope: Scope) -> bool {
        self.added.is_none_or(
            |added| matches!(scope, Scope::Container(at) if added.binary_search(&at).is_ok()),
        )
    }

    /// A security context to write into, added first if the pod has none there.
    pub fn security(&mut self, scope: Scope) -> &mut SecurityContext<'a> {
        let slot = self.pod.security_slot(scope);
        if slot.is_none() {
            self.patch.add(scope.field("securityContext"), json!({}));
        }
        slot.get_or_insert_default()
    }

    pub fn set(&mut self, kind: PatchKind, path: FieldPath<'static>, value: impl Into<Value>) {
        self.patch.add(path, value.into());
        self.patch.changes.push(Change { kind, path });
    }

    pub fn remove(&mut self, kind: PatchKind, path: FieldPath<'static>) {
        self.patch.remove(path);
        self.patch.changes.push(Change { kind, path });
    }

    pub fn set_uid(&mut self, at: ContainerRef, uid: i64) {
        self.security(Scope::Container(at)).run_as_user = Some(uid);
        self.set(PatchKind::RunAsUser, at.field("securityContext.runAsUser"), uid);
    }

    pub fn decline(&mut self, path: FieldPath<'static>, reason: impl Into<String>) {
        self.patch.declined.push(Declined { path, reason: reason.into() });
    }
}
