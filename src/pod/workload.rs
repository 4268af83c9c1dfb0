//! Objects that make pods, and what happens to a template on its way to becoming one.

use std::collections::HashSet;

use serde_json::Value;

use super::volume::Claim;
use super::{
    APPARMOR_ANNOTATION, FieldPath, List, Metadata, Os, Pod, Profile, Text, Unreadable, Volume,
    view,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WorkloadKind {
    Pod,
    PodTemplate,
    ReplicationController,
    ReplicaSet,
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
}

impl WorkloadKind {
    pub const ALL: [Self; 9] = [
        Self::Pod,
        Self::PodTemplate,
        Self::ReplicationController,
        Self::ReplicaSet,
        Self::Deployment,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::Job,
        Self::CronJob,
    ];

    /// API group, kind and resource.
    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Pod => ("", "Pod", "pods"),
            Self::PodTemplate => ("", "PodTemplate", "podtemplates"),
            Self::ReplicationController => ("", "ReplicationController", "replicationcontrollers"),
            Self::ReplicaSet => ("apps", "ReplicaSet", "replicasets"),
            Self::Deployment => ("apps", "Deployment", "deployments"),
            Self::StatefulSet => ("apps", "StatefulSet", "statefulsets"),
            Self::DaemonSet => ("apps", "DaemonSet", "daemonsets"),
            Self::Job => ("batch", "Job", "jobs"),
            Self::CronJob => ("batch", "CronJob", "cronjobs"),
        }
    }

    pub fn group(self) -> &'static str {
        self.names().0
    }

    pub fn name(self) -> &'static str {
        self.names().1
    }

    pub fn resource(self) -> &'static str {
        self.names().2
    }

    pub fn from_resource(group: &str, resource: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.group() == group && it.resource() == resource)
    }

    /// The kind of a manifest. Another group's `Job` is none of ours; `extensions` is the old `apps`.
    pub fn of(object: &Value) -> Option<Self> {
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        let group = match api_version.split_once('/') {
            Some(("extensions", _)) => Some("apps"),
            Some((group, _)) => Some(group),
            None => None,
        };
        let in_group = |it: &Self| group.is_none_or(|group| group == it.group());
        Self::ALL.into_iter().find(|it| object["kind"] == it.name()).filter(in_group)
    }

    /// The keys from the object's root to its pod's `metadata` and `spec`.
    pub fn template_path(self) -> &'static [&'static str] {
        match self {
            Self::Pod => &[],
            Self::PodTemplate => &["template"],
            Self::CronJob => &["spec", "jobTemplate", "spec", "template"],
            _ => &["spec", "template"],
        }
    }

    /// `spec.template.` or its like, to put before a pod's path in a message.
    pub fn path_prefix(self) -> String {
        self.template_path().iter().flat_map(|key| [key, "."]).collect()
    }
}

view! {
    /// Any workload but a Pod. No kind has a key with another kind's meaning, so one view serves.
    pub struct Controller<'a> {
        "template" => template: Option<Pod<'a>>,
        "spec" => spec: ControllerSpec<'a>,
    }

    pub struct ControllerSpec<'a> {
        "template" => template: Option<Pod<'a>>,
        "completionMode" => completion_mode: Text<'a>,
        "jobTemplate" => job_template: JobTemplate<'a>,
        "volumeClaimTemplates" => claims: List<ClaimTemplate<'a>>,
    }

    pub struct JobTemplate<'a> {
        "spec" => spec: JobSpec<'a>,
    }

    pub struct JobSpec<'a> {
        "completionMode" => completion_mode: Text<'a>,
        "template" => template: Option<Pod<'a>>,
    }

    pub struct ClaimTemplate<'a> {
        "metadata" => metadata: Metadata<'a>,
    }
}

/// A pod, or the pod that a controller will ask for, as mutating webhooks see it.
#[derive(Clone, Debug)]
pub struct Workload<'a> {
    pub kind: WorkloadKind,
    pub pod: Pod<'a>,
    /// A pod that was admitted once, and is not one that is being created.
    pub is_stored: bool,
    /// The fields that are the patches' work and not the author's, once a template is patched.
    pub patched: Vec<FieldPath<'static>>,
    /// What its own `spec.os` forbids a template. No patch of its pods will make it valid.
    pub forbidden: Vec<FieldPath<'static>>,
}

impl<'a> Workload<'a> {
    /// `None` for a controller with no template, which makes no pods.
    pub fn from_value(kind: WorkloadKind, object: &'a Value) -> Result<Option<Self>, Unreadable> {
        match kind {
            WorkloadKind::Pod => {
                let is_stored = object["metadata"]["uid"].is_string();
                Ok(Some(Self { is_stored, ..Self::new(kind, Unreadable::read(object)?)? }))
            }
            _ => Self::from_controller(kind, Unreadable::read(object)?),
        }
    }

    pub fn from_controller(
        kind: WorkloadKind,
        controller: Controller<'a>,
    ) -> Result<Option<Self>, Unreadable> {
        let template = match kind {
            WorkloadKind::PodTemplate => controller.template,
            WorkloadKind::CronJob => controller.spec.job_template.spec.template,
            _ => controller.spec.template,
        };
        let Some(mut pod) = template else {
            return Ok(None);
        };
        let (job, cron_job) =
            (controller.spec.completion_mode, controller.spec.job_template.spec.completion_mode);
        if job == "Indexed" || cron_job == "Indexed" {
            let containers =
                pod.spec.init_containers.iter_mut().chain(pod.spec.containers.iter_mut());
            containers.for_each(|container| container.add_variable("JOB_COMPLETION_INDEX"));
        }
        if kind == WorkloadKind::StatefulSet {
            add_claims(&mut pod, controller.spec.claims);
        }
        Self::new(kind, pod).map(Some)
    }

    pub fn new(kind: WorkloadKind, mut pod: Pod<'a>) -> Result<Self, Unreadable> {
        pod.require_containers()
            .map_err(|error| Unreadable { path: kind.path_prefix() + &error.path, ..error })?;
        default_host_ports(&mut pod);
        Ok(Self { kind, pod, is_stored: false, patched: Vec::new(), forbidden: Vec::new() })
    }

    /// What the API server does between mutation and validation: it copies AppArmor annotations
    /// to their containers' fields. Only `unconfined` can change a verdict.
    pub fn prepare(&mut self) {
        let pod = &mut self.pod;
        let inherited = pod.security().app_armor.as_ref().is_some_and(|it| it.kind == "Unconfined");
        if inherited || pod.declared_os() == Some(Os::Windows) {
            return;
        }
        let unconfined: HashSet<&str> = pod
            .annotations()
            .filter(|(_, value)| *value == "unconfined")
            .filter_map(|(key, _)| key.strip_prefix(APPARMOR_ANNOTATION))
            .collect();
        let annotated = pod.containers().filter(|(_, it)| unconfined.contains(&*it.name));
        for at in annotated.map(|(at, _)| at).collect::<Vec<_>>() {
            let security = pod.container_mut(at).security_context.get_or_insert_default();
            security.app_armor.get_or_insert(Profile { kind: "Unconfined".into() });
        }
    }
}

/// The API server does this for a Pod, but not for a template.
fn default_host_ports(pod: &mut Pod) {
    if pod.spec.host_network {
        let containers = pod.spec.init_containers.iter_mut().chain(pod.spec.containers.iter_mut());
        for port in containers.flat_map(|container| container.ports.iter_mut()) {
            if port.host_port == 0 {
                port.host_port = port.container_port;
            }
        }
    }
}

/// A claim takes the place of a volume of its name; the others keep theirs, so paths stay true.
fn add_claims<'a>(pod: &mut Pod<'a>, claims: List<ClaimTemplate<'a>>) {
    let claim =
        |name: Text<'a>| Volume { name, claim: Some(Claim::default()), ..Volume::default() };
    let mut unplaced: HashSet<&str> = claims.iter().map(|it| &*it.metadata.name).collect();
    for volume in pod.spec.volumes.iter_mut().filter(|it| unplaced.remove(&*it.name)) {
        *volume = claim(volume.name.clone());
    }
    let new = claims.iter().filter(|it| unplaced.contains(&*it.metadata.name));
    pod.spec.volumes.extend(new.map(|it| claim(it.metadata.name.clone())));
}
