//! An exemption holds back patches, but never at the cost of a pod's admission.

use serde_json::{Value, json};

use super::grant;
use crate::support::generator::Generator;
use crate::support::objects::*;
use crate::support::site::{Namespace, STOCK, Site, api, debug};

/// Waits until plimsoll has the entries, which come with one whose effect can be seen.
fn excuse(namespace: &Namespace, mut entries: Vec<Value>) {
    entries.push(json!({"control": "hostNamespaces"}));
    grant(namespace, entries.into(), json!({}));
    namespace.await_admission(&merged(
        pod_with_context(restricted_context()),
        json!({
            "metadata": {"name": "probe"}, "spec": {"hostPID": true},
        }),
    ));
}

#[test]
fn a_windows_pod_is_still_admitted_when_its_linux_fields_are_excused() {
    let namespace = STOCK.enforcing("restricted");
    excuse(&namespace, vec![json!({"control": "linuxFieldsOnWindows"})]);
    // Its hostPID is excused too, and only therefore removed.
    let context = json!({
        "runAsUser": 1000, "runAsNonRoot": true, "windowsOptions": {"runAsUserName": "ContainerUser"},
    });
    for os in [Value::Null, json!({"name": "windows"})] {
        let selector = json!({"kubernetes.io/os": "windows"});
        let pod = pod(
            json!({"os": os, "nodeSelector": selector, "hostPID": true, "securityContext": context}),
        );
        assert_eq!(namespace.submit(&pod).ok()["spec"]["os"]["name"], "windows");
    }
}

#[test]
fn plain_debugging_still_works_when_root_is_excused() {
    let namespace = STOCK.enforcing("restricted");
    excuse(&namespace, vec![json!({"control": "runAsNonRoot", "ephemeral": true})]);
    let stored = namespace.create(&pod_with_context(json!({"runAsUser": 1000}))).ok();
    let debugged = debug(api(), &stored, container("shell", json!({}))).ok();
    assert_eq!(*effective(&debugged, "shell", "runAsUser"), 1000);
}

#[test]
fn only_the_container_that_needs_a_uid_gets_one() {
    let site = Site::start("patches: {runAsUser: 5000}");
    let namespace = site.enforcing("restricted");
    let for_init = |control| json!({"control": control, "containers": ["init"]});
    let entries = ["dropCapabilities", "allowPrivilegeEscalation", "seccompProfile"].map(for_init);
    excuse(&namespace, [&entries[..], &[json!({"control": "runAsNonRoot"})]].concat());
    let stored =
        namespace.submit(&pod(json!({"initContainers": [container("init", json!({}))]}))).ok();
    assert_eq!(container_of(&stored, "init").get("securityContext"), None);
    assert_eq!(*effective(&stored, "app", "runAsUser"), 5000);
}

#[test]
fn an_entry_for_another_container_holds_back_nothing() {
    let namespace = STOCK.enforcing("baseline");
    let for_other = |control| json!({"control": control, "containers": ["other"]});
    excuse(&namespace, vec![for_other("volumeUnreadable"), for_other("osUnpinned")]);
    let spec = json!({"os": {"name": "linux"}, "volumes": [token_volume()]});
    let pod = merged(pod_with_context(json!({"runAsUser": 1000})), json!({"spec": spec}));
    // The selector is added only once a Windows node is known.
    crate::support::site::node("windows", json!({}));
    let is_placed = |spec: &serde_json::Value| spec["nodeSelector"]["kubernetes.io/os"] == "linux";
    let spec = crate::harness::wait::until(
        "a selector",
        || namespace.submit(&pod).ok()["spec"].take(),
        is_placed,
    );
    assert_eq!(spec["securityContext"]["fsGroup"], 1000);
}

#[test]
fn no_exemption_turns_a_patched_pod_away() {
    const CONTROLS: [&str; 9] = [
        "runAsNonRoot",
        "dropCapabilities",
        "allowPrivilegeEscalation",
        "seccompProfile",
        "runAsUser",
        "linuxFieldsOnWindows",
        "windowsFieldsOnLinux",
        "osUnpinned",
        "volumeUnreadable",
    ];
    let config = "patches: {runAsUser: 65532, defaultOS: linux}";
    let site = Site::start(config);
    let plain = site.enforcing("restricted");
    let excused = CONTROLS.map(|control| {
        let namespace = site.enforcing("restricted");
        excuse(&namespace, vec![json!({"control": control})]);
        (control, namespace)
    });
    let mut generator = Generator::seeded();
    let pods = (0..150).map(|_| generator.placed_pod()).chain([pod(json!({}))]);
    let admitted: Vec<_> = pods.filter(|pod| plain.submit(pod).is_ok()).collect();
    assert!(admitted.len() >= 5, "only {} pods were admitted", admitted.len());
    for (control, namespace) in &excused {
        for pod in &admitted {
            let reply = namespace.submit(pod);
            assert!(reply.is_ok(), "{control}: {}\n{pod}", reply.message());
        }
    }
}
