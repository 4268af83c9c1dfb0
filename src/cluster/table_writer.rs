//! Keeps the standby policy's table equal to the exemptions, whether or not standby is on.
//!
//! Every replica does this. None writes from its snapshot, which may be behind and so could bring
//! back a deleted exemption. It reads the table, then lists the exemptions, then writes on the
//! condition that the table has not changed. So each write is of a later state than the last.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use kube::api::{DynamicObject, ListParams, PostParams};
use kube::core::{ApiResource, GroupVersionKind, PartialObjectMeta};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client};
use serde_json::json;
use tokio::time::{sleep, timeout};
use tracing::{debug, info, warn};

use super::client::causes;
use crate::cel::Table;
use crate::exemption::{Exemption, Exemptions, GROUP};
use crate::snapshot::{Kind, Snapshot};

/// The chart's binding and RBAC name the table too.
const NAME: &str = "plimsoll";
const ROUND: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(3);
const DEADLINE: Duration = Duration::from_secs(30);
const PAGE: u32 = 100;

pub struct TableWriter {
    client: Client,
    snapshot: Arc<Snapshot>,
    /// Somebody has written or deleted the table since it was last read.
    is_touched: AtomicBool,
}

fn resource() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1", "StandbyTable"))
}

impl TableWriter {
    pub fn new(client: Client, snapshot: Arc<Snapshot>) -> Self {
        Self { client, snapshot, is_touched: AtomicBool::new(false) }
    }

    /// Never ends. It writes nothing until the snapshot `is_complete`.
    pub async fn run(self, is_complete: impl Fn() -> bool) {
        tokio::select! {
            () = self.watch() => {}
            () = self.maintain(is_complete) => {}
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

    async fn maintain(&self, is_complete: impl Fn() -> bool) {
        let (mut settled, mut last_error) = (None, None);
        loop {
            sleep(ROUND).await;
            if !is_complete() {
                continue;
            }
            let known = Some((self.snapshot.standby_table(), self.snapshot.release()));
            if !self.is_touched.swap(false, Ordering::Relaxed) && known == settled {
                continue;
            }
            match timeout(DEADLINE, self.write()).await.context("timed out").flatten() {
                Ok(()) => (settled, last_error) = (known, None),
                Err(error) => {
                    let error = Some(causes(&*error));
                    if error != last_error {
                        warn!(error, "cannot write the standby table; trying again");
                    }
                    (settled, last_error) = (None, error);
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    /// Losing a race is no failure: the winner's write comes through the watch, and is checked.
    async fn write(&self) -> anyhow::Result<()> {
        let tables: Api<DynamicObject> = Api::all_with(self.client.clone(), &resource());
        let (release, options) = (self.snapshot.release(), PostParams::default());
        let mut stored = match tables.get_opt(NAME).await? {
            Some(stored) => stored,
            None => {
                let empty = json!({"spec": Table::default().spec(release)});
                match tables
                    .create(&options, &DynamicObject::new(NAME, &resource()).data(empty))
                    .await
                {
                    // With no CRD there is no policy to serve. The watch tells when one comes.
                    Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {
                        return Ok(());
                    }
                    created => created?,
                }
            }
        };
        if stored.data["spec"] == self.snapshot.standby_table().spec(release) {
            return Ok(());
        }
        let table = Table::of(self.current_exemptions().await?.iter());
        let spec = table.spec(release);
        if stored.data["spec"] != spec {
            stored.data["spec"] = spec;
            match tables.replace(NAME, &options, &stored).await {
                Err(kube::Error::Api(status)) if status.is_conflict() => {}
                Err(error) => return Err(error.into()),
                Ok(_) => info!(left_out = table.left_out.len(), "wrote the standby table"),
            }
        }
        Ok(())
    }

    async fn current_exemptions(&self) -> anyhow::Result<Exemptions> {
        let api: Api<DynamicObject> =
            Api::all_with(self.client.clone(), &Kind::Exemption.api_resource());
        let (mut readable, mut page) = (Vec::new(), ListParams::default().limit(PAGE));
        loop {
            let list = match api.list(&page).await {
                Err(kube::Error::Api(status)) if status.code == 404 => {
                    return Ok(Exemptions::default());
                }
                list => list?,
            };
            for object in list.items {
                readable
                    .extend(Exemption::from_value(&serde_json::to_value(object)?).map(Arc::new));
            }
            page.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
            if page.continue_token.is_none() {
                return Ok(readable.into_iter().collect());
            }
        }
    }
}
