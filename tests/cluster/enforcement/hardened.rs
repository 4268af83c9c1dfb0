//! The level above restricted.

use serde_json::{Value, json};

use crate::harness::api::path_of;
use crate::harness::plimsoll::Serve;
use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, STOCK, Site, api, debug};
use crate::support::{assert_mentions, violations};

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

/// A pod that passes, with `spec` merged into it and `fields` into its container.
fn hardened(spec: Value, fields: Value) -> Value {
    let security = merged(restricted_context(), json!({"readOnlyRootFilesystem": true}));
    let app = merged(container("app", json!({"securityContext": security})), fields);
    let passing = json!({
        "automountServiceAccountToken": false, "containers": [app],
        "securityContext": {"runAsUser": 1000, "runAsGroup": 1000},
    });
    pod(merged(passing, spec))
}

fn with_spec(spec: Value) -> Value {
    hardened(spec, json!({}))
}

fn with_security(security: Value) -> Value {
    hardened(json!({}), json!({"securityContext": security}))
}

#[test]
fn each_default_control_refuses_in_the_built_ins_form() {
    let namespace = STOCK.enforcing("hardened");
    let token = "default service account token (pod must set automountServiceAccountToken=false, \
                 or a serviceAccountName other than \"default\")";
    let taint = format!(
        "control-plane nodes (pod must not tolerate the taint \"{CONTROL_PLANE}:NoSchedule\")"
    );
    for (pod, words) in [
        (
            with_security(json!({"readOnlyRootFilesystem": null})),
            "readOnlyRootFilesystem != true (container \"app\" must set securityContext.readOnlyRootFilesystem=true)",
        ),
        (
            with_spec(json!({"securityContext": {"runAsGroup": null}})),
            "root group (pod or container \"app\" must set securityContext.runAsGroup to a non-zero group)",
        ),
        (
            with_security(json!({"runAsGroup": 0})),
            "root group (container \"app\" must not set runAsGroup=0)",
        ),
        (
            with_spec(
                json!({"securityContext": {"runAsGroup": 0, "fsGroup": 0, "supplementalGroups": [5, 0]}}),
            ),
            "root group (pod must not set runAsGroup=0; pod must not set fsGroup=0; pod must not set supplementalGroups=0)",
        ),
        (with_spec(json!({"automountServiceAccountToken": null})), token),
        (with_spec(json!({"tolerations": [{"operator": "Exists"}]})), &taint),
        (
            with_spec(json!({"tolerations": [{"key": CONTROL_PLANE, "effect": "NoSchedule"}]})),
            &taint,
        ),
        (with_spec(json!({"nodeName": "n1"})), "control-plane nodes (pod must not set nodeName)"),
        (
            with_spec(json!({"hostPID": true, "nodeName": "n1"})),
            "host namespaces (hostPID=true), control-plane nodes (pod must not set nodeName)",
        ),
    ] {
        let expected =
            format!("pods \"p\" is forbidden: violates PodSecurity \"hardened:latest\": {words}");
        assert_eq!(namespace.submit(&pod).refused(403), expected);
    }
}

#[test]
fn what_only_looks_like_a_finding_passes() {
    let namespace = STOCK.enforcing("hardened");
    api().service_account(&namespace.name, "own");
    let windows = json!({
        "os": {"name": "windows"}, "automountServiceAccountToken": false,
        "securityContext": {"runAsNonRoot": true},
    });
    let secret = json!({"envFrom": [{"secretRef": {"name": "s"}}]});
    for pod in [
        with_spec(json!({})),
        with_spec(json!({"serviceAccountName": "own", "automountServiceAccountToken": null})),
        with_spec(json!({"hostUsers": false, "securityContext": {"runAsGroup": 0}})),
        hardened(
            json!({"securityContext": {"runAsGroup": 0}}),
            json!({"securityContext": {"runAsGroup": 7}}),
        ),
        with_spec(json!({"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]})),
        with_spec(json!({"tolerations": [{"key": CONTROL_PLANE, "value": "true"}]})),
        hardened(json!({}), secret),
        pod(windows),
    ] {
        namespace.submit(&pod).ok();
    }
}

#[test]
fn a_debug_container_answers_only_for_secrets_and_registries() {
    let site = Site::start(
        "hardened: {controls: [readOnlyRootFilesystem, rootGroup, secretsInEnv], registries: [registry.example/*]}",
    );
    let namespace = site.enforcing("hardened");
    let allow = json!([{"control": "rootGroup", "containers": ["app"]}]);
    api().create(&exemption(&site.name(), &namespace.name, allow)).ok();
    let excused =
        with_spec(json!({"securityContext": {"fsGroup": 0}, "automountServiceAccountToken": true}));
    namespace.await_admission(&excused);
    let stored = namespace.create(&excused).ok();
    debug(api(), &stored, container("plain", json!({}))).ok();

    let variable = json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
    for (fields, words) in [
        (
            json!({"env": [variable]}),
            "secrets in variables (container \"d\" must not take variables from a Secret)",
        ),
        (
            json!({"image": "registry.example.test/app"}),
            "image registries (container \"d\" must use an image from an allowed registry)",
        ),
    ] {
        assert_mentions(&debug(api(), &stored, container("d", fields)).refused(403), &[words]);
    }
}

#[test]
fn a_running_pod_answers_for_a_new_toleration_and_never_for_its_node() {
    let namespace = STOCK.enforcing("restricted");
    let stored = namespace.create(&with_spec(json!({"nodeName": "n1"}))).ok();
    let tolerate = |toleration: Value| {
        let mut all = stored["spec"]["tolerations"].as_array().unwrap().clone();
        all.push(toleration);
        api().dry_run().patch(&path_of(&stored), &json!({"spec": {"tolerations": all}}))
    };
    tolerate(json!({"operator": "Exists"})).ok();

    let raised = namespace.label(json!({"plimsoll.dev/enforce": "hardened"}));
    assert_eq!(raised.warnings, [""; 0]);
    let refused =
        until("a denial", || tolerate(json!({"operator": "Exists"})), |reply| !reply.is_ok());
    assert!(refused.refused(403).ends_with(":NoSchedule\")"), "{}", refused.message());
    tolerate(json!({"key": "gpu", "operator": "Exists"})).ok();
    let image =
        json!({"spec": {"containers": [{"name": "app", "image": "registry.example/app:2"}]}});
    api().strategic_patch(&path_of(&stored), &image).ok();
}

#[test]
fn a_template_is_warned_of_and_nothing_is_patched_in() {
    let namespace = STOCK.enforcing("hardened");
    let bare = pod(json!({"securityContext": {"runAsUser": 1000}}));
    let warnings = violations(&namespace.submit(&workload("Deployment", &bare)).warnings).concat();
    assert_mentions(&warnings, &["readOnlyRootFilesystem != true", "root group", "token"]);
    assert!(!warnings.contains("seccompProfile"), "{warnings}");
}

#[test]
fn only_plimsolls_labels_take_the_level_and_leaving_it_is_recorded() {
    let namespace = STOCK.enforcing("hardened");
    let refusal = namespace.label(json!({"pod-security.kubernetes.io/enforce": "hardened"}));
    assert!(refusal.refused(422).ends_with("must be one of privileged, baseline, restricted"));
    let lowered = namespace.label(json!({"plimsoll.dev/enforce": "restricted"})).ok();
    assert_eq!(lowered["metadata"]["annotations"]["plimsoll.dev/lowered-from"], "hardened:latest");
}

#[test]
fn a_configuration_that_cannot_work_stops_the_server() {
    for (hardened, cause) in [
        ("{controls: [rootGroups]}", "hardened.controls[0]: \"rootGroups\" must be one of"),
        ("{controls: [privileged]}", "must be one of readOnlyRootFilesystem"),
        ("{controls: [imageRegistries]}", "needs hardened.registries"),
        ("{controls: []}", "would be just restricted"),
        ("{registries: [registry.example/]}", "hardened.registries[0]"),
        ("{registries: ['https://registry.example/*']}", "hardened.registries[0]"),
        ("[rootGroup]", "must be a mapping"),
    ] {
        let (status, said) =
            Serve::cluster(&CLUSTER).config(&format!("hardened: {hardened}")).failure();
        assert!(status == Some(2) && said.contains(cause), "{hardened}: {said}");
    }
}
