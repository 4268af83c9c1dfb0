//! Random surroundings, with a random workload in each of many namespaces.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::objects::{exemption, merged, namespace};

pub const OWN: &str = "plimsoll.dev/enforce";
pub const UPSTREAM: &str = "pod-security.kubernetes.io/enforce";

/// Sends every bare pod.
pub const USER: &str = "alice";

const TENANTS: usize = 40;

#[derive(Clone, Debug)]
pub struct World {
    pub release: String,
    pub config: Value,
    /// Each is named after its system.
    pub nodes: Vec<&'static str>,
    pub tenants: Vec<Tenant>,
}

/// A namespace with one workload.
#[derive(Clone, Debug)]
pub struct Tenant {
    pub name: String,
    pub labels: Value,
    pub exemptions: Vec<Value>,
    pub kind: &'static str,
    pub spec: Value,
}

impl World {
    pub fn random(dice: &mut Rng) -> Self {
        let choices = json!({
            "manage": ["all"], "defaults": [{"enforce": "baseline"}],
            "exemptions": [{"runtimeClasses": ["kata"]}, {"namespaces": ["ns-00", "ns-01"]}],
            "patches": [{"runAsUser": 65532}, {"os": false}, {"defaultOS": "linux"}, {"harden": ["seccompProfile"]}],
            "hardened": [{"controls": ["rootGroup"], "registries": ["registry.example/*"]}],
        });
        // With `deny`, the webhook's answer about a template is a verdict too.
        let config = merged(some_of(dice, 0.25, choices), json!({"workloads": "deny"}));
        Self {
            release: dice.choice(["v1.30", "v1.34", "v1.37"]).unwrap().to_owned(),
            config,
            nodes: if dice.bool() { vec!["linux"] } else { vec!["linux", "windows"] },
            tenants: (0..TENANTS).map(|number| Tenant::random(dice, number)).collect(),
        }
    }

    /// All but the workloads, as a stream of documents.
    pub fn surroundings(&self) -> String {
        let node = |os: &&str| {
            let metadata = json!({"name": os, "labels": {"kubernetes.io/os": os}});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
        };
        let of_tenants = self.tenants.iter().flat_map(|tenant| {
            let labelled = namespace(&tenant.name, tenant.labels.clone());
            tenant.exemptions.iter().cloned().chain([labelled])
        });
        stream(self.nodes.iter().map(node).chain(of_tenants))
    }

    pub fn workloads(&self) -> String {
        stream(self.tenants.iter().map(Tenant::workload))
    }

    /// The pods that a tenant's controller asks for.
    pub fn pods(&self, tenant: &Tenant) -> Vec<Value> {
        let pod = Tenant { kind: "Pod", ..tenant.clone() }.workload();
        if tenant.kind != "DaemonSet" || !tenant.spec["nodeSelector"].is_null() {
            return vec![pod];
        }
        let on = |node: &&str| {
            let field = json!({"key": "metadata.name", "operator": "In", "values": [node]});
            let terms = json!({"nodeSelectorTerms": [{"matchFields": [field]}]});
            let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": terms});
            merged(pod.clone(), json!({"spec": {"affinity": {"nodeAffinity": required}}}))
        };
        self.nodes.iter().map(on).collect()
    }
}

impl Tenant {
    fn random(dice: &mut Rng, number: usize) -> Self {
        let name = format!("ns-{number:02}");
        Self {
            labels: labels(dice),
            exemptions: exemptions(dice, &name),
            kind: dice.choice(["Pod", "Deployment", "DaemonSet"]).unwrap(),
            spec: spec(dice),
            name,
        }
    }

    pub fn workload(&self) -> Value {
        let (version, spec) = match self.kind {
            "Pod" => ("v1", self.spec.clone()),
            _ => ("apps/v1", json!({"template": {"spec": self.spec}})),
        };
        let metadata = json!({"name": "w", "namespace": self.name});
        json!({"apiVersion": version, "kind": self.kind, "metadata": metadata, "spec": spec})
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels[key].as_str()
    }
}

pub fn stream(objects: impl Iterator<Item = Value>) -> String {
    objects.map(|object| format!("---\n{object}\n")).collect()
}

/// An object that has each of the fields now and then, with one of the values listed for it.
fn some_of(dice: &mut Rng, chance: f64, choices: Value) -> Value {
    let mut chosen = json!({});
    for (key, values) in choices.as_object().unwrap() {
        if dice.f64() < chance {
            chosen[key] = dice.choice(values.as_array().unwrap()).unwrap().clone();
        }
    }
    chosen
}

pub fn labels(dice: &mut Rng) -> Value {
    let own = ["privileged", "baseline", "baseline", "restricted", "restricted", "hardened"];
    let upstream = ["privileged", "privileged", "baseline", "restricted"];
    let levels = some_of(dice, 0.7, json!({OWN: own, UPSTREAM: upstream}));
    let others = json!({
        format!("{OWN}-version"): ["v1.24", "v1.31"], format!("{UPSTREAM}-version"): ["v1.24", "v1.34"],
        "plimsoll.dev/patch": ["false"], "plimsoll.dev/warn": ["restricted"],
    });
    merged(levels, some_of(dice, 0.12, others))
}

pub fn exemptions(dice: &mut Rng, namespace: &str) -> Vec<Value> {
    let entries = json!([
        {"control": "hostNamespaces", "values": ["hostNetwork"]}, {"control": "hostPorts"},
        {"control": "capabilities", "containers": ["app"]}, {"control": "privileged"},
        {"control": "hostPathVolumes", "values": ["/var"], "readOnly": true},
        {"control": "runAsNonRoot"}, {"control": "runAsUser", "containers": ["sidecar"]},
        {"control": "dropCapabilities"}, {"control": "allowPrivilegeEscalation"},
        {"control": "seccompProfile", "values": ["unset"]}, {"control": "linuxFieldsOnWindows"},
        {"control": "rootGroup"}, {"control": "readOnlyRootFilesystem"},
    ]);
    let count = dice.usize(0..=2);
    let one = |number| {
        let length = dice.usize(1..=8);
        let allow = dice.choose_multiple(entries.as_array().unwrap(), length);
        let people = some_of(dice, 0.3, json!({"users": [[USER], [USER], ["bob"]]}));
        let made = exemption(&format!("{namespace}-e{number}"), namespace, json!(allow));
        merged(made, json!({"spec": {"match": people}}))
    };
    (0..count).map(one).collect()
}

fn container(dice: &mut Rng, name: &str) -> Value {
    let security = json!({
        "runAsUser": [0, 1000], "runAsNonRoot": [true, false], "privileged": [true, false],
        "allowPrivilegeEscalation": [true, false],
        "seccompProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}],
        "capabilities": [{"add": ["NET_ADMIN"]}, {"add": ["CHOWN"]}, {"drop": ["ALL"]}],
    });
    let read_only = some_of(dice, 0.6, json!({"readOnlyRootFilesystem": [true]}));
    let security = merged(some_of(dice, 0.08, security), read_only);
    let rest = json!({
        "ports": [[{"containerPort": 80}], [{"containerPort": 9100, "hostPort": 9100}]],
        "volumeMounts": [[{"name": "v", "mountPath": "/v"}], [{"name": "v", "mountPath": "/v", "readOnly": true}]],
    });
    let fixed = json!({"name": name, "image": "registry.example/app", "securityContext": security});
    merged(some_of(dice, 0.1, rest), fixed)
}

fn spec(dice: &mut Rng) -> Value {
    let identity = json!({"runAsUser": [1000, 1000, 1000, 0], "runAsGroup": [1000, 1000, 0]});
    let rarer = json!({
        "runAsNonRoot": [true], "sysctls": [[{"name": "net.ipv4.tcp_rmem", "value": "1"}]],
        "windowsOptions": [{"runAsUserName": "ContainerUser"}, {"runAsUserName": "ContainerAdministrator"}],
    });
    let security = merged(some_of(dice, 0.7, identity), some_of(dice, 0.15, rarer));
    let mut containers = vec![container(dice, "app")];
    if dice.f64() < 0.3 {
        containers.push(container(dice, "sidecar"));
    }
    let usual = json!({
        "securityContext": security, "containers": containers,
        "volumes": [{"name": "v", "emptyDir": {}}], "automountServiceAccountToken": dice.f64() < 0.2,
    });
    let unusual = json!({
        "hostNetwork": [true], "hostPID": [true], "hostUsers": [false], "runtimeClassName": ["kata"],
        "os": [{"name": "linux"}], "tolerations": [[{"operator": "Exists"}]],
        "nodeSelector": [{"kubernetes.io/os": "linux"}, {"kubernetes.io/os": "windows"}],
        "volumes": [[{"name": "v", "hostPath": {"path": "/var/log"}}], [{"name": "v", "nfs": {"server": "s", "path": "/"}}]],
    });
    let mut spec = merged(usual, some_of(dice, 0.1, unusual));
    // The API server takes this only beside a user namespace.
    if spec["hostUsers"] == false && dice.bool() {
        spec["containers"][0]["securityContext"]["procMount"] = json!("Unmasked");
    }
    spec
}
