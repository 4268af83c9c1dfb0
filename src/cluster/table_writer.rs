//! Keeps the standby policy's table equal to the exemptions, whether or not standby is on.
//!
//! Every replica does this. None writes from its snapshot, which may be behind and so could bring
//! back a deleted exemption. It reads the table, then lists the exemptions, then writes on the
//! condition that the table has not changed. So each write is of a later state than the last.
//!
//! Replicas can disagree in an upgrade. Of two versions of Kubernetes, the newer stands.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use futures::StreamExt;
use kube::api::{DynamicObject, PostParams};
use kube::core::{ApiResource, GroupVersionKind, PartialObjectMeta};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tracing::{debug, info, warn};

use super::client::{causes, refusal_code};
use super::pages::{Pages, collection};
use super::watch::Watches;
use crate::cel::Table;
use crate::exemption::{Exemption, Exemptions, GROUP};
use crate::snapshot::Kind;
use crate::standard::Release;

/// The chart's binding and RBAC name the table too.
const NAME: &str = "plimsoll";
const ROUND: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(3);
/// A replica of another release may undo each repair, until the upgrade is over.
const PAUSE_AFTER_REPAIR: Duration = Duration::from_secs(10);
const DEADLINE: Duration = Duration::from_secs(30);
const PAGE: u32 = 100;

pub struct TableWriter {
    client: Client,
    watches: Arc<Watches>,
    /// The table's release, when it was last read.
    release: AtomicI64,
    /// Somebody has written or deleted the table since it was last read.
    is_touched: AtomicBool,
}

fn resource() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1", "StandbyTable"))
}

impl TableWriter {
    pub fn new(client: Client, watches: Arc<Watches>) -> Self {
        Self { client, watches, release: AtomicI64::new(0), is_touched: AtomicBool::new(false) }
    }

    /// The one that the replicas agree on.
    pub fn release(&self) -> Release {
        Release(self.release.load(Ordering::Relaxed)).max(self.watches.snapshot.release())
    }

    /// Never ends.
    pub async fn run(self: Arc<Self>) {
        tokio::select! {
            () = self.watch() => {}
            () = self.maintain() => {}
        }
    }

    async fn watch(&self) {
        let tables: Api<PartialObjectMeta<DynamicObject>> =
            Api::all_with(self.client.clone(), &resource());
        let config =
            watcher::Config::default().fields(&format!("metadata.name={NAME}")).timeout(60);
        let mut events = std::pin::pin!(watcher::watcher(tables, config));
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => {}
                Ok(_) => self.is_touched.store(true, Ordering::Relaxed),
                Err(error) => {
                    debug!(error = causes(&error), "cannot watch the standby table");
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    async fn maintain(&self) {
        let snapshot = &self.watches.snapshot;
        let mut settled_table = None;
        let mut settled_release = None;
        let mut may_repair = Instant::now();
        let mut last_error = None;
        loop {
            sleep(ROUND).await;
            if self.watches.waiting_for().is_some() {
                continue;
            }
            let table = snapshot.standby_table();
            let release = snapshot.release();
            let keeps_release = settled_release == Some(release);
            let is_repair =
                keeps_release && settled_table.as_ref().is_some_and(|it| Arc::ptr_eq(it, &table));
            if is_repair
                && (Instant::now() < may_repair || !self.is_touched.swap(false, Ordering::Relaxed))
            {
                continue;
            }
            match timeout(DEADLINE, self.write(release, keeps_release))
                .await
                .context("timed out")
                .flatten()
            {
                Ok(has_written) => {
                    settled_table = Some(table);
                    settled_release = Some(release);
                    last_error = None;
                    if is_repair && has_written {
                        may_repair = Instant::now() + PAUSE_AFTER_REPAIR;
                    }
                }
                Err(error) => {
                    let error = Some(causes(&*error));
                    if error != last_error {
                        warn!(error, "cannot write the standby table; trying again");
                    }
                    settled_table = None;
                    last_error = error;
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    /// Losing a race is no failure: the winner's write comes through the watch, and is checked.
    ///
    /// A replica that has just learnt its release writes it, so that a cluster can also go back.
    async fn write(&self, own: Release, yields_to_newer: bool) -> anyhow::Result<bool> {
        let tables: Api<DynamicObject> = Api::all_with(self.client.clone(), &resource());
        let options = PostParams::default();
        let mut stored = match tables.get_opt(NAME).await? {
            Some(stored) => stored,
            None => {
                let empty = json!({"spec": Table::default().spec(own)});
                match tables
                    .create(&options, &DynamicObject::new(NAME, &resource()).data(empty))
                    .await
                {
                    // With no CRD there is no policy to serve. The watch tells when one comes.
                    Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {
                        return Ok(false);
                    }
                    created => created?,
                }
            }
        };
        let theirs = stored.data["spec"]["release"].as_i64().map(Release);
        let release = theirs
            .filter(|it| yields_to_newer && *it <= Release::NEWEST)
            .map_or(own, |it| it.max(own));
        self.release.store(release.0, Ordering::Relaxed);
        if stored.data["spec"] == self.watches.snapshot.standby_table().spec(release) {
            return Ok(false);
        }
        let table = Table::of(self.current_exemptions().await?.iter());
        let spec = table.spec(release);
        if stored.data["spec"] == spec {
            return Ok(false);
        }
        stored.data["spec"] = spec;
        match tables.replace(NAME, &options, &stored).await {
            Err(kube::Error::Api(status)) if status.is_conflict() => return Ok(false),
            written => written?,
        };
        info!(left_out = table.left_out.len(), "wrote the standby table");
        Ok(true)
    }

    async fn current_exemptions(&self) -> anyhow::Result<Exemptions> {
        let mut pages =
            Pages::new(&self.client, collection(&Kind::Exemption.api_resource(), None), PAGE);
        let mut readable = Vec::new();
        loop {
            match pages.next::<Value>().await {
                Ok(Some(objects)) => {
                    readable.extend(objects.iter().flat_map(Exemption::from_value))
                }
                Err(error) if refusal_code(&error) != Some(404) => return Err(error),
                _ => return Ok(readable.into_iter().map(Arc::new).collect()),
            }
        }
    }
}
