//! Keeps the snapshot current. While a watch is broken, verdicts come from what it last saw.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use kube::core::{ApiResource, DynamicResourceScope, GroupVersionKind, ObjectMeta};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client};
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tracing::{info, warn};

use super::{Kind, Snapshot, Usage, client};

/// A page is held whole, and a Node can be 50 kB.
const PAGE: u32 = 100;
/// Also how soon a connection that has gone silent is noticed.
const WATCH_SECONDS: u32 = 60;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const RELEASE_POLL: Duration = Duration::from_secs(60);

pub struct Watches {
    snapshot: Arc<Snapshot>,
    usage: Arc<Usage>,
    health: [Health; Kind::ALL.len()],
    knows_release: AtomicBool,
}

struct Health {
    has_synced: AtomicBool,
    stale_since: Mutex<Option<Instant>>,
}

impl Watches {
    /// With `discover_release`, the snapshot also follows the cluster's version through upgrades.
    pub fn start(
        client: &Client,
        snapshot: Arc<Snapshot>,
        usage: Arc<Usage>,
        discover_release: bool,
    ) -> Arc<Self> {
        let health = Kind::ALL.map(|_| Health {
            has_synced: AtomicBool::new(false),
            stale_since: Mutex::new(Some(Instant::now())),
        });
        let watches = Arc::new(Self {
            snapshot,
            usage,
            health,
            knows_release: AtomicBool::new(!discover_release),
        });
        for kind in [Kind::Namespace, Kind::Node, Kind::RuntimeClass] {
            tokio::spawn(watches.clone().follow::<IgnoredAny>(client.clone(), kind));
        }
        tokio::spawn(watches.clone().follow::<Value>(client.clone(), Kind::Exemption));
        if discover_release {
            tokio::spawn(watches.clone().follow_release(client.clone()));
        }
        watches
    }

    /// What the first complete picture still lacks.
    pub fn waiting_for(&self) -> Option<&'static str> {
        let unsynced = Kind::ALL
            .into_iter()
            .find(|kind| !self.health(*kind).has_synced.load(Ordering::Acquire));
        let release =
            (!self.knows_release.load(Ordering::Acquire)).then_some("the cluster's version");
        unsynced.map(|kind| kind.names().2).or(release)
    }

    /// How long changes may have been missed; zero while the watch is healthy.
    pub fn age(&self, kind: Kind) -> Duration {
        self.health(kind).stale_since.lock().map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn health(&self, kind: Kind) -> &Health {
        &self.health[kind as usize]
    }

    /// Any error starts over with a list, since only a finished list proves that all is well again.
    async fn follow<S: Status>(self: Arc<Self>, client: Client, kind: Kind) {
        let api: Api<Watched<S>> = Api::all_with(client, &kind.api_resource());
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            match self.watch(api.clone(), kind).await {
                // With no CRD there are no exemptions, which is a complete picture too.
                Err(watcher::Error::InitialListFailed(kube::Error::Api(status)))
                    if kind == Kind::Exemption && status.code == 404 =>
                {
                    if !self.health(kind).has_synced.load(Ordering::Acquire) {
                        warn!(
                            "the PodSecurityExemption CRD is not installed; `plimsoll crd` prints it"
                        );
                    }
                    self.synced(kind, &HashSet::new());
                    pause = Duration::from_secs(1);
                }
                Err(error) => {
                    self.health(kind).stale_since.lock().get_or_insert_with(Instant::now);
                    let error = super::client::causes(&error);
                    warn!(resource = kind.names().2, error, "watch failed; trying again");
                }
                Ok(()) => {}
            }
            if started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn watch<S: Status>(&self, api: Api<Watched<S>>, kind: Kind) -> watcher::Result<()> {
        let config = watcher::Config::default().page_size(PAGE).timeout(WATCH_SECONDS);
        let mut events = std::pin::pin!(watcher::watcher(api, config));
        // A relist updates in place and then sweeps, so the snapshot is never held twice.
        let mut listed = HashSet::new();
        while let Some(event) = events.try_next().await? {
            match event {
                Event::Init => listed.clear(),
                Event::InitApply(object) => {
                    listed.insert(object.name().to_owned());
                    self.apply(kind, object);
                }
                Event::InitDone => self.synced(kind, &std::mem::take(&mut listed)),
                Event::Apply(object) => self.apply(kind, object),
                Event::Delete(object) => self.retain(kind, |name| name != object.name()),
            }
        }
        Ok(())
    }

    fn apply<S: Status>(&self, kind: Kind, object: Watched<S>) {
        let Watched { metadata, spec, scheduling, status } = object;
        let mut object = json!({ "metadata": metadata });
        (object["spec"], object["scheduling"]) = (spec, scheduling);
        let read = self.snapshot.apply(kind, &object);
        if let Err(error) = &read {
            warn!(resource = kind.names().2, name = metadata.name, %error, "ignoring an unreadable object");
        }
        if let Some(status) = status.into_value() {
            self.usage.observe(&metadata, status, read.err());
        }
    }

    fn retain(&self, kind: Kind, keep: impl Fn(&str) -> bool) {
        self.snapshot.retain(kind, &keep);
        if kind == Kind::Exemption {
            self.usage.retain(keep);
        }
    }

    fn synced(&self, kind: Kind, listed: &HashSet<String>) {
        self.retain(kind, |name| listed.contains(name));
        let health = self.health(kind);
        health.has_synced.store(true, Ordering::Release);
        if health.stale_since.lock().take().is_some() {
            info!(resource = kind.names().2, objects = listed.len(), "synced");
        }
    }

    async fn follow_release(self: Arc<Self>, client: Client) {
        loop {
            match tokio::time::timeout(LONGEST_PAUSE, client::release(&client)).await {
                Ok(Ok(release)) => {
                    self.snapshot.set_release(release);
                    self.knows_release.store(true, Ordering::Release);
                    tokio::time::sleep(RELEASE_POLL).await;
                }
                Ok(Err(error)) => warn!("{}", super::client::causes(&*error)),
                Err(_) => warn!("the API server did not give its version in time"),
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

impl Kind {
    pub fn api_resource(self) -> ApiResource {
        let (group, kind, resource) = self.names();
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, "v1", kind), resource)
    }
}

/// An object's `status`: kept for an exemption, and skipped for a Node, where it is most of the text.
trait Status: Clone + Debug + Default + DeserializeOwned + Send + 'static {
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
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Watched<S: Default> {
    #[serde(deserialize_with = "slim_metadata")]
    metadata: ObjectMeta,
    spec: Value,
    scheduling: Value,
    status: S,
}

impl<S: Default> Watched<S> {
    fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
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

impl<S: Default> kube::Resource for Watched<S> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.kind)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.group)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.version)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.plural)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
