//! Ephemeral containers.

use serde_json::json;

use super::ownership::{claim, mounting};
use crate::harness::api::path_of;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, STOCK, Site, api, debug};
use crate::support::{assert_mentions, warning_with};

#[test]
fn plain_kubectl_debug_works_under_restricted_twice_in_a_row() {
    let namespace = STOCK.enforcing("restricted");
    let stored = namespace.create(&pod_with_context(json!({"runAsUser": 1000}))).ok();
    for name in ["first", "second"] {
        let mut kubectl = CLUSTER.kubectl();
        kubectl.args([
            "debug",
            "p",
            "--image=busybox",
            "--namespace",
            &namespace.name,
            "--container",
            name,
        ]);
        let output = kubectl.output().unwrap();
        assert!(output.status.success(), "{output:?}");

        let pod = api().get(&path_of(&stored)).ok();
        assert_eq!(*effective(&pod, name, "runAsUser"), 1000);
        assert_eq!(*effective(&pod, name, "runAsNonRoot"), true);
        assert_eq!(*effective(&pod, name, "allowPrivilegeEscalation"), false);
    }
}

#[test]
fn a_debug_container_takes_its_targets_uid_wherever_it_is_listed() {
    let namespace = STOCK.enforcing("restricted");
    let user = |name, uid: u32| container(name, json!({"securityContext": {"runAsUser": uid}}));
    let stored = namespace
        .create(&pod(json!({"containers": [user("app", 1000), user("proxy", 1337)]})))
        .ok();
    for (name, target, uid) in [("first", "proxy", 1337), ("second", "app", 1000)] {
        let reply = debug(api(), &stored, container(name, json!({"targetContainerName": target})));
        assert_eq!(*effective(&reply.ok(), name, "runAsUser"), uid);
        warning_with(&reply.warnings, &[name]);
    }
    let denial = debug(api(), &stored, container("aimless", json!({}))).refused(403);
    assert_mentions(&denial, &["runAsNonRoot", "\"aimless\""]);
}

#[test]
fn under_baseline_it_takes_a_uid_only_to_read_a_token() {
    let namespace = STOCK.enforcing("baseline");
    let stored = namespace.create(&mounting(&[token_volume(), claim()])).ok();
    let reader =
        container("reader", json!({"volumeMounts": [{"name": "token", "mountPath": "/token"}]}));
    let reader = merged(reader, json!({"securityContext": {"runAsNonRoot": true}}));
    assert_eq!(*effective(&debug(api(), &stored, reader).ok(), "reader", "runAsUser"), 1338);

    let mounts = json!([{"name": "token", "mountPath": "/token"}]);
    let admin = container(
        "admin",
        json!({"volumeMounts": mounts, "securityContext": {"privileged": true}}),
    );
    let open = STOCK.enforcing("privileged").create(&mounting(&[token_volume(), claim()])).ok();
    assert!(effective(&debug(api(), &open, admin).ok(), "admin", "runAsUser").is_null());

    let pod = debug(api(), &stored, container("plain", json!({}))).ok();
    assert_eq!(container_of(&pod, "plain").get("securityContext"), None);
}

#[test]
fn a_debug_container_on_windows_gets_no_linux_fields() {
    let namespace = STOCK.enforcing("restricted");
    let context =
        json!({"runAsNonRoot": true, "windowsOptions": {"runAsUserName": "ContainerUser"}});
    let stored =
        namespace.create(&pod(json!({"os": {"name": "windows"}, "securityContext": context}))).ok();
    let pod = debug(api(), &stored, container("shell", json!({}))).ok();
    assert_eq!(container_of(&pod, "shell").get("securityContext"), None);
}

#[test]
fn with_no_uid_to_lend_under_an_inherited_run_as_non_root_it_says_so() {
    let pod = pod(json!({"securityContext": {"runAsNonRoot": true}}));
    let stored = STOCK.enforcing("restricted").create(&pod).ok();
    let reply = debug(api(), &stored, container("shell", json!({})));
    warning_with(&reply.warnings, &["runAsUser", "will not start"]);

    let site = Site::start("patches: {runAsUser: 65532}");
    let stored = site.enforcing("restricted").create(&pod).ok();
    let debugged = debug(api(), &stored, container("shell", json!({}))).ok();
    assert_eq!(*effective(&debugged, "shell", "runAsUser"), 65532);
}

/// From kubectl 1.36, `general` is the default.
#[test]
fn a_refused_profile_is_told_of_one_that_passes() {
    for upstream in ["privileged", "baseline"] {
        let namespace = STOCK.namespace(json!({
            "plimsoll.dev/enforce": "restricted", "pod-security.kubernetes.io/enforce": upstream,
        }));
        namespace.create(&pod_with_context(json!({"runAsUser": 1000}))).ok();
        let debug_with = |profile: &str| {
            let mut kubectl = CLUSTER.kubectl();
            kubectl.args([
                "debug",
                "p",
                "--image=busybox",
                "--namespace",
                &namespace.name,
                profile,
            ]);
            kubectl.output().unwrap()
        };
        let refused = debug_with("--profile=general");
        assert!(!refused.status.success(), "{refused:?}");
        let said = String::from_utf8(refused.stderr).unwrap();
        assert_eq!(
            said.matches("kubectl debug --profile=baseline would pass").count(),
            1,
            "{said}"
        );
        assert!(debug_with("--profile=baseline").status.success());
    }
}
