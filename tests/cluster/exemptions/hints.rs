//! A denial names its cause first and once, and no exemption of another workload.

use serde_json::{Value, json};

use crate::harness::plimsoll::Serve;
use crate::support::objects::*;

const AGENT: &str = "registry.example/node-agent";

fn agent(fields: Value) -> Value {
    let agent = json!({
        "image": format!("{AGENT}:1"), "args": ["--listen=:9100"],
        "ports": [{"containerPort": 9100, "hostPort": 9100}],
        "securityContext": restricted_context(),
        "volumeMounts": [
            {"name": "sys", "mountPath": "/sys", "readOnly": true}, {"name": "bpf", "mountPath": "/bpf"},
        ],
    });
    pod(json!({
        "serviceAccountName": "agent", "hostNetwork": true, "hostPID": true,
        "containers": [container("agent", merged(agent, fields))],
        "volumes": [
            {"name": "sys", "hostPath": {"path": "/sys"}}, {"name": "bpf", "hostPath": {"path": "/sys/fs/bpf"}},
        ],
    }))
}

fn for_account(name: &str, account: &str, allow: Value, spec: Value) -> Value {
    let spec = merged(json!({"match": {"serviceAccounts": [account]}}), spec);
    merged(exemption(name, "shop", allow), json!({"spec": spec}))
}

/// The agent's exemption, with `spec` merged into it, and those of four other workloads.
fn exemptions(spec: Value) -> Vec<Value> {
    let allow = json!([
        {"control": "hostNamespaces"}, {"control": "hostPorts", "values": ["9100"]},
        {"control": "hostPathVolumes", "values": ["/sys"], "readOnly": true},
        {"control": "hostPathVolumes", "values": ["/sys/fs/bpf"]},
    ]);
    let mounts =
        json!([{"path": "/sys", "hostPath": "/sys"}, {"path": "/bpf", "hostPath": "/sys/fs/bpf"}]);
    let pins = json!({"pins": [{"image": AGENT, "args": ["--listen=:9100"], "mounts": mounts}]});
    let as_root = |entry: Value| {
        let controls =
            ["allowPrivilegeEscalation", "dropCapabilities", "runAsNonRoot", "seccompProfile"];
        Value::from_iter(controls.map(|it| merged(json!({"control": it}), entry.clone())))
    };
    let labelled = json!({"match": {"podSelector": {"matchLabels": {"app": "cache"}}}});
    vec![
        for_account("agent", "agent", allow.clone(), merged(pins, spec)),
        for_account("a-router", "router", allow, json!({})),
        for_account("billing", "billing", as_root(json!({})), json!({})),
        for_account("cache", "default", as_root(json!({})), labelled),
        for_account("database", "default", as_root(json!({"images": ["postgres"]})), json!({})),
    ]
}

fn denial(exemptions: Vec<Value>, pod: &Value) -> String {
    let shop = namespace("shop", json!({"plimsoll.dev/enforce": "restricted"}));
    let list =
        json!({"apiVersion": "v1", "kind": "List", "items": ([vec![shop], exemptions].concat())});
    let response =
        Serve::standalone(&list.to_string()).start().review("/validate", &pod_review("shop", pod));
    response["status"]["message"].as_str().unwrap_or("admitted").replace("; ", ";\n  ")
}

#[test]
fn the_words_name_the_cause() {
    let current = || exemptions(json!({}));
    let unpinned = || {
        let mut all = exemptions(json!({"pins": null}));
        let entries = all[0]["spec"]["allow"].as_array_mut().unwrap();
        entries.iter_mut().for_each(|entry| entry["images"] = json!([AGENT]));
        all
    };
    let moved = agent(json!({"image": "mirror.example/infra/node-agent:1"}));
    let cases = [
        ("unchanged", current(), agent(json!({}))),
        ("one more argument", current(), agent(json!({"args": ["--listen=:9100", "--debug"]}))),
        ("expired", exemptions(json!({"expires": "2020-01-01T00:00:00Z"})), agent(json!({}))),
        ("moved, with pins", current(), moved.clone()),
        ("moved, with images", unpinned(), moved),
        ("a plain root pod", current(), pod(json!({}))),
    ];
    let words =
        cases.map(|(name, exemptions, pod)| format!("# {name}\n{}\n", denial(exemptions, &pod)));
    insta::assert_snapshot!("denials", words.join("\n"));
}
