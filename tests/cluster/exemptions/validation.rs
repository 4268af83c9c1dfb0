//! An exemption that cannot work is refused when it is written.

use serde_json::{Value, json};

use super::grant;
use crate::harness::api::path_of;
use crate::harness::plimsoll;
use crate::harness::wait::until;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{STOCK, api, unique};

fn with_spec(name: &str, spec: &Value) -> Value {
    merged(exemption(name, "shop", allow_host_pid()), json!({"spec": spec}))
}

fn allowing(entry: Value) -> Value {
    json!({"allow": [entry]})
}

fn refusal_by_check(exemption: &Value) -> Option<String> {
    let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    std::fs::write(&file, exemption.to_string()).unwrap();
    let output = plimsoll::command().arg("check").arg(file.path()).output().unwrap();
    (output.status.code() == Some(2)).then(|| String::from_utf8(output.stderr).unwrap())
}

/// No webhook is called for these names, as when plimsoll is down.
#[test]
fn the_schema_alone_refuses_what_cannot_work_and_so_does_check() {
    let pin = |fields| json!({"pins": [merged(json!({"image": "app"}), fields)]});
    let mount = |fields| pin(json!({"mounts": [merged(json!({"path": "/a"}), fields)]}));
    let long = |length| "é".repeat(length);
    let ports = |count| Vec::from_iter((1..=count).map(|port: u32| port.to_string()));
    let at_the_limits = json!({
        "reason": long(4096), "owner": long(256), "link": long(2048), "expires": "2030-01-01t00:00:00.5+01:00",
        "allow": vec![json!({"control": "hostPorts", "values": ports(64)}); 64],
        "pins": vec![json!({"image": "app"}); 64],
    });
    for spec in [
        at_the_limits,
        pin(json!({"envFrom": ["a*", "settings-*", "a.b.*"]})),
        json!({"match": {"userNamespace": false, "runtimeClasses": ["kata"]}}),
        pin(json!({"mounts": vec![json!({"path": long(256), "type": "nfs"}); 128]})),
    ] {
        api().dry_run().create(&with_spec("unseen", &spec)).ok();
        assert_eq!(refusal_by_check(&with_spec("unseen", &spec)), None);
    }
    let values =
        |control: &str, value: &str| allowing(json!({"control": control, "values": [value]}));
    let selector = |selector| json!({"match": {"namespaces": null, "namespaceSelector": selector}});
    let mut accepted = Vec::new();
    for (spec, field) in [
        (json!({"reason": null}), "reason"),
        (json!({"reason": ""}), "reason"),
        (json!({"owner": null}), "owner"),
        (json!({"owner": " "}), "owner"),
        (json!({"expires": "next week"}), "expires"),
        (json!({"match": null}), "match"),
        (json!({"match": {"namespaces": null, "serviceAccounts": ["agent"]}}), "match"),
        (json!({"match": {"namespaces": []}}), "match"),
        (selector(json!({})), "match"),
        (selector(json!({"matchLabels": {}})), "match"),
        (selector(json!({"matchExpressions": [{"key": "a", "operator": "Like"}]})), "operator"),
        (selector(json!({"matchLabels": {"app": "web-*"}})), "matchLabels"),
        (selector(json!({"matchExpressions": [{"key": "a b", "operator": "Exists"}]})), "key"),
        (allowing(json!({"control": "privileged", "images": ["https://r.test/x"]})), "images"),
        (allowing(json!({"control": "privileged", "images": ["@sha256:ab"]})), "images"),
        (json!({"allow": []}), "allow"),
        (allowing(json!({"control": "hostNetwork"})), "control"),
        (allowing(json!({"control": "osConflict"})), "control"),
        (allowing(json!({"control": "privileged", "readOnly": true})), "allow"),
        (values("privileged", "true"), "allow"),
        (values("hostNamespaces", "hostUsers"), "allow"),
        (values("hostPorts", "http"), "allow"),
        (values("hostPorts", "70000"), "allow"),
        (values("hostPorts", "9000-80"), "allow"),
        (values("restrictedVolumes", "nsf"), "allow"),
        (values("hostPathVolumes", "var/log"), "allow"),
        (values("restrictedVolumes", "hostPath"), "allow"),
        (values("seccompProfile", "unconfinned"), "allow"),
        (values("hostPathVolumes", "/var/log/../../etc"), "allow"),
        (json!({"expires": "2030-01-01T00:00Z"}), "expires"),
        (json!({"expires": "2030-01-01 00:00:00Z"}), "expires"),
        (json!({"expires": "2030-01-01T00:00:00+01"}), "expires"),
        (json!({"expires": "2030-12-31T23:59:60Z"}), "expires"),
        (json!({"reason": long(4097)}), "reason"),
        (json!({"owner": long(257)}), "owner"),
        (json!({"link": long(2049)}), "link"),
        (values("sysctls", &long(257)), "values"),
        (allowing(json!({"control": "hostPorts", "values": ports(69)})), "values"),
        (json!({"allow": vec![json!({"control": "privileged"}); 65]}), "allow"),
        (
            selector(
                json!({"matchExpressions": vec![json!({"key": "a", "operator": "Exists"}); 65]}),
            ),
            "matchExpressions",
        ),
        (json!({"match": {"users": []}}), "users"),
        (json!({"match": {"users": ["*"]}}), "users"),
        (json!({"match": {"groups": ["sre "]}}), "groups"),
        (json!({"pins": []}), "pins"),
        (json!({"pins": vec![json!({"image": "app"}); 65]}), "pins"),
        (pin(json!({"image": null})), "image"),
        (pin(json!({"image": "https://r.test/app"})), "image"),
        (pin(json!({"container": "App"})), "container"),
        (pin(json!({"command": []})), "command"),
        (pin(json!({"args": []})), "args"),
        (pin(json!({"env": []})), "env"),
        (pin(json!({"env": ["=1"]})), "env"),
        (pin(json!({"env": ["LD_*"]})), "env"),
        (pin(json!({"envFrom": []})), "envFrom"),
        (pin(json!({"envFrom": ["*"]})), "envFrom"),
        (pin(json!({"envFrom": ["*-settings"]})), "envFrom"),
        (mount(json!({"secret": "keys-**"})), "secret"),
        (mount(json!({"configMap": "a-.*"})), "configMap"),
        (json!({"match": {"runtimeClasses": []}}), "runtimeClasses"),
        (json!({"match": {"runtimeClasses": ["kata-*"]}}), "runtimeClasses"),
        (json!({"match": {"runtimeClasses": ["Kata"]}}), "runtimeClasses"),
        (json!({"match": {"userNamespace": "yes"}}), "userNamespace"),
        (json!({"match": {"userNamespace": true}}), "can never match"),
        (
            json!({"match": {"userNamespace": true}, "allow": [{"control": "windowsHostProcess"}]}),
            "can never match",
        ),
        (pin(json!({"exec": []})), "exec"),
        (pin(json!({"exec": [[]]})), "exec"),
        (pin(json!({"workingDir": ""})), "workingDir"),
        (pin(json!({"mounts": []})), "mounts"),
        (pin(json!({"mounts": vec![json!({"path": "/a", "type": "nfs"}); 129]})), "mounts"),
        (mount(json!({})), "exactly one"),
        (mount(json!({"secret": "a", "type": "secret"})), "exactly one"),
        (mount(json!({"type": "emptydir"})), "type"),
        (mount(json!({"configMap": "Agent"})), "configMap"),
        (mount(json!({"hostPath": "/var/*"})), "hostPath"),
        (mount(json!({"hostPath": "/var/../etc"})), "can never match"),
        (mount(json!({"secret": "a", "subPath": "/key"})), "can never match"),
        (mount(json!({"secret": "a", "path": long(257)})), "path"),
    ] {
        let refusal = refusal_by_check(&with_spec("unseen", &spec));
        assert_mentions(&refusal.unwrap_or_else(|| panic!("check takes {spec}")), &[field]);
        let reply = api().dry_run().create(&with_spec("unseen", &spec));
        if reply.is_ok() {
            accepted.push(spec.to_string());
        } else {
            assert_mentions(&reply.refused(422), &[field]);
        }
    }
    assert!(accepted.is_empty(), "{accepted:#?}");
}

#[test]
fn an_exemption_without_a_name_is_an_error() {
    let nameless = merged(with_spec("unseen", &json!({})), json!({"metadata": {"name": null}}));
    assert_mentions(&refusal_by_check(&nameless).unwrap(), &["metadata.name"]);
}

/// With a no-break space, which the schema's patterns do not know for white space.
fn pasted_from_a_page() -> Value {
    json!({"control": "capabilities", "values": ["NET_ADMIN\u{a0}"]})
}

#[test]
fn the_webhook_refuses_what_the_schema_lets_through() {
    let reply = api().create(&with_spec(&STOCK.name(), &allowing(pasted_from_a_page())));
    assert_mentions(&reply.refused(422), &["spec.allow[0].values[0]", "NET_ADMIN"]);
    for (spec, cause) in [
        (json!({"match": {"podSelector": {"matchLabels": {"a b": "c"}}}}), "not a label's key"),
        (json!({"expires": "9999-12-31T23:59:59Z"}), "leave it out for no expiry"),
    ] {
        assert_mentions(&api().create(&with_spec(&STOCK.name(), &spec)).refused(422), &[cause]);
    }
}

#[test]
fn an_unreadable_exemption_grants_nothing_and_disturbs_no_other() {
    let namespace = STOCK.enforcing("baseline");
    let allow = json!([{"control": "hostNamespaces"}, pasted_from_a_page()]);
    api().create(&exemption(&unique("unseen"), &namespace.name, allow)).ok();
    grant(&namespace, json!([{"control": "privileged"}]), json!({}));
    // Exemptions arrive in order, so plimsoll now has both.
    namespace.await_admission(&pod_with_context(json!({"privileged": true})));
    namespace.submit(&host_pid_pod()).refused(403);
}

/// These requests ask for no strict validation, under which the API server would drop unknown keys.
#[test]
fn a_misspelt_key_never_widens_an_exemption() {
    let namespace = STOCK.enforcing("baseline");
    let selector = json!({"podSelector": {"matchlabels": {"app": "agent"}}});
    let mount = json!({"path": "/a", "type": "emptyDir", "subpath": "b"});
    for (change, key) in [
        (
            json!({"spec": allowing(json!({"control": "hostNamespaces", "value": ["hostIPC"]}))}),
            "value",
        ),
        (json!({"spec": {"match": {"serviceAccount": ["agent"]}}}), "serviceAccount"),
        (json!({"spec": {"match": selector}}), "matchlabels"),
        (json!({"spec": {"expiry": "2020-01-01T00:00:00Z"}}), "expiry"),
        (json!({"spec": {"pins": [{"image": IMAGE, "containers": ["agent"]}]}}), "containers"),
        (json!({"spec": {"pins": [{"image": IMAGE, "mounts": [mount]}]}}), "subpath"),
        (json!({"pins": [{"image": "agent"}]}), "pins"),
    ] {
        let misspelt =
            |name: &str| merged(exemption(name, &namespace.name, allow_host_pid()), change.clone());
        assert_mentions(
            &api().create(&misspelt(&STOCK.name())).refused(422),
            &[key, "unknown field"],
        );

        let path = path_of(&api().create(&misspelt(&unique("unseen"))).ok());
        let active = || api().get(&path).ok()["status"]["conditions"][0].clone();
        let active = until("the status", active, |it| it["status"] == "False");
        assert_mentions(active["message"].as_str().unwrap(), &[key]);
        namespace.submit(&host_pid_pod()).refused(403);
    }
}
