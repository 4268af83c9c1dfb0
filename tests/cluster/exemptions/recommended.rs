//! What `recommend --pin` writes, against the pods that the API server makes.

use serde_json::{Value, json};

use crate::harness::plimsoll;
use crate::harness::process::Scratch;
use crate::support::objects::*;
use crate::support::site::{STOCK, api};
use crate::support::{assert_mentions, corpus};

/// The pod with one more item in a list of each container, or with that field set.
fn changed(pod: &Value, field: &str, value: &Value) -> Value {
    let mut pod = pod.clone();
    for list in ["initContainers", "containers"] {
        for container in
            pod["spec"].get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
        {
            match (container[field].as_array_mut(), value.as_array()) {
                (Some(items), Some(more)) => items.extend(more.iter().cloned()),
                _ => container[field] = value.clone(),
            }
        }
    }
    let mut volumes = pod["spec"]["volumes"].as_array().cloned().unwrap_or_default();
    volumes.push(json!({"name": "extra", "emptyDir": {}}));
    merged(pod, json!({"spec": {"volumes": volumes}}))
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_workloads_are_admitted_as_they_are_and_in_no_other_way() {
    let (open, namespace) = (STOCK.enforcing("privileged"), STOCK.enforcing("restricted"));
    let own = |(index, pod): (usize, Value)| {
        let name = format!("p{index}");
        let metadata = json!({"name": name, "namespace": null, "labels": {"pod": name}});
        merged(pod, json!({"metadata": metadata}))
    };
    let mut pods: Vec<Value> = corpus::pods().into_iter().enumerate().map(own).collect();
    pods.retain(|pod| open.submit(pod).is_ok() && !namespace.submit(pod).is_ok());
    assert!(pods.len() > 40, "{}", pods.len());

    let scratch = Scratch::default();
    let file = scratch
        .write("pods.json", json!({"apiVersion": "v1", "kind": "List", "items": pods}).to_string());
    let mut recommend = plimsoll::command();
    recommend.args(["recommend", "--pin", "--reason=r", "--owner=o", "--level=restricted"]);
    let output = recommend.args(["--namespace", &namespace.name, &file]).output().unwrap();
    // One Job's script has a password in a URL.
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert_eq!(complaints.matches("is left out").count(), 1, "{complaints}");
    assert_mentions(&complaints, &["container grafana-import-dashboards has a credential"]);
    pods.retain(|pod| pod["spec"]["containers"][0]["name"] != "grafana-import-dashboards");
    let exemptions: Vec<Value> =
        serde_saphyr::from_multiple(str::from_utf8(&output.stdout).unwrap()).unwrap();
    for exemption in exemptions.iter().filter(|it| !it.is_null()) {
        api().create(exemption).ok();
    }

    let shell = json!({"exec": {"command": ["intruder"]}});
    let changes = [
        ("command", json!(["intruder"])),
        ("args", json!(["intruder"])),
        ("env", json!([{"name": "INTRUDER"}])),
        ("volumeMounts", json!([{"name": "extra", "mountPath": "/intruder"}])),
        ("startupProbe", shell.clone()),
        ("lifecycle", json!({"postStart": shell})),
    ];
    for pod in &pods {
        namespace.await_admission(pod);
        // Only a sidecar among init containers may have a probe or a hook.
        let replies = changes.iter().map(|(field, value)| {
            let mut pod = changed(pod, field, value);
            let init = pod["spec"].get_mut("initContainers").and_then(Value::as_array_mut);
            init.into_iter().flatten().for_each(|it| it["restartPolicy"] = json!("Always"));
            (field, namespace.submit(&pod))
        });
        for (field, reply) in replies {
            assert_mentions(&reply.refused(403), &[&format!("leaves its pin at {field}")]);
        }
    }
}
