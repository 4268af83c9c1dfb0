//! What was read besides the workloads, and what was not, so that nothing is concluded from its
//! absence.

use std::collections::{BTreeMap, BTreeSet};

use super::records::Records;
use crate::input::repository::Skipped;

#[derive(Default)]
pub struct Reading {
    /// The API server, or the paths.
    pub source: String,
    pub is_cluster: bool,
    /// The version of Kubernetes is the cluster's or the user's, and is not assumed.
    pub knows_release: bool,
    pub records: Records,
    /// By namespace: the resources or objects that could not be read.
    pub unread: BTreeMap<String, Vec<String>>,
    /// What makes pods that no input shows. Each is in `unread` too.
    pub skipped: Vec<Skipped>,
    /// Namespaces whose labels could not be read.
    pub unlabelled: BTreeSet<String>,
    /// Only some of the cluster's namespaces were looked at.
    pub is_filtered: bool,
    /// A file or a document was so broken that it could hold any namespace's workloads.
    pub has_blind_spot: bool,
    /// Exemptions that kustomizations or charts give differently, as for different clusters.
    pub disputed: BTreeSet<String>,
    pub lacks_exemptions: bool,
    pub lacks_installation: bool,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
}

impl Reading {
    pub fn miss(&mut self, namespace: &str, what: impl Into<String>) {
        self.unread.entry(namespace.to_owned()).or_default().push(what.into());
    }
}
