//! Exemptions as earlier releases stored them still read whole.

use serde_json::{Value, json};

use super::grant;
use crate::harness::api::path_of;
use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{STOCK, api};

/// Every field that b191872 knew.
fn first_format() -> Value {
    let tier = json!({"key": "tier", "operator": "NotIn", "values": ["web"]});
    let narrow =
        |entry| merged(entry, json!({"containers": ["app"], "images": ["registry.example/*"]}));
    json!({
        "link": "https://tickets.example/1", "expires": "2999-01-01T00:00:00Z",
        "match": {
            "namespaceSelector": {"matchExpressions": [tier]}, "serviceAccounts": ["default"],
            "podSelector": {"matchLabels": {"app": "agent"}, "matchExpressions": [tier]},
        },
        "allow": [
            narrow(json!({"control": "hostPathVolumes", "values": ["/var/log"], "readOnly": true})),
            narrow(json!({"control": "privileged", "ephemeral": true})),
        ],
    })
}

/// With every field that 36751da added.
fn second_format() -> Value {
    let mut spec = merged(
        first_format(),
        json!({
            "match": {"users": ["alice"], "groups": ["system:masters"]},
            "pins": [{
                "image": IMAGE, "container": "app", "command": ["/agent"], "args": ["--port=*", r"\*"],
                "env": ["NODE", "MODE=quiet"], "envFrom": ["settings"], "exec": [["/check"]], "workingDir": "/",
                "mounts": [
                    {"path": "/logs", "hostPath": "/var/log"}, {"path": "/a", "configMap": "a", "subPath": "b"},
                    {"path": "/keys", "secret": "keys"}, {"path": "/tmp", "type": "emptyDir"},
                ],
            }],
        }),
    );
    let for_debugging = json!({"control": "capabilities", "ephemeralOnly": true});
    spec["allow"].as_array_mut().unwrap().push(for_debugging);
    spec
}

#[test]
fn each_released_format_is_kept_and_still_admits_its_pod() {
    let app = json!({
        "command": ["/agent"], "args": ["--port=1", "*"], "workingDir": "/",
        "securityContext": {"privileged": true},
        "volumeMounts": [{"name": "logs", "mountPath": "/logs", "readOnly": true}],
    });
    let volumes = json!([{"name": "logs", "hostPath": {"path": "/var/log"}}]);
    let agent = pod(json!({"containers": [container("app", app)], "volumes": volumes}));
    let labelled = merged(agent.clone(), json!({"metadata": {"labels": {"app": "agent"}}}));
    for spec in [first_format(), second_format()] {
        let namespace = STOCK.enforcing("baseline");
        let path = path_of(&grant(&namespace, Value::Null, spec.clone()));
        namespace.await_admission(&labelled);
        namespace.submit(&agent).refused(403);
        let is_active = |it: &Value| it["status"]["conditions"][0]["status"] == "True";
        let stored = until("the status", || api().get(&path).ok(), is_active)["spec"].take();
        assert_eq!(merged(stored.clone(), spec), stored);
    }
}
