//! A pod or a template, with its place among its owners.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

use crate::patch::{self, PatchKind};
use crate::pod::{Text, Workload, WorkloadKind};

/// Names an object within its namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub kind: String,
    pub name: String,
    pub api_version: String,
}

impl Identity {
    /// Takes an object or an owner reference, which may name an older version of its API.
    fn new(typed: &Value, name: &str) -> Self {
        let api_version = match WorkloadKind::of(typed).map(WorkloadKind::group) {
            Some("") => "v1".to_owned(),
            Some(group) => format!("{group}/v1"),
            None => text(&typed["apiVersion"]).to_owned(),
        };
        Self { kind: text(&typed["kind"]).to_owned(), name: name.to_owned(), api_version }
    }
}

impl std::fmt::Display for Identity {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}", self.kind, self.name)
    }
}

/// Whether pods like this will be created again.
#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Current,
    /// A revision that its controller has scaled to zero.
    Superseded,
    Finished,
}

pub struct Subject<'a> {
    pub namespace: &'a str,
    pub object: &'a Value,
    pub workload: Workload<'a>,
}

impl<'a> Subject<'a> {
    pub fn identity(&self) -> Identity {
        let metadata = &self.object["metadata"];
        let name = metadata["name"].as_str();
        Identity::new(self.object, name.unwrap_or(text(&metadata["generateName"])))
    }

    /// A mirror pod is owned by its Node, which is no workload.
    pub fn controller(&self) -> Option<Identity> {
        let mut owners = items(&self.object["metadata"]["ownerReferences"]);
        owners
            .find(|it| it["controller"] == true && it["kind"] != "Node")
            .map(|it| Identity::new(it, text(&it["name"])))
    }

    pub fn is_pod(&self) -> bool {
        self.workload.kind == WorkloadKind::Pod
    }

    /// A DaemonSet, or a pod of one.
    pub fn is_daemon(&self) -> bool {
        self.workload.kind == WorkloadKind::DaemonSet
            || self.controller().is_some_and(|owner| owner.kind == "DaemonSet")
    }

    /// One that has been admitted, rather than a manifest of one.
    pub fn is_stored_pod(&self) -> bool {
        self.is_pod() && self.object["metadata"]["uid"].is_string()
    }

    /// As text that sorts by time.
    pub fn created(&self) -> &'a str {
        text(&self.object["metadata"]["creationTimestamp"])
    }

    /// How many containers it starts with.
    pub fn size(&self) -> usize {
        let spec = &self.workload.pod.spec;
        spec.init_containers.len() + spec.containers.len()
    }

    pub fn life(&self) -> Life {
        use WorkloadKind::{Job, Pod, ReplicaSet, ReplicationController};
        let (object, status) = (self.object, &self.object["status"]);
        let is_end = |it: &Value| {
            matches!(text(&it["type"]), "Complete" | "Failed") && it["status"] == "True"
        };
        match self.workload.kind {
            Pod if matches!(text(&status["phase"]), "Succeeded" | "Failed") => Life::Finished,
            Job if items(&status["conditions"]).any(is_end) => Life::Finished,
            ReplicaSet | ReplicationController
                if object["spec"]["replicas"] == 0 && self.controller().is_some() =>
            {
                Life::Superseded
            }
            _ => Life::Current,
        }
    }

    /// The pod that would replace this one: without what it gained after it was sent for admission.
    pub fn as_created(&self) -> Workload<'a> {
        let mut workload = self.workload.clone();
        if self.is_stored_pod() {
            let spec = &mut workload.pod.spec;
            spec.ephemeral_containers.clear();
            if self.was_scheduled() {
                spec.node_name = Text::default();
            }
            if self.earlier_patches().any(|kind| kind == PatchKind::Os) {
                spec.os = None;
            }
        }
        workload
    }

    /// A live pod without the debug containers that have ended, which can never be removed from it.
    pub fn as_running(&self) -> Workload<'a> {
        let statuses = items(&self.object["status"]["ephemeralContainerStatuses"]);
        let ended = statuses.filter(|it| it["state"]["terminated"].is_object());
        let ended: HashSet<_> = ended.map(|it| text(&it["name"])).collect();
        let mut workload = self.workload.clone();
        workload.pod.spec.ephemeral_containers.retain(|it| !ended.contains(&*it.name));
        workload
    }

    /// By container: the UID that it started as, where its runtime says.
    pub fn uids(&self) -> Vec<(String, i64)> {
        let lists = ["initContainerStatuses", "containerStatuses"];
        let statuses = lists.into_iter().flat_map(|key| items(&self.object["status"][key]));
        let uid =
            |it: &Value| Some((text(&it["name"]).to_owned(), it["user"]["linux"]["uid"].as_i64()?));
        statuses.filter_map(uid).collect()
    }

    /// What plimsoll did to a live pod when it was admitted.
    pub fn earlier_patches(&self) -> impl Iterator<Item = PatchKind> {
        let annotation = self.workload.pod.annotation(patch::ANNOTATION);
        let labels = annotation.filter(|_| self.is_pod()).unwrap_or_default();
        PatchKind::ALL
            .into_iter()
            .filter(move |kind| labels.split(',').any(|label| label == kind.name()))
    }

    /// Whether `nodeName` is the scheduler's, and so was no evidence of the OS at admission. A
    /// binding leaves no managed field; `kubectl get` hides those, and then the owner must tell.
    fn was_scheduled(&self) -> bool {
        match self.object["metadata"]["managedFields"].as_array() {
            Some(managers) => {
                managers.iter().all(|it| it["fieldsV1"]["f:spec"]["f:nodeName"].is_null())
            }
            None => self.controller().is_some(),
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
