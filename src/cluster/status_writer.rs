//! Counts exemptions' uses in memory, and writes them and their conditions out in batches.
//!
//! There is no leader. Each replica adds its own share, and `resourceVersion` settles races.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use kube::api::{DynamicObject, ObjectMeta, PostParams};
use kube::{Api, Client, Resource};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use tracing::warn;

use super::client::causes;
use super::events::Events;
use super::status::{Batch, Standing, Status};
use crate::exemption::Shadow;
use crate::pod::Unreadable;
use crate::snapshot::{Kind, Snapshot};
use crate::webhook::Use;

const WRITE_DEADLINE: Duration = Duration::from_secs(5);
const WRITES_AT_ONCE: usize = 4;
/// So that a thousand new exemptions do not hold up anybody's counts.
const STANDINGS_A_ROUND: usize = 100;
const TRIES: usize = 4;

#[derive(Default)]
pub struct StatusWriter {
    tracked: Mutex<HashMap<String, Tracked>>,
    events: Events,
}

#[derive(Default)]
struct Tracked {
    uid: String,
    generation: i64,
    /// As last seen in the cluster.
    standing: Standing,
    unreadable: Option<String>,
    counting: Option<Batch>,
    /// Kept under one id until a write of it is known to have succeeded.
    sending: Option<(String, Batch)>,
}

struct Write {
    name: String,
    uid: String,
    generation: i64,
    standing: Option<Standing>,
    batch: Option<(String, Batch)>,
}

impl StatusWriter {
    /// Calls `store` only for a new spec: most events are our own writes of the status.
    pub(super) fn observe(
        &self,
        metadata: &ObjectMeta,
        status: Value,
        store: impl FnOnce() -> Option<Unreadable>,
    ) {
        let mut all = self.tracked.lock();
        let tracked = all.entry(metadata.name.clone().unwrap_or_default()).or_default();
        let uid = metadata.uid.clone().unwrap_or_default();
        if tracked.uid != uid {
            *tracked = Tracked { uid, ..Tracked::default() };
        }
        if metadata.generation != Some(tracked.generation) {
            tracked.generation = metadata.generation.unwrap_or_default();
            tracked.unreadable = store().map(|error| error.to_string());
        }
        tracked.standing = Status::deserialize(status).unwrap_or_default().standing();
    }

    pub(super) fn retain(&self, keep: impl Fn(&str) -> bool) {
        self.tracked.lock().retain(|name, _| keep(name));
    }

    pub fn count(&self, used: Use, now: Timestamp) {
        let mut all = self.tracked.lock();
        if let Some(tracked) =
            all.get_mut(&used.exemption).filter(|it| it.uid == used.exemption_uid)
        {
            tracked.counting.get_or_insert_default().count(used, now);
        }
    }

    pub fn has_unwritten(&self) -> bool {
        self.tracked.lock().values().any(|it| it.counting.is_some() || it.sending.is_some())
    }

    /// Writes what has changed. What fails is kept for the next round.
    pub async fn flush(&self, client: &Client, snapshot: &Snapshot) {
        let writes = futures::stream::iter(self.due(snapshot));
        let write = |write: Write| async move {
            match timeout(WRITE_DEADLINE, write.send(client, &self.events)).await {
                Ok(Ok(())) => self.written(&write),
                Ok(Err(error)) => {
                    warn!(
                        exemption = write.name,
                        error = causes(&*error),
                        "cannot write the status yet"
                    )
                }
                Err(_) => warn!(exemption = write.name, "writing the status timed out"),
            }
        };
        writes.for_each_concurrent(WRITES_AT_ONCE, write).await;
        self.events.retell(client).await;
    }

    fn written(&self, write: &Write) {
        if let Some(tracked) =
            self.tracked.lock().get_mut(&write.name).filter(|it| it.uid == write.uid)
        {
            tracked.sending = None;
        }
    }

    fn due(&self, snapshot: &Snapshot) -> Vec<Write> {
        let (exemptions, now) = (snapshot.exemptions(), Timestamp::now());
        let table = snapshot.standby_table();
        let by_name: HashMap<&str, _> = exemptions.iter().map(|it| (&*it.name, it)).collect();
        let mut shadows: HashMap<&str, Vec<Shadow>> = HashMap::new();
        for namespace in snapshot.namespaces().iter().filter(|it| it.floor.is_some()) {
            for exemption in exemptions.in_namespace(namespace) {
                let shadow = exemption.shadow_in(namespace, snapshot.release());
                shadows.entry(&exemption.name).or_default().extend(shadow);
            }
        }
        let (mut counted, mut restated) = (Vec::new(), Vec::new());
        // The lock is taken anew for each, so that a review never waits for more than one.
        let names: Vec<String> = self.tracked.lock().keys().cloned().collect();
        for name in names {
            let mut all = self.tracked.lock();
            let Some(tracked) = all.get_mut(&name) else {
                continue;
            };
            let shadows = shadows.get(&*name).map_or(&[][..], Vec::as_slice);
            let left_out = table.left_out.get(&name).copied();
            let standing = match (&tracked.unreadable, by_name.get(&*name)) {
                (Some(error), _) => Some(Standing::of_unreadable(error, tracked.generation)),
                (None, found) => {
                    found.map(|it| Standing::of(it, tracked.generation, shadows, left_out, now))
                }
            };
            if tracked.sending.is_none() {
                let id = || format!("{:016x}", RandomState::new().hash_one(now));
                tracked.sending = tracked.counting.take().map(|batch| (id(), batch));
            }
            let standing = standing.filter(|standing| *standing != tracked.standing);
            let (uid, generation, batch) =
                (tracked.uid.clone(), tracked.generation, tracked.sending.clone());
            match (&batch, &standing) {
                (Some(_), _) => counted.push(Write { name, uid, generation, standing, batch }),
                (None, Some(_)) if restated.len() < STANDINGS_A_ROUND => {
                    restated.push(Write { name, uid, generation, standing, batch });
                }
                (None, _) => {}
            }
        }
        counted.append(&mut restated);
        counted
    }
}

impl Write {
    async fn send(&self, client: &Client, events: &Events) -> anyhow::Result<()> {
        let api: Api<DynamicObject> =
            Api::all_with(client.clone(), &Kind::Exemption.api_resource());
        for _ in 0..TRIES {
            let mut object = api.get_status(&self.name).await?;
            if object.metadata.uid.as_ref() != Some(&self.uid) {
                return Ok(());
            }
            let stored = Option::<Status>::deserialize(&object.data["status"])?.unwrap_or_default();
            let mut status = stored.clone();
            let standing = self
                .standing
                .clone()
                .filter(|_| object.metadata.generation == Some(self.generation));
            let milestones = [
                self.batch.as_ref().and_then(|(id, batch)| status.add(id, batch)),
                standing.and_then(|standing| status.set_standing(standing, Timestamp::now())),
            ];
            if status == stored {
                return Ok(());
            }
            // Told first: once the status shows a milestone, no replica would tell of it again.
            let subject = object.object_ref(&Kind::Exemption.api_resource());
            for milestone in milestones.into_iter().flatten() {
                events.tell(client, subject.clone(), milestone).await;
            }
            object.data["status"] = serde_json::to_value(status)?;
            match api.replace_status(&self.name, &PostParams::default(), &object).await {
                Err(kube::Error::Api(status)) if status.is_conflict() => continue,
                written => return Ok(written.map(drop)?),
            }
        }
        anyhow::bail!("other writers kept getting there first")
    }
}
