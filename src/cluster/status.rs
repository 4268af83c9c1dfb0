//! An exemption's `status`, and how replicas change it without losing each other's counts.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cel::LeftOut;
use crate::exemption::{Exemption, Shadow};
use crate::webhook::{Use, shortened};

const MOST_WORKLOADS: usize = 20;
/// Enough for a replica to find its batch again after the others have written for a minute.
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
    last_used: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    workloads: Vec<Workload>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    batches: Vec<String>,
    conditions: Vec<Condition>,
    /// What a newer release wrote, during an upgrade.
    #[serde(flatten)]
    newer: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Workload {
    namespace: String,
    kind: String,
    name: String,
    last_used: Timestamp,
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
#[derive(Clone, Debug, Default)]
pub struct Batch {
    uses: u64,
    workloads: Vec<Workload>,
}

/// A turn in an exemption's life, to be told as an Event.
pub struct Milestone {
    pub reason: &'static str,
    /// The spec that led to it; 0 for what happens once in an exemption's life.
    pub generation: i64,
    pub is_warning: bool,
    pub message: String,
}

impl Batch {
    pub fn count(&mut self, used: Use, now: Timestamp) {
        self.uses += 1;
        let Use { namespace, kind, name, .. } = used;
        remember(
            &mut self.workloads,
            Workload { namespace, kind, name, last_used: whole_seconds(now) },
        );
    }
}

/// Keeps the most recent workloads, newest first, each once.
fn remember(workloads: &mut Vec<Workload>, mut used: Workload) {
    let is_same = |it: &Workload| {
        (&it.name, &it.kind, &it.namespace) == (&used.name, &used.kind, &used.namespace)
    };
    if let Some(known) = workloads.iter().position(is_same) {
        used.last_used = used.last_used.max(workloads.remove(known).last_used);
    }
    workloads.insert(workloads.partition_point(|it| it.last_used > used.last_used), used);
    workloads.truncate(MOST_WORKLOADS);
}

fn whole_seconds(time: Timestamp) -> Timestamp {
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
        shadows: &[Shadow],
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
        let (shadow_reason, cure) = match shadows.iter().min_by_key(|shadow| &shadow.namespace) {
            None => ("NotShadowed", "no upstream label refuses what it allows".to_owned()),
            Some(only) if shadows.len() == 1 => ("UpstreamLabel", only.to_string()),
            Some(first) => {
                ("UpstreamLabel", format!("in {} namespaces; for one, {first}", shadows.len()))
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
                condition("Shadowed", !shadows.is_empty(), shadow_reason, cure, generation),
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

    /// A write can succeed unseen, so a batch that is already here is not added again.
    pub fn add(&mut self, id: &str, batch: &Batch) -> Option<Milestone> {
        if self.batches.iter().any(|known| known == id) {
            return None;
        }
        self.batches.insert(0, id.to_owned());
        self.batches.truncate(MOST_BATCHES);
        let was_unused = self.uses == 0;
        self.uses += batch.uses;
        batch.workloads.iter().rev().for_each(|used| remember(&mut self.workloads, used.clone()));
        self.last_used = self.last_used.max(self.workloads.first().map(|it| it.last_used));
        let Workload { namespace, kind, name, .. } =
            batch.workloads.last().filter(|_| was_unused)?;
        let message = format!("First used, by {kind} {namespace}/{name}");
        Some(Milestone { reason: "FirstUse", generation: 0, is_warning: false, message })
    }
}

#[test]
fn a_batch_counts_once_and_leaves_the_status_small() {
    let mut batch = Batch::default();
    for second in 0..100 {
        let (exemption, exemption_uid, namespace, kind) = Default::default();
        let used = Use { exemption, exemption_uid, namespace, kind, name: format!("pod-{second}") };
        batch.count(used, Timestamp::from_second(second).unwrap());
    }
    let mut status = Status::default();
    assert!(status.add("a", &batch).is_some());
    assert!(status.add("a", &batch).is_none() && status.add("b", &batch).is_none());
    assert_eq!((status.uses, status.last_used), (200, Timestamp::from_second(99).ok()));
    assert_eq!((status.workloads.len(), &*status.workloads[0].name), (MOST_WORKLOADS, "pod-99"));
}
