//! Replicas that disagree, or that lose an answer.

use std::time::Duration;

use serde_json::{Value, json};

use super::relay::{Fault, Relay};
use crate::harness::api::{items, path_of};
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::installation::{Installation, TABLE};
use crate::harness::plimsoll::Serve;
use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{Namespace, api, unique};

#[test]
fn replicas_that_see_different_versions_of_kubernetes_settle_on_the_newer() {
    let cluster = ControlPlane::start(Options::default());
    let api = &cluster.api;
    Installation::prepare(&cluster, &json!({}));
    api.namespace("shop", json!({"pod-security.kubernetes.io/enforce": "baseline"}));
    // From v1.35, baseline spares this.
    let path =
        path_of(&api.create(&exemption("e", "shop", json!([{"control": "procMount"}]))).ok());
    let serve = |version| Serve::cluster(&cluster).args(&["--kube-version", version]).start();
    let state = || {
        let (table, exemption) = (api.get(TABLE).body, api.get(&path).body);
        let conditions = items(&exemption["status"]["conditions"]);
        let shadowed =
            conditions.iter().find(|it| it["type"] == "Shadowed").map(|it| &it["status"]);
        let versions = [&table, &exemption].map(|it| &it["metadata"]["resourceVersion"]);
        (json!([table["spec"]["release"], shadowed]), json!(versions))
    };
    let older = serve("v1.34");
    until("the older view", state, |(view, _)| *view == json!([34, "True"]));
    let newer = serve("v1.35");
    let unchanged = || {
        let before = state();
        std::thread::sleep(Duration::from_secs(4));
        Some(state()).filter(|after| *after == before).map(|(view, _)| view)
    };
    until("them to settle", unchanged, |view| *view == Some(json!([35, "False"])));

    drop((older, newer));
    let _rolled_back = serve("v1.34");
    until("the older view again", state, |(view, _)| *view == json!([34, "True"]));
}

#[test]
fn uses_whose_write_went_unanswered_are_not_counted_again() {
    let namespace = Namespace::new(unique("lost"), json!({"plimsoll.dev/enforce": "baseline"}));
    let path =
        path_of(&api().create(&exemption(&namespace.name, &namespace.name, allow_host_pid())).ok());
    let relay = Relay::start();
    let mut server = Serve::kubeconfig(&relay.kubeconfig).start();
    let status = || api().get(&path).ok()["status"].take();
    until("the conditions", status, Value::is_object);
    let use_once = || server.review("/validate", &pod_review(&namespace.name, &host_pid_pod()));

    relay.set_by_path(&[(&path, Fault::LoseAnswer)]);
    use_once();
    until("the write", status, |status| status["uses"] == 1);
    // Meanwhile, replicas of the last release fill the list of batches with their own.
    let batches = Vec::from_iter((0..32).map(|n| format!("{n:016x}")));
    api()
        .patch(&format!("{path}/status"), &json!({"status": {"uses": 33, "batches": batches}}))
        .ok();
    use_once();
    relay.set_by_path(&[]);
    assert!(server.process.terminate().success());
    assert_eq!(status()["uses"], 34);
}
