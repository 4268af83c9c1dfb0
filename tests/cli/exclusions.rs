//! Where the webhook is never called the upstream label is all that holds, so no advice lowers it.

use serde_json::{Value, json};

use crate::sandbox::{ROOT, Sandbox};
use crate::scan::{list, object};

const NAMESPACES: [&str; 2] = ["kube-system", "shop"];

/// In each namespace, a pod that the upstream label refuses.
fn cluster(more: &[Value]) -> Sandbox {
    let mut objects = more.to_vec();
    for name in NAMESPACES {
        let labels = json!({"pod-security.kubernetes.io/enforce": "baseline"});
        let metadata = json!({"name": name, "labels": labels});
        let mut pod = object("Pod", "agent", json!({"hostPID": true}));
        pod["metadata"]["namespace"] = json!(name);
        objects
            .extend([json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}), pod]);
    }
    let sandbox = Sandbox::new();
    sandbox.write("cluster.yaml", list(&objects));
    sandbox
}

fn lowers(text: &str, namespace: &str) -> bool {
    text.contains(&format!(
        "kubectl label --overwrite namespace {namespace} plimsoll.dev/enforce=baseline \
         pod-security.kubernetes.io/enforce=privileged"
    ))
}

#[test]
fn recommend_spares_kube_system_before_plimsoll_is_installed() {
    let run = cluster(&[]).run("recommend --reason r --owner o cluster.yaml");
    let advice = &run.assert(0, "").stdout;
    assert_eq!(NAMESPACES.map(|it| lowers(advice, it)), [false, true], "{advice}");
    assert!(advice.contains("Leave kube-system as it is: the chart excludes it"), "{advice}");
}

#[test]
fn the_ledgers_cure_for_a_shadow_keeps_the_label_of_an_excluded_namespace() {
    let sandbox = cluster(&[json!({
        "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": "e"},
        "spec": {
            "reason": "r", "owner": "o", "match": {"namespaces": NAMESPACES},
            "allow": [{"control": "hostNamespaces", "values": ["hostPID"]}],
        },
    })]);
    let run = sandbox
        .run(&format!("exemptions --format json cluster.yaml {ROOT}/deploy/server/plimsoll.yaml"));
    let cures = run.assert(0, "").json()["exemptions"][0]["shadowed"].to_string();
    assert_eq!(NAMESPACES.map(|it| lowers(&cures, it)), [false, true], "{cures}");
    assert!(cures.contains("keep that label"), "{cures}");
}
