//! Uses, conditions and events.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::{grant, in_seconds, name_of};
use crate::harness::api::{items, path_of};
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::harness::process::free_port;
use crate::harness::stub::StubWebhook;
use crate::harness::wait::until;
use crate::harness::webhooks::{Webhooks, rule};
use crate::support::objects::*;
use crate::support::site::{CLUSTER, Namespace, STOCK, Site, api, unique};
use crate::support::{assert_mentions, warning_with};

fn status(exemption: &Value) -> Value {
    api().get(&path_of(exemption)).ok()["status"].take()
}

#[track_caller]
pub fn await_uses(exemption: &Value, uses: u64) -> Value {
    let status =
        until("uses", || status(exemption), |status| status["uses"].as_u64() >= Some(uses));
    assert_eq!(status["uses"], uses);
    status
}

#[track_caller]
fn await_condition(exemption: &Value, kind: &str, value: &str) {
    let holds = |status: &Value| {
        items(&status["conditions"]).iter().any(|c| c["type"] == kind && c["status"] == value)
    };
    until(&format!("{kind}={value}"), || status(exemption), holds);
}

#[track_caller]
fn await_event(exemption: &Value, reason: &str) {
    let selector = format!("involvedObject.name={},reason={reason}", name_of(exemption));
    let events =
        || api().list(&format!("/api/v1/namespaces/default/events?fieldSelector={selector}"));
    assert_eq!(until(reason, events, |events| !events.is_empty()).len(), 1);
}

#[track_caller]
fn await_workloads(exemption: &Value, names: &[&str]) {
    let listed = || {
        Vec::from_iter(items(&status(exemption)["workloads"]).iter().map(|it| it["name"].clone()))
    };
    until("the workloads", listed, |listed| listed == names);
}

/// A namespace and its exemption, which no webhook is called for.
fn exempted() -> (Namespace, Value) {
    let namespace = Namespace::new(unique("counted"), json!({"plimsoll.dev/enforce": "baseline"}));
    let exemption =
        api().create(&exemption(&namespace.name, &namespace.name, allow_host_pid())).ok();
    (namespace, exemption)
}

fn use_directly(server: &Plimsoll, namespace: &Namespace, times: usize) {
    for n in 0..times {
        let pod = named(&format!("workload-{n}"), host_pid_pod());
        assert_eq!(server.review("/validate", &pod_review(&namespace.name, &pod))["allowed"], true);
    }
}

#[test]
fn only_admitted_pods_count_and_kubectl_shows_them() {
    let namespace = STOCK.enforcing("baseline");
    let expires = in_seconds(100 * 86_400);
    let exemption =
        grant(&namespace, json!([{"control": "hostNamespaces"}]), json!({"expires": expires}));
    namespace.await_admission(&host_pid_pod());
    namespace.create(&workload("Job", &host_pid_pod())).ok();
    namespace.create(&named("needs-none", pod(json!({})))).ok();
    namespace
        .create(&merged(
            pod_with_context(json!({"privileged": true})),
            json!({"spec": {"hostPID": true}}),
        ))
        .refused(403);
    // Two findings, one use.
    namespace.create(&pod(json!({"hostPID": true, "hostIPC": true}))).ok();
    let status = await_uses(&exemption, 1);
    assert!(status["lastUsed"].is_string(), "{status}");
    await_condition(&exemption, "Active", "True");
    await_event(&exemption, "FirstUse");

    let table =
        CLUSTER.kubectl().args(["get", "psx", name_of(&exemption)]).output().unwrap().stdout;
    let table = String::from_utf8(table).unwrap();
    assert_mentions(&table, &["NAMESPACES", "CONTROLS", "OWNER", "EXPIRES", "USES", "LAST"]);
    assert_mentions(
        &table,
        &[&namespace.name, "hostNamespaces", "platform", &expires[..10], " 1 "],
    );
}

#[test]
fn the_uses_of_two_replicas_add_up_and_status_stays_small() {
    let (namespace, exemption) = exempted();
    let replicas = [Serve::cluster(&CLUSTER).start(), Serve::cluster(&CLUSTER).start()];
    std::thread::scope(|scope| {
        scope.spawn(|| use_directly(&replicas[0], &namespace, 700));
        use_directly(&replicas[1], &namespace, 300);
    });
    let status = await_uses(&exemption, 1000);
    assert!(status["lastUsed"].is_string() && status.to_string().len() < 4096, "{status}");
    await_event(&exemption, "FirstUse");

    let (_, metrics) = replicas[0].admin_get("/metrics");
    assert!(!metrics.contains("workload-"), "{metrics}");
    assert_eq!(replicas[0].metric("plimsoll_exemption_uses_total", &[]), 700.0);
}

#[test]
fn uses_survive_a_graceful_restart() {
    let (namespace, exemption) = exempted();
    let port = free_port();
    let mut first = Serve::cluster(&CLUSTER).port(port).start();
    let _webhooks = Webhooks::plimsoll(&first).only_for(&namespace.name).register(api());
    namespace.create(&named("before", host_pid_pod())).ok();
    assert!(first.process.terminate().success());
    assert_eq!(status(&exemption)["uses"], 1);

    let _second = Serve::cluster(&CLUSTER).port(port).start();
    namespace.create(&named("after", host_pid_pod())).ok();
    await_uses(&exemption, 2);
}

#[test]
fn uses_and_their_event_survive_a_failed_write() {
    let (namespace, exemption) = exempted();
    let server = Serve::cluster(&CLUSTER).start();
    let refusals = Arc::new(AtomicU32::new(0));
    let refuser = StubWebhook::start({
        let refusals = refusals.clone();
        move |request| {
            let counted = request["object"]["status"]["uses"].as_u64() > Some(0);
            refusals.fetch_add(counted.into(), Ordering::Relaxed);
            json!({"allowed": !counted})
        }
    });
    let rules = [rule("plimsoll.dev", &["podsecurityexemptions/status"], &["UPDATE"])];
    let refusing = Webhooks::named("refuser")
        .validating(&refuser.url, &rules)
        .only_for(&namespace.name)
        .register(api());

    use_directly(&server, &namespace, 3);
    until("a refused write", || refusals.load(Ordering::Relaxed), |count| *count > 0);
    // A replica that died after the write could no longer tell of it.
    await_event(&exemption, "FirstUse");
    use_directly(&server, &namespace, 2);
    refusing.remove();
    await_uses(&exemption, 5);
    await_event(&exemption, "FirstUse");
}

#[test]
fn an_event_that_fails_is_told_later_and_does_not_hold_up_the_status() {
    let (namespace, exemption) = exempted();
    let server = Serve::cluster(&CLUSTER).start();
    let name = namespace.name.clone();
    let refuser = StubWebhook::start(
        move |request| json!({"allowed": request["object"]["involvedObject"]["name"] != *name}),
    );
    let refusing = Webhooks::named("event-refuser")
        .validating(&refuser.url, &[rule("", &["events"], &["CREATE"])])
        .only_for("default")
        .register(api());

    use_directly(&server, &namespace, 1);
    await_uses(&exemption, 1);
    until("a refused event", || server.process.log(), |log| log.contains("cannot record an event"));
    refusing.remove();
    await_event(&exemption, "FirstUse");
}

#[test]
fn events_and_conditions_mark_the_approach_and_the_fact_of_expiry() {
    let exemption = grant(
        &STOCK.enforcing("baseline"),
        allow_host_pid(),
        json!({"expires": in_seconds(86_400)}),
    );
    await_event(&exemption, "ExpiringSoon");
    await_condition(&exemption, "Active", "True");

    api().patch(&path_of(&exemption), &json!({"spec": {"expires": in_seconds(2)}})).ok();
    await_condition(&exemption, "Active", "False");
    await_event(&exemption, "Expired");
}

#[test]
fn an_exemption_that_the_upstream_label_overrules_is_shadowed() {
    let upstream = "pod-security.kubernetes.io/enforce";
    let namespace =
        STOCK.namespace(json!({"plimsoll.dev/enforce": "restricted", upstream: "baseline"}));
    let manifest = exemption(&STOCK.name(), &namespace.name, allow_host_pid());
    // A review of an exemption knows only the namespaces that the watch has brought.
    let warnings = || api().dry_run().create(&manifest).warnings;
    until("plimsoll to see the namespace", warnings, |it| !it.is_empty());
    let reply = api().create(&manifest);
    let shadowed = reply.ok();
    warning_with(&reply.warnings, &[&namespace.name, &format!("{upstream}=privileged")]);
    await_condition(&shadowed, "Shadowed", "True");

    // The built-in refuses a named person's debug container just the same.
    let debugging =
        json!([{"control": "capabilities", "values": ["SYS_PTRACE"], "ephemeralOnly": true}]);
    let personal = grant(&namespace, debugging, json!({"match": {"users": ["alice"]}}));
    await_condition(&personal, "Shadowed", "True");

    // Baseline has nothing against root.
    let reply = api().create(&exemption(
        &STOCK.name(),
        &namespace.name,
        json!([{"control": "runAsNonRoot"}]),
    ));
    assert_eq!(reply.warnings, [""; 0]);

    namespace.label(json!({upstream: "privileged"})).ok();
    await_condition(&shadowed, "Shadowed", "False");
    await_condition(&personal, "Shadowed", "False");
}

#[test]
fn no_cure_opens_a_namespace_that_plimsoll_does_not_review() {
    let labels = json!({"pod-security.kubernetes.io/enforce": "baseline"});
    let [excluded, exempt] =
        ["excluded", "exempt"].map(|it| Namespace::new(unique(it), labels.clone()));
    let serve = Serve::cluster(&CLUSTER)
        .config(&format!("exemptions: {{namespaces: [{}]}}", exempt.name))
        .args(&["--excluded-namespace", &excluded.name]);
    let site = Site::with(serve, |webhooks| webhooks);
    for namespace in [excluded, exempt] {
        let reply =
            api().dry_run().create(&exemption(&site.name(), &namespace.name, allow_host_pid()));
        let warning = warning_with(&reply.warnings, &["Shadowed", "keep that label"]);
        assert!(!warning.contains("kubectl"), "{warning}");
    }
}

#[test]
fn quieting_a_warning_is_no_use() {
    let labels = json!({"plimsoll.dev/enforce": "baseline", "plimsoll.dev/warn": "restricted"});
    let namespace = STOCK.namespace(labels);
    let allow = json!([{"control": "hostNamespaces"}, {"control": "runAsNonRoot"}]);
    let exemption = grant(&namespace, allow, json!({}));
    namespace.await_admission(&host_pid_pod());
    let quieted = namespace.create(&named("quieted", pod(json!({}))));
    assert!(!warning_with(&quieted.warnings, &["would violate"]).contains("runAsNonRoot"));
    namespace.create(&named("needy", host_pid_pod())).ok();
    await_uses(&exemption, 1);
    await_workloads(&exemption, &["needy"]);
}

#[test]
fn forged_reviews_put_no_workload_in_the_status() {
    let namespace = STOCK.enforcing("baseline");
    let exemption = grant(&namespace, allow_host_pid(), json!({}));
    namespace.await_admission(&host_pid_pod());
    let owned_by = |name: &str| {
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": "1", "controller": true});
        merged(host_pid_pod(), json!({"metadata": {"ownerReferences": [owner]}}))
    };
    namespace.create(&owned_by("real")).ok();
    use_directly(&STOCK.server, &namespace, 25);
    // Its pod exists, and is another's.
    STOCK.server.review("/validate", &pod_review(&namespace.name, &owned_by("forged")));
    await_uses(&exemption, 27);
    await_workloads(&exemption, &["real"]);
}

#[test]
fn metrics_keep_an_expired_exemption_with_its_owner_and_last_use() {
    let namespace = STOCK.enforcing("baseline");
    let used = grant(&namespace, allow_host_pid(), json!({"owner": "team \"a\""}));
    let name = format!("debug.{}", STOCK.name());
    let personal = json!({"spec": {"match": {"users": ["ada"]}}});
    api().create(&merged(exemption(&name, &namespace.name, allow_host_pid()), personal)).ok();
    namespace.await_admission(&host_pid_pod());
    namespace.create(&host_pid_pod()).ok();
    await_uses(&used, 1);
    api().patch(&path_of(&used), &json!({"spec": {"expires": "2020-01-01T00:00:00Z"}})).ok();

    let restarted = Serve::cluster(&CLUSTER).start();
    let samples = |metric: &str, exemption: &str, labels: &str| {
        let labels = format!("{{exemption=\"{exemption}\"{labels}}}");
        restarted.samples(&format!("plimsoll_exemption_{metric}"), &[&labels])
    };
    assert_eq!(samples("expiry_timestamp_seconds", name_of(&used), ""), [1_577_836_800.0]);
    assert_eq!(samples("last_used_timestamp_seconds", name_of(&used), "").len(), 1);
    assert_eq!(samples("last_used_timestamp_seconds", &name, "").len(), 0);
    assert_eq!(
        samples("owner_info", name_of(&used), r#",owner="team \"a\"",grant="false""#),
        [1.0]
    );
    assert_eq!(samples("owner_info", &name, r#",owner="platform",grant="true""#), [1.0]);
}
