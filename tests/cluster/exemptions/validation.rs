//! An exemption that cannot work is refused when it is written.

use serde_json::{Value, json};

use super::grant;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{STOCK, api, unique};

fn with_spec(name: &str, spec: &Value) -> Value {
    merged(exemption(name, "shop", allow_host_pid()), json!({"spec": spec}))
}

fn allowing(entry: Value) -> Value {
    json!({"allow": [entry]})
}

/// No webhook is called for these names, as when plimsoll is down.
#[test]
fn the_schema_alone_refuses_what_cannot_work() {
    let values =
        |control: &str, value: &str| allowing(json!({"control": control, "values": [value]}));
    let selector = |selector| json!({"match": {"namespaces": null, "namespaceSelector": selector}});
    api().dry_run().create(&with_spec("unseen", &json!({}))).ok();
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
    ] {
        let reply = api().dry_run().create(&with_spec("unseen", &spec));
        if reply.is_ok() {
            accepted.push(spec.to_string());
        } else {
            assert_mentions(&reply.refused(422), &[field]);
        }
    }
    assert!(accepted.is_empty(), "{accepted:#?}");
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
