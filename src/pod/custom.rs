//! Custom resources that make pods: where each keeps its templates, and which have none.

use serde::Deserialize;
use serde_json::Value;

use super::Unreadable;

/// An entry of the configuration's `workloadKinds`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with group, kind and templates")]
pub struct CustomKind {
    group: String,
    kind: String,
    templates: Vec<String>,
}

const PLAIN: &[&str] = &["spec.template"];
const ANALYSIS: &[&str] = &["spec.metrics[].provider.job.spec.template"];
pub const KNATIVE: &str = "serving.knative.dev";
pub const KRUISE: &str = "apps.kruise.io";
pub const AGONES: &str = "agones.dev";

/// Group, kind and the paths of its templates. The chart's `files/custom-workloads.yaml` sends
/// these to the webhook.
const TEMPLATED: &[(&str, &str, &[&str])] = &[
    ("argoproj.io", "Rollout", PLAIN),
    ("argoproj.io", "Experiment", &["spec.templates[].template"]),
    ("argoproj.io", "AnalysisTemplate", ANALYSIS),
    ("argoproj.io", "AnalysisRun", ANALYSIS),
    ("argoproj.io", "ClusterAnalysisTemplate", ANALYSIS),
    (KNATIVE, "Service", PLAIN),
    (KNATIVE, "Configuration", PLAIN),
    (KNATIVE, "Revision", &[""]),
    ("keda.sh", "ScaledJob", &["spec.jobTargetRef.template"]),
    (KRUISE, "CloneSet", PLAIN),
    (KRUISE, "StatefulSet", PLAIN),
    (KRUISE, "DaemonSet", PLAIN),
    (KRUISE, "BroadcastJob", PLAIN),
    (KRUISE, "AdvancedCronJob", &["spec.template.*.spec.template"]),
    ("apps.openshift.io", "DeploymentConfig", PLAIN),
    ("", "DeploymentConfig", PLAIN),
    ("jobset.x-k8s.io", "JobSet", &["spec.replicatedJobs[].template.spec.template"]),
    (
        "leaderworkerset.x-k8s.io",
        "LeaderWorkerSet",
        &["spec.leaderWorkerTemplate.leaderTemplate", "spec.leaderWorkerTemplate.workerTemplate"],
    ),
    ("kubeflow.org", "PyTorchJob", &["spec.pytorchReplicaSpecs.*.template"]),
    ("kubeflow.org", "TFJob", &["spec.tfReplicaSpecs.*.template"]),
    ("kubeflow.org", "MPIJob", &["spec.mpiReplicaSpecs.*.template"]),
    ("kubeflow.org", "Notebook", PLAIN),
    ("batch.volcano.sh", "Job", &["spec.tasks[].template"]),
    ("ray.io", "RayCluster", &["spec.headGroupSpec.template", "spec.workerGroupSpecs[].template"]),
    (
        "ray.io",
        "RayJob",
        &[
            "spec.rayClusterSpec.headGroupSpec.template",
            "spec.rayClusterSpec.workerGroupSpecs[].template",
            "spec.submitterPodTemplate",
        ],
    ),
    (
        "ray.io",
        "RayService",
        &[
            "spec.rayClusterConfig.headGroupSpec.template",
            "spec.rayClusterConfig.workerGroupSpecs[].template",
        ],
    ),
    ("actions.github.com", "AutoscalingRunnerSet", PLAIN),
    (
        "operators.coreos.com",
        "ClusterServiceVersion",
        &["spec.install.spec.deployments[].spec.template"],
    ),
    (AGONES, "GameServer", PLAIN),
    (AGONES, "Fleet", &["spec.template.spec.template"]),
];

/// Kinds whose controllers make pods from something else than a template.
const OPAQUE: &[(&str, &[&str])] = &[
    ("tekton.dev", &["TaskRun", "PipelineRun"]),
    ("argoproj.io", &["Workflow", "CronWorkflow"]),
    ("monitoring.coreos.com", &["Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"]),
    ("helm.cattle.io", &["HelmChart"]),
    ("postgresql.cnpg.io", &["Cluster"]),
    ("kafka.strimzi.io", &["Kafka", "KafkaConnect", "KafkaMirrorMaker2", "KafkaBridge"]),
    ("actions.summerwind.dev", &["Runner", "RunnerDeployment", "RunnerSet"]),
    ("kubevirt.io", &["VirtualMachine", "VirtualMachineInstance"]),
];

/// Kinds that hold pod settings, and make no pods.
const NO_PODS: &[(&str, &[&str])] = &[
    ("", &["PersistentVolume"]),
    ("policy", &["PodSecurityPolicy"]),
    ("metrics.k8s.io", &["PodMetrics"]),
    // These deploy other objects, which are built and judged in their place.
    ("argoproj.io", &["Application", "ApplicationSet"]),
    ("helm.toolkit.fluxcd.io", &["HelmRelease"]),
    ("kustomize.toolkit.fluxcd.io", &["Kustomization"]),
];

/// In the groups that end so, pod settings are patterns.
const POLICY_GROUPS: &[&str] = &["kyverno.io", "gatekeeper.sh", "kubewarden.io", "plimsoll.dev"];

impl CustomKind {
    /// An error's path is within the entry.
    pub fn validate(&self) -> Result<(), Unreadable> {
        let is_step = |step: &str| {
            let key = step.trim_end_matches("[]");
            key == "*" || !key.is_empty() && !key.contains(['[', ']', '*', '/', '$', ' '])
        };
        if !super::is_dns_subdomain(&self.group) {
            Err(Unreadable::at(
                "group",
                "must be an API group with no version, such as example.com",
            ))
        } else if self.kind.is_empty() || !self.kind.chars().all(|c| c.is_ascii_alphanumeric()) {
            Err(Unreadable::at("kind", "must be a kind, such as Runner"))
        } else if self.templates.is_empty() {
            Err(Unreadable::at("templates", "must list at least one path"))
        } else if let Some(bad) =
            self.templates.iter().position(|path| !path.split('.').all(is_step))
        {
            let cause = "must be keys joined by dots, with [] after a list and * for a map's keys";
            Err(Unreadable::at(format!("templates[{bad}]"), cause))
        } else {
            Ok(())
        }
    }

    /// Where a kind keeps its templates. The configuration overrules the table.
    pub fn paths<'a>(group: &str, kind: &str, configured: &'a [Self]) -> Option<Vec<&'a str>> {
        let own = configured.iter().filter(|entry| entry.group == group && entry.kind == kind);
        let paths: Vec<&str> = own.flat_map(|entry| &entry.templates).map(String::as_str).collect();
        let known = || TEMPLATED.iter().find(|entry| (entry.0, entry.1) == (group, kind));
        if paths.is_empty() { known().map(|entry| entry.2.to_vec()) } else { Some(paths) }
    }
}

/// The API group of a manifest, which is empty for `v1`.
pub fn group_of(object: &Value) -> &str {
    object["apiVersion"]
        .as_str()
        .and_then(|text| text.split_once('/'))
        .map_or("", |(group, _)| group)
}

/// Knative refuses most fields of a pod, as against a container, unless a feature is turned on.
pub fn takes_pod_fields(object: &Value) -> bool {
    group_of(object) != KNATIVE
}

/// The group and the kind of a manifest.
pub fn names(object: &Value) -> (&str, &str) {
    (group_of(object), object["kind"].as_str().unwrap_or_default())
}

/// Why an object with no template at its kind's `paths` may make pods all the same.
pub fn why_unknown(object: &Value, paths: Option<&[&str]>) -> Option<&'static str> {
    let (group, kind) = names(object);
    let is_in = |table: &[(&str, &[&str])]| {
        table.iter().any(|(its, kinds)| *its == group && kinds.contains(&kind))
    };
    if paths.is_some_and(|paths| paths != ANALYSIS) {
        Some("it holds no pod template of its own")
    } else if is_in(OPAQUE) {
        Some("its controller makes pods that it does not spell out")
    } else if is_in(NO_PODS) || POLICY_GROUPS.iter().any(|end| group.ends_with(end)) {
        None
    } else {
        let reason =
            "it holds pod settings; if they are in a pod template, add it to workloadKinds";
        holds_pod_settings(object).then_some(reason)
    }
}

fn holds_pod_settings(value: &Value) -> bool {
    let has_image = |container: &Value| container["image"].is_string();
    let holds = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("status" | "openAPIV3Schema", _) => false,
        ("hostNetwork" | "hostPID" | "hostIPC", Value::Bool(true)) => true,
        ("securityContext" | "hostPath", Value::Object(_)) => true,
        (_, Value::Object(_)) if key.ends_with("SecurityContext") => true,
        ("containers" | "initContainers", Value::Array(items)) => {
            items.iter().any(Value::is_object)
        }
        ("sidecars" | "steps", Value::Array(items)) if items.iter().any(has_image) => true,
        ("container" | "script", _) if has_image(value) => true,
        _ => holds_pod_settings(value),
    };
    match value {
        Value::Array(items) => items.iter().any(holds_pod_settings),
        Value::Object(fields) => fields.iter().any(holds),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_sends_every_kind_with_a_template_to_the_webhook() {
        let chart = include_str!("../../charts/plimsoll/files/custom-workloads.yaml");
        let sent: Value = serde_saphyr::from_str(chart).unwrap();
        let namespaced =
            TEMPLATED.iter().filter(|entry| !entry.0.is_empty() && !entry.1.starts_with("Cluster"));
        for (group, kind, _) in namespaced {
            let resource = format!("{}s", kind.to_lowercase());
            assert!(sent[group].as_array().unwrap().contains(&resource.into()), "{kind}");
        }
    }
}
