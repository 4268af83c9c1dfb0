//! An exemption excuses what it names and nothing else.

use serde_json::{Value, json};

use super::{grant, in_seconds, name_of};
use crate::harness::api::{Reply, path_of};
use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, STOCK, api, debug, unique};
use crate::support::{assert_mentions, violations, warning_with};

#[test]
fn the_machine_approver_gets_its_port_and_no_more() {
    let approver =
        merged(machine_approver(), json!({"spec": {"serviceAccountName": "machine-approver-sa"}}));
    let (home, elsewhere) = (STOCK.enforcing("baseline"), STOCK.enforcing("baseline"));
    for namespace in [&home, &elsewhere] {
        api().service_account(&namespace.name, "machine-approver-sa");
    }
    let unexcused = home.submit(&approver).refused(403);
    let exemption = grant(
        &home,
        json!([
            {"control": "hostNamespaces", "values": ["hostNetwork"]},
            {"control": "hostPorts", "values": ["9192"], "containers": ["kube-rbac-proxy"]},
        ]),
        json!({"match": {
            "serviceAccounts": ["machine-approver-sa"],
            "podSelector": {"matchLabels": {"app": "machine-approver"}},
        }}),
    );
    let name = name_of(&exemption);
    let audit = CLUSTER.audit_annotations(&home.await_admission(&approver));
    assert_mentions(audit["validate.plimsoll.test/exemptions"].as_str().unwrap(), &[name]);
    assert_eq!(violations(&home.submit(&workload("Deployment", &approver)).warnings), [""; 0]);

    let mut other_port = approver.clone();
    other_port["spec"]["containers"][0]["ports"][0]["containerPort"] = json!(9193);
    let changed = |change| merged(approver.clone(), change);
    for (pod, left, why) in [
        (other_port, "hostPort (container \"kube-rbac-proxy\" uses hostPort 9193)", "9193"),
        (changed(json!({"spec": {"hostPID": true}})), "host namespaces (hostPID=true)", "hostPID"),
    ] {
        let denial = home.submit(&pod).refused(403);
        let built_in =
            format!("pods \"p\" is forbidden: violates PodSecurity \"baseline:latest\": {left}");
        let hint = denial.strip_prefix(&built_in).unwrap_or_else(|| panic!("{denial}"));
        assert!(!hint.starts_with(','), "{denial}");
        assert_mentions(hint, &[name, why]);
    }
    // Another workload or tenant learns nothing of the exemption.
    for change in [
        json!({"spec": {"serviceAccountName": "default"}}),
        json!({"metadata": {"labels": {"app": "other"}}}),
    ] {
        assert_eq!(home.submit(&changed(change)).refused(403), unexcused);
    }
    assert_eq!(elsewhere.submit(&approver).refused(403), unexcused);

    api().delete(&path_of(&exemption)).ok();
    assert_eq!(home.await_denial(&approver), unexcused);
}

fn meshed(init_image: &str, app_context: Value) -> Value {
    let init = container(
        "mesh-init",
        json!({"image": init_image, "securityContext": merged(restricted_context(), json!({
            "capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}, "runAsUser": 0, "runAsNonRoot": false,
        }))}),
    );
    let app =
        container("app", json!({"securityContext": merged(restricted_context(), app_context)}));
    pod(json!({"initContainers": [init], "containers": [app]}))
}

#[test]
fn a_mesh_init_container_is_excused_while_the_app_stays_restricted() {
    let namespace = STOCK.enforcing("restricted");
    let only_init = |entry| {
        merged(entry, json!({"containers": ["mesh-init"], "images": ["mesh.example/init"]}))
    };
    let allow = [
        json!({"control": "capabilities", "values": ["NET_ADMIN", "NET_RAW"]}),
        json!({"control": "runAsNonRoot"}),
        json!({"control": "runAsUser"}),
    ];
    grant(&namespace, json!(allow.map(only_init)), json!({}));
    namespace.await_admission(&meshed("mesh.example/init:1", json!({})));
    namespace.submit(&meshed(&format!("mesh.example/init@sha256:{:064}", 0), json!({}))).ok();

    for image in
        ["mesh.example/init-evil:1", "mesh.example/init/evil", "evil.example/mesh.example/init"]
    {
        assert_mentions(&namespace.submit(&meshed(image, json!({}))).refused(403), &["NET_ADMIN"]);
    }
    for (context, left) in [
        (
            json!({"runAsNonRoot": null}),
            "runAsNonRoot != true (pod or container \"app\" must set securityContext.runAsNonRoot=true)",
        ),
        (json!({"runAsUser": 0}), "runAsUser=0 (container \"app\" must not set runAsUser=0)"),
        (
            json!({"capabilities": {"add": ["NET_RAW"]}}),
            "unrestricted capabilities (container \"app\" must not include \"NET_RAW\" in",
        ),
    ] {
        let denial = namespace.submit(&meshed("mesh.example/init:1", context)).refused(403);
        assert_mentions(&denial, &[&format!("latest\": {left}")]);
    }
}

fn mount(read_only: bool) -> Value {
    json!({"volumeMounts": [{"name": "logs", "mountPath": "/logs", "readOnly": read_only}]})
}

fn collector(path: &str) -> Value {
    pod(json!({
        "volumes": [{"name": "logs", "hostPath": {"path": path}}],
        "containers": [container("app", mount(true))],
    }))
}

#[test]
fn a_log_collector_reads_its_folder_and_writes_nowhere() {
    let namespace = STOCK.enforcing("baseline");
    grant(
        &namespace,
        json!([{"control": "hostPathVolumes", "values": ["/var/log"], "readOnly": true}]),
        json!({}),
    );
    namespace.await_admission(&collector("/var/log"));
    namespace.submit(&collector("/var/log/pods/")).ok();
    for path in ["/var/logs", "/var", "/", "/VAR/LOG"] {
        assert_mentions(&namespace.submit(&collector(path)).refused(403), &["hostPath volumes"]);
    }
    let writer = json!({"spec": {"initContainers": [container("setup", mount(false))]}});
    namespace.submit(&merged(collector("/var/log"), writer)).refused(403);

    let stored = namespace.create(&collector("/var/log")).ok();
    debug(api(), &stored, container("writer", mount(false))).refused(403);
    debug(api(), &stored, container("bystander", json!({}))).ok();
}

#[test]
fn a_read_only_proc_does_not_lead_into_a_process() {
    let namespace = STOCK.enforcing("baseline");
    let values = ["/proc", "/proc/1/mounts"];
    let allow = json!([{"control": "hostPathVolumes", "values": values, "readOnly": true}]);
    grant(&namespace, allow, json!({}));
    for path in ["/proc", "/proc/sys/net", "/proc/1/mounts"] {
        namespace.await_admission(&collector(path));
    }
    for path in ["/proc/1", "/proc/1/root", "/proc//self/root/etc", "/proc/./thread-self/cwd"] {
        assert_mentions(&namespace.submit(&collector(path)).refused(403), &["hostPath volumes"]);
    }
}

#[test]
fn an_exemption_for_a_sandbox_serves_no_pod_outside_it() {
    let class = unique("kata");
    let runtime_class =
        json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "kata"});
    api().create(&named(&class, runtime_class)).ok();
    let plain = pod_with_context(json!({"capabilities": {"add": ["SYS_ADMIN"]}}));
    for (scope, spec, field) in [
        (
            json!({"runtimeClasses": [class]}),
            json!({"runtimeClassName": class}),
            "runtimeClassName",
        ),
        (json!({"userNamespace": true}), json!({"hostUsers": false}), "hostUsers: false"),
    ] {
        let namespace = STOCK.enforcing("baseline");
        grant(&namespace, json!([{"control": "capabilities"}]), json!({"match": scope}));
        namespace.await_admission(&merged(plain.clone(), json!({"spec": spec})));
        assert_mentions(&namespace.submit(&plain).refused(403), &["SYS_ADMIN", field]);
    }
}

#[test]
fn a_debug_container_is_excused_only_by_an_entry_that_says_so() {
    let namespace = STOCK.enforcing("baseline");
    let adding = |capability: &str| json!({"capabilities": {"add": [capability]}});
    let allow = json!([
        {"control": "capabilities", "values": ["NET_ADMIN"]},
        {"control": "capabilities", "values": ["SYS_PTRACE"], "ephemeral": true},
    ]);
    grant(&namespace, allow, json!({}));
    namespace.await_admission(&pod_with_context(adding("NET_ADMIN")));
    let stored = namespace.create(&pod_with_context(adding("NET_ADMIN"))).ok();
    let shell = |capability| container("shell", json!({"securityContext": adding(capability)}));
    debug(api(), &stored, shell("NET_ADMIN")).refused(403);
    debug(api(), &stored, shell("SYS_PTRACE")).ok();
}

#[test]
fn a_pod_level_finding_is_excused_only_if_every_container_matches() {
    let namespace = STOCK.enforcing("baseline");
    grant(
        &namespace,
        json!([{"control": "hostNamespaces", "images": ["registry.example/*"]}]),
        json!({}),
    );
    namespace.await_admission(&host_pid_pod());
    let stowaway = container("stowaway", json!({"image": "evil.example/shell"}));
    namespace.submit(&pod(json!({"hostPID": true, "initContainers": [stowaway]}))).refused(403);

    let stored = namespace.create(&host_pid_pod()).ok();
    debug(api(), &stored, stowaway).refused(403);
    let image = json!({"spec": {"containers": [{"name": "app", "image": "evil.example/shell"}]}});
    api().strategic_patch(&path_of(&stored), &image).refused(403);
}

#[test]
fn patches_leave_exempted_fields_alone() {
    let namespace = STOCK.enforcing("restricted");
    let allow = json!([
        {"control": "allowPrivilegeEscalation", "containers": ["sudo"]},
        {"control": "dropCapabilities", "containers": ["sudo"]},
        {"control": "seccompProfile", "values": ["unset"], "containers": ["sudo"]},
    ]);
    grant(&namespace, allow, json!({}));
    let pod = pod(json!({
        "securityContext": {"runAsUser": 1000},
        "containers": [container("app", json!({})), container("sudo", json!({}))],
    }));
    let spared = |pod: &Value| effective(pod, "sudo", "capabilities").is_null();
    let stored = until("the exemption", || namespace.submit(&pod).ok(), spared);
    for field in ["allowPrivilegeEscalation", "capabilities", "seccompProfile"] {
        assert_eq!(*effective(&stored, "sudo", field), Value::Null, "{field}");
        assert_eq!(*effective(&stored, "app", field), restricted_context()[field], "{field}");
    }
}

#[test]
fn a_namespace_selector_follows_the_labels() {
    let namespace = STOCK.enforcing("baseline");
    let team = json!({"team": unique("team")});
    let selector =
        json!({"match": {"namespaces": null, "namespaceSelector": {"matchLabels": team}}});
    grant(&namespace, allow_host_pid(), selector);
    namespace.label(team).ok();
    namespace.await_admission(&host_pid_pod());
    STOCK.enforcing("baseline").submit(&host_pid_pod()).refused(403);
    namespace.label(json!({"team": "other"})).ok();
    namespace.await_denial(&host_pid_pod());
}

#[test]
fn a_warning_can_be_excused() {
    let namespace = STOCK.enforcing("baseline");
    let pod = pod(json!({
        "nodeSelector": {"kubernetes.io/os": "windows"},
        "volumes": [{"name": "v", "emptyDir": {"medium": "Memory"}}],
    }));
    warning_with(&namespace.submit(&pod).warnings, &["emptyDir"]);
    grant(&namespace, json!([{"control": "windowsUnsupported"}]), json!({}));
    until("silence", || namespace.submit(&pod).warnings, Vec::is_empty);
}

#[test]
fn uses_warn_only_in_the_last_two_weeks() {
    for (days, warns) in [(13, true), (15, false)] {
        let namespace = STOCK.enforcing("baseline");
        let exemption =
            grant(&namespace, allow_host_pid(), json!({"expires": in_seconds(days * 86_400)}));
        let warnings = namespace.await_admission(&host_pid_pod()).warnings;
        assert_eq!(warnings.concat().contains(name_of(&exemption)), warns, "{warnings:?}");
    }
}

#[test]
fn expiry_refuses_new_pods_on_time_and_leaves_old_ones_be() {
    let namespace = STOCK.enforcing("baseline");
    let exemption = grant(&namespace, allow_host_pid(), json!({}));
    namespace.await_admission(&host_pid_pod());
    let held = merged(
        host_pid_pod(),
        json!({"metadata": {"name": "held", "finalizers": ["example.com/hold"]}}),
    );
    let held = path_of(&namespace.create(&held).ok());

    let expires = in_seconds(3);
    api().patch(&path_of(&exemption), &json!({"spec": {"expires": expires}})).ok();
    let expires: jiff::Timestamp = expires.parse().unwrap();
    // Once the warning or the denial names the exemption, plimsoll has the date.
    let dated = |reply: &Reply| !reply.is_ok() || !reply.warnings.is_empty();
    until("the date", || namespace.submit(&host_pid_pod()), dated);
    let denial = until(
        "expiry",
        || {
            let sent = jiff::Timestamp::now();
            let reply = namespace.submit(&host_pid_pod());
            let on_time =
                if reply.is_ok() { sent <= expires } else { jiff::Timestamp::now() >= expires };
            assert!(on_time, "expires at {expires}, yet at {sent}: {reply:?}");
            reply
        },
        |reply| !reply.is_ok(),
    );
    assert_mentions(&denial.refused(403), &["hostPID=true", name_of(&exemption), "expired"]);

    api().patch(&held, &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    api().delete(&held).ok();
    api().patch(&held, &json!({"metadata": {"finalizers": null}})).ok();
}
