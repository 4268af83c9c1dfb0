//! An exemption's `status`, and how replicas change it without losing each other's counts.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cel::LeftOut;
use crate::exemption::{Exemption, Shadow};
use crate::standard::shortened;

const MOST_WORKLOADS: usize = 20;
/// Each replica keeps only its latest batch in the list, so this is a number of replicas.
const MOST_BATCHES: usize = 32;
const MOST_LISTED: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    namespaces: String,
    controls: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    danger: String,
    uses: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_used: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    workloads: Vec<UsedBy>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    batches: Vec<String>,
    conditions: Vec<Condition>,
    /// What a newer release wrote, during an upgrade.
    #[serde(flatten)]
    newer: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UsedBy {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub last_used: Timestamp,
}

impl UsedBy {
    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.kind == other.kind && self.namespace == other.namespace
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
    reason: String,
    message: String,
    observed_generation: i64,
    last_transition_time: Timestamp,
}

/// The part of a status that follows from the spec, the namespaces and the time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    namespaces: String,
    controls: String,
    danger: String,
    /// Without their transition times.
    conditions: Vec<Condition>,
}

/// Uses that one replica has counted and not yet written.
#[derive(Default)]
pub struct Batch {
    /// `REPLICA-BATCH`
    pub id: String,
    pub uses: u64,
    pub last_used: Option<Timestamp>,
    pub workloads: Vec<UsedBy>,
    /// The batches of the status that it was last added to, which may have been stored.
    added_after: Option<Vec<String>>,
}

/// A turn in an exemption's life, to be told as an Event.
pub struct Milestone {
    pub reason: &'static str,
    /// The spec that led to it; 0 for what happens once in an exemption's life.
    pub generation: i64,
    pub is_warning: bool,
    pub message: String,
}

pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

fn condition(kind: &str, holds: bool, reason: &str, message: String, generation: i64) -> Condition {
    Condition {
        kind: kind.to_owned(),
        status: if holds { "True" } else { "False" }.to_owned(),
        reason: reason.to_owned(),
        message,
        observed_generation: generation,
        ..Condition::default()
    }
}

/// `a,b,c,+7`
fn summary(mut items: Vec<String>) -> String {
    if items.len() > MOST_LISTED {
        let rest = items.split_off(MOST_LISTED).len();
        items.push(format!("+{rest}"));
    }
    items.join(",")
}

impl Standing {
    pub fn of(
        exemption: &Exemption,
        generation: i64,
        shadows: Option<&(Shadow, usize)>,
        left_out: Option<LeftOut>,
        now: Timestamp,
    ) -> Self {
        let (is_active, reason, message) = match exemption.spec.expires {
            None => (true, "InForce", "does not expire".to_owned()),
            Some(at) if exemption.is_expired(now) => (false, "Expired", format!("expired at {at}")),
            Some(at) if exemption.expires_soon(now).is_some() => {
                (true, "ExpiringSoon", format!("expires at {at}"))
            }
            Some(at) => (true, "InForce", format!("expires at {at}")),
        };
        let (shadow_reason, cure) = match shadows {
            None => ("NotShadowed", "no upstream label refuses what it allows".to_owned()),
            Some((only, 1)) => ("UpstreamLabel", only.to_string()),
            Some((first, count)) => {
                ("UpstreamLabel", format!("in {count} namespaces; for one, {first}"))
            }
        };
        let (standby_reason, why) = match left_out {
            None => ("InTable", "the standby policy can apply it".to_owned()),
            Some(why) => (why.reason(), why.to_string()),
        };
        let scope = &exemption.spec.scope;
        let mut controls: Vec<String> =
            exemption.entries().map(|it| it.control.name.to_owned()).collect();
        controls.sort_unstable();
        controls.dedup();
        let selector = || scope.namespace_selector.iter().flat_map(|it| it.terms()).collect();
        Self {
            namespaces: summary(scope.namespaces.clone().unwrap_or_else(selector)),
            controls: summary(controls),
            danger: exemption.danger().to_string(),
            conditions: vec![
                condition("Active", is_active, reason, message, generation),
                condition("Shadowed", shadows.is_some(), shadow_reason, cure, generation),
                condition("Standby", left_out.is_none(), standby_reason, why, generation),
            ],
        }
    }

    pub fn of_unreadable(error: &str, generation: i64) -> Self {
        let message = shortened(error, 512).to_owned();
        Self {
            conditions: vec![
                condition("Active", false, "Invalid", message, generation),
                condition("Standby", false, "Invalid", "it grants nothing".into(), generation),
            ],
            ..Self::default()
        }
    }
}

impl Status {
    pub fn standing(&self) -> Standing {
        let timeless =
            |it: &Condition| Condition { last_transition_time: Timestamp::default(), ..it.clone() };
        let conditions = self.conditions.iter().map(timeless).collect();
        Standing {
            namespaces: self.namespaces.clone(),
            controls: self.controls.clone(),
            danger: self.danger.clone(),
            conditions,
        }
    }

    pub fn set_standing(&mut self, standing: Standing, now: Timestamp) -> Option<Milestone> {
        let before = std::mem::replace(&mut self.conditions, standing.conditions);
        (self.namespaces, self.controls) = (standing.namespaces, standing.controls);
        self.danger = standing.danger;
        for condition in &mut self.conditions {
            let same = before
                .iter()
                .find(|it| (&it.kind, &it.status) == (&condition.kind, &condition.status));
            condition.last_transition_time =
                same.map_or(whole_seconds(now), |it| it.last_transition_time);
        }
        let is_new = |it: &&Condition| {
            !before.iter().any(|old| (&old.reason, &old.message) == (&it.reason, &it.message))
        };
        self.conditions.iter().filter(is_new).find_map(|condition| {
            let reason =
                ["ExpiringSoon", "Expired"].into_iter().find(|it| *it == condition.reason)?;
            Some(Milestone {
                reason,
                generation: condition.observed_generation,
                is_warning: true,
                message: format!("The exemption {}", condition.message),
            })
        })
    }

    pub fn lists(&self, workload: &UsedBy) -> bool {
        self.workloads.iter().any(|listed| listed.is(workload))
    }

    /// A write can succeed unseen. Its batch leaves the list only after all those before it have,
    /// and then nothing tells: a count that may be too low is better than one that may be too high.
    pub fn may_hold(&self, batch: &Batch) -> bool {
        let are_gone = |earlier: &Vec<String>| earlier.iter().all(|id| !self.batches.contains(id));
        self.batches.contains(&batch.id)
            || (self.batches.len() >= MOST_BATCHES
                && batch.added_after.as_ref().is_some_and(are_gone))
    }

    pub fn add(&mut self, batch: &mut Batch) -> Option<Milestone> {
        batch.added_after = Some(self.batches.clone());
        self.batches.retain(|id| id.split('-').next() != batch.id.split('-').next());
        self.batches.insert(0, batch.id.clone());
        self.batches.truncate(MOST_BATCHES);
        let was_unused = self.uses == 0;
        self.uses += batch.uses;
        self.last_used = self.last_used.max(batch.last_used);
        for used in &batch.workloads {
            let known = self.workloads.extract_if(.., |listed| listed.is(used));
            let last_used = known.map(|listed| listed.last_used).fold(used.last_used, Ord::max);
            let place = self.workloads.partition_point(|listed| listed.last_used > last_used);
            self.workloads.insert(place, UsedBy { last_used, ..used.clone() });
        }
        self.workloads.truncate(MOST_WORKLOADS);
        let message = match batch.workloads.first() {
            Some(UsedBy { namespace, kind, name, .. }) => {
                format!("First used, by {kind} {namespace}/{name}")
            }
            None => "First used".to_owned(),
        };
        was_unused.then_some(Milestone {
            reason: "FirstUse",
            generation: 0,
            is_warning: false,
            message,
        })
    }
}

#[test]
fn a_batch_whose_write_went_unseen_is_never_added_twice() {
    let batch = |id: String| Batch { id, uses: 1, ..Batch::default() };
    for (was_stored, other_replicas, may_hold) in
        [(true, 2, true), (false, 2, false), (true, 99, true)]
    {
        let mut status = Status::default();
        let mut ours = batch("ours-1".into());
        let mut written = status.clone();
        written.add(&mut ours);
        if was_stored {
            status = written;
        }
        for n in 0..99 {
            status.add(&mut batch(format!("{}-{n}", n % other_replicas)));
        }
        assert_eq!(status.may_hold(&ours), may_hold, "{was_stored}, {other_replicas} others");
        assert!(status.batches.len() <= MOST_BATCHES);
    }
}
