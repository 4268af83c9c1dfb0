//! Inputs on which the commands must give the webhook's verdict, and so each other's.

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, piped};
use crate::scan::list;

const OWN: &str = "plimsoll.dev/enforce";
const UPSTREAM: &str = "pod-security.kubernetes.io/enforce";
const RECOMMEND: &str = "recommend --reason r --owner o";

fn named(kind: &str, name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels}})
}

fn namespace(labels: Value) -> Value {
    named("Namespace", "default", labels)
}

fn pod(spec: Value) -> Value {
    let mut pod = named("Pod", "p", json!({}));
    pod["spec"] = json!({"securityContext": {"runAsUser": 1000}, "containers": [{"name": "app", "image": "app"}]});
    json_patch::merge(&mut pod["spec"], &spec);
    pod
}

fn exemption(allow: Value) -> Value {
    json!({
        "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": "e"},
        "spec": {"reason": "r", "owner": "o", "match": {"namespaces": ["default"]}, "allow": allow},
    })
}

fn only_workload(scan: &Run) -> Value {
    scan.json()["namespaces"][0]["workloads"][0].take()
}

#[test]
fn recommend_keeps_an_upstream_label_that_the_pod_passes() {
    let container =
        json!({"name": "app", "image": "app", "securityContext": {"procMount": "Unmasked"}});
    let builder = pod(json!({"hostUsers": false, "containers": [container]}));
    let manifests = list(&[namespace(json!({UPSTREAM: "baseline"})), builder.clone()]);
    let run = piped(manifests, &format!("{RECOMMEND} --level restricted"));
    assert!(run.assert(0, "").stdout.contains("control: procMount"), "{run:?}");
    assert!(run.stdout.contains(&format!("{OWN}=restricted {UPSTREAM}=baseline\n")), "{run:?}");

    // Nor does the exemption that it wrote lower the label afterwards.
    let labelled = namespace(json!({OWN: "restricted", UPSTREAM: "baseline"}));
    let manifests = list(&[labelled, builder, exemption(json!([{"control": "procMount"}]))]);
    piped(&manifests, "check --patched").assert(0, "");
    let again = piped(&manifests, RECOMMEND);
    assert!(!again.assert(0, "no exemption to apply").stdout.contains("kubectl"), "{again:?}");
    let ledger = piped(&manifests, "exemptions --format json").json();
    assert_eq!(ledger["exemptions"][0]["shadowed"], json!([]));
}

#[test]
fn the_patches_that_a_stricter_upstream_label_calls_for_count_in_scan() {
    let manifests =
        list(&[namespace(json!({OWN: "baseline", UPSTREAM: "restricted"})), pod(json!({}))]);
    piped(&manifests, "check --as-written").assert(1, "");
    piped(&manifests, "check --patched").assert(0, "");
    let workload = only_workload(piped(&manifests, "scan --format json").assert(0, ""));
    assert_eq!(
        (&workload["status"], &workload["shadowed"]),
        (&json!("ready-with-patches"), &json!(false))
    );
    assert!(workload["patches"].as_array().unwrap().contains(&json!("dropCapabilities")));
    let run = piped(&manifests, RECOMMEND);
    assert!(!run.assert(0, "").stdout.contains("kubectl"), "{run:?}");
}

#[test]
fn a_daemon_set_is_refused_if_its_windows_pod_is() {
    let agent = json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"},
        "spec": {"template": {"spec": pod(json!({}))["spec"]}},
    });
    let on = |os: &str| {
        let node = named("Node", "n1", json!({"kubernetes.io/os": os}));
        list(&[namespace(json!({OWN: "restricted"})), node, agent.clone()])
    };
    piped(on("linux"), "check --patched").assert(0, "");
    piped(on("linux"), "scan").assert(0, "");

    let check = piped(on("windows"), "check --patched --format json");
    let result = &check.assert(1, "").results()[0];
    assert!(result["violation"].as_str().unwrap().starts_with("runAsNonRoot != true"), "{result}");
    let mut findings = result["findings"].as_array().unwrap().iter();
    let finding = findings.find(|it| it["control"] == "runAsNonRoot").unwrap();
    assert_eq!(finding["notes"][0], r#"this is about the pod for Windows node "n1""#);
    let workload = only_workload(piped(on("windows"), "scan --format json").assert(1, ""));
    assert!(workload["violation"].as_str().unwrap().starts_with("runAsNonRoot != true"));
    assert_eq!(workload["needs"][2]["control"], "runAsNonRoot");

    let sandbox = Sandbox::new();
    sandbox.write("all.json", on("windows"));
    sandbox
        .write("granted.yaml", &sandbox.run(&format!("{RECOMMEND} all.json")).assert(0, "").stdout);
    sandbox.run("check --patched .").assert(0, "");
    let ledger = sandbox.run("exemptions --format json .").json();
    assert_eq!(ledger["exemptions"][0]["grants"][0]["needed"], true);
}

#[test]
fn a_statically_exempt_pod_needs_no_grant() {
    let sandbox = Sandbox::new();
    let spec = json!({"hostPID": true, "runtimeClassName": "kata"});
    sandbox
        .write("all.json", list(&[pod(spec), exemption(json!([{"control": "hostNamespaces"}]))]));
    for (config, needed) in [
        ("{}", true),
        ("exemptions: {runtimeClasses: [kata]}", false),
        ("exemptions: {namespaces: [default]}", false),
    ] {
        sandbox.write("config.yaml", config);
        let ledger = sandbox.run("exemptions --format json --config config.yaml all.json").json();
        assert_eq!(ledger["exemptions"][0]["grants"][0]["needed"], needed, "{config}");
    }
}

#[test]
fn what_recommend_writes_for_a_huge_pod_admits_it() {
    let volume = |n| json!({"name": format!("v{n}"), "hostPath": {"path": format!("/data/{n}")}});
    let container = |n| {
        let mount = json!({"name": format!("v{n}"), "mountPath": "/data", "readOnly": n % 2 == 0});
        json!({"name": format!("c{n}"), "image": "app", "volumeMounts": [mount]})
    };
    let sysctl = |n| json!({"name": format!("net.core.n{n}"), "value": "1"});
    let many = |item: &dyn Fn(usize) -> Value| (0..500).map(item).collect::<Value>();
    let spec = json!({
        "volumes": many(&volume), "containers": many(&container),
        "securityContext": {"runAsUser": null, "sysctls": many(&sysctl)},
    });
    let sandbox = Sandbox::new();
    sandbox.write("pod.json", pod(spec).to_string());
    let run = sandbox.run(&format!("{RECOMMEND} --pin=none pod.json"));
    assert_eq!(run.assert(0, "").stdout.matches("/data/").count(), 500);
    sandbox.write("granted.yaml", &run.stdout);
    sandbox.run("scan .").assert(0, "");
}
