//! Windows and Linux pods.

use serde_json::{Value, json};

use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{Namespace, STOCK, Site, api, node, unique};
use crate::support::{assert_mentions, warning_with};

fn on(os: &str, pod: Value) -> Value {
    merged(pod, json!({"spec": {"nodeSelector": {"kubernetes.io/os": os}}}))
}

fn administrator(context: Value) -> Value {
    let user = json!({"windowsOptions": {"runAsUserName": "ContainerAdministrator"}});
    on("windows", pod(json!({"securityContext": merged(user, context)})))
}

fn os_of(namespace: &Namespace, pod: &Value) -> Value {
    namespace.submit(pod).ok()["spec"]["os"]["name"].take()
}

#[test]
fn a_windows_pod_is_declared_and_loses_its_uid() {
    let reply =
        STOCK.enforcing("baseline").create(&administrator(json!({"runAsUser": 1_000_640_000})));
    let stored = reply.ok();
    assert_eq!(stored["spec"]["os"]["name"], "windows");
    assert_eq!(
        stored["spec"]["securityContext"],
        json!({"windowsOptions": {"runAsUserName": "ContainerAdministrator"}})
    );
    assert!(stored["metadata"]["annotations"]["plimsoll.dev/patched"].is_string());
    let warning = warning_with(&reply.warnings, &["runAsUser"]);
    assert!(warning.starts_with("spec.securityContext.runAsUser"), "{warning}");
}

#[test]
fn an_administrator_that_must_not_be_root_is_denied_and_told_why() {
    let namespace = STOCK.enforcing("privileged");
    let user = |name: &str| {
        administrator(json!({"runAsNonRoot": true, "windowsOptions": {"runAsUserName": name}}))
    };
    for name in ["ContainerAdministrator", "containerADMINISTRATOR"] {
        assert_mentions(
            &namespace.submit(&user(name)).refused(403),
            &["runAsUserName", "runAsNonRoot", "kubelet"],
        );
    }
    for name in ["NT AUTHORITY\\SYSTEM", "User Manager\\ContainerAdministrator"] {
        let reply = namespace.submit(&user(name));
        reply.ok();
        warning_with(&reply.warnings, &["runAsNonRoot"]);
    }
    assert_eq!(namespace.submit(&user("ContainerUser")).warnings, [""; 0]);
}

#[test]
fn one_daemon_set_spans_both_systems() {
    let pool = json!({"pool": unique("pool")});
    let (linux, windows) = (node("linux", pool.clone()), node("windows", pool.clone()));
    let namespace = STOCK.enforcing("baseline");
    let identity = json!({"runAsUser": 1000, "runAsGroup": 2000, "fsGroup": 3000});
    let agent = pod(json!({"securityContext": identity, "nodeSelector": pool}));
    namespace.create(&workload("DaemonSet", &agent)).ok();

    let pods = until("a pod for each node", || namespace.pods(), |pods| pods.len() == 2);
    let on_node = |node: &str| {
        &pods.iter().find(|pod| pod["spec"]["affinity"].to_string().contains(node)).unwrap()["spec"]
    };
    assert_eq!(on_node(&linux)["os"]["name"], "linux");
    assert_eq!(on_node(&linux)["securityContext"], identity);
    assert_eq!(on_node(&windows)["os"]["name"], "windows");
    assert_eq!(on_node(&windows)["securityContext"], json!({}));
}

#[test]
fn a_daemon_set_with_linux_fields_that_reaches_windows_nodes_is_warned() {
    let pool = json!({"pool": unique("pool")});
    node("windows", pool.clone());
    let namespace = STOCK.namespace(json!({}));
    let agent = pod(json!({"securityContext": {"runAsUser": 1000}, "nodeSelector": pool}));
    let warnings = |pod: &Value| namespace.submit(&workload("DaemonSet", pod)).warnings;
    until("a warning", || warnings(&agent), |warnings| warnings.concat().contains("Windows"));
    assert_eq!(warnings(&on("linux", agent)), [""; 0]);
}

#[test]
fn only_what_places_a_pod_proves_its_system() {
    let namespace = STOCK.enforcing("baseline");
    let class = unique("class");
    let scheduling = json!({"nodeSelector": {"kubernetes.io/os": "windows"}});
    let object = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "h", "scheduling": scheduling});
    api().create(&named(&class, object)).ok();
    let term = |values: &[&str]| json!({"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": values}]});
    let toleration = json!({"key": "os", "value": "windows", "effect": "NoSchedule"});

    for (pod, os) in [
        (pod(json!({"nodeName": node("windows", json!({}))})), json!("windows")),
        (pod(json!({"nodeSelector": {"beta.kubernetes.io/os": "linux"}})), json!("linux")),
        (pod(json!({"runtimeClassName": class})), json!("windows")),
        (pod_with_affinity(json!([term(&["windows"]), term(&["windows"])])), json!("windows")),
        (pod_with_affinity(json!([term(&["windows"]), term(&["linux"])])), Value::Null),
        (pod_with_affinity(json!([term(&["windows", "linux"])])), Value::Null),
        (pod(json!({"nodeName": "no-such-node"})), Value::Null),
        (pod(json!({"tolerations": [toleration]})), Value::Null),
        (pod_with_context(json!({"windowsOptions": {"runAsUserName": "u"}})), Value::Null),
    ] {
        assert_eq!(os_of(&namespace, &pod), os, "{pod}");
    }
}

#[test]
fn a_declared_system_gets_its_node_selector() {
    let namespace = STOCK.enforcing("baseline");
    let declared = pod(json!({"os": {"name": "windows"}, "nodeSelector": {"disk": "ssd"}}));
    let selector = namespace.submit(&declared).ok()["spec"]["nodeSelector"].take();
    assert_eq!(selector, json!({"disk": "ssd", "kubernetes.io/os": "windows"}));

    let bound = pod(json!({"os": {"name": "linux"}, "nodeName": "no-such-node"}));
    assert_eq!(namespace.submit(&bound).ok()["spec"].get("nodeSelector"), None);
}

#[test]
fn a_default_system_pins_pods_that_give_no_hint_of_windows() {
    let site = Site::start("patches: {defaultOS: linux}");
    let namespace = site.enforcing("baseline");
    let selector = |pod| namespace.submit(&pod).ok()["spec"]["nodeSelector"].take();
    assert_eq!(selector(pod(json!({}))), json!({"kubernetes.io/os": "linux"}));
    assert_eq!(
        selector(pod_with_context(json!({"windowsOptions": {"runAsUserName": "u"}}))),
        Value::Null
    );
}

#[test]
fn conflicting_evidence_is_denied() {
    let namespace = STOCK.enforcing("privileged");
    let host_process =
        json!({"hostNetwork": true, "securityContext": {"windowsOptions": {"hostProcess": true}}});
    for pod in [
        on("linux", pod(json!({"os": {"name": "windows"}}))),
        pod(json!({"os": {"name": "linux"}, "nodeName": node("windows", json!({}))})),
        merged(
            on("linux", pod(json!({}))),
            json!({"metadata": {"labels": {"kubernetes.io/os": "windows"}}}),
        ),
        on("linux", pod(host_process)),
    ] {
        assert_mentions(&namespace.submit(&pod).refused(403).to_lowercase(), &["linux"]);
    }
}

#[test]
fn the_system_is_not_declared_where_that_would_hide_or_cause_a_refusal() {
    let privileged = on("windows", pod_with_context(json!({"privileged": true})));
    let reply = STOCK.enforcing("baseline").submit(&privileged);
    assert_mentions(&reply.refused(403), &["must not set securityContext.privileged=true"]);
    warning_with(&reply.warnings, &["spec.os"]);

    // Before v1.25 restricted demands Linux fields of every pod.
    let old = STOCK.namespace(
        json!({"plimsoll.dev/enforce": "restricted", "plimsoll.dev/enforce-version": "v1.24"}),
    );
    assert_eq!(os_of(&old, &on("windows", pod_with_context(restricted_context()))), Value::Null);

    let sized = on("windows", pod(json!({"resources": {"limits": {"cpu": "1"}}})));
    assert_eq!(os_of(&STOCK.enforcing("baseline"), &sized), Value::Null);
}

#[test]
fn a_host_path_above_the_kubelets_pods_exposes_their_secrets() {
    let namespace = STOCK.enforcing("privileged");
    for (path, exposed) in [("/", true), ("C:\\VAR\\lib\\kubelet", true), ("C:\\logs", false)] {
        let reply = namespace.submit(&on("windows", pod(json!({
            "volumes": [{"name": "host", "hostPath": {"path": path}}],
            "containers": [container("app", json!({"volumeMounts": [{"name": "host", "mountPath": "/host"}]}))],
        }))));
        reply.ok();
        assert_eq!(
            reply.warnings.concat().contains("secrets"),
            exposed,
            "{path}: {:?}",
            reply.warnings
        );
    }
}

#[test]
fn in_an_unmanaged_namespace_the_same_findings_are_only_warnings() {
    let namespace = STOCK.namespace(json!({}));
    let untouched = Namespace::built_in("privileged");
    let options = json!({"windowsOptions": {"runAsUserName": "u"}});
    let in_memory = json!({"volumes": [{"name": "v", "emptyDir": {"medium": "Memory"}}]});
    for (pod, field) in [
        (administrator(json!({"runAsNonRoot": true})), "runAsUserName"),
        (administrator(json!({"runAsUser": 1000})), "runAsUser"),
        (on("linux", pod(json!({"os": {"name": "windows"}}))), "kubernetes.io/os"),
        (on("linux", pod_with_context(options)), "windowsOptions"),
        (pod(json!({"os": {"name": "windows"}})), "spec.os"),
        (on("windows", pod(in_memory)), "emptyDir"),
    ] {
        let pod = merged(pod, json!({"spec": {"automountServiceAccountToken": false}}));
        let reply = namespace.submit(&pod);
        assert_eq!(reply.ok()["spec"], untouched.submit(&pod).ok()["spec"]);
        let warning = warning_with(&reply.warnings, &[field]);
        assert!(warning.starts_with("spec."), "{warning}");
    }
}

/// Past 4096 characters the API server cuts every warning to 256 and drops the rest.
#[test]
fn warnings_fit_the_api_servers_budget() {
    let context = json!({"securityContext": {"runAsUser": 1, "runAsGroup": 1, "readOnlyRootFilesystem": true}});
    let containers: Vec<_> =
        (0..200).map(|n| container(&format!("c{n}"), context.clone())).collect();
    let pod = on("windows", pod(json!({"containers": containers})));
    for (route, namespace) in
        [("/validate", STOCK.namespace(json!({}))), ("/mutate", STOCK.enforcing("baseline"))]
    {
        let response = STOCK.server.review(route, &pod_review(&namespace.name, &pod));
        let warnings: Vec<String> = serde_json::from_value(response["warnings"].clone()).unwrap();
        let text = warnings.concat();
        assert!((1..=4096).contains(&text.chars().count()), "{route}: {warnings:#?}");
        assert!(!text.contains(char::is_control), "{route}: {warnings:#?}");
    }
}
