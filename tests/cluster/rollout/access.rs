//! Kubeconfigs, and readers who may not read everything.

use serde_json::{Value, json};

use super::{by_name, column, kubeconfig_of, run};
use crate::harness::api::{Reply, path_of};
use crate::harness::process::{Scratch, free_port};
use crate::harness::wait::until;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, Namespace, api, permit, unique};

/// Lets a user list in one namespace what the role `view` allows.
fn let_view(user: &str, namespace: &Namespace) {
    let version = "rbac.authorization.k8s.io/v1";
    let rules = json!([
        {"apiGroups": [""], "resources": ["pods", "replicationcontrollers", "namespaces"], "verbs": ["get", "list"]},
        {"apiGroups": ["apps", "batch"], "resources": ["*"], "verbs": ["list"]},
    ]);
    namespace
        .create(&named(user, json!({"apiVersion": version, "kind": "Role", "rules": rules})))
        .ok();
    let binding = json!({
        "apiVersion": version, "kind": "RoleBinding",
        "roleRef": {"kind": "Role", "name": user}, "subjects": [{"kind": "User", "name": user}],
    });
    namespace.create(&named(user, binding)).ok();
    let reader = api().impersonating(user, &[]);
    until("the role to apply", || reader.get(&namespace.path()), Reply::is_ok);
}

fn kubeconfig_as(user: &str, namespace: &str, scratch: &Scratch) -> String {
    let mut config = kubeconfig_of(&CLUSTER);
    config["users"][0]["user"]["as"] = json!(user);
    config["contexts"][0]["context"]["namespace"] = json!(namespace);
    scratch.write("kubeconfig", config.to_string())
}

#[test]
fn what_may_not_be_read_is_named_and_never_called_ready() {
    let (user, scratch) = (unique("reader"), Scratch::default());
    let [open, shut] =
        ["open", "shut"].map(|it| Namespace::new(unique(it), json!({"reader": user})));
    open.create(&pod(json!({}))).ok();
    shut.create(&host_pid_pod()).ok();
    let_view(&user, &open);
    let kubeconfig = kubeconfig_as(&user, &open.name, &scratch);
    let scan =
        |flags: &str| run(&kubeconfig, &format!("scan --level baseline --format json {flags}"));

    let own = scan(&format!("-n {}", open.name)).exiting(0);
    assert_eq!(column(&own.json()["namespaces"], "status"), ["ready"]);
    assert_mentions(&own.stderr, &["warning: not allowed to list podsecurityexemptions"]);
    // An exemption that this user cannot see may cover it.
    let excused = open.create(&named("excused", host_pid_pod())).ok();
    let doubted = scan(&format!("-n {}", open.name)).exiting(0).json();
    assert_eq!(column(&doubted["namespaces"], "status"), ["unknown"]);
    assert_eq!(by_name(&doubted["namespaces"][0]["workloads"], "excused")["status"], "unknown");
    let strict = scan(&format!("-n {} --strict", open.name)).exiting(2);
    assert_mentions(&strict.stderr, &["a status is unknown"]);
    api().delete(&path_of(&excused)).ok();
    scan(&format!("-n {} --strict", open.name)).exiting(0);
    let unnamed = scan("").exiting(2);
    assert_eq!(column(&unnamed.json()["namespaces"], "name"), [&*open.name]);
    assert_mentions(&unnamed.stderr, &["not allowed to list namespaces", "--namespace"]);
    let other = scan(&format!("-n {}", shut.name)).exiting(2).json();
    assert_eq!(other["namespaces"][0]["enforce"], Value::Null);
    assert_mentions(&run(&kubeconfig, "exemptions").exiting(2).stderr, &["podsecurityexemptions"]);

    permit(
        api(),
        &user,
        json!({"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list"]}),
    );
    let both = scan(&format!("-l reader={user}")).exiting(2);
    assert_mentions(&both.stderr, &[&format!("list any workload in namespace {}\n", shut.name)]);
    let namespaces = &both.json()["namespaces"];
    assert_eq!(column(namespaces, "status"), ["ready", "unknown"]);
    assert_eq!(by_name(namespaces, &shut.name)["floor"], Value::Null);

    let call = format!("recommend --level baseline --reason r --owner o -l reader={user}");
    let advice = run(&kubeconfig, &call).exiting(2).stdout;
    assert_mentions(
        &advice,
        &[&format!("namespace {} ", open.name), &format!("Leave {}", shut.name)],
    );
    assert!(!advice.contains(&format!("namespace {}", shut.name)));

    // An exemption must not look idle just because its pods are out of sight.
    api().create(&exemption(&shut.name, &shut.name, allow_host_pid())).ok();
    let exemptions = json!({"apiGroups": ["plimsoll.dev"], "resources": ["podsecurityexemptions"], "verbs": ["list"]});
    permit(api(), &user, exemptions);
    let ledger =
        run(&kubeconfig, &format!("exemptions --format json -l reader={user}")).exiting(2).json();
    assert_eq!(
        column(&by_name(&ledger["exemptions"], &shut.name)["grants"], "needed"),
        [&Value::Null]
    );
}

#[test]
fn advice_to_a_reader_replaces_no_exemption_and_lowers_no_floor() {
    let (user, scratch) = (unique("reader"), Scratch::default());
    let namespace = Namespace::new(unique("floored"), json!({}));
    namespace.create(&host_pid_pod()).ok();
    namespace.label(json!({"pod-security.kubernetes.io/enforce": "baseline"})).ok();
    let_view(&user, &namespace);
    let (name, kubeconfig) = (&namespace.name, kubeconfig_as(&user, &namespace.name, &scratch));
    let call = format!("recommend --level baseline --reason r --owner o -n {name}");
    let advice = run(&kubeconfig, &call).exiting(0).stdout;
    assert_mentions(&advice, &[&format!("name: {name}.default-20"), "may be excluded"]);
    assert!(!advice.contains("kubectl label"), "{advice}");
}

#[test]
fn the_context_chooses_the_cluster_for_the_scan_and_for_its_label_commands() {
    let (namespace, scratch) = (Namespace::new(unique("context"), json!({})), Scratch::default());
    let mut config = kubeconfig_of(&CLUSTER);
    let server = format!("https://127.0.0.1:{}", free_port());
    let down = merged(
        config["clusters"][0].clone(),
        json!({"name": "down", "cluster": {"server": server}}),
    );
    config["clusters"].as_array_mut().unwrap().push(down);
    let context = json!({"name": "down", "context": {"cluster": "down", "user": "test"}});
    config["contexts"].as_array_mut().unwrap().push(context);
    config["current-context"] = json!("down");
    let kubeconfig = scratch.write("two", config.to_string());

    let failed = run(&kubeconfig, "scan").exiting(2);
    assert_mentions(&failed.stderr, &[&server, "refused"]);
    assert_eq!(failed.stdout, "");
    assert_mentions(&run(&kubeconfig, "scan --context typo").exiting(2).stderr, &["typo"]);
    let flags = format!("--kubeconfig {kubeconfig} --context test");
    let call = format!("recommend --reason r --owner o -n {} {flags}", namespace.name);
    assert!(run(&scratch.path("absent"), &call).exiting(0).stdout.ends_with(&format!("{flags}\n")));
}
