//! What `policy` prints and reports. `tests/cluster/standby` tries the policy itself.

use serde_json::{Value, json};

use crate::sandbox::{ROOT, Run, Sandbox, piped};

const POLICY: &str = "policy --kube-version 1.34";
const SHOP: &str = "apiVersion: v1\nkind: Namespace\n\
    metadata: {name: shop, labels: {plimsoll.dev/enforce: restricted}}\n---\n";

fn exemption(name: &str, more: Value) -> String {
    let mut spec = json!({
        "reason": "r", "owner": "o", "match": {"namespaces": ["shop"]},
        "allow": [{"control": "hostNamespaces"}],
    });
    json_patch::merge(&mut spec, &more);
    let kind = "PodSecurityExemption";
    let object = json!({"apiVersion": "plimsoll.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    format!("{object}\n---\n")
}

/// An exemption for the host's namespaces that is more than a policy can hold.
fn too_large() -> Value {
    let entry = |number| {
        let values = Value::from_iter((0..60).map(|it| format!("a{number}.{it:0>250}")));
        json!({"control": "sysctls", "values": values})
    };
    json!({"allow": Value::from_iter((0..6).map(entry).chain([json!({"control": "hostNamespaces"})]))})
}

fn has_row(run: &Run, name: &str) -> bool {
    let objects: Vec<Value> = serde_saphyr::from_multiple(&run.stdout).unwrap();
    objects[0].to_string().contains(&format!(r#"dyn(\"{name}\")"#))
}

/// Named so that `make docs` runs it.
mod docs {
    use super::*;

    #[test]
    fn the_charts_rules_are_current() {
        let path = format!("{ROOT}/charts/plimsoll/files/standby-rules.yaml");
        let run = Sandbox::new().run("policy --standby-rules");
        if std::env::var_os("PLIMSOLL_UPDATE_DOCS").is_some() {
            std::fs::write(&path, &run.assert(0, "").stdout).unwrap();
        }
        let is_current = std::fs::read_to_string(path).unwrap() == run.stdout;
        assert!(
            is_current,
            "the chart's standby-rules.yaml is out of date: run `make docs deploy`"
        );
    }
}

#[test]
fn a_name_that_looks_like_cel_stays_text() {
    let run = piped(format!("{SHOP}{}", exemption("variables.spec", json!({}))), POLICY);
    assert!(has_row(run.assert(0, ""), "variables.spec"));
}

#[test]
fn the_order_of_the_input_changes_no_byte() {
    let (a, b) = (exemption("a", json!({})), exemption("b", json!({})));
    let (first, second) = (piped(format!("{SHOP}{a}{b}"), POLICY), piped(b + &a, POLICY));
    assert_eq!(first.assert(0, "").stdout, second.assert(0, "").stdout);
    assert!(has_row(&first, "a") && has_row(&first, "b"));
    assert!(!first.stdout.contains("paramKind"));
}

#[test]
fn what_is_not_carried_over_is_named() {
    let pinned = exemption("pinned", json!({"pins": [{"image": "app"}]}));
    let run = piped(pinned + &exemption("large", too_large()), POLICY);
    run.assert(1, "exemption \"large\" is left out: it takes more than");
    assert!(has_row(&run, "pinned") && !has_row(&run, "large"));

    let expires = "2999-01-01T00:00:00Z";
    piped(exemption("dated", json!({"expires": expires})), POLICY).assert(0, "in place");
    let debugging =
        json!({"expires": expires, "allow": [{"control": "privileged", "ephemeral": true}]});
    piped(exemption("oncall", debugging), POLICY).assert(1, "\"oncall\" will excuse no debug");

    let ended = json!({"expires": "2020-01-01T00:00:00Z", "pins": [{"image": "app"}]});
    assert!(!has_row(piped(exemption("ended", ended), POLICY).assert(0, ""), "ended"));

    let sandbox = Sandbox::new();
    sandbox.write("config.yaml", "defaults: {enforce: baseline}");
    sandbox
        .pipe(SHOP, &format!("{POLICY} - --config config.yaml"))
        .assert(1, "no plimsoll.dev/enforce label");
}

#[test]
fn bad_input_gives_no_policy() {
    let broken = exemption("broken", json!({"allow": [{"control": "hostNamespace"}]}));
    assert_eq!(piped(broken, POLICY).assert(2, "hostNamespaces").stdout, "");
    assert_eq!(piped(SHOP, "policy --level baseline").assert(2, "drop --level").stdout, "");
    assert_eq!(piped(SHOP, "policy").assert(2, "--kube-version").stdout, "");
}

#[test]
fn workloads_that_only_plimsoll_admits_are_named() {
    let pod = |name: &str, spec: Value| {
        let context = json!({
            "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"},
        });
        let mut pod = json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop"},
            "spec": {"containers": [{"name": "app", "image": "app", "securityContext": context}]},
        });
        json_patch::merge(&mut pod["spec"], &spec);
        format!("{pod}\n---\n")
    };
    let plain = json!({"securityContext": {"runAsUser": 1000}, "containers": [{"name": "app", "image": "app"}]});
    let host_ipc = json!([{"control": "hostNamespaces", "values": ["hostIPC"]}]);
    let input = [
        SHOP.to_owned(),
        exemption("a-large", too_large()),
        exemption("b-plain", json!({"allow": host_ipc})),
        pod("covered-twice", json!({"hostIPC": true})),
        pod("hardened", json!({})),
        pod("patched", plain),
        pod("under-large", json!({"hostPID": true})),
    ]
    .concat();
    let patches = "it passes only with patches";
    let large = "an admission policy cannot apply exemption \"a-large\"";

    let report = piped(&input, "scan --format json").assert(0, "").json();
    let workloads = report["namespaces"][0]["workloads"].as_array().unwrap();
    let waits: Value = workloads.iter().map(|it| it["waitsInOutage"].clone()).collect();
    assert_eq!(waits, json!([[], [], [patches], [large]]));
    assert!(piped(&input, "scan").stdout.contains(&format!("patched in shop: {patches}")));
    piped(&input, POLICY).assert(1, &format!("patched in shop will be refused: {patches}"));
}

#[test]
fn a_workload_that_is_admitted_today_and_would_be_refused_fails_the_export() {
    let pod = |spec: Value| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "shop"}, "spec": spec});
    let containers = json!([{"name": "app", "image": "app"}]);
    let patched = pod(json!({"securityContext": {"runAsUser": 1}, "containers": containers}));
    piped(format!("{SHOP}{patched}"), POLICY).assert(1, "Pod p in shop will be refused");
    let refused_already = pod(json!({"containers": containers}));
    piped(format!("{SHOP}{refused_already}"), POLICY).assert(0, "");
}
