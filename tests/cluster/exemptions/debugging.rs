//! A debug container answers for itself and for what reaches it, and for nothing else.

mod on_call;

use serde_json::{Value, json};

use super::{grant, in_seconds};
use crate::harness::api::{Reply, path_of};
use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, Namespace, STOCK, api, debug};
use crate::support::{assert_mentions, warning_with};

fn adding(capability: &str) -> Value {
    json!({"securityContext": {"capabilities": {"add": [capability]}}})
}

fn for_debugging(controls: &[&str]) -> Value {
    controls.iter().map(|control| json!({"control": control, "ephemeralOnly": true})).collect()
}

fn try_debug(pod: &Value, fields: Value) -> Reply {
    debug(&api().dry_run(), pod, container("shell", fields))
}

/// Stores the pods, and only then has their namespace enforce baseline.
fn before_the_label<const N: usize>(pods: [Value; N]) -> (Namespace, [Value; N]) {
    let namespace = STOCK.namespace(json!({}));
    let mut names = (0..).map(|index| format!("old-{index}"));
    let stored = pods.map(|pod| namespace.create(&named(&names.next().unwrap(), pod)).ok());
    namespace.label(json!({"plimsoll.dev/enforce": "baseline"})).ok();
    namespace.await_denial(&host_pid_pod());
    (namespace, stored)
}

#[test]
fn in_a_pod_from_before_the_label_only_what_reaches_it_is_judged() {
    let router = pod(json!({
        "containers": [container("app", adding("NET_ADMIN")), container("quiet", json!({}))],
        "volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}],
    }));
    let sharing = merged(router.clone(), json!({"spec": {"shareProcessNamespace": true}}));
    let (namespace, [router, sharing, host_pid]) =
        before_the_label([router, sharing, host_pid_pod()]);
    try_debug(&router, json!({})).ok();
    try_debug(&router, json!({"targetContainerName": "quiet"})).ok();
    let reached = [
        (&router, json!({"targetContainerName": "app"}), "NET_ADMIN"),
        (&router, json!({"volumeMounts": [{"name": "logs", "mountPath": "/logs"}]}), "hostPath"),
        (&router, adding("SYS_TIME"), "SYS_TIME"),
        (&sharing, json!({}), "NET_ADMIN"),
        (&host_pid, json!({}), "hostPID"),
    ];
    for (pod, fields, cause) in &reached {
        assert_mentions(&try_debug(pod, fields.clone()).refused(403), &[cause]);
    }

    grant(
        &namespace,
        for_debugging(&["capabilities", "hostPathVolumes", "hostNamespaces"]),
        json!({}),
    );
    for (pod, fields, _) in reached {
        until("the exemption", || try_debug(pod, fields.clone()), Reply::is_ok);
    }
    for pod in [host_pid_pod(), pod(json!({"containers": [container("app", adding("NET_ADMIN"))]}))]
    {
        assert_mentions(&namespace.submit(&pod).refused(403), &["only for ephemeral containers"]);
    }
    let image = json!({"spec": {"containers": [{"name": "quiet", "image": "other"}]}});
    api().strategic_patch(&path_of(&router), &image).refused(403);
}

#[test]
fn an_earlier_debug_container_blocks_nothing_once_its_exemption_has_expired() {
    let namespace = STOCK.enforcing("baseline");
    let exemption = grant(&namespace, for_debugging(&["capabilities"]), json!({}));
    let stored = namespace.create(&pod(json!({}))).ok();
    until(
        "the exemption",
        || debug(api(), &stored, container("first", adding("NET_ADMIN"))),
        Reply::is_ok,
    );
    api().patch(&path_of(&exemption), &json!({"spec": {"expires": in_seconds(-1)}})).ok();
    let denial = until("expiry", || try_debug(&stored, adding("NET_ADMIN")), |it| !it.is_ok());
    assert_mentions(&denial.refused(403), &["container \"shell\" must not include", "expired"]);

    for call in [
        "debug p --image=busybox --profile=restricted --target=app",
        "set image pod/p app=registry.example/app:2",
        "debug p --image=busybox --profile=baseline --copy-to=copy",
    ] {
        let mut kubectl = CLUSTER.kubectl();
        let output =
            kubectl.args(call.split(' ')).args(["--namespace", &namespace.name]).output().unwrap();
        assert!(output.status.success(), "{call}: {output:?}");
    }
}

#[test]
fn no_patch_takes_away_what_an_exemption_gave_a_debug_container() {
    let namespace = STOCK.enforcing("restricted");
    grant(&namespace, for_debugging(&["capabilities"]), json!({}));
    let stored = namespace.create(&pod_with_context(json!({"runAsUser": 1000}))).ok();
    let inheriting = pod(json!({"securityContext": {"runAsUser": 1000}}));
    let inheriting = namespace.create(&named("inheriting", inheriting)).ok();
    let reply =
        until("the exemption", || try_debug(&inheriting, adding("NET_ADMIN")), Reply::is_ok);
    warning_with(&reply.warnings, &["\"shell\"", "UID 1000", "no effect", "--custom"]);

    let reply = try_debug(&stored, adding("NET_ADMIN"));
    assert_mentions(&reply.refused(403), &["runAsNonRoot"]);
    warning_with(&reply.warnings, &["not patched", "\"shell\"", "capabilities", "runAsNonRoot"]);
    assert_eq!(*effective(&try_debug(&stored, json!({})).ok(), "shell", "runAsUser"), 1000);

    grant(&namespace, for_debugging(&["runAsNonRoot"]), json!({}));
    let debugged =
        until("the exemption", || try_debug(&stored, adding("NET_ADMIN")), Reply::is_ok).ok();
    assert_eq!(*effective(&debugged, "shell", "runAsUser"), Value::Null);
    assert_eq!(
        *effective(&debugged, "shell", "capabilities"),
        json!({"add": ["NET_ADMIN"], "drop": ["ALL"]})
    );
}

/// The table of profiles in docs/exemptions.md.
#[test]
fn each_of_kubectls_profiles_needs_what_the_manual_says() {
    let capabilities = |values: &[&str]| json!({"control": "capabilities", "values": values, "ephemeralOnly": true});
    let with = |first: Value, controls: &[&str]| {
        let mut allow = for_debugging(controls);
        allow.as_array_mut().unwrap().push(first);
        allow
    };
    let (trace, network) = (capabilities(&["SYS_PTRACE"]), capabilities(&["NET_ADMIN", "NET_RAW"]));
    let none = || json!([]);
    let root = ["runAsNonRoot"];
    for (profile, baseline, restricted) in [
        ("legacy", none(), none()),
        ("baseline", none(), none()),
        ("restricted", none(), none()),
        ("general", json!([trace]), with(trace.clone(), &root)),
        ("netadmin", json!([network]), with(network.clone(), &root)),
        (
            "sysadmin",
            for_debugging(&["privileged"]),
            for_debugging(&["privileged", "runAsNonRoot", "allowPrivilegeEscalation"]),
        ),
    ] {
        for (level, allow) in [("baseline", baseline), ("restricted", restricted)] {
            let namespace = STOCK.enforcing(level);
            namespace.create(&pod_with_context(json!({"runAsUser": 1000}))).ok();
            let run = || {
                let mut kubectl = CLUSTER.kubectl();
                kubectl.args([
                    "debug",
                    "p",
                    "--image=busybox",
                    "--target=app",
                    "--profile",
                    profile,
                ]);
                kubectl.args(["--namespace", &namespace.name]).output().unwrap()
            };
            if allow != none() {
                assert_mentions(&String::from_utf8_lossy(&run().stderr), &["violates PodSecurity"]);
                grant(&namespace, allow, json!({}));
            }
            until(&format!("{profile} under {level}"), run, |output| output.status.success());
        }
    }
}
