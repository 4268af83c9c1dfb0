//! What every request can reach.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::metrics::Metrics;
use super::tasks::Tasks;
use super::tls::Identity;
use crate::cluster::status::{StatusWriter, Usage};
use crate::cluster::{Lookup, TableWriter, Watches};
use crate::snapshot::Snapshot;
use crate::webhook::Facts;

pub struct App {
    pub facts: Facts,
    /// `None` without a cluster.
    pub(super) usage: Option<Arc<Usage>>,
    pub(super) identity: Arc<Identity>,
    pub(super) metrics: Metrics,
    pub(super) is_stopping: AtomicBool,
}

impl App {
    pub fn new(snapshot: Snapshot, lookup: Lookup, identity: Arc<Identity>) -> Self {
        Self {
            metrics: Metrics::new(snapshot.config().tokens.mode),
            facts: Facts {
                snapshot: Arc::new(snapshot),
                lookup,
                watches: None,
                trusts_callers: false,
            },
            usage: None,
            identity,
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Starts the tasks that write back to the cluster, once `watches` have filled the snapshot.
    pub fn follow(&mut self, client: kube::Client, watches: Arc<Watches>, tasks: &mut Tasks) {
        let statuses = Arc::new(StatusWriter::new(client.clone()));
        let usage = self.usage.insert(Arc::new(Usage::new(statuses.clone())));
        tasks.spawn("counts the uses of exemptions", usage.clone().run());
        let table = Arc::new(TableWriter::new(client, watches.clone()));
        tasks.spawn("writes the standby table", table.clone().run());
        self.facts.watches = Some(watches.clone());
        tasks.spawn("writes the conditions of exemptions", async move {
            let release = || watches.waiting_for().is_none().then(|| table.release());
            watches.conditions.run(&statuses, &watches.snapshot, release).await;
        });
    }

    /// Until the first sync, a verdict could miss an exemption.
    pub(super) fn waiting_for(&self) -> Option<&'static str> {
        self.facts.watches.as_ref()?.waiting_for()
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }
}
