//! How the two label families divide the work between plimsoll and the built-in.

use serde_json::json;

use crate::support::objects::*;
use crate::support::site::{CLUSTER, STOCK, api};
use crate::support::{assert_mentions, violations, warning_with};

#[test]
fn the_machine_approver_is_refused_under_baseline() {
    assert_eq!(
        STOCK.enforcing("baseline").create(&machine_approver()).refused(403),
        "pods \"p\" is forbidden: violates PodSecurity \"baseline:latest\": host namespaces \
         (hostNetwork=true), hostPort (container \"kube-rbac-proxy\" uses hostPort 9192)"
    );
}

#[test]
fn a_generated_name_appears_in_the_denial() {
    let pod = merged(host_pid_pod(), json!({"metadata": {"name": null, "generateName": "web-"}}));
    let reply = STOCK.enforcing("baseline").create(&pod);
    let name = reply.body["details"]["name"].as_str().unwrap();
    assert_eq!(name.len(), "web-".len() + 5);
    assert!(reply.refused(403).starts_with(&format!("pods \"{name}\" is forbidden: ")));
}

#[test]
fn each_key_is_read_from_plimsolls_label_and_else_from_upstreams() {
    let namespace = STOCK.namespace(json!({
        "plimsoll.dev/enforce": "baseline",
        "pod-security.kubernetes.io/enforce": "privileged",
        "pod-security.kubernetes.io/enforce-version": "v1.25",
        "plimsoll.dev/audit": "restricted",
        "plimsoll.dev/audit-version": "v1.7",
        "pod-security.kubernetes.io/audit-version": "v1.30",
    }));
    let reply = namespace.submit(&host_pid_pod());
    assert_mentions(&reply.refused(403), &["\"baseline:v1.25\""]);
    let audit = CLUSTER.audit_annotations(&reply);
    assert_eq!(audit["validate.plimsoll.test/enforce-policy"], "baseline:v1.25");
    let audited = audit["validate.plimsoll.test/audit-violations"].as_str().unwrap();
    assert!(audited.starts_with("would violate PodSecurity \"restricted:v1.7\": "), "{audited}");
}

/// The built-in may exempt the pod in ways that plimsoll cannot see.
#[test]
fn a_level_on_the_upstream_label_is_left_to_the_built_in() {
    let namespace = STOCK.namespace(json!({"pod-security.kubernetes.io/enforce": "baseline"}));
    let response = STOCK.server.review("/validate", &pod_review(&namespace.name, &host_pid_pod()));
    assert_eq!(response["allowed"], true, "{response}");
}

#[test]
fn installing_refuses_and_alters_nothing_until_a_namespace_opts_in() {
    let namespace = STOCK.namespace(json!({}));
    let reply = namespace.submit(&pod_with_context(json!({"privileged": true})));
    assert_eq!(reply.ok()["metadata"].get("annotations"), None);
    assert_eq!(reply.warnings, [""; 0]);

    namespace.label(json!({"plimsoll.dev/enforce": "baseline"})).ok();
    namespace.await_denial(&host_pid_pod());
    namespace.label(json!({"plimsoll.dev/enforce": null})).ok();
    namespace.await_admission(&host_pid_pod());
}

#[test]
fn no_label_on_a_pod_turns_validation_off() {
    let labels = json!({"plimsoll.dev/enforce": "privileged", "plimsoll.dev/patch": "false"});
    let pod = merged(host_pid_pod(), json!({"metadata": {"labels": labels}}));
    STOCK.enforcing("baseline").submit(&pod).refused(403);
}

#[test]
fn a_warning_that_both_would_give_is_shown_once() {
    let namespace = STOCK.namespace(json!({
        "plimsoll.dev/enforce": "privileged", "pod-security.kubernetes.io/warn": "baseline",
    }));
    assert_eq!(
        violations(&namespace.submit(&host_pid_pod()).warnings),
        ["would violate PodSecurity \"baseline:latest\": host namespaces (hostPID=true)"]
    );
}

#[test]
fn an_invalid_label_is_refused_by_its_own_name() {
    let name = STOCK.name();
    let reply = api().create(&namespace(&name, json!({"plimsoll.dev/enforce": "Baseline"})));
    assert_eq!(
        reply.refused(422),
        format!(
            "Namespace \"{name}\" is invalid: metadata.labels[plimsoll.dev/enforce]: Invalid value: \
             \"Baseline\": must be one of privileged, baseline, restricted, hardened"
        )
    );
}

/// Without `--client-ca` anyone can post a review, and must not learn pod names by it.
#[test]
fn tightening_warns_of_existing_pods_without_naming_them() {
    let namespace = STOCK.namespace(json!({}));
    for name in ["secret-one", "secret-two"] {
        namespace.create(&named(name, host_pid_pod())).ok();
    }
    let reply = namespace.label(json!({"plimsoll.dev/enforce": "baseline"}));
    warning_with(
        &reply.warnings,
        &["violate the new PodSecurity enforce level \"baseline:latest\""],
    );
    warning_with(&reply.warnings, &["2 pods: host namespaces"]);
    assert!(!reply.warnings.concat().contains("secret"), "{:?}", reply.warnings);
}

#[test]
fn a_pod_right_behind_its_namespace_gets_the_right_verdict() {
    // A mirror pod needs no service account, so nothing stands between the two requests.
    let mirror = json!({
        "metadata": {"annotations": {"kubernetes.io/config.mirror": "x"}}, "spec": {"nodeName": "n"},
    });
    let pod = merged(host_pid_pod(), mirror);
    for (level, status) in [("baseline", 403), ("privileged", 201)].into_iter().cycle().take(200) {
        let name = STOCK.name();
        api().create(&namespace(&name, json!({"plimsoll.dev/enforce": level}))).ok();
        let reply = api().dry_run().create_in(&name, &pod);
        assert_eq!(reply.status, status, "{level}: {}", reply.message());
    }
}

#[test]
fn an_unknown_namespace_is_never_read_as_unlabelled() {
    let response =
        STOCK.server.review("/validate", &pod_review("no-such-namespace", &host_pid_pod()));
    assert_eq!(response["allowed"], false);
    assert_eq!(response["status"]["code"], 500);
    assert_mentions(response["status"]["message"].as_str().unwrap(), &["no-such-namespace"]);
}
