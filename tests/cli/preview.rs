//! `plimsoll preview` on manifests.

use serde_json::{Value, json};

use crate::ledger::exemption;
use crate::sandbox::{Run, Sandbox};
use crate::scan::{list, object, with};

fn namespace(labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": labels}})
}

fn allowing(values: Value) -> Value {
    exemption(json!([{"control": "hostNamespaces", "values": values}]))
}

/// At baseline, an exemption admits `agent`, `shared` is refused, and the others need nothing.
fn estate() -> Vec<Value> {
    let probe = json!({"tcpSocket": {"host": "localhost", "port": 1}});
    vec![
        namespace(
            json!({"plimsoll.dev/enforce": "baseline", "plimsoll.dev/enforce-version": "v1.33"}),
        ),
        with(allowing(json!(["hostPID"])), json!({"spec": {"expires": "2030-01-01T00:00:00Z"}})),
        object("DaemonSet", "agent", json!({"hostPID": true, "securityContext": {"runAsUser": 1}})),
        object("Deployment", "shared", json!({"hostIPC": true})),
        object(
            "Job",
            "probed",
            json!({"securityContext": {"runAsUser": 1}, "containers": [{"name": "a", "livenessProbe": probe}]}),
        ),
        object("Pod", "plain", json!({})),
    ]
}

fn preview(today: &[Value], change: &[Value], flags: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("today.json", list(today)).write("change.json", list(change));
    let apply = if change.is_empty() { "" } else { "--apply change.json" };
    sandbox.run(&format!("preview today.json --now 2029-01-01 {apply} {flags}"))
}

/// Each workload that turns, as `VERDICT NAME CONTROLS`.
#[track_caller]
fn turns(today: &[Value], change: &[Value], flags: &str) -> Vec<String> {
    let run = preview(today, change, &format!("--format json {flags}"));
    let (found, mut lines) = (run.json(), Vec::new());
    for verdict in ["refused", "admitted"] {
        let items = found[verdict].as_array().unwrap().iter();
        lines.extend(
            items.map(|it| format!("{verdict} {} {}", it["name"], it["controls"]).replace('"', "")),
        );
    }
    run.assert((found["refused"] != json!([])).into(), "");
    lines
}

#[test]
fn only_the_workloads_whose_verdict_changes_are_shown() {
    let (today, lost) = (estate(), "refused agent [hostNamespaces]");
    assert_eq!(turns(&today, &[], "--delete e"), [lost]);
    assert_eq!(turns(&today, &[], "--at 2030-01-01"), [lost]);
    assert_eq!(turns(&today, &[], "--at 2029-12-31"), [""; 0]);
    assert_eq!(turns(&today, &[allowing(json!(["hostPID"]))], "--at 2031-01-01"), [""; 0]);
    assert_eq!(
        turns(&today, &[allowing(json!(["hostIPC"]))], ""),
        [lost, "admitted shared [hostNamespaces]"]
    );

    let json = preview(&today, &[], "--delete e --format json").json();
    let item = json!({"namespace": "default", "kind": "DaemonSet", "name": "agent", "controls": ["hostNamespaces"]});
    assert_eq!(json, json!({"refused": [item], "admitted": []}));
    let text = preview(&today, &[], "--delete e").stdout;
    assert!(text.contains("refused   default    DaemonSet agent  hostNamespaces\n"), "{text}");
}

#[test]
fn a_label_of_either_family_is_laid_over_the_others() {
    let labelled = |key: &str, value| turns(&estate(), &[namespace(json!({key: value}))], "");
    assert_eq!(
        labelled("plimsoll.dev/enforce", "restricted"),
        ["refused plain [dropCapabilities,runAsNonRoot]"]
    );
    assert!(labelled("plimsoll.dev/enforce", "hardened")[0].contains("readOnlyRootFilesystem"));
    assert_eq!(
        labelled("plimsoll.dev/enforce", "privileged"),
        ["admitted shared [hostNamespaces]"]
    );
    assert_eq!(
        labelled("plimsoll.dev/enforce-version", "v1.34"),
        ["refused probed [hostProbesAndHostLifecycle]"]
    );
    assert_eq!(
        labelled("pod-security.kubernetes.io/enforce", "baseline")[0],
        "refused agent [hostNamespaces]"
    );
    preview(&estate(), &[namespace(json!({"team": "a"}))], "")
        .assert(0, "keep the labels that the change does not name");
}

#[test]
fn a_namespace_without_a_level_refuses_nothing_until_it_gets_one() {
    let (pod, baseline) = (
        object("Pod", "p", json!({"hostPID": true})),
        namespace(json!({"plimsoll.dev/enforce": "baseline"})),
    );
    for today in [vec![pod.clone()], vec![pod, namespace(json!({}))]] {
        assert_eq!(
            turns(&today, std::slice::from_ref(&baseline), ""),
            ["refused p [hostNamespaces]"]
        );
    }
}

#[test]
fn a_workload_of_the_change_replaces_its_namesake() {
    let change = [
        object("Deployment", "shared", json!({})),
        object("DaemonSet", "agent", json!({"hostNetwork": true})),
        object("Pod", "new-and-bad", json!({"hostIPC": true})),
        object("Pod", "new-and-good", json!({})),
    ];
    let expected = ["refused agent", "refused new-and-bad", "admitted shared"];
    assert_eq!(turns(&estate(), &change, ""), expected.map(|it| format!("{it} [hostNamespaces]")));
}

#[test]
fn a_change_that_cannot_be_made_gets_no_answer() {
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}});
    for (change, flags, cause) in [
        (vec![], "", "--apply"),
        (vec![], "--delete nobody", r#"no exemption "nobody""#),
        (vec![], "--apply absent.yaml", "absent.yaml"),
        (vec![], "--at soon", "must be like"),
        (vec![allowing(json!(["hostpid"]))], "", "hostpid"),
        (vec![namespace(json!({"plimsoll.dev/enforce": "strict"}))], "", "strict"),
        (vec![other], "", "holds no exemption"),
    ] {
        assert_eq!(preview(&estate(), &change, flags).assert(2, cause).stdout, "");
    }
}

#[test]
fn no_patch_is_counted_on_where_the_namespace_has_not_opted_in() {
    let upstream = |level| namespace(json!({"pod-security.kubernetes.io/enforce": level}));
    let pod = object("Pod", "web", json!({"securityContext": {"runAsUser": 1000}}));
    assert_eq!(
        turns(&[upstream("baseline"), pod], &[upstream("restricted")], ""),
        ["refused web [allowPrivilegeEscalation,dropCapabilities,runAsNonRoot,seccompProfile]"]
    );
}

#[test]
fn a_persons_exemption_counts_for_that_person() {
    let today = [
        namespace(json!({"plimsoll.dev/enforce": "baseline"})),
        with(allowing(json!(["hostPID"])), json!({"spec": {"match": {"users": ["alice"]}}})),
        object("Pod", "tool", json!({"hostPID": true})),
    ];
    assert_eq!(turns(&today, &[], "--as alice --delete e"), ["refused tool [hostNamespaces]"]);
    assert_eq!(turns(&today, &[], "--as bob --delete e"), [""; 0]);
}
