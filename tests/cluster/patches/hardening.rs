//! Under restricted, unset fields are filled in where that cannot break the pod.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::harness::api::{items, path_of};
use crate::harness::process::Scratch;
use crate::harness::stub::StubWebhook;
use crate::harness::wait::until;
use crate::harness::webhooks::{Webhooks, rule};
use crate::support::objects::*;
use crate::support::site::{CLUSTER, STOCK, Site, api};
use crate::support::{assert_mentions, violations, warning_with};

fn uid_only() -> Value {
    pod(json!({"securityContext": {"runAsUser": 1000}}))
}

#[track_caller]
fn assert_hardened(pod: &Value, container: &str) {
    for (field, value) in restricted_context().as_object().unwrap() {
        assert_eq!(effective(pod, container, field), value, "{field} of {container}");
    }
}

#[test]
fn a_pod_that_only_names_its_uid_passes_the_built_ins_restricted_too() {
    let namespace = STOCK.namespace(json!({
        "plimsoll.dev/enforce": "restricted", "pod-security.kubernetes.io/enforce": "restricted",
    }));
    let stored = namespace.create(&uid_only()).ok();
    assert_hardened(&stored, "app");
    // At pod level it would keep a later debug container of a root image from starting.
    assert_eq!(stored["spec"]["securityContext"].get("runAsNonRoot"), None);
    assert!(stored["metadata"]["annotations"]["plimsoll.dev/patched"].is_string());

    let image = json!({"spec": {"containers": [{"name": "app", "image": "other"}]}});
    api().strategic_patch(&path_of(&stored), &image).ok();
}

#[test]
fn a_pod_with_no_uid_is_refused_rather_than_broken() {
    let reply = STOCK.enforcing("restricted").submit(&pod(json!({})));
    assert_mentions(&reply.refused(403), &["runAsNonRoot != true", "unrestricted capabilities"]);
    warning_with(&reply.warnings, &["runAsUser"]);
}

#[test]
fn explicit_values_are_never_overruled() {
    let namespace = STOCK.enforcing("restricted");
    for (context, reason) in [
        (json!({"allowPrivilegeEscalation": true}), "allowPrivilegeEscalation != false"),
        (json!({"runAsNonRoot": false}), "runAsNonRoot=false"),
        (json!({"seccompProfile": {"type": "Unconfined"}}), "Unconfined"),
        (json!({"privileged": true}), "privileged=true"),
        (json!({"capabilities": {"add": ["CAP_SYS_ADMIN"]}}), "CAP_SYS_ADMIN"),
    ] {
        let pod = pod_with_context(merged(json!({"runAsUser": 1000}), context));
        assert_mentions(&namespace.submit(&pod).refused(403), &[reason]);
    }
    let dropping = pod_with_context(json!({"runAsUser": 1000, "capabilities": {"drop": ["KILL"]}}));
    assert_eq!(
        effective(&namespace.submit(&dropping).ok(), "app", "capabilities")["drop"],
        json!(["KILL", "ALL"])
    );
}

#[test]
fn nothing_is_hardened_that_would_pass_as_it_is() {
    let old = json!({"plimsoll.dev/enforce": "restricted", "plimsoll.dev/enforce-version": "v1.7"});
    let stored = STOCK.namespace(old).submit(&uid_only()).ok();
    assert_eq!(container_of(&stored, "app")["securityContext"], json!({"runAsNonRoot": true}));

    let warned = STOCK
        .namespace(json!({"plimsoll.dev/enforce": "baseline", "plimsoll.dev/warn": "restricted"}));
    assert_eq!(container_of(&warned.submit(&uid_only()).ok(), "app").get("securityContext"), None);
}

#[test]
fn labels_and_mirror_pods_turn_patches_off() {
    STOCK.enforcing_unpatched("restricted").submit(&uid_only()).refused(403);
    let namespace = STOCK.enforcing("restricted");
    for change in [
        json!({"metadata": {"labels": {"plimsoll.dev/patch": "false"}}}),
        json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "x"}}, "spec": {"nodeName": "n"}}),
    ] {
        namespace.submit(&merged(uid_only(), change)).refused(403);
    }
}

#[test]
fn the_configuration_chooses_the_patches_and_a_default_uid() {
    let site = Site::start(
        "patches: {runAsUser: 65532, os: false, harden: [allowPrivilegeEscalation, dropCapabilities, runAsNonRoot]}",
    );
    let namespace = site.enforcing("restricted");
    assert_mentions(
        &namespace.submit(&pod(json!({}))).refused(403),
        &["latest\": seccompProfile ("],
    );

    let stored = namespace.submit(&pod(json!({
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        "nodeSelector": {"kubernetes.io/os": "linux"},
    })));
    let stored = stored.ok();
    assert_hardened(&stored, "app");
    assert_eq!(*effective(&stored, "app", "runAsUser"), 65532);
    assert_eq!(stored["spec"].get("os"), None);
}

#[test]
fn a_windows_pod_gets_only_run_as_non_root() {
    let user = json!({"windowsOptions": {"runAsUserName": "ContainerUser"}});
    let pod =
        pod(json!({"nodeSelector": {"kubernetes.io/os": "windows"}, "securityContext": user}));
    let stored = STOCK.enforcing("restricted").submit(&pod).ok();
    assert_eq!(container_of(&stored, "app")["securityContext"], json!({"runAsNonRoot": true}));
    assert_eq!(stored["spec"]["securityContext"], user);
}

#[test]
fn a_deployment_whose_pods_are_patched_draws_no_warning_and_no_drift() {
    let namespace = STOCK.enforcing("restricted");
    let scratch = Scratch::default();
    let file = scratch.write("app.json", workload("Deployment", &uid_only()).to_string());
    let kubectl =
        |verb| CLUSTER.kubectl().args([verb, "-n", &namespace.name, "-f", &file]).output().unwrap();

    let applied = kubectl("apply");
    assert!(applied.status.success() && applied.stderr.is_empty(), "{applied:?}");
    let pods = until("the pod", || namespace.pods(), |pods| !pods.is_empty());
    assert_hardened(&pods[0], "app");

    let diff = kubectl("diff");
    assert!(diff.status.success() && diff.stdout.is_empty(), "{diff:?}");
    let sets = api().list(&format!("/apis/apps/v1/namespaces/{}/replicasets", namespace.name));
    assert_eq!(sets.len(), 1);
    assert_eq!(sets[0]["spec"]["template"]["spec"]["containers"][0].get("securityContext"), None);

    let refused = namespace.submit(&named("no-uid", workload("Deployment", &pod(json!({})))));
    assert_eq!(violations(&refused.warnings).len(), 1, "{:?}", refused.warnings);
}

/// Adds a container `proxy` with a UID, as a service mesh does.
fn inject_sidecar(request: &Value) -> Value {
    if items(&request["object"]["spec"]["containers"]).iter().any(|c| c["name"] == "proxy") {
        return json!({"allowed": true});
    }
    let proxy = container("proxy", json!({"securityContext": {"runAsUser": 1337}}));
    let patch = json!([{"op": "add", "path": "/spec/containers/-", "value": proxy}]);
    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
}

#[test]
fn a_sidecar_is_handled_whether_it_is_injected_before_or_after() {
    let injector = StubWebhook::start(inject_sidecar);
    for order in ["a-before", "z-after"] {
        let namespace = STOCK.enforcing("restricted");
        let webhooks =
            Webhooks::named(order).mutating(&injector.url, &[rule("", &["pods"], &["CREATE"])]);
        let webhooks = webhooks.only_for(&namespace.name).register(api());

        let stored = namespace.submit(&uid_only()).ok();
        assert_hardened(&stored, "app");
        assert_hardened(&stored, "proxy");

        let windows = namespace.submit(&pod(json!({
            "nodeSelector": {"kubernetes.io/os": "windows"},
            "securityContext": {"runAsNonRoot": true},
        })));
        let stored = windows.ok();
        assert_eq!(stored["spec"]["os"]["name"], "windows", "{order}");
        assert_eq!(*effective(&stored, "proxy", "runAsUser"), Value::Null, "{order}");
        webhooks.remove();
    }
}
