//! `plimsoll exemptions` on manifests.

use serde_json::{Value, json};

use crate::sandbox::{ROOT, Sandbox, piped};
use crate::scan::{list, object, owned_by, with};

pub fn exemption(allow: Value) -> Value {
    json!({
        "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": "e"},
        "spec": {"reason": "r", "owner": "o", "match": {"namespaces": ["default"]}, "allow": allow},
    })
}

fn needed(manifests: &str) -> Value {
    let ledger = piped(manifests, "exemptions --format json").json();
    ledger["exemptions"][0]["grants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["needed"].clone())
        .collect()
}

#[test]
fn the_state_follows_the_clock_and_the_need_does_not() {
    for (now, state) in
        [("2029-12-17", "active"), ("2029-12-18", "expiring"), ("2030-01-01", "expired")]
    {
        let run = Sandbox::new().run(&format!("exemptions {ROOT}/examples --now {now}"));
        assert!(
            run.assert(0, "").stdout.starts_with(&format!("node-exporter  {state}\n")),
            "{run:?}"
        );
        assert!(run.stdout.contains("hostPorts 9100  [needed by 1 workload]"));
    }
}

#[test]
fn a_value_is_needed_only_by_a_container_that_its_entry_is_for() {
    let ports = json!([{"containerPort": 1, "hostPort": 8050}]);
    let pod = object("Pod", "p", json!({"containers": [{"name": "app", "ports": ports}]}));
    let allow = json!([
        {"control": "hostPorts", "values": ["8000-8100", "9000"]},
        {"control": "hostPorts", "values": ["8050"], "containers": ["other"]},
        {"control": "runAsNonRoot"},
        {"control": "privileged"},
    ]);
    let manifests = list(&[exemption(allow), pod]);
    assert_eq!(needed(&manifests), json!([true, false, false, true, false]));
    assert_eq!(needed(&format!("{manifests}\n---\na: [")), json!([true, null, null, true, null]));
}

#[test]
fn unreadable_and_shadowed_exemptions_are_listed() {
    let run =
        piped(list(&[exemption(json!([{"control": "hostPort"}]))]), "exemptions --format json");
    assert_eq!(
        run.assert(2, "did you mean hostPorts").json()["exemptions"][0]["state"],
        "unreadable"
    );

    let metadata =
        json!({"name": "default", "labels": {"pod-security.kubernetes.io/enforce": "baseline"}});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    let mut shadowed = exemption(json!([{"control": "privileged"}]));
    shadowed["spec"]["reason"] = json!("\u{1b}[2J");
    let page = piped(list(&[namespace, shadowed]), "exemptions").stdout;
    assert!(
        page.contains("the built-in enforces baseline first") && page.contains(r"\u{1b}[2J"),
        "{page}"
    );
}

#[test]
fn an_entry_that_only_keeps_a_patch_away_is_needed() {
    let token =
        json!({"name": "t", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}});
    for (volumes, expected) in [(json!([token]), true), (json!([]), false)] {
        let spec = json!({"securityContext": {"runAsUser": 1}, "containers": [{"name": "a"}], "volumes": volumes});
        let objects =
            [exemption(json!([{"control": "volumeUnreadable"}])), object("Pod", "p", spec)];
        assert_eq!(needed(&list(&objects)), json!([expected]));
    }
}

#[test]
fn a_grant_that_a_patch_could_stand_in_for_is_needed() {
    let pod = object("DaemonSet", "d", json!({"securityContext": {"runAsUser": 1}}));
    let allow = json!([{"control": "seccompProfile", "values": ["unset", "Unconfined"]}]);
    assert_eq!(needed(&list(&[exemption(allow), pod])), json!([true, false]));
}

#[test]
fn pods_that_reach_the_host_with_no_grant_are_listed() {
    let privileged =
        json!({"containers": [{"name": "app", "securityContext": {"privileged": true}}]});
    let agent = object("DaemonSet", "agent", json!({}));
    let objects = [
        with(
            exemption(json!([{"control": "hostNamespaces", "values": ["hostPID"]}])),
            json!({"spec": {"expires": "2030-01-01T00:00:00Z"}}),
        ),
        owned_by(
            &agent,
            object("Pod", "agent-1", with(privileged.clone(), json!({"hostNetwork": true}))),
        ),
        object("Pod", "edge", json!({"hostNetwork": true})),
        object("Pod", "granted", json!({"hostPID": true})),
        object("Pod", "root", json!({})),
        object("Deployment", "no-pod", privileged.clone()),
        with(object("Pod", "done", privileged), json!({"status": {"phase": "Succeeded"}})),
    ];
    let sandbox = Sandbox::new();
    sandbox
        .write("all.json", list(&objects))
        .write("exempt.yaml", "exemptions: {namespaces: [default]}");
    let ungranted = |flags: &str| {
        let run = sandbox.run(&format!("exemptions all.json --format json {flags}"));
        run.assert(0, "").json()["ungranted"].take()
    };
    let item = |kind, name, danger, controls: &[&str]| json!({"namespace": "default", "kind": kind, "name": name, "danger": danger, "controls": controls});
    let agent = item("DaemonSet", "agent", "node", &["hostNamespaces", "privileged"]);
    let edge = item("Pod", "edge", "host", &["hostNamespaces"]);
    assert_eq!(ungranted("--now 2029-01-01"), json!([agent, edge]));
    assert_eq!(ungranted("--now 2029-01-01 --config exempt.yaml"), json!([agent, edge]));
    let outlived = item("Pod", "granted", "node", &["hostNamespaces"]);
    assert_eq!(ungranted("--now 2031-01-01 --danger node"), json!([agent, outlived]));
    let text = sandbox.run("exemptions all.json --now 2029-01-01").stdout;
    assert!(
        text.contains("default    DaemonSet agent  node    hostNamespaces, privileged\n"),
        "{text}"
    );
}

#[test]
fn many_exemptions_take_a_line_each_unless_details_are_asked_for() {
    let allow = json!([{"control": "hostNamespaces", "values": ["hostPID", "hostIPC"]}]);
    let named =
        |index| with(exemption(allow.clone()), json!({"metadata": {"name": format!("e{index}")}}));
    let mut objects = Vec::from_iter((0..10).map(named));
    objects.push(object("Deployment", "web", json!({"hostPID": true})));
    let text = piped(list(&objects), "exemptions").stdout;
    assert!(
        text.contains("\ne7         node    o      never    1          1 of 2      active\n"),
        "{text}"
    );
    assert!(text.lines().count() < 20, "{text}");
    assert_eq!(
        piped(list(&objects), "exemptions --details").stdout.matches("NOT NEEDED").count(),
        10
    );
}
