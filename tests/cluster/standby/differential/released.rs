//! In an upgrade or a rollback, one release's policy reads another's table.

use serde_json::{Value, json};

use super::judges_with;
use crate::harness::chart::Release;
use crate::harness::installation::{POLICY, TABLE, apply};
use crate::harness::wait::until;
use crate::standby::{COURT, STANDBY, admitted};
use crate::support::objects::*;
use crate::support::site::unique;

fn chart_policy() -> [Value; 2] {
    let release = Release::with("");
    POLICY.map(|kind| release.only(kind).clone())
}

/// Puts the released chart's rules in force, on today's table.
fn released_judge() -> String {
    let rules: Value = serde_saphyr::from_str(include_str!("released-rules.yaml")).unwrap();
    let [mut policy, binding] = chart_policy();
    let variables = policy["spec"]["variables"].as_array_mut().unwrap();
    variables.retain(|variable| variable["name"] == "settings");
    variables.extend_from_slice(rules["variables"].as_array().unwrap());
    policy["spec"]["validations"] = rules["validations"].clone();
    let judge = unique("released");
    COURT.seat(&judge, [policy, binding]);
    judge
}

fn reading(path: &str) -> Value {
    pod(json!({"volumes": [{"name": "v", "hostPath": {"path": path}}]}))
}

#[test]
fn the_released_policy_sees_no_row_that_it_would_read_too_widely() {
    let name = COURT.namespace(json!({"plimsoll.dev/enforce": "baseline"}));
    let by_selector = json!({"namespaces": null, "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}});
    let pins = json!([{"image": IMAGE, "args": ["--quiet"]}]);
    let mut exemptions = vec![exemption(&unique("plain"), &name, allow_host_pid())];
    for scope in [json!({}), by_selector] {
        let privileged = json!([{"control": "privileged"}]);
        for (allow, spec) in [
            (&privileged, json!({"pins": pins})),
            (&privileged, json!({"match": {"runtimeClasses": ["kata"]}})),
            (&privileged, json!({"match": {"userNamespace": true}})),
            (
                &json!([{"control": "hostPathVolumes", "values": ["/proc/"], "readOnly": true}]),
                json!({}),
            ),
        ] {
            let spec = merged(spec, json!({"match": scope}));
            exemptions.push(merged(
                exemption(&unique("narrow"), &name, allow.clone()),
                json!({"spec": spec}),
            ));
        }
    }
    judges_with(&exemptions);
    let released = released_judge();
    let privileged = pod_with_context(json!({"privileged": true}));
    let mut pinned = privileged.clone();
    pinned["spec"]["containers"][0]["args"] = json!(["--quiet"]);
    let pods = [host_pid_pod(), pinned, reading("/proc"), privileged, reading("/proc/1/root")];
    let verdicts = |judge| pods.each_ref().map(|pod| admitted(&COURT.submit(judge, &name, pod)));
    assert_eq!(verdicts(STANDBY), [true, true, true, false, false]);
    assert_eq!(verdicts(&released), [true, false, false, false, false]);
}

#[test]
fn todays_policy_reads_the_released_table() {
    let name = COURT.namespace(json!({"plimsoll.dev/enforce": "baseline"}));
    let row = json!({"name": "agent", "serviceAccounts": ["default"], "allow": [
        {"control": "hostNamespaces", "values": ["hostPID"], "images": r"^(registry\.example/app([:@][^/]*)?)$"},
        {"control": "hostPathVolumes", "values": ["posix1/proc/", "windows1/proc/"], "readOnly": true},
    ]});
    let spec =
        json!({"release": 30, "exemptions": [row], "byNamespace": {&name: [0]}, "bySelector": []});
    let judge = unique("table");
    let kind = COURT.api.get(TABLE).ok()["kind"].take();
    apply(
        &COURT.api,
        &named(&judge, json!({"apiVersion": "plimsoll.dev/v1", "kind": kind, "spec": spec})),
    );
    let [policy, mut binding] = chart_policy();
    binding["spec"]["paramRef"]["name"] = json!(judge);
    COURT.seat(&judge, [policy, binding]);
    until("the table", || COURT.submit(&judge, &name, &host_pid_pod()), |reply| reply.is_ok());
    let other =
        pod(json!({"hostPID": true, "containers": [container("app", json!({"image": "other"}))]}));
    let pods = [reading("/proc/sys"), other, reading("/proc/self/root")];
    assert_eq!(pods.map(|pod| admitted(&COURT.submit(&judge, &name, &pod))), [true, false, false]);
}

#[test]
fn the_released_policy_holds_a_hardened_namespace_to_restricted() {
    let name = COURT.namespace(json!({"plimsoll.dev/enforce": "hardened"}));
    let (released, restricted) = (released_judge(), pod_with_context(restricted_context()));
    assert!(!admitted(&COURT.submit(STANDBY, &name, &restricted)));
    COURT.submit(&released, &name, &restricted).ok();
    let refusal = COURT.submit(&released, &name, &pod(json!({}))).refused(403);
    crate::support::assert_mentions(&refusal, &["\"restricted:latest\""]);
}
