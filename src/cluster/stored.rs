//! Where the objects that a review may ask for are kept.

use std::collections::HashMap;

use serde_json::Value;

use crate::exemption::{GROUP, RESOURCE, VERSION};

/// The kinds of object that are read on demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stored {
    Namespace,
    Node,
    Pod,
    Claim,
    Volume,
    CsiDriver,
    Exemption,
}

impl Stored {
    pub(super) fn collection(self, namespace: &str) -> kube::core::Request {
        kube::core::Request::new(match self {
            Self::Namespace => "/api/v1/namespaces".to_owned(),
            Self::Node => "/api/v1/nodes".to_owned(),
            Self::Pod => format!("/api/v1/namespaces/{namespace}/pods"),
            Self::Claim => format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims"),
            Self::Volume => "/api/v1/persistentvolumes".to_owned(),
            Self::CsiDriver => "/apis/storage.k8s.io/v1/csidrivers".to_owned(),
            Self::Exemption => format!("/apis/{GROUP}/{VERSION}/{RESOURCE}"),
        })
    }
}

/// What stands in for a cluster under `--standalone`: JSON text by kind, namespace and name.
#[derive(Default)]
pub struct Manifests(HashMap<(Stored, String), HashMap<String, String>>);

impl Manifests {
    /// Passes over kinds that the snapshot holds, or that nothing reads.
    pub fn absorb(&mut self, object: &Value) {
        let metadata = |key| object["metadata"][key].as_str().filter(|it| !it.is_empty());
        let namespace = metadata("namespace").unwrap_or("default");
        let (kind, namespace) = match object["kind"].as_str() {
            Some("Pod") => (Stored::Pod, namespace),
            Some("PersistentVolumeClaim") => (Stored::Claim, namespace),
            Some("PersistentVolume") => (Stored::Volume, ""),
            Some("CSIDriver") => (Stored::CsiDriver, ""),
            _ => return,
        };
        let objects = self.0.entry((kind, namespace.to_owned())).or_default();
        objects.insert(metadata("name").unwrap_or_default().to_owned(), object.to_string());
    }

    pub(super) fn objects(
        &self,
        kind: Stored,
        namespace: &str,
    ) -> Option<&HashMap<String, String>> {
        self.0.get(&(kind, namespace.to_owned()))
    }
}
