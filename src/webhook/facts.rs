//! What reviews know of the cluster: the snapshot, and live reads of the little that it lacks.

use std::sync::Arc;

use anyhow::ensure;
use jiff::Timestamp;
use tracing::warn;

use crate::cluster::client::causes;
use crate::cluster::{Lookup, Purpose, Stored, Watches};
use crate::context::Context;
use crate::pod::Pod;
use crate::snapshot::{Kind, Snapshot};
use crate::standard::{GoQuoted, Namespace, shortened};

/// A DaemonSet's pod names one node; this bounds the reads for a pod that names many.
const MOST_NODE_READS: usize = 2;

pub struct Facts {
    pub snapshot: Arc<Snapshot>,
    pub lookup: Lookup,
    /// `None` without a cluster.
    pub watches: Option<Arc<Watches>>,
    /// Callers have shown a certificate, so replies may name pods.
    pub trusts_callers: bool,
}

impl Facts {
    /// The watches, if they have failed for so long that reviews must read this kind live.
    pub(super) fn stale(&self, kind: Kind) -> Option<&Watches> {
        self.watches.as_deref().filter(|watches| watches.is_stale(kind))
    }

    /// For a pod of the namespace, once that and the nodes that the pod names are known. Else the
    /// built-in's words for the failure.
    ///
    /// A pod can arrive before the watch event of either. An unknown namespace is never unlabelled.
    pub(super) async fn context(
        &self,
        name: &str,
        pod: &Pod<'_>,
        purpose: Purpose,
    ) -> Result<Context<'_>, String> {
        let snapshot = &*self.snapshot;
        let is_current = self.stale(Kind::Namespace).is_none()
            && pod.named_nodes().all(|node| snapshot.has_node(node));
        let namespace = match snapshot.namespace(name) {
            Some(namespace) if is_current => namespace,
            _ => Box::pin(self.fetch(name, pod, purpose)).await.map_err(|error| {
                warn!(
                    namespace = shortened(name, 63),
                    "cannot read the namespace: {}",
                    causes(&*error)
                );
                format!("failed to lookup namespace {}", GoQuoted(shortened(name, 253)))
            })?,
        };
        Ok(Context::new(snapshot, namespace, Timestamp::now()))
    }

    async fn fetch(
        &self,
        name: &str,
        pod: &Pod<'_>,
        purpose: Purpose,
    ) -> anyhow::Result<Arc<Namespace>> {
        let snapshot = &*self.snapshot;
        if self.watches.is_none() {
            ensure!(!name.is_empty(), "the review names none");
            return Ok(snapshot.namespace_or_default(name));
        }
        let mut reads = self.lookup.reads(purpose, name);
        if let Some(watches) =
            self.stale(Kind::Namespace).filter(|_| snapshot.namespace(name).is_some())
        {
            watches.catch_up(Kind::Namespace, name, reads.text(Stored::Namespace, "", name)).await;
        }
        let namespace = match snapshot.namespace(name) {
            Some(known) => known,
            None => {
                let object = reads.value(Stored::Namespace, "", name).await?;
                ensure!(!object.is_null(), "it does not exist");
                Arc::new(snapshot.read_namespace(&object)?)
            }
        };
        let unknown = pod.named_nodes().filter(|node| !snapshot.has_node(node));
        for name in Vec::from_iter(unknown.take(MOST_NODE_READS)) {
            // A node that cannot be read is no evidence of anything.
            let node = reads.value(Stored::Node, "", name).await.unwrap_or_default();
            if !node.is_null() && !snapshot.has_node(name) {
                let _ = snapshot.apply(Kind::Node, &node);
            }
        }
        Ok(namespace)
    }
}
