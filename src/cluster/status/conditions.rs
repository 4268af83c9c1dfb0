//! Keeps each exemption's conditions true. It works only when something that they rest on changes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::api::ObjectMeta;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tracing::warn;

use super::fields::{Standing, Status};
use super::writer::{StatusWriter, WRITES_AT_ONCE};
use crate::cluster::client::causes;
use crate::exemption::{Exemptions, NOTICE, Shadow};
use crate::pod::Unreadable;
use crate::snapshot::Snapshot;
use crate::standard::Release;

const ROUND: Duration = Duration::from_secs(1);
const WRITES_A_ROUND: usize = 100;
/// Working out all conditions is followed by a rest of this many times as long,
const REST_FACTOR: u32 = 50;
/// up to this. It is also how long a status is left to a replica that has undone our write.
const LONGEST_REST: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Conditions {
    tracked: Mutex<HashMap<String, Tracked>>,
    /// Some stored standing may differ from the one that is due.
    is_unsettled: AtomicBool,
}

#[derive(Default)]
struct Tracked {
    uid: String,
    generation: i64,
    unreadable: Option<String>,
    last_used: Option<Timestamp>,
    stored: Standing,
    due: Option<Standing>,
    /// When this replica last wrote what is due.
    written: Option<Instant>,
}

impl Conditions {
    /// Calls `store` only for a new spec: most events are our own writes of the status.
    pub fn observe(
        &self,
        metadata: &ObjectMeta,
        status: Value,
        store: impl FnOnce() -> Option<Unreadable>,
    ) {
        let mut all = self.tracked.lock();
        let tracked = all.entry(metadata.name.clone().unwrap_or_default()).or_default();
        let uid = metadata.uid.clone().unwrap_or_default();
        let generation = metadata.generation.unwrap_or_default();
        if (&uid, generation) != (&tracked.uid, tracked.generation) {
            let unreadable = store().map(|error| error.to_string());
            *tracked = Tracked { uid, generation, unreadable, ..Tracked::default() };
        }
        let status = Status::deserialize(status).unwrap_or_default();
        tracked.last_used = status.last_used;
        tracked.stored = status.standing();
        self.is_unsettled
            .fetch_or(tracked.due.as_ref() != Some(&tracked.stored), Ordering::Relaxed);
    }

    pub fn retain(&self, keep: impl Fn(&str) -> bool) {
        self.tracked.lock().retain(|name, _| keep(name));
    }

    /// By any replica, as its status says.
    pub fn last_used(&self, exemption: &str) -> Option<Timestamp> {
        self.tracked.lock().get(exemption)?.last_used
    }

    /// Never ends. `release` gives the one that the replicas agree on, once the snapshot is complete.
    pub async fn run(
        &self,
        statuses: &StatusWriter,
        snapshot: &Snapshot,
        release: impl Fn() -> Option<Release>,
    ) {
        let mut basis = None;
        let mut next_change = Timestamp::MAX;
        let mut rested = Instant::now();
        loop {
            tokio::time::sleep(ROUND).await;
            let Some(release) = release() else { continue };
            let current = Some((snapshot.revision(), release));
            let started = Instant::now();
            if (current != basis || Timestamp::now() >= next_change) && started >= rested {
                basis = current;
                next_change = tokio::task::block_in_place(|| self.work_out(snapshot, release));
                rested = Instant::now() + LONGEST_REST.min(started.elapsed() * REST_FACTOR);
            }
            if self.is_unsettled.swap(false, Ordering::Relaxed) {
                let write = |name: String| async move {
                    if let Err(error) = self.write(statuses, &name).await {
                        warn!(
                            exemption = name,
                            error = causes(&*error),
                            "cannot write the status yet"
                        );
                    }
                };
                stream::iter(self.to_write()).for_each_concurrent(WRITES_AT_ONCE, write).await;
            }
            statuses.events.retell(&statuses.client).await;
        }
    }

    /// Sets what is due, and says when time alone will next change that.
    fn work_out(&self, snapshot: &Snapshot, release: Release) -> Timestamp {
        let now = Timestamp::now();
        let exemptions = snapshot.exemptions();
        let table = snapshot.standby_table();
        let shadows = shadows(&exemptions, snapshot, release);
        let by_name: HashMap<&str, _> = exemptions.iter().map(|it| (&*it.name, it)).collect();
        for (name, tracked) in self.tracked.lock().iter_mut() {
            let due = match &tracked.unreadable {
                Some(error) => Some(Standing::of_unreadable(error, tracked.generation)),
                None => by_name.get(&**name).map(|exemption| {
                    let left_out = table.left_out.get(name).copied();
                    Standing::of(exemption, tracked.generation, shadows.get(&**name), left_out, now)
                }),
            };
            if due != tracked.due {
                tracked.due = due;
                tracked.written = None;
            }
        }
        self.is_unsettled.store(true, Ordering::Relaxed);
        let expiries = exemptions.iter().filter_map(|exemption| exemption.spec.expires);
        let changes = expiries.flat_map(|at| [at.checked_sub(NOTICE).unwrap_or(at), at]);
        changes.filter(|at| *at > now).min().unwrap_or(Timestamp::MAX)
    }

    fn to_write(&self) -> Vec<String> {
        let all = self.tracked.lock();
        let differs =
            |tracked: &Tracked| tracked.due.as_ref().is_some_and(|due| *due != tracked.stored);
        let mut differing = all.iter().filter(|(_, tracked)| differs(tracked)).peekable();
        self.is_unsettled.fetch_or(differing.peek().is_some(), Ordering::Relaxed);
        let rested = differing
            .filter(|(_, tracked)| tracked.written.is_none_or(|at| at.elapsed() > LONGEST_REST));
        rested.take(WRITES_A_ROUND).map(|(name, _)| name.clone()).collect()
    }

    async fn write(&self, statuses: &StatusWriter, name: &str) -> anyhow::Result<()> {
        let wanted = |tracked: &Tracked| {
            Some((tracked.uid.clone(), tracked.generation, tracked.due.clone()?))
        };
        let Some((uid, generation, due)) = self.tracked.lock().get(name).and_then(wanted) else {
            return Ok(());
        };
        if let Some((object, mut status)) = statuses.read(name, &uid).await?
            && object.metadata.generation == Some(generation)
            && status.standing() != due
        {
            let milestone = status.set_standing(due, Timestamp::now());
            if statuses.write(object, status, milestone).await?
                && let Some(tracked) = self.tracked.lock().get_mut(name)
            {
                tracked.written = Some(Instant::now());
            }
        }
        Ok(())
    }
}

/// By exemption: how the first namespace that overrules it does so, and how many do.
fn shadows<'e>(
    exemptions: &'e Exemptions,
    snapshot: &Snapshot,
    release: Release,
) -> HashMap<&'e str, (Shadow, usize)> {
    let mut namespaces = snapshot.namespaces();
    namespaces.retain(|namespace| namespace.floor.is_some_and(|floor| !floor.is_privileged()));
    namespaces.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    let mut shadows = HashMap::new();
    for namespace in &namespaces {
        for exemption in exemptions.in_namespace(namespace) {
            if let Some(shadow) = exemption.shadow_in(namespace, release) {
                shadows.entry(&*exemption.name).or_insert((shadow, 0)).1 += 1;
            }
        }
    }
    shadows
}
