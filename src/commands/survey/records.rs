//! What is kept of exemptions and namespaces beyond what verdicts depend on.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::subject::text;
use crate::snapshot::Kind;

#[derive(Default)]
pub struct Records {
    pub exemptions: BTreeMap<String, Value>,
    pub namespaces: BTreeMap<String, NamespaceRecord>,
}

impl Records {
    /// Takes any object.
    pub fn note(&mut self, object: &Value) {
        let name = || text(&object["metadata"]["name"]).to_owned();
        match Kind::of(object) {
            Some(Kind::Exemption) => _ = self.exemptions.insert(name(), object.clone()),
            Some(Kind::Namespace) => {
                _ = self.namespaces.insert(name(), NamespaceRecord::of(object))
            }
            _ => {}
        }
    }
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NamespaceRecord {
    pub created: Option<Timestamp>,
    pub reason: Option<String>,
    pub lowered_by: Option<String>,
    pub lowered_at: Option<Timestamp>,
    pub lowered_from: Option<String>,
}

impl NamespaceRecord {
    fn of(namespace: &Value) -> Self {
        let metadata = &namespace["metadata"];
        let annotation = |key| &metadata["annotations"][format!("plimsoll.dev/{key}")];
        let words = |key| annotation(key).as_str().map(str::to_owned);
        Self {
            created: time(&metadata["creationTimestamp"]),
            reason: words("reason"),
            lowered_by: words("lowered-by"),
            lowered_at: time(annotation("lowered-at")),
            lowered_from: words("lowered-from"),
        }
    }
}

pub fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}
