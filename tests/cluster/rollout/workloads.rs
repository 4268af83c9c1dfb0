//! What a scan finds in a live cluster.

mod gitops;

use serde_json::{Value, json};

use super::{apply, by_name, column, label, run};
use crate::harness::stub::StubWebhook;
use crate::harness::wait::until;
use crate::harness::webhooks::{Webhooks, rule};
use crate::support::objects::*;
use crate::support::site::{CLUSTER, Namespace, STOCK, api, unique};

fn scan(namespace: &Namespace, flags: &str) -> Value {
    let call = format!("scan --format json -n {} {flags}", namespace.name);
    run(&CLUSTER.kubeconfig, &call).json()["namespaces"][0].take()
}

fn with_spec(object: Value, spec: Value) -> Value {
    merged(object, json!({"spec": spec}))
}

#[test]
fn templates_without_pods_and_sidecars_without_templates_are_seen() {
    use base64::prelude::*;
    let namespace = Namespace::new(unique("meshed"), json!({}));
    let injector = StubWebhook::start(|_| {
        let context = json!({"securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}});
        let add = json!([{"op": "add", "path": "/spec/initContainers", "value": [container("mesh", context)]}]);
        json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(add.to_string())})
    });
    let webhooks =
        Webhooks::named("mesh").mutating(&injector.url, &[rule("", &["pods"], &["CREATE"])]);
    let _webhooks = webhooks.only_for(&namespace.name).register(api());

    let nightly = with_spec(workload("CronJob", &host_pid_pod()), json!({"suspend": true}));
    namespace.create(&named("nightly", nightly)).ok();
    let idle = workload("Deployment", &pod(json!({"hostIPC": true})));
    namespace.create(&named("idle", with_spec(idle, json!({"replicas": 0})))).ok();
    let web = with_spec(workload("Deployment", &pod(json!({}))), json!({"replicas": 3}));
    namespace.create(&named("web", web)).ok();
    until("the pods", || namespace.pods().len(), |pods| *pods == 3);

    let scanned = scan(&namespace, "--level baseline");
    assert_eq!(scanned["status"], "needs-exemptions");
    let workloads = &scanned["workloads"];
    assert_eq!(column(workloads, "name"), ["nightly", "idle", "web"]);
    assert_eq!(column(workloads, "pods"), [0, 0, 3]);
    for (name, control, value, container) in [
        ("nightly", "hostNamespaces", "hostPID", "app"),
        ("idle", "hostNamespaces", "hostIPC", "app"),
        ("web", "capabilities", "NET_ADMIN", "mesh"),
    ] {
        let danger = if value == "hostPID" { "node" } else { "host" };
        let need = json!([{"control": control, "values": [value], "containers": [container], "danger": danger}]);
        assert_eq!(by_name(workloads, name)["needs"], need);
    }
}

#[test]
fn a_pod_that_was_patched_does_not_raise_the_floor() {
    let namespace = STOCK.enforcing("restricted");
    let unhardened = pod_with_context(json!({"runAsUser": 1000}));
    let is_patched = |pod: &Value| effective(pod, "app", "runAsNonRoot") == true;
    until("patches", || namespace.submit(&unhardened).ok(), is_patched);
    namespace.create(&unhardened).ok();

    let scanned = scan(&namespace, "");
    assert_eq!([&scanned["status"], &scanned["floor"]], ["ready-with-patches", "baseline"]);
}

#[test]
fn a_floor_that_would_shadow_the_exemption_is_lowered() {
    let namespace = STOCK.namespace(json!({"pod-security.kubernetes.io/enforce": "baseline"}));
    namespace.create(&workload("PodTemplate", &host_pid_pod())).ok();
    let name = &namespace.name;
    let call = format!("recommend --reason r --owner o -n {name} --workload {name}/PodTemplate/w");
    let advice = run(&CLUSTER.kubeconfig, &call).exiting(0).stdout;
    apply(&CLUSTER, &advice);
    assert_eq!(scan(&namespace, "")["workloads"][0]["shadowed"], true);
    namespace.await_denial(&host_pid_pod());

    assert_eq!(label(&CLUSTER, &advice), 1);
    namespace.await_admission(&host_pid_pod());
    namespace.await_denial(&pod(json!({"hostIPC": true})));
    let scanned = scan(&namespace, "");
    let fixed = format!("baseline:v1.{}", *crate::harness::control_plane::MINOR);
    assert_eq!([&scanned["status"], &scanned["enforce"]], ["ready", &fixed]);
}

#[test]
fn what_a_newer_version_is_said_to_break_the_built_in_refuses() {
    let labels = json!({
        "pod-security.kubernetes.io/enforce": "restricted",
        "pod-security.kubernetes.io/enforce-version": "v1.21",
    });
    let namespace = Namespace::new(unique("pinned"), labels);
    // Patches cannot add the `drop` that v1.22 demands.
    let pod = pod_with_context(merged(restricted_context(), json!({"capabilities": null})));
    let pod = merged(pod, json!({"metadata": {"labels": {"plimsoll.dev/patch": "false"}}}));
    namespace.create(&named("stored", pod.clone())).ok();

    let scanned = scan(&namespace, "");
    assert_eq!([&scanned["status"], &scanned["enforce"]], ["ready", "restricted:v1.21"]);
    let needs =
        json!([{"control": "dropCapabilities", "containers": ["app"], "danger": "container"}]);
    assert_eq!(
        scanned["workloads"][0]["newerVersions"],
        json!([{"version": "v1.22", "needs": needs}])
    );
    namespace.label(json!({"pod-security.kubernetes.io/enforce-version": "v1.22"})).ok();
    assert!(namespace.await_denial(&pod).contains("unrestricted capabilities"));
}

#[test]
fn namespaces_are_chosen_by_name_label_or_exclusion() {
    let team = unique("team");
    let [a, b, c] = ["a", "b", "c"].map(|it| format!("{team}-{it}"));
    for name in [&a, &b, &c] {
        Namespace::new(name.clone(), json!({"team": team})).create(&pod(json!({}))).ok();
    }
    let call = |flags: &str| run(&CLUSTER.kubeconfig, &format!("scan --format json {flags}"));
    for flags in [
        format!("-n {a},{c}"),
        format!("-n {c} -n {a} -n {a}"),
        format!("-l team={team} --exclude-namespace *-b"),
    ] {
        let namespaces = &call(&flags).json()["namespaces"];
        assert_eq!(column(namespaces, "name"), [&*a, &*c], "{flags}");
        assert!(column(namespaces, "workloads").iter().all(|it| column(it, "pods") == [1]));
    }
    for (flags, cause) in [
        ("-n absent", "cannot read namespace absent: not found"),
        ("-n ../nodes", "is not the name of a namespace"),
        ("-l team=none", "no namespace matches"),
        ("-l a=(", "cannot list namespaces"),
    ] {
        assert!(call(flags).exiting(2).stderr.contains(cause), "{flags}");
    }
}
