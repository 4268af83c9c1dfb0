//! Keeps the snapshot current, and knows for how long it has failed to.
//!
//! kube's `watcher` waits for ever on a list, and retries a refused watch without a word.

mod health;
mod watched;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::StreamExt;
use kube::Client;
use kube::api::{WatchEvent, WatchParams};
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{debug, info, warn};

use super::client;
use super::pages::{Pages, collection};
use super::status::Conditions;
use crate::snapshot::{Kind, Snapshot};
use health::Health;
use watched::{Status, Watched};

/// A page is held whole, and a Node can be 50 kB.
const PAGE: u32 = 100;
/// A refusal can come as a watch's first event, so an open watch proves nothing at once.
const SETTLING: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const RELEASE_POLL: Duration = Duration::from_secs(60);

pub struct Watches {
    client: Client,
    pub snapshot: Arc<Snapshot>,
    pub conditions: Conditions,
    /// Reads that were to stand in for a stale watch.
    pub failed_live_reads: AtomicU64,
    /// The deadlines are fractions of this, so that silence is noticed well before it has passed.
    stale_after: Duration,
    followed: [Followed; Kind::ALL.len()],
    knows_release: AtomicBool,
}

#[derive(Default)]
struct Followed {
    has_synced: AtomicBool,
    health: Health,
    /// Counts what lists and watches bring, and is held while that is applied.
    changes: Mutex<u64>,
}

impl Watches {
    pub fn new(client: Client, snapshot: Arc<Snapshot>, stale_after: Duration) -> Self {
        Self {
            client,
            snapshot,
            conditions: Conditions::default(),
            failed_live_reads: AtomicU64::new(0),
            stale_after,
            followed: Default::default(),
            knows_release: AtomicBool::new(false),
        }
    }

    /// Never ends. With `discover_release`, it also follows the cluster's version through upgrades.
    pub async fn run(self: Arc<Self>, discover_release: bool) {
        self.knows_release.store(!discover_release, Ordering::Release);
        tokio::join!(
            self.follow::<IgnoredAny>(Kind::Namespace),
            self.follow::<IgnoredAny>(Kind::Node),
            self.follow::<IgnoredAny>(Kind::RuntimeClass),
            self.follow::<Value>(Kind::Exemption),
            futures::future::OptionFuture::from(discover_release.then(|| self.follow_release())),
        );
    }

    /// What the first complete picture still lacks.
    pub fn waiting_for(&self) -> Option<&'static str> {
        let unsynced =
            Kind::ALL.into_iter().find(|kind| !self.of(*kind).has_synced.load(Ordering::Acquire));
        let release =
            (!self.knows_release.load(Ordering::Acquire)).then_some("the cluster's version");
        unsynced.map(|kind| kind.names().2).or(release)
    }

    /// How long changes may have been missed; zero while the watch is healthy.
    pub fn age(&self, kind: Kind) -> Duration {
        self.of(kind).health.age()
    }

    pub fn is_stale(&self, kind: Kind) -> bool {
        self.age(kind) >= self.stale_after
    }

    /// Puts a live read into the snapshot, so that it still holds if the next one fails.
    pub async fn catch_up(
        &self,
        kind: Kind,
        name: &str,
        read: impl Future<Output = anyhow::Result<Option<String>>>,
    ) {
        let before = *self.of(kind).changes.lock();
        let parse = |json: String| serde_json::from_str::<Watched<Value>>(&json);
        let object = read.await.and_then(|json| Ok(json.map(parse).transpose()?));
        // If the watch is back, it may have brought something newer, and would not bring it again.
        let changes = self.of(kind).changes.lock();
        match object {
            Err(error) => {
                self.failed_live_reads.fetch_add(1, Ordering::Relaxed);
                debug!(
                    resource = kind.names().2,
                    name,
                    "cannot read live: {}",
                    client::causes(&*error)
                );
            }
            Ok(_) if *changes != before => {}
            Ok(Some(object)) => self.apply(kind, object),
            Ok(None) => self.retain(kind, |other| other != name),
        }
    }

    fn of(&self, kind: Kind) -> &Followed {
        &self.followed[kind as usize]
    }

    async fn follow<S: Status>(&self, kind: Kind) {
        let (mut version, mut pause) = (None, FIRST_PAUSE);
        loop {
            let Err(error) = self.follow_once::<S>(kind, &mut version).await else {
                pause = FIRST_PAUSE;
                continue;
            };
            let code = client::refusal_code(&error).unwrap_or_default();
            // With no CRD there are no exemptions, which is a complete picture too.
            if kind == Kind::Exemption && version.is_none() && code == 404 {
                if !self.of(kind).has_synced.load(Ordering::Acquire) {
                    warn!(
                        "the PodSecurityExemption CRD is not installed; `plimsoll crd` prints it"
                    );
                }
                self.listed(kind, &HashSet::new());
                self.well(kind);
                pause = Duration::from_secs(1);
            } else {
                self.of(kind).health.fail();
                let error = client::causes(&*error);
                warn!(resource = kind.names().2, error, "watch failed; trying again");
            }
            // A list would add to a busy server's load. After anything else, etcd may have been
            // compacted or restored.
            version.take_if(|_| !matches!(code, 429 | 503));
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// One watch, after a list if there is no version to go on from.
    async fn follow_once<S: Status>(
        &self,
        kind: Kind,
        version: &mut Option<String>,
    ) -> anyhow::Result<()> {
        let path = collection(&kind.api_resource(), None);
        let version = match version {
            Some(version) => version,
            None => version.insert(self.list::<S>(kind).await?),
        };
        // A quiet watch and a dead connection differ only in whether they end on time.
        let (length, grace) = (self.stale_after / 3, self.stale_after / 6);
        let request =
            path.watch(&WatchParams::default().timeout(length.as_secs() as u32), version)?;
        let opening = timeout(grace, self.client.request_events::<Watched<S>>(request));
        let mut events = std::pin::pin!(opening.await.ok().context("the watch was not answered")??);
        let (opened, mut is_settled) = (Instant::now(), false);
        loop {
            let event = tokio::select! {
                event = events.next() => event.transpose()?,
                () = sleep_until(opened + if is_settled { length + grace } else { SETTLING }) => {
                    ensure!(!is_settled, "the watch fell silent");
                    is_settled = true;
                    self.well(kind);
                    continue;
                }
            };
            let has_ended = event.is_none();
            match event {
                Some(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
                    *version = object.version();
                    self.change(kind, || self.apply(kind, object));
                }
                Some(WatchEvent::Deleted(object)) => {
                    *version = object.version();
                    self.change(kind, || self.retain(kind, |name| name != object.name()));
                }
                Some(WatchEvent::Bookmark(mark)) => *version = mark.metadata.resource_version,
                Some(WatchEvent::Error(status)) => return Err(kube::Error::Api(status).into()),
                None => ensure!(is_settled, "the watch ended at once"),
            }
            if is_settled {
                self.well(kind);
            }
            if has_ended {
                return Ok(());
            }
        }
    }

    /// Updates in place and then sweeps, so that the snapshot is never held twice.
    async fn list<S: Status>(&self, kind: Kind) -> anyhow::Result<String> {
        let mut pages = Pages::new(&self.client, collection(&kind.api_resource(), None), PAGE);
        let mut names = HashSet::new();
        loop {
            let page = timeout(self.stale_after / 2, pages.next::<Watched<S>>()).await;
            let Some(objects) = page.ok().context("the list was not answered")?? else { break };
            for object in objects {
                names.insert(object.name().to_owned());
                self.change(kind, || self.apply(kind, object));
            }
        }
        self.listed(kind, &names);
        pages
            .metadata
            .and_then(|list| list.resource_version)
            .context("the list has no resourceVersion")
    }

    /// After the first list, only a watch that works counts as health.
    fn listed(&self, kind: Kind, names: &HashSet<String>) {
        self.change(kind, || self.retain(kind, |name| names.contains(name)));
        if !self.of(kind).has_synced.load(Ordering::Acquire) {
            self.well(kind);
            self.of(kind).has_synced.store(true, Ordering::Release);
        }
    }

    fn well(&self, kind: Kind) {
        if self.of(kind).health.well() {
            info!(resource = kind.names().2, "synced");
        }
    }

    fn change(&self, kind: Kind, apply: impl FnOnce()) {
        let mut changes = self.of(kind).changes.lock();
        *changes += 1;
        apply();
    }

    fn apply<S: Status>(&self, kind: Kind, object: Watched<S>) {
        let Watched { metadata, fields, status } = object;
        let store = || {
            let mut object = serde_json::Value::Object(fields);
            object["metadata"] = json!(metadata);
            self.snapshot.apply(kind, &object).err().inspect(|error| {
                warn!(resource = kind.names().2, name = metadata.name, %error, "ignoring an unreadable object");
            })
        };
        match status.into_value().filter(|_| kind == Kind::Exemption) {
            Some(status) => self.conditions.observe(&metadata, status, store),
            None => drop(store()),
        }
    }

    fn retain(&self, kind: Kind, keep: impl Fn(&str) -> bool) {
        self.snapshot.retain(kind, &keep);
        if kind == Kind::Exemption {
            self.conditions.retain(keep);
        }
    }

    async fn follow_release(&self) {
        loop {
            match timeout(LONGEST_PAUSE, client::release(&self.client)).await {
                Ok(Ok(release)) => {
                    if let Some(warning) =
                        release.warning().filter(|_| release != self.snapshot.release())
                    {
                        warn!("{warning}");
                    }
                    self.snapshot.set_release(release);
                    self.knows_release.store(true, Ordering::Release);
                    sleep(RELEASE_POLL).await;
                }
                Ok(Err(error)) => warn!("{}", client::causes(&*error)),
                Err(_) => warn!("the API server did not give its version in time"),
            }
            sleep(Duration::from_secs(1)).await;
        }
    }
}

#[tokio::test]
async fn only_a_new_spec_or_a_deletion_rebuilds_the_index_of_exemptions() {
    let snapshot = Arc::new(Snapshot::new(Arc::default(), crate::standard::Release::NEWEST));
    let nowhere = kube::Config::new("http://127.0.0.1:1".parse().unwrap());
    let unused = client::connect(nowhere);
    let watches = Watches::new(unused.unwrap(), snapshot.clone(), Duration::MAX);
    let rebuilds = |change: &dyn Fn()| {
        let before = snapshot.exemptions();
        change();
        !Arc::ptr_eq(&before, &snapshot.exemptions())
    };
    let event = |uid, generation, uses| {
        let metadata = json!({"name": "e", "uid": uid, "generation": generation});
        let object = json!({"metadata": metadata, "status": {"uses": uses}});
        watches.apply(Kind::Exemption, serde_json::from_value::<Watched<Value>>(object).unwrap());
    };
    assert!(rebuilds(&|| event("a", 1, 0)));
    assert!(!rebuilds(&|| event("a", 1, 5)));
    assert!(rebuilds(&|| event("a", 2, 5)));
    assert!(rebuilds(&|| event("b", 2, 0)));
    assert!(!rebuilds(&|| watches.retain(Kind::Exemption, |_| true)));
    assert!(rebuilds(&|| watches.retain(Kind::Exemption, |_| false)));
}
