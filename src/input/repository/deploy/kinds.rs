//! The kinds that deploy other files, and those that they refer to.

use serde_json::Value;

use crate::input::manifest::Object;
use crate::pod::group_of;

#[derive(Clone, Copy, PartialEq)]
pub enum Deployer {
    Kustomization,
    HelmRelease,
    Application,
    ApplicationSet,
}

impl Deployer {
    pub fn of(object: &Object) -> Option<Self> {
        match (group_of(&object.value), object.kind()) {
            // These groups have no other kind, so a misspelt one is not passed over.
            ("kustomize.toolkit.fluxcd.io", _) => Some(Self::Kustomization),
            ("helm.toolkit.fluxcd.io", _) => Some(Self::HelmRelease),
            ("argoproj.io", "Application") => Some(Self::Application),
            ("argoproj.io", "ApplicationSet") => Some(Self::ApplicationSet),
            _ => None,
        }
    }
}

pub fn is_deployer(object: &Object) -> bool {
    Deployer::of(object).is_some()
}

pub fn is_source(object: &Object) -> bool {
    group_of(&object.value) == "source.toolkit.fluxcd.io"
}

/// Flux takes values and variables from these.
pub fn holds_settings(object: &Object) -> bool {
    object.api_version() == "v1" && matches!(object.kind(), "ConfigMap" | "Secret")
}

pub fn is_referent(object: &Object) -> bool {
    is_source(object) || holds_settings(object)
}

/// Whether a document's text may hold a deployer or a source.
pub fn may_hold_any(document: &str) -> bool {
    document.contains("toolkit.fluxcd.io") || document.contains("argoproj.io")
}

/// A field as text, which is empty if it is not set. A version is often written as a number.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The first of these fields that is set.
pub fn first_text(values: &[&Value]) -> Option<String> {
    values.iter().map(|value| text(value)).find(|text| !text.is_empty())
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
