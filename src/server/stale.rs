//! While a watch is stale, a review reads live what its verdict rests on. If that fails too, the
//! snapshot serves.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, timeout_at};
use tracing::debug;

use super::App;
use super::review::Route;
use crate::cluster::Stored;
use crate::cluster::client::causes;
use crate::snapshot::Kind;
use crate::webhook::{NotAReview, Reply, Request};

/// From the review's start, so well inside the webhook's timeout.
const DEADLINE: Duration = Duration::from_millis(2500);

impl App {
    pub(super) fn is_stale(&self, kind: Kind) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| cluster.watches.is_stale(kind))
    }

    pub(super) async fn reread_namespace(&self, name: &str) {
        self.reread(Kind::Namespace, Stored::Namespace, name).await;
    }

    /// Decides again if an exemption in the verdict has changed, as another may then stand in.
    pub(super) async fn decide_on_live_exemptions(
        &self,
        route: Route,
        body: &[u8],
    ) -> Result<Reply, NotAReview> {
        let (deadline, mut read) = (Instant::now() + DEADLINE, HashSet::new());
        loop {
            let known = self.snapshot.exemptions();
            let reply = self.decide(route, &mut Request::parse(body)?).await;
            let relied_on = reply.outcome.relied_on.iter();
            let unread: Vec<_> = relied_on.filter(|name| read.insert((*name).clone())).collect();
            let reads = unread.iter().map(|it| self.reread(Kind::Exemption, Stored::Exemption, it));
            let _ = timeout_at(deadline, join_all(reads)).await;
            if unread.is_empty() || Arc::ptr_eq(&known, &self.snapshot.exemptions()) {
                return Ok(reply);
            }
        }
    }

    async fn reread(&self, kind: Kind, stored: Stored, name: &str) {
        let Some(cluster) = &self.cluster else {
            return;
        };
        let read = self.lookup.get(stored, "", name);
        if let Err(error) = cluster.watches.catch_up(kind, name, read).await {
            self.metrics.error("live_read");
            debug!(resource = kind.names().2, name, "cannot read live: {}", causes(&*error));
        }
    }
}
