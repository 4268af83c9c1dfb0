//! One pod of an object, and where its fields are in that object.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::steps::{descendant, dotted, keys};
use crate::pod::{FieldPath, Unreadable, Workload, WorkloadKind};

/// One pod that an object describes.
pub struct Template<'a> {
    /// The built-in kind that makes its pods in the same way.
    pub kind: WorkloadKind,
    /// The object itself or, for a custom resource, one of `kind` that stands in for it.
    pub object: Cow<'a, Value>,
    /// The steps from the real object's root to the template.
    pub at: Vec<String>,
    /// It is written as a pod's `spec` alone.
    pub is_bare: bool,
    pub(super) additions: Vec<Addition>,
}

/// A part of a pod that its controller adds.
pub struct Addition {
    /// In the pod.
    pub(super) path: Vec<String>,
    /// The part of the real object that makes the controller add it.
    pub cause: Vec<String>,
    /// What its author can do about it.
    pub help: &'static str,
}

impl Template<'_> {
    /// `written` is the value at `at` in `owner`: a template, or a pod's bare spec.
    pub(super) fn standing_in(
        kind: WorkloadKind,
        owner: &Value,
        at: Vec<String>,
        written: &Value,
    ) -> Self {
        let is_bare = written.get("containers").is_some();
        let template = match is_bare {
            true => json!({"spec": written}),
            false => json!({"metadata": written["metadata"], "spec": written["spec"]}),
        };
        let metadata = &owner["metadata"];
        let object = json!({
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "metadata": {
                "name": metadata["name"],
                "generateName": metadata["generateName"],
                "ownerReferences": metadata["ownerReferences"],
            },
            "spec": {"template": template},
        });
        Self { kind, object: Cow::Owned(object), at, is_bare, additions: Vec::new() }
    }

    /// The pod's `metadata` and `spec`.
    pub fn pod(&self) -> &Value {
        descendant(&self.object, self.kind.template_path())
    }

    pub fn pod_mut(&mut self) -> Option<&mut Value> {
        let mut keys = self.kind.template_path().iter();
        keys.try_fold(self.object.to_mut(), |value, key| value.get_mut(key))
    }

    /// `None` for a controller with no template. An error's path is that in the real object.
    pub fn workload(&self) -> Result<Option<Workload<'_>>, Unreadable> {
        Workload::from_value(self.kind, &self.object).map_err(|error| {
            let inner = error.path.strip_prefix(&self.kind.path_prefix());
            Unreadable { path: inner.map_or(error.path.clone(), |path| self.spell(path)), ..error }
        })
    }

    /// A path in the pod, as a message about the real object writes it.
    pub fn spell(&self, path: impl ToString) -> String {
        let path = path.to_string();
        let inner = path.strip_prefix("spec.").filter(|_| self.is_bare).unwrap_or(&path);
        if self.at.is_empty() { path } else { format!("{}.{inner}", dotted(&self.at)) }
    }

    /// The steps from the real object's root to a field of the pod.
    pub fn locate(&self, path: FieldPath) -> Vec<String> {
        match self.addition_with(path) {
            Some(addition) => addition.cause.clone(),
            None => self.at.iter().cloned().chain(keys(path).skip(self.is_bare.into())).collect(),
        }
    }

    /// The addition that holds a field, if the controller adds the field.
    pub fn addition_with(&self, path: FieldPath) -> Option<&Addition> {
        let holds = |added: &[String]| keys(path).take(added.len()).eq(added.iter().cloned());
        self.additions.iter().find(|addition| holds(&addition.path))
    }
}
