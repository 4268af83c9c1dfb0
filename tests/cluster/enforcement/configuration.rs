//! `--config`, `--standalone` and the other ways to start the server.

use serde_json::json;

use crate::harness::pki;
use crate::harness::plimsoll::Serve;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{Site, api};

#[test]
fn an_upstream_configuration_is_taken_as_it_is() {
    let site = Site::start(
        "apiVersion: pod-security.admission.config.k8s.io/v1\n\
         kind: PodSecurityConfiguration\n\
         defaults: {enforce: baseline, enforce-version: v1.30, warn: ''}\n\
         exemptions: {usernames: [trusted]}\n",
    );
    let namespace = site.namespace(json!({}));
    assert_mentions(&namespace.submit(&host_pid_pod()).refused(403), &["\"baseline:v1.30\""]);
    api()
        .impersonating("trusted", &["system:masters"])
        .create_in(&namespace.name, &host_pid_pod())
        .ok();
}

#[test]
fn a_bad_configuration_stops_start_up_naming_file_key_and_what_is_accepted() {
    for (config, words) in [
        ("defaults: {enforce: strict}", &["defaults.enforce", "strict", "baseline"][..]),
        ("defaults: {warn-version: '1.30'}", &["defaults.warn-version", "latest"]),
        ("default: {}", &["default", "defaults"]),
        ("manage: everything", &["manage", "labelled"]),
        ("workloads: refuse", &["workloads", "deny"]),
        ("patches: {fsGroup: sometimes}", &["patches.fsGroup", "safe"]),
        ("patches: {harden: [everything]}", &["patches.harden", "dropCapabilities"]),
        ("patches: {runAsUser: -1}", &["patches.runAsUser"]),
        ("tokens: {mode: strict}", &["tokens.mode", "enforce"]),
        ("exemptions: {namespaces: [a, a]}", &["exemptions.namespaces"]),
        ("exemptions: {usernames: ['']}", &["exemptions.usernames"]),
        ("manage: all\nmanage: labelled", &["manage"]),
        ("apiVersion: v1\nkind: ConfigMap", &["plimsoll.dev/v1"]),
        ("manage: [", &[]),
        ("patches: []", &["patches", "mapping"]),
        ("tokens: off", &["tokens", "mode: enforce"]),
        ("patches: {fsGroup: off}", &["patches.fsGroup", "never"]),
        ("manage: {all: null}", &["manage", "labelled"]),
    ] {
        let (code, output) = Serve::standalone("").config(config).failure();
        assert_eq!(code, Some(2), "{config}: {output}");
        assert_mentions(&output, &["config.yaml"]);
        assert_mentions(&output, words);
    }
}

#[test]
fn standalone_knows_the_given_objects_and_the_configured_defaults() {
    let manifests = [
        namespace("open", json!({"plimsoll.dev/enforce": "privileged"})),
        exemption("agents", "agents", allow_host_pid()),
    ];
    let manifests = manifests.map(|object| object.to_string()).join("\n---\n");
    let server = Serve::standalone(&manifests).config("defaults: {enforce: baseline}").start();
    for (namespace, allowed) in [("open", true), ("agents", true), ("other", false)] {
        let response = server.review("/validate", &pod_review(namespace, &host_pid_pod()));
        assert_eq!(response["allowed"], allowed, "{namespace}: {response}");
    }
}

#[test]
fn latest_means_the_clusters_own_version() {
    let probe = json!({"livenessProbe": {"tcpSocket": {"host": "example.com", "port": 80}}});
    let review = pod_review("any", &pod(json!({"containers": [container("app", probe)]})));
    for (version, allowed) in [("v1.33", true), ("v1.34", false)] {
        let serve = Serve::standalone("").config("defaults: {enforce: baseline}");
        let server = serve.args(&["--kube-version", version]).start();
        assert_eq!(server.review("/validate", &review)["allowed"], allowed, "{version}");
    }
}

#[test]
fn a_client_ca_shuts_out_callers_without_a_certificate() {
    let server = Serve::standalone("").client_ca().start();
    let review = pod_review("any", &pod(json!({})));
    assert_eq!(server.review("/validate", &review)["allowed"], true);
    let anonymous = pki::agent(None).post(server.url("/validate")).send(review.to_string());
    assert!(anonymous.is_err(), "{anonymous:?}");
}

#[test]
fn logs_are_json_and_hold_no_pod_bodies() {
    let mut server =
        Serve::standalone("").config("defaults: {enforce: restricted}\nmanage: all").start();
    let secret = container("app", json!({"env": [{"name": "PASSWORD", "value": "hunter2"}]}));
    for spec in [
        json!({"containers": [secret], "securityContext": {"runAsUser": 1000}}),
        json!({"containers": [secret], "hostPID": true}),
        json!({"containers": "hunter2"}),
    ] {
        for route in ["/mutate", "/validate"] {
            server.review(route, &pod_review("any", &pod(spec.clone())));
        }
    }
    assert_eq!(server.admin_get("/livez").0, 200);
    assert!(server.process.terminate().success());
    let log = server.process.log();
    assert!(!log.contains("hunter2"), "{log}");
    // Standard output, with its invitation, goes to the same file.
    let is_invitation = |line: &&str| line.is_empty() || line.contains("https://127.0.0.1");
    let events = log.lines().filter(|line| !is_invitation(line));
    let events: Vec<serde_json::Value> =
        events.map(|line| serde_json::from_str(line).expect(line)).collect();
    assert_eq!(events.iter().filter(|event| event["message"] == "denied").count(), 3, "{log}");
}
