//! Patches that would do harm, and pods that no kubelet starts.

use serde_json::{Value, json};

use crate::harness::plimsoll::Serve;
use crate::support::objects::*;
use crate::support::site::{STOCK, Site, api};
use crate::support::warning_with;

/// What a server that knows only these nodes does to a pod. The shared cluster has other tests'
/// Windows nodes, and its API server drops the newest fields.
fn mutation(config: &str, systems: &[&str], pod: &Value) -> (Value, String) {
    let node = |os: &&str| {
        let metadata = json!({"name": os, "labels": {"kubernetes.io/os": os}});
        json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
    };
    let shop = namespace("shop", json!({"plimsoll.dev/enforce": "baseline"}));
    let objects: Vec<_> = systems.iter().map(node).chain([shop]).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let server = Serve::standalone(&list.to_string()).config(config).start();
    let (mut patched, mut warnings) = (pod.clone(), String::new());
    for route in ["/mutate", "/validate"] {
        let response = server.review(route, &pod_review("shop", &patched));
        json_patch::patch(&mut patched, &patch_of(&response)).unwrap();
        warnings.extend(response.get("warnings").map(Value::to_string));
    }
    (patched, warnings)
}

#[test]
fn a_linux_pod_gains_a_selector_only_where_it_could_go_astray() {
    let declared = pod(json!({"os": {"name": "linux"}, "nodeSelector": {"pool": "db"}}));
    assert_eq!(mutation("{}", &["linux"], &declared), (declared.clone(), String::new()));
    for (config, systems) in
        [("{}", &["linux", "windows"][..]), ("patches: {defaultOS: linux}", &["linux"])]
    {
        let (patched, _) = mutation(config, systems, &declared);
        assert_eq!(patched["spec"]["nodeSelector"]["kubernetes.io/os"], "linux", "{config}");
    }
}

#[test]
fn fs_group_widens_no_private_key_and_overrides_no_mode() {
    let certificate = json!({"podCertificate": {"signerName": "a.test/s", "keyPath": "key.pem"}});
    for (source, harm) in [
        (
            json!({"projected": {"defaultMode": 0o400, "sources": [certificate]}}),
            Some("widen mode 0400"),
        ),
        (json!({"emptyDir": {"mode": 0o700}}), Some("override mode 0700")),
        (json!({"emptyDir": {}}), None),
    ] {
        let volumes = [token_volume(), merged(json!({"name": "other"}), source)];
        let (patched, warnings) = mutation(
            "{}",
            &[],
            &pod(json!({"securityContext": {"runAsUser": 1000}, "volumes": volumes})),
        );
        assert_eq!(
            patched["spec"]["securityContext"]["fsGroup"].is_null(),
            harm.is_some(),
            "{warnings}"
        );
        assert!(warnings.contains(harm.unwrap_or_default()), "{warnings}");
    }
}

#[test]
fn a_file_that_names_its_owner_is_readable_by_that_owner() {
    for (owner, is_unreadable) in [(1000, false), (2000, true)] {
        let volume = json!({"name": "s", "secret": {"secretName": "s", "defaultMode": 0o400, "defaultUser": owner}});
        let app = container("app", json!({"volumeMounts": [{"name": "s", "mountPath": "/s"}]}));
        let spec = json!({"securityContext": {"runAsUser": 1000}, "volumes": [volume], "containers": [app]});
        let (_, warnings) = mutation("{}", &[], &pod(spec));
        assert_eq!(warnings.contains("volumeUnreadable"), is_unreadable, "{warnings}");
    }
}

#[test]
fn the_default_uid_voids_no_granted_capability() {
    let site = Site::start("patches: {runAsUser: 1000}");
    let namespace = site.enforcing("restricted");
    let allow = json!([
        {"control": "capabilities", "values": ["NET_ADMIN"]},
        {"control": "runAsNonRoot", "containers": ["init"]},
    ]);
    api().create(&exemption(&site.name(), &namespace.name, allow)).ok();
    let init =
        container("init", json!({"securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}));
    let admitted = namespace.await_admission(&pod(json!({"initContainers": [init]}))).ok();
    assert_eq!(*effective(&admitted, "init", "runAsUser"), Value::Null);
    assert_eq!(*effective(&admitted, "app", "runAsUser"), 1000);
}

#[test]
fn a_pod_that_no_kubelet_starts_is_admitted_with_a_warning() {
    let namespace = STOCK.enforcing("privileged");
    let sysctl = |name: &str| json!({"sysctls": [{"name": name, "value": "1"}]});
    for (security, cause) in [
        (json!({"runAsNonRoot": true, "runAsUser": 0}), Some("as UID 0 under runAsNonRoot")),
        (sysctl("vm.max_map_count"), Some("vm.max_map_count")),
        (sysctl("net/core/somaxconn"), None),
        (json!({"runAsUser": 0}), None),
    ] {
        let reply = namespace.submit(&pod(json!({"securityContext": security})));
        reply.ok();
        match cause {
            Some(cause) => _ = warning_with(&reply.warnings, &[cause, "(neverStarts)"]),
            None => assert_eq!(reply.warnings, [""; 0]),
        }
    }
}
