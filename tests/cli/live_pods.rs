//! What a dump of running pods shows that their templates cannot.

use serde_json::{Value, json};

use crate::ledger::exemption;
use crate::sandbox::piped;
use crate::scan::{list, object, owned_by, with};

/// A StatefulSet, and a pod of it for each UID.
fn running(spec: Value, uids: &[i64]) -> Vec<Value> {
    let owner = object("StatefulSet", "db", spec.clone());
    let pod = |(index, uid): (usize, &i64)| {
        let status = json!({"phase": "Running", "containerStatuses": [{"name": "app", "user": {"linux": {"uid": uid}}}]});
        let live = json!({"metadata": {"uid": index.to_string()}, "status": status});
        owned_by(&owner, with(object("Pod", &format!("db-{index}"), spec.clone()), live))
    };
    uids.iter().enumerate().map(pod).chain([owner.clone()]).collect()
}

fn scanned(objects: &[Value], flags: &str) -> Value {
    piped(list(objects), &format!("scan --format json {flags}")).json()["namespaces"][0]["workloads"][0].take()
}

fn controls(workload: &Value) -> Vec<&Value> {
    workload["needs"].as_array().unwrap().iter().map(|it| &it["control"]).collect()
}

#[test]
fn pods_that_run_unpatched_are_named_in_a_namespace_that_has_opted_in() {
    let namespace = |labels| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": labels}});
    let mut objects = running(json!({"securityContext": {"runAsUser": 7}}), &[7, 7, 7]);
    objects[2]["status"]["phase"] = json!("Succeeded");
    assert_eq!(scanned(&objects, "")["violatingPods"], 0);

    objects.push(namespace(json!({"plimsoll.dev/enforce": "restricted"})));
    let workload = scanned(&objects, "");
    assert_eq!(
        json!([workload["violatingPods"], workload["status"]]),
        json!([2, "ready-with-patches"])
    );
    assert!(piped(list(&objects), "scan").assert(0, "").stdout.contains("db-0, db-1"));
    let report: Value =
        serde_saphyr::from_str(&piped(list(&objects), "scan --format openreports").stdout).unwrap();
    assert_eq!(report["summary"]["fail"], 1);

    let excused =
        ["allowPrivilegeEscalation", "dropCapabilities", "runAsNonRoot", "seccompProfile"];
    let spec = json!({"spec": {"expires": "2030-01-01T00:00:00Z"}});
    objects.push(with(exemption(json!(excused.map(|it| json!({"control": it})))), spec));
    assert_eq!(scanned(&objects, "--now 2029-01-01")["violatingPods"], 0);
    assert_eq!(scanned(&objects, "--now 2031-01-01")["violatingPods"], 2);
}

#[test]
fn an_image_that_is_not_root_is_told_to_say_so_and_gets_no_exemption() {
    let objects = running(json!({}), &[101, 101]);
    let workload = scanned(&objects, "");
    assert_eq!(workload["needs"], json!([]));
    assert_eq!(
        workload["advice"],
        json!(["set runAsUser: 101 on container app, which runs as that already"])
    );
    let run = piped(list(&objects), "recommend --reason r --owner o");
    assert!(!run.assert(1, "set runAsUser: 101").stdout.contains("PodSecurityExemption"));
    assert!(!run.stdout.contains("kubectl label"));

    let other =
        piped(list(&running(json!({"hostIPC": true}), &[101])), "recommend --reason r --owner o")
            .stdout;
    // It needs an exemption anyway, which admits it as it is.
    assert!(other.contains("hostIPC") && other.contains("control: runAsNonRoot"), "{other}");
    let unchanged = piped(list(&objects), "recommend --reason r --owner o --as-written");
    assert!(unchanged.assert(0, "").stdout.contains("control: runAsNonRoot"));
    let torn = scanned(&running(json!({}), &[101, 0]), "--level restricted:v1.34");
    assert_eq!(torn["advice"], json!([]));
    assert_eq!(
        controls(&torn),
        ["allowPrivilegeEscalation", "dropCapabilities", "runAsNonRoot", "seccompProfile"]
    );
}

#[test]
fn root_is_told_of_a_user_namespace_where_the_pod_and_the_policy_allow_one() {
    let nfs = json!({"volumes": [{"name": "v", "nfs": {"server": "s", "path": "/"}}]});
    for (spec, version, is_advised) in [
        (json!({}), 35, true),
        (json!({}), 34, false),
        (json!({"hostNetwork": true}), 35, false),
        (nfs, 35, false),
    ] {
        let workload = scanned(&running(spec, &[0]), &format!("--level restricted:v1.{version}"));
        assert_eq!(
            workload["advice"].to_string().contains("hostUsers: false"),
            is_advised,
            "{workload}"
        );
    }
    // With no capability to lose, that change is all that it takes.
    let context = json!({"capabilities": {"drop": ["ALL"]}});
    let spec = json!({"containers": [{"name": "app", "securityContext": context}]});
    let workload = scanned(&running(spec, &[0]), "--level restricted:v1.35");
    assert_eq!(json!([workload["needs"], workload["status"]]), json!([[], "needs-exemptions"]));
}

#[test]
fn a_variable_that_only_the_pod_has_is_named_alone_unless_it_steers() {
    let variable = |name, value| json!({"name": name, "value": value});
    let spec = json!({"hostPID": true, "containers": [{"name": "app", "env": [variable("MODE", "fast")]}]});
    let mut objects = running(spec, &[0]);
    let env = objects[0]["spec"]["containers"][0]["env"].as_array_mut().unwrap();
    env.extend([variable("TRACE_ID", "7"), variable("LD_PRELOAD", "/trace.so")]);
    let run = piped(list(&objects), "recommend --reason r --owner o --level baseline");
    let written: Value = serde_saphyr::from_str(&run.assert(0, "").stdout).unwrap();
    let env = ["MODE=fast", "LD_PRELOAD=/trace.so", "TRACE_ID"];
    assert_eq!(written["spec"]["pins"], json!([{"image": "app", "container": "app", "env": env}]));
}

#[test]
fn a_pod_that_was_hardened_says_nothing_against_a_template_that_has_all_its_containers() {
    let context = json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let container = |name| json!({"name": name, "image": "app", "securityContext": context});
    let mut objects = running(json!({"containers": [container("app")]}), &[7]);
    objects[0]["metadata"]["annotations"] = json!({"plimsoll.dev/patched": "seccompProfile"});
    let outline = |objects: &[Value]| {
        let workload = scanned(objects, "");
        json!([workload["status"], workload["patches"], workload["waitsInOutage"]])
    };
    assert_eq!(outline(&objects), json!(["ready", [], []]));
    objects[0]["spec"]["initContainers"] = json!([container("injected")]);
    let waiting =
        json!(["ready-with-patches", ["seccompProfile"], ["it passes only with patches"]]);
    assert_eq!(outline(&objects), waiting);
}
