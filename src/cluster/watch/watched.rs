//! The parts of a listed or watched object that are read.

use std::collections::BTreeMap;

use kube::core::ObjectMeta;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// An object's `status`: kept for an exemption, and skipped for a Node, where it is most of the text.
pub trait Status: Clone + Default + DeserializeOwned + Send + 'static {
    fn into_value(self) -> Option<Value>;
}

impl Status for Value {
    fn into_value(self) -> Option<Value> {
        Some(self)
    }
}

impl Status for IgnoredAny {
    fn into_value(self) -> Option<Value> {
        None
    }
}

/// Any watched object. It is untyped, so that one unreadable object cannot fail a whole list.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Watched<S: Default> {
    #[serde(deserialize_with = "slim_metadata")]
    pub metadata: ObjectMeta,
    pub status: S,
    /// `spec` and any other key, since one that is out of place makes an exemption invalid.
    #[serde(flatten)]
    pub fields: serde_json::Map<String, Value>,
}

impl<S: Default> Watched<S> {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn version(&self) -> String {
        self.metadata.resource_version.clone().unwrap_or_default()
    }
}

/// Leaves out annotations and managed fields.
fn slim_metadata<'a, D: Deserializer<'a>>(json: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Slim {
        name: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        generation: Option<i64>,
        labels: Option<BTreeMap<String, String>>,
    }
    let Slim { name, uid, resource_version, generation, labels } = Slim::deserialize(json)?;
    Ok(ObjectMeta { name, uid, resource_version, generation, labels, ..ObjectMeta::default() })
}
