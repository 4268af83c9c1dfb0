//! The pods that are measured, and their reviews as a real API server writes them.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::api::Api;
use crate::harness::stub::StubWebhook;
use crate::harness::webhooks::{Webhooks, rule};

pub const NAMESPACE: &str = "shop";
pub const ALLOWED: &str = r#""allowed":true"#;
pub const DENIED: &str = r#""allowed":false"#;

/// Three containers that pass restricted, with the probes, mounts and settings of a usual service.
pub fn compliant() -> Value {
    let mut pod = unhardened();
    pod["spec"]["securityContext"]["runAsNonRoot"] = json!(true);
    pod["spec"]["securityContext"]["seccompProfile"] = json!({"type": "RuntimeDefault"});
    for container in pod["spec"]["containers"].as_array_mut().unwrap() {
        container["securityContext"] = json!({
            "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        });
    }
    pod
}

/// Breaks two controls.
pub fn violating() -> Value {
    let mut pod = compliant();
    pod["spec"]["hostPID"] = json!(true);
    pod["spec"]["containers"][1]["securityContext"]["capabilities"]["add"] = json!(["NET_ADMIN"]);
    pod
}

/// Names a UID and no more, so that every container is patched.
pub fn unhardened() -> Value {
    let container = |(name, port): (&str, u16)| {
        let probe = |path| json!({"httpGet": {"path": path, "port": port}, "periodSeconds": 5});
        json!({
            "name": name, "image": format!("registry.example.com/shop/{name}:2026.12.1"),
            "args": [format!("--listen=:{port}"), "--config=/etc/shop/config.yaml"],
            "ports": [{"name": name, "containerPort": port}],
            "env": [
                {"name": "LOG_LEVEL", "value": "info"},
                {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
                {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}},
            ],
            "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"memory": "256Mi"}},
            "livenessProbe": probe("/livez"), "readinessProbe": probe("/readyz"),
            "volumeMounts": [
                {"name": "config", "mountPath": "/etc/shop", "readOnly": true},
                {"name": "scratch", "mountPath": "/tmp"},
            ],
        })
    };
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "generateName": "checkout-7d9c6b5f4-",
            "labels": {"app.kubernetes.io/name": "checkout", "pod-template-hash": "7d9c6b5f4"},
            "annotations": {"prometheus.io/scrape": "true"},
        },
        "spec": {
            "securityContext": {"runAsUser": 1000},
            "containers": ([("app", 8080), ("proxy", 8443), ("exporter", 9102)].map(container)),
            "volumes": [
                {"name": "config", "configMap": {"name": "checkout"}},
                {"name": "scratch", "emptyDir": {}},
            ],
        },
    })
}

/// Creates [`NAMESPACE`], managed at restricted, and returns each pod's review in it.
pub fn reviews<const N: usize>(api: &Api, pods: [Value; N]) -> [String; N] {
    api.namespace(NAMESPACE, json!({"plimsoll.dev/enforce": "restricted"}));
    let seen = Arc::new(Mutex::new(Value::Null));
    let slot = seen.clone();
    let recorder = StubWebhook::start(move |request| {
        *slot.lock() = request.clone();
        json!({"allowed": true})
    });
    let creation = [rule("", &["pods"], &["CREATE"])];
    let hooks = Webhooks::named("recorder").validating(&recorder.url, &creation).register(api);
    let reviews = pods.map(|pod| {
        api.create_in(NAMESPACE, &pod).ok();
        let request = seen.lock().take();
        json!({"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request})
            .to_string()
    });
    hooks.remove();
    reviews
}

/// Creates objects from several threads.
pub fn create_all(api: &Api, objects: impl Iterator<Item = Value> + Send) {
    let objects = Mutex::new(objects);
    let next = || objects.lock().next();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| std::iter::from_fn(next).for_each(|it| drop(api.create(&it).ok())));
        }
    });
}
