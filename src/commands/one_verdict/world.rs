//! Random surroundings, and a random workload in them.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::config::Config;
use crate::snapshot::Snapshot;
use crate::standard::Release;

pub const OWN: &str = "plimsoll.dev/enforce";
pub const UPSTREAM: &str = "pod-security.kubernetes.io/enforce";

#[derive(Clone, Debug)]
pub struct World {
    pub release: Release,
    pub config: Value,
    /// Of the namespace `shop`.
    pub labels: Value,
    pub has_windows_node: bool,
    pub exemptions: Vec<Value>,
    pub kind: &'static str,
    pub spec: Value,
}

impl World {
    pub fn snapshot(&self) -> Snapshot {
        let snapshot =
            Snapshot::new(Arc::new(Config::from_value(&self.config).unwrap()), self.release);
        let labelled = |kind, name, labels| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels}});
        let nodes = self.nodes().map(|os| labelled("Node", os, json!({"kubernetes.io/os": os})));
        for object in nodes
            .chain([labelled("Namespace", "shop", self.labels.clone())])
            .chain(self.exemptions.clone())
        {
            snapshot.absorb(&object).unwrap();
        }
        snapshot
    }

    /// Each is named after its system.
    pub fn nodes(&self) -> impl Iterator<Item = &'static str> + use<> {
        ["linux"].into_iter().chain(self.has_windows_node.then_some("windows"))
    }

    pub fn object(&self) -> Value {
        let (version, spec) = match self.kind {
            "Pod" => ("v1", self.spec.clone()),
            _ => ("apps/v1", json!({"template": {"spec": self.spec}})),
        };
        json!({"apiVersion": version, "kind": self.kind, "metadata": {"name": "w", "namespace": "shop"}, "spec": spec})
    }
}

pub fn exemption(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": name}, "spec": spec})
}

/// An object that has each of the fields now and then, with one of the values listed for it.
fn some_of(chance: f64, choices: Value) -> impl Strategy<Value = Value> + use<> {
    let field = |(key, values): (&String, &Value)| {
        let (key, values) = (key.clone(), select(values.as_array().unwrap().clone()));
        proptest::option::weighted(chance, values).prop_map(move |it| Some((key.clone(), it?)))
    };
    let fields: Vec<_> = choices.as_object().unwrap().iter().map(field).collect();
    fields.prop_map(|fields| fields.into_iter().flatten().collect())
}

fn container(name: &'static str) -> impl Strategy<Value = Value> {
    let security = some_of(
        0.1,
        json!({
            "runAsUser": [0, 1000], "runAsNonRoot": [true, false], "privileged": [true, false],
            "allowPrivilegeEscalation": [true, false],
            "seccompProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}],
            "capabilities": [{"add": ["NET_ADMIN"]}, {"add": ["CHOWN"]}, {"drop": ["ALL"]}],
        }),
    );
    let rest = some_of(
        0.1,
        json!({
            "ports": [[{"containerPort": 80}], [{"containerPort": 9100, "hostPort": 9100}]],
            "volumeMounts": [[{"name": "v", "mountPath": "/v"}], [{"name": "v", "mountPath": "/v", "readOnly": true}]],
        }),
    );
    (security, rest).prop_map(move |(security, mut container)| {
        container["name"] = json!(name);
        container["image"] = json!("app");
        container["securityContext"] = security;
        container
    })
}

fn spec() -> impl Strategy<Value = Value> {
    let security = some_of(
        0.4,
        json!({
            "runAsUser": [1000, 1000, 1000, 0], "runAsNonRoot": [true],
            "windowsOptions": [null, {"runAsUserName": "ContainerUser"}, {"runAsUserName": "ContainerAdministrator"}],
            "sysctls": [null, null, null, [{"name": "net.ipv4.tcp_rmem", "value": "1"}]],
        }),
    );
    let rest = some_of(
        0.12,
        json!({
            "hostNetwork": [true], "hostPID": [true], "hostUsers": [false], "runtimeClassName": ["kata"],
            "os": [{"name": "linux"}],
            "nodeSelector": [{"kubernetes.io/os": "linux"}, {"kubernetes.io/os": "windows"}],
            "volumes": [[{"name": "v", "hostPath": {"path": "/var/log"}}], [{"name": "v", "nfs": {"server": "s", "path": "/"}}]],
        }),
    );
    let sidecar = proptest::option::weighted(0.3, container("sidecar"));
    (security, rest, container("app"), sidecar).prop_map(
        |(security, mut spec, mut app, sidecar)| {
            // The API server takes this only beside a user namespace.
            if spec["hostUsers"] == false && sidecar.is_none() {
                app["securityContext"]["procMount"] = json!("Unmasked");
            }
            if spec["volumes"].is_null() {
                spec["volumes"] = json!([{"name": "v", "emptyDir": {}}]);
            }
            spec["securityContext"] = security;
            spec["containers"] = [app].into_iter().chain(sidecar).collect();
            spec
        },
    )
}

fn exemptions() -> impl Strategy<Value = Vec<Value>> {
    let entries = json!([
        {"control": "hostNamespaces", "values": ["hostNetwork"]}, {"control": "hostPorts"},
        {"control": "capabilities", "containers": ["app"]}, {"control": "privileged"},
        {"control": "hostPathVolumes", "values": ["/var"], "readOnly": true},
        {"control": "runAsNonRoot"}, {"control": "runAsUser", "containers": ["sidecar"]},
        {"control": "dropCapabilities"}, {"control": "allowPrivilegeEscalation"},
        {"control": "seccompProfile", "values": ["unset"]}, {"control": "linuxFieldsOnWindows"},
    ]);
    let specs =
        proptest::collection::vec(subsequence(entries.as_array().unwrap().clone(), 1..=4), 0..=2);
    specs.prop_map(|specs| {
        let one = |(number, allow)| {
            let spec = json!({"reason": "r", "owner": "o", "match": {"namespaces": ["shop"]}, "allow": allow});
            exemption(&format!("e{number}"), spec)
        };
        specs.into_iter().enumerate().map(one).collect()
    })
}

pub fn worlds() -> impl Strategy<Value = World> {
    let levels = some_of(
        0.75,
        json!({
            OWN: ["privileged", "baseline", "baseline", "restricted", "restricted", "restricted"],
            UPSTREAM: ["privileged", "baseline", "restricted"],
        }),
    );
    let more_labels = some_of(
        0.12,
        json!({
            format!("{OWN}-version"): ["v1.24", "v1.31"], format!("{UPSTREAM}-version"): ["v1.24", "v1.34"],
            "plimsoll.dev/patch": ["false"], "plimsoll.dev/warn": ["restricted"],
        }),
    );
    let config = some_of(
        0.2,
        json!({
            "manage": ["all"], "defaults": [{"enforce": "baseline"}],
            "exemptions": [{"runtimeClasses": ["kata"]}, {"runtimeClasses": ["kata"]}, {"namespaces": ["shop"]}],
            "patches": [{"runAsUser": 65532}, {"os": false}, {"defaultOS": "linux"}, {"harden": ["seccompProfile"]}],
        }),
    );
    let (release, kind) =
        (select(vec![30, 34, 37]), select(vec!["Pod", "Deployment", "DaemonSet"]));
    (release, config, levels, more_labels, any::<bool>(), exemptions(), kind, spec()).prop_map(
        |(release, mut config, mut labels, more, has_windows_node, exemptions, kind, spec)| {
            json_patch::merge(&mut labels, &more);
            // So that the webhook's answer about a template is a verdict too.
            config["workloads"] = json!("deny");
            World {
                release: Release(release),
                config,
                labels,
                has_windows_node,
                exemptions,
                kind,
                spec,
            }
        },
    )
}
