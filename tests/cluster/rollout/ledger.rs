//! The auditor's page.

use serde_json::{Value, json};

use super::{by_name, column, run};
use crate::harness::api::{items, path_of};
use crate::harness::chart::Release;
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::pki;
use crate::harness::stub::StubWebhook;
use crate::harness::wait::until;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, STOCK, api};

#[test]
fn a_value_is_needed_until_its_last_pod_and_template_are_gone() {
    let namespace = STOCK.enforcing("baseline");
    let name = &namespace.name;
    let allow =
        json!([{"control": "hostNamespaces", "values": ["hostPID", "hostIPC", "hostNetwork"]}]);
    api().create(&exemption(name, name, allow)).ok();
    namespace.await_denial(&pod_with_context(json!({"privileged": true})));
    namespace.await_admission(&host_pid_pod());
    let live = namespace.create(&host_pid_pod()).ok();
    let nightly = workload("CronJob", &pod(json!({"hostIPC": true})));
    let nightly = namespace.create(&merged(nightly, json!({"spec": {"suspend": true}}))).ok();

    let call = |format| {
        run(&CLUSTER.kubeconfig, &format!("exemptions -n {name} --format {format}")).exiting(0)
    };
    let entry = || by_name(&call("json").json()["exemptions"], name).clone();
    assert_eq!(column(&entry()["grants"], "needed"), [true, true, false]);
    assert_mentions(
        &call("text --details").stdout,
        &["hostNetwork  [NOT NEEDED]", "hostIPC  [needed by 1", "platform"],
    );

    let finished = json!({"status": {"phase": "Succeeded"}});
    api().patch(&format!("{}/status", path_of(&live)), &finished).ok();
    assert_eq!(column(&entry()["grants"], "needed"), [false, true, false]);
    api().delete(&path_of(&nightly)).ok();
    assert_eq!(column(&entry()["grants"], "needed"), [false; 3]);
    until("the use to be written", entry, |entry| entry["uses"] == 1);
}

#[test]
fn a_lowered_namespace_shows_who_lowered_it_and_why() {
    let namespace = STOCK.enforcing("restricted");
    let metadata = json!({
        "labels": {"plimsoll.dev/enforce": "privileged"},
        "annotations": {"plimsoll.dev/reason": "Until the CNI is fixed."},
    });
    api().patch(&namespace.path(), &json!({"metadata": metadata})).ok();
    let call = format!("exemptions --format json -n {}", namespace.name);
    let ledger = run(&CLUSTER.kubeconfig, &call).exiting(0).json();
    let entry = by_name(&ledger["namespaces"], &namespace.name);
    assert_eq!(entry["escapes"], json!(["privileged", "lowered"]));
    assert_eq!([&entry["loweredBy"], &entry["reason"]], ["admin", "Until the CNI is fixed."]);
    assert!(entry["loweredAt"].is_string() && entry["loweredFrom"].is_string());
}

#[test]
fn the_charts_exclusions_and_configuration_are_found() {
    let cluster = ControlPlane::start(Options::default());
    let api = &cluster.api;
    let baseline = json!({"plimsoll.dev/enforce": "baseline"});
    for name in ["gate", "legacy", "shop"] {
        api.namespace(name, baseline.clone());
        api.create_in(name, &host_pid_pod()).ok();
    }
    let release =
        Release::with("config: {exemptions: {namespaces: [legacy], usernames: [breakglass]}}");
    let stub = StubWebhook::start(|_| json!({"allowed": true}));
    let mut webhooks = release.only("ValidatingWebhookConfiguration").clone();
    for webhook in webhooks["webhooks"].as_array_mut().unwrap() {
        webhook["clientConfig"] = json!({"url": stub.url, "caBundle": pki::ca_bundle()});
    }
    api.create(&webhooks).ok();
    let call = |command| run(&cluster.kubeconfig, command);
    assert_mentions(&call("exemptions").stderr, &["cannot read plimsoll's ConfigMap"]);
    api.create(release.only("ConfigMap")).ok();

    let ledger = call("exemptions --format json").exiting(0).json();
    assert_eq!(ledger["usernames"], json!(["breakglass"]));
    let escapes = |it: &Value| (it["name"].as_str().unwrap().to_owned(), it["escapes"].clone());
    let escapes = Value::from_iter(items(&ledger["namespaces"]).iter().map(escapes));
    assert_eq!(escapes["gate"], json!(["webhook-excluded"]));
    assert_eq!(escapes["kube-system"], json!(["privileged-by-default", "webhook-excluded"]));
    assert_eq!(escapes["default"], json!(["privileged-by-default"]));
    assert_eq!(escapes["legacy"], json!(["statically-exempt"]));
    assert_eq!(escapes["shop"], Value::Null);

    let scan = call("scan --format json -n legacy,shop").exiting(1).json();
    assert_eq!(column(&scan["namespaces"], "status"), ["ready", "needs-exemptions"]);
    let advice = call("recommend --reason r --owner o").exiting(0).stdout;
    assert_mentions(&advice, &["Leave gate as it is: it is excluded from the webhook"]);
}
