//! Finds the pods that any object makes, be it a built-in workload or a custom resource.

mod controllers;
mod one_pod;
mod steps;

use std::borrow::Cow;

use serde_json::Value;

use super::WorkloadKind;
use super::custom::{self, CustomKind, names};
pub use one_pod::Template;
pub use steps::{child, descendant, dotted, keys, select};

/// What an object says of the pods that it makes.
pub enum Pods<'a> {
    /// None, if it makes no pods.
    Templates(Vec<Template<'a>>),
    /// It makes pods that it does not spell out, for this reason.
    Unknown(&'static str),
}

impl<'a> Pods<'a> {
    pub fn of(object: &'a Value, configured: &[CustomKind]) -> Self {
        let Some(kind) = WorkloadKind::of(object) else {
            return Self::of_custom(object, configured);
        };
        let at = kind.template_path().iter().map(|key| (*key).to_owned()).collect();
        let object = Cow::Borrowed(object);
        Self::Templates(vec![Template { kind, object, at, is_bare: false, additions: Vec::new() }])
    }

    fn of_custom(object: &Value, configured: &[CustomKind]) -> Self {
        let (group, kind) = names(object);
        let paths = CustomKind::paths(group, kind, configured);
        let written = paths.iter().flatten().flat_map(|path| select(object, path));
        let is_whole =
            |pod: &Value| !pod["containers"].is_null() || !pod["spec"]["containers"].is_null();
        let whole = written.filter(|(_, pod)| is_whole(pod));
        let mut templates: Vec<_> =
            whole.map(|(at, pod)| controllers::template(object, at, pod)).collect();
        templates.extend(controllers::ray_submitter(object));
        match templates.is_empty().then(|| custom::why_unknown(object, paths.as_deref())) {
            Some(Some(reason)) => Self::Unknown(reason),
            _ => Self::Templates(templates),
        }
    }

    pub fn are_none(&self) -> bool {
        matches!(self, Self::Templates(templates) if templates.is_empty())
    }
}
