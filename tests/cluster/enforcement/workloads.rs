//! Workloads are judged as the pods that they will produce.

use serde_json::json;

use crate::harness::api::path_of;
use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{STOCK, Site, api};
use crate::support::{assert_mentions, violations, warning_with};

#[test]
fn every_kind_is_warned_against_enforce_even_where_warn_is_privileged() {
    let namespace = STOCK
        .namespace(json!({"plimsoll.dev/enforce": "baseline", "plimsoll.dev/warn": "privileged"}));
    let listener = container("app", json!({"ports": [{"containerPort": 9192}]}));
    let bad = pod(json!({"hostNetwork": true, "containers": [listener]}));
    for kind in WORKLOAD_KINDS {
        let reply = namespace.submit(&workload(kind, &bad));
        reply.ok();
        assert_eq!(
            violations(&reply.warnings),
            ["would violate PodSecurity \"baseline:latest\": host namespaces (hostNetwork=true), \
              hostPort (container \"app\" uses hostPort 9192)"],
            "{kind}"
        );
        assert_eq!(namespace.submit(&workload(kind, &pod(json!({})))).warnings, [""; 0], "{kind}");
    }
}

#[test]
fn a_claim_takes_the_place_of_a_volume_of_its_name() {
    let namespace = STOCK.enforcing("baseline");
    let pod = pod(json!({"volumes": [{"name": "data", "hostPath": {"path": "/data"}}]}));
    let set = workload("StatefulSet", &pod);
    warning_with(&namespace.submit(&set).warnings, &["hostPath volumes"]);

    let claim = json!({
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    });
    let reply = namespace.submit(&merged(set, json!({"spec": {"volumeClaimTemplates": [claim]}})));
    reply.ok();
    assert_eq!(violations(&reply.warnings), [""; 0]);
}

#[test]
fn deny_refuses_creates_and_template_changes_but_not_scaling_or_deletion() {
    let site = Site::start("workloads: deny");
    let namespace = site.namespace(json!({"plimsoll.dev/warn": "restricted"}));
    let stopped =
        merged(workload("StatefulSet", &host_pid_pod()), json!({"spec": {"replicas": 0}}));
    let path = path_of(&namespace.create(&stopped).ok());
    namespace.label(json!({"plimsoll.dev/enforce": "baseline"})).ok();
    namespace.await_denial(&host_pid_pod());

    for kind in WORKLOAD_KINDS {
        let denial = namespace.submit(&named("new", workload(kind, &host_pid_pod()))).refused(403);
        assert_mentions(&denial, &["\"baseline:latest\": host namespaces (hostPID=true)"]);
        // This one fails only `warn`.
        namespace.submit(&named("new", workload(kind, &pod(json!({}))))).ok();
    }

    api().patch(&path, &json!({"spec": {"replicas": 2}})).ok();
    api().patch(&format!("{path}/scale"), &json!({"spec": {"replicas": 3}})).ok();
    api().patch(&path, &json!({"metadata": {"labels": {"a": "b"}}})).ok();
    let template = |spec| json!({"spec": {"template": {"spec": spec}}});
    api().patch(&path, &template(json!({"hostIPC": true}))).refused(403);
    api().dry_run().patch(&path, &template(json!({"hostPID": null}))).ok();

    api().patch(&path, &json!({"metadata": {"finalizers": ["example.com/hold"]}})).ok();
    api().delete(&path).ok();
    api().patch(&path, &json!({"metadata": {"finalizers": null}})).ok();
}

/// Scaling a Deployment is an update of its ReplicaSet, made by the controller.
#[test]
fn deny_lets_an_old_deployment_scale() {
    let site = Site::start("workloads: deny");
    let namespace = site.namespace(json!({}));
    let path = path_of(&namespace.create(&workload("Deployment", &host_pid_pod())).ok());
    let await_pods = |count| until("pods", || namespace.pods().len(), |n| *n == count);
    await_pods(1);
    namespace.label(json!({"plimsoll.dev/enforce": "baseline"})).ok();
    namespace.await_denial(&host_pid_pod());
    api().patch(&path, &json!({"spec": {"replicas": 0}})).ok();
    await_pods(0);
}

#[test]
fn pods_that_only_the_built_in_will_refuse_count_too() {
    let site = Site::start("workloads: deny");
    let namespace = site.namespace(json!({
        "plimsoll.dev/enforce": "baseline", "pod-security.kubernetes.io/enforce": "baseline",
    }));
    api().create(&exemption(&site.name(), &namespace.name, allow_host_pid())).ok();
    let submit = || namespace.submit(&workload("Deployment", &host_pid_pod()));
    let reply = until("the exemption", submit, |reply| {
        reply.is_ok() || reply.message().contains("shadowed")
    });
    assert_mentions(&reply.refused(403), &["hostPID=true", "kubectl label"]);
}
