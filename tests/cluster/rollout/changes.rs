//! `preview`, `grant` and revisions, held against what the cluster then does.

use serde_json::json;

use super::{apply, column, run};
use crate::harness::api::{Reply, path_of};
use crate::harness::process::Scratch;
use crate::harness::wait::until;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, STOCK, api, debug};

#[test]
fn a_preview_writes_nothing_and_comes_true() {
    let (namespace, scratch) = (STOCK.enforcing("baseline"), Scratch::default());
    let name = &namespace.name;
    let stored = api().create(&exemption(name, name, allow_host_pid())).ok();
    let pods = [
        ("agent", host_pid_pod()),
        ("root", pod(json!({}))),
        ("user", pod_with_context(json!({"runAsUser": 1}))),
    ];
    namespace.await_admission(&pods[0].1);
    pods.iter().for_each(|(name, pod)| _ = namespace.create(&named(name, pod.clone())).ok());
    let preview = |flags: &str| {
        run(&CLUSTER.kubeconfig, &format!("preview -n {name} --format json {flags}"))
            .exiting(1)
            .json()
    };

    assert_eq!(column(&preview(&format!("--delete {name}"))["refused"], "name"), ["agent"]);
    assert!(api().get(&path_of(&stored)).is_ok());

    let labels = json!({"plimsoll.dev/enforce": "restricted"});
    let file = scratch.write(
        "namespace.json",
        crate::support::objects::namespace(name, labels.clone()).to_string(),
    );
    assert_eq!(column(&preview(&format!("--apply {file}"))["refused"], "name"), ["agent", "root"]);
    namespace.label(labels).ok();
    namespace.await_denial(&pods[1].1);
    assert_eq!(pods.map(|(_, pod)| namespace.submit(&pod).is_ok()), [false, false, true]);
}

#[test]
fn a_grant_admits_one_persons_debug_container_and_nothing_else() {
    let namespace = STOCK.enforcing("restricted");
    let target = namespace.create(&pod_with_context(json!({"runAsUser": 1}))).ok();
    let context = |add: &[&str]| json!({"capabilities": {"add": add}});
    let as_user = |user| api().impersonating(user, &["system:masters"]).dry_run();
    let attempt = |user, context| {
        debug(&as_user(user), &target, container("debugger", json!({"securityContext": context})))
    };
    let (netadmin, privileged) = (context(&["NET_ADMIN", "NET_RAW"]), json!({"privileged": true}));
    let grant = |flags: &str| {
        let call = format!("grant --namespace {} --for 1h --reason r {flags}", namespace.name);
        apply(&CLUSTER, &run(&CLUSTER.kubeconfig, &call).exiting(0).stdout);
    };

    grant("--user Ada@example.com --profile netadmin");
    until("the grant", || attempt("Ada@example.com", netadmin.clone()), Reply::is_ok);
    attempt("bob", netadmin.clone()).refused(403);
    attempt("Ada@example.com", privileged.clone()).refused(403);
    attempt("Ada@example.com", context(&["SYS_PTRACE"])).refused(403);
    as_user("Ada@example.com")
        .create_in(&namespace.name, &pod_with_context(netadmin.clone()))
        .refused(403);

    let ada = api().impersonating("Ada@example.com", &["system:masters"]);
    debug(&ada, &target, container("kept", json!({"securityContext": netadmin}))).ok();
    let call = |command| {
        run(&CLUSTER.kubeconfig, &format!("{command} -n {} --format json", namespace.name)).json()
    };
    assert_eq!(call("scan")["namespaces"][0]["workloads"][0]["violatingPods"], 0);
    assert_mentions(
        &call("exemptions").to_string(),
        &[&format!("\"neededBy\":[\"{}/Pod/", namespace.name)],
    );

    grant("--group system:masters --profile sysadmin");
    until("the group's grant", || attempt("bob", privileged.clone()), Reply::is_ok);
}

#[test]
fn what_a_namespace_has_refused_is_granted_only_to_a_workload_that_is_named() {
    let (namespace, scratch) = (STOCK.namespace(json!({})), Scratch::default());
    let name = &namespace.name;
    let out = scratch.path("out");
    let recommend = |flags: &str| {
        let call = format!(
            "recommend -n {name} --level baseline --reason r --owner o --output-dir {out} {flags}"
        );
        run(&CLUSTER.kubeconfig, &call)
    };
    let file = || std::fs::read_to_string(format!("{out}/{name}.default.yaml")).unwrap();
    let edge = pod(json!({"hostNetwork": true}));
    let set = namespace.create(&named("edge", workload("DaemonSet", &edge))).ok();
    let owner = json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet", "name": "edge", "uid": set["metadata"]["uid"],
        "controller": true,
    });
    let metadata = json!({"ownerReferences": [owner], "labels": set["spec"]["template"]["metadata"]["labels"]});
    let running = merged(edge, json!({"metadata": metadata}));
    namespace.create(&named("edge-x7k2p", running.clone())).ok();

    // The pod is older than the label, so it is refused too, and yet it runs.
    namespace.label(json!({"plimsoll.dev/enforce": "baseline"})).ok();
    let ledger = || run(&CLUSTER.kubeconfig, &format!("exemptions -n {name} --format json")).json();
    assert_eq!(column(&ledger()["ungranted"], "name"), ["edge"]);
    recommend("--pin").exiting(0);
    let agreed = file();
    apply(&CLUSTER, &agreed);
    namespace.await_admission(&running);
    assert_eq!(ledger()["ungranted"], json!([]));

    let shell = container("app", json!({"command": ["sh"]}));
    for change in [json!({"containers": [shell]}), json!({"hostPID": true})] {
        api().patch(&path_of(&set), &json!({"spec": {"template": {"spec": change}}})).ok();
        assert_mentions(
            &recommend("--prune").exiting(1).stderr,
            &["DaemonSet edge", "left out", "--workload"],
        );
        assert_eq!(file(), agreed);
    }
    recommend(&format!("--workload {name}/DaemonSet/edge")).exiting(0);
    apply(&CLUSTER, &file());
    namespace.await_admission(&merged(
        running.clone(),
        json!({"spec": {"hostPID": true, "containers": [shell]}}),
    ));
    namespace.submit(&running).ok();
}
