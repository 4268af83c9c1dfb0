//! Counts exemptions' uses in memory, and adds them to their status in batches.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::warn;

use super::fields::{Batch, Status, UsedBy, whole_seconds};
use super::writer::{StatusWriter, WRITES_AT_ONCE};
use crate::cluster::client::causes;
use crate::cluster::stored::Stored;
use crate::exemption::Exemption;
use crate::pod::{Pod, Unreadable, is_dns_subdomain};
use crate::standard::shortened;

const ROUND: Duration = Duration::from_secs(2);
const TRIES: usize = 4;
/// For one exemption in one round, which bounds the lookups that forged reviews can cause.
const MOST_CLAIMS: usize = 64;
const LOOKUP_PATIENCE: Duration = Duration::from_secs(3);

/// An exemption's name and uid.
type Key = (String, String);

/// An admitted pod request that would have been refused without the exemption.
#[derive(Debug)]
pub struct Use {
    pub exemption: String,
    uid: String,
    claim: Claim,
}

/// A workload as a review names it. Anybody can post one, so its pod must be seen to exist.
#[derive(Debug)]
struct Claim {
    workload: UsedBy,
    pod: String,
    was_missed: bool,
}

impl Use {
    pub fn new(exemption: &Exemption, namespace: &str, pod: &Pod, now: Timestamp) -> Self {
        let (kind, name) = workload_of(pod);
        let workload = UsedBy {
            namespace: namespace.to_owned(),
            kind: shortened(kind, 63).to_owned(),
            name: shortened(name, 253).to_owned(),
            last_used: whole_seconds(now),
        };
        let claim =
            Claim { workload, pod: shortened(pod.name(), 253).to_owned(), was_missed: false };
        Self { exemption: exemption.name.clone(), uid: exemption.uid.clone(), claim }
    }
}

/// The kind and the name under which an exemption's status lists the pod.
pub fn workload_of<'p>(pod: &'p Pod) -> (&'p str, &'p str) {
    let Some(owner) = pod.metadata.as_ref().and_then(|metadata| metadata.controller()) else {
        return ("Pod", pod.name());
    };
    // Every rollout has a new ReplicaSet, named after its Deployment.
    let hash = pod.label("pod-template-hash").filter(|_| owner.kind == "ReplicaSet");
    match hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-')) {
        Some(deployment) => ("Deployment", deployment),
        None => (&owner.kind, &owner.name),
    }
}

#[derive(Default)]
struct Counted {
    batch: Batch,
    claims: Vec<Claim>,
}

impl Counted {
    fn claim(&mut self, claim: Claim) {
        match self.claims.iter().position(|known| known.workload.is(&claim.workload)) {
            Some(known) if !claim.was_missed => self.claims[known] = claim,
            None if self.claims.len() < MOST_CLAIMS => self.claims.push(claim),
            _ => {}
        }
    }
}

pub struct Usage {
    statuses: Arc<StatusWriter>,
    replica: String,
    counting: Mutex<HashMap<Key, Counted>>,
    /// Batches that are closed, and not yet known to be written.
    sending: tokio::sync::Mutex<HashMap<Key, Counted>>,
}

impl Usage {
    pub fn new(statuses: Arc<StatusWriter>) -> Self {
        Self { statuses, replica: random_name(), counting: <_>::default(), sending: <_>::default() }
    }

    pub fn count(&self, used: Use) {
        let mut counting = self.counting.lock();
        let counted = counting.entry((used.exemption, used.uid)).or_default();
        counted.batch.uses += 1;
        counted.batch.last_used = Some(used.claim.workload.last_used);
        counted.claim(used.claim);
    }

    /// Never ends.
    pub async fn run(self: Arc<Self>) {
        loop {
            sleep(ROUND).await;
            self.write_round().await;
        }
    }

    /// Ends when every use is written.
    pub async fn finish(&self) {
        while !self.write_round().await {
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Says whether nothing is left. What fails is kept for the next round.
    async fn write_round(&self) -> bool {
        let mut sending = self.sending.lock().await;
        let mut due = std::mem::take(&mut *sending);
        let closed: Vec<_> =
            self.counting.lock().extract_if(|key, _| !due.contains_key(key)).collect();
        due.extend(closed);
        let write = |(key, mut counted): (Key, Counted)| async move {
            let error = self.write(&key, &mut counted).await.err()?;
            warn!(exemption = key.0, error = causes(&*error), "cannot write the status yet");
            Some((key, counted))
        };
        let failed: Vec<_> =
            stream::iter(due).map(write).buffer_unordered(WRITES_AT_ONCE).collect().await;
        sending.extend(failed.into_iter().flatten());
        sending.is_empty() && self.counting.lock().is_empty()
    }

    async fn write(&self, key: &Key, counted: &mut Counted) -> anyhow::Result<()> {
        if counted.batch.id.is_empty() {
            counted.batch.id = format!("{}-{}", self.replica, random_name());
        }
        for _ in 0..TRIES {
            let Some((object, mut status)) = self.statuses.read(&key.0, &key.1).await? else {
                return Ok(());
            };
            self.confirm_claims(key, counted, &status).await;
            let batch = &mut counted.batch;
            if status.may_hold(batch) || (batch.uses == 0 && batch.workloads.is_empty()) {
                return Ok(());
            }
            let milestone = status.add(batch);
            if self.statuses.write(object, status, milestone).await? {
                return Ok(());
            }
        }
        anyhow::bail!("other writers kept getting there first")
    }

    async fn confirm_claims(&self, key: &Key, counted: &mut Counted, status: &Status) {
        let deadline = Instant::now() + LOOKUP_PATIENCE;
        for claim in std::mem::take(&mut counted.claims) {
            if status.lists(&claim.workload)
                || timeout_at(deadline, self.confirms(&claim)).await == Ok(Some(true))
            {
                counted.batch.workloads.push(claim.workload);
            } else if !claim.was_missed {
                // Its pod may still have been on its way through admission.
                let again = Claim { was_missed: true, ..claim };
                self.counting.lock().entry(key.clone()).or_default().claim(again);
            }
        }
    }

    /// Whether the pod is of that workload, if it exists.
    async fn confirms(&self, Claim { workload, pod, .. }: &Claim) -> Option<bool> {
        let name = Some(pod).filter(|name| is_dns_subdomain(name))?;
        let request =
            Stored::Pod.collection(&workload.namespace).get_metadata(name, &<_>::default());
        let json = self.statuses.client.request_text(request.ok()?).await.ok()?;
        let stored: Pod = Unreadable::read_text(&json).ok()?;
        Some(workload_of(&stored) == (&*workload.kind, &*workload.name))
    }
}

fn random_name() -> String {
    format!("{:012x}", RandomState::new().hash_one(0) >> 16)
}
