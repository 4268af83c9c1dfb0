//! The whole chart, while plimsoll, the table and the API server come and go.

mod leaving;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{admitted, await_rows, create_by_apply, rows};
use crate::harness::api::{Api, Reply, items, path_of};
use crate::harness::chart::Release;
use crate::harness::control_plane::{ControlPlane, EXEMPTIONS, Options};
use crate::harness::installation::{Installation, POLICY, TABLE, WEBHOOKS};
use crate::harness::stub::StubWebhook;
use crate::harness::wait::until;
use crate::harness::webhooks::{Webhooks, rule};
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::debug;

const BY_THE_POLICY: &str = "plimsoll did not answer";
const FAILED_CALL: &str = "failed calling webhook";
const IN_FULL: &str = r#"violates PodSecurity "restricted:latest": privileged (container "app""#;

fn values(is_on: bool) -> Value {
    json!({"standby": {"enabled": is_on}, "failOpenNamespaces": ["cni"]})
}

fn good() -> Value {
    pod_with_context(restricted_context())
}

fn exempted() -> Value {
    merged(good(), json!({"spec": {"hostPID": true}}))
}

fn violating() -> Value {
    let context = json!({"privileged": true, "allowPrivilegeEscalation": true});
    pod_with_context(merged(restricted_context(), context))
}

/// Passes restricted only with patches.
fn unhardened() -> Value {
    pod(json!({"securityContext": {"runAsUser": 1000}}))
}

fn forged(pod: Value) -> Value {
    merged(pod, json!({"metadata": {"selfLink": "plimsoll.dev/marked"}}))
}

fn submit(api: &Api, namespace: &str, pod: &Value) -> Reply {
    api.dry_run().create_in(namespace, pod)
}

/// `shop` is restricted and may use `hostPID`. `plain` has not opted in.
fn populate(api: &Api) {
    for name in ["shop", "cni"] {
        api.namespace(name, json!({"plimsoll.dev/enforce": "restricted"}));
    }
    api.namespace("plain", json!({}));
    api.create(&exemption("profiler", "shop", allow_host_pid())).ok();
}

/// Waits until the API server has loaded the policy and both configurations. The server must be down.
fn await_standby(api: &Api) {
    until(
        "the policy",
        || submit(api, "shop", &violating()),
        |it| it.message().contains(BY_THE_POLICY),
    );
    until("an exempted pod", || submit(api, "shop", &exempted()), Reply::is_ok);
    let forgery = || create_by_apply(api, "shop", &forged(good()));
    until("the webhooks", forgery, |it| it.message().contains(FAILED_CALL));
}

fn standby_condition(api: &Api, name: &str) -> Value {
    let read = || {
        let exemption = api.get(&format!("{EXEMPTIONS}/{name}")).ok();
        items(&exemption["status"]["conditions"]).iter().find(|it| it["type"] == "Standby").cloned()
    };
    until("the condition", read, Option::is_some).unwrap()
}

#[test]
fn good_pods_go_on_and_bad_ones_are_refused_with_plimsoll_up_or_down() {
    let cluster = ControlPlane::start(Options::default());
    let (api, installation) = (&cluster.api, Installation::prepare(&cluster, &values(true)));
    populate(api);
    let pins = json!({"spec": {"pins": [{"image": IMAGE}]}});
    let allow = json!([{"control": "hostNamespaces", "values": ["hostIPC"]}]);
    api.create(&merged(exemption("pinned", "shop", allow), pins)).ok();
    let pinned = merged(good(), json!({"spec": {"hostIPC": true}}));
    let server = installation.serve();
    installation.apply(&WEBHOOKS);
    installation.apply(&POLICY);
    await_rows(api, ["profiler"]);
    for name in ["profiler", "pinned"] {
        assert_eq!(standby_condition(api, name)["status"], "True");
    }

    drop(server);
    await_standby(api);
    let stored = api.create_in("shop", &named("stored", good())).ok();
    let both = merged(violating(), json!({"spec": {"hostNetwork": true}}));
    let controls = r#""restricted:latest": hostNamespaces, privileged, allowPrivilegeEscalation;"#;
    assert_mentions(&submit(api, "shop", &both).refused(403), &[controls, BY_THE_POLICY]);
    submit(api, "shop", &pinned).ok();
    let mut borrower = pinned.clone();
    borrower["spec"]["containers"][0]["command"] = json!(["sh"]);
    for pod in [unhardened(), borrower] {
        assert_mentions(&submit(api, "shop", &pod).refused(403), &[BY_THE_POLICY]);
    }
    for namespace in ["plain", "cni", "gate"] {
        submit(api, namespace, &violating()).ok();
    }
    let image = forged(json!({"spec": {"containers": [{"name": "app", "image": "other"}]}}));
    let opt_out = json!({"metadata": {"labels": {"plimsoll.dev/enforce": null}}});
    for reply in [
        create_by_apply(api, "shop", &forged(violating())),
        api.strategic_patch(&path_of(&stored), &image),
        debug(api, &stored, container("debug", json!({"securityContext": restricted_context()}))),
        api.patch("/api/v1/namespaces/shop", &opt_out),
    ] {
        assert_mentions(&reply.refused(500), &[FAILED_CALL]);
    }
    assert_mentions(&submit(api, "shop", &forged(violating())).refused(403), &[BY_THE_POLICY]);

    let server = installation.serve();
    until("patches", || submit(api, "shop", &unhardened()), Reply::is_ok);
    let marked = api.create_in("shop", &named("marked", exempted())).ok();
    assert!(!api.get(&path_of(&marked)).ok().to_string().contains("plimsoll.dev/marked"));
    // The policy would refuse first, in its own words, so each of these was marked.
    let unpatched = json!({"metadata": {"labels": {"plimsoll.dev/patch": "false"}}});
    let mirror = json!({
        "metadata": {"annotations": {"kubernetes.io/config.mirror": "a"}}, "spec": {"nodeName": "n"},
    });
    for variant in [json!({}), unpatched, mirror] {
        let denial = submit(api, "shop", &merged(violating(), variant)).refused(403);
        assert_mentions(&denial, &[IN_FULL]);
    }
    let mut copy = merged(
        marked,
        json!({"metadata": {"name": "p", "resourceVersion": null, "uid": null, "managedFields": null}}),
    );
    copy["spec"]["containers"] = violating()["spec"]["containers"].take();
    let root = container("debug", json!({"securityContext": {"privileged": true}}));
    assert!(!admitted(&debug(api, &stored, root)));
    for pod in [violating(), forged(violating()), forged(copy.clone())] {
        assert_mentions(&submit(api, "shop", &pod).refused(403), &[IN_FULL]);
        assert_mentions(&create_by_apply(api, "shop", &pod).refused(403), &[IN_FULL]);
    }

    // The mark is a mutation, so an earlier webhook that asks for it is called again.
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let earlier = StubWebhook::start(move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        json!({"allowed": true})
    });
    let creation = [rule("", &["pods"], &["CREATE"])];
    let hooks = Webhooks::named("earlier").mutating(&earlier.url, &creation).register(api);
    let unpatched = json!({"metadata": {"labels": {"plimsoll.dev/patch": "false"}}});
    submit(api, "shop", &merged(good(), unpatched)).ok();
    assert_eq!(calls.load(Ordering::Relaxed), 2);
    hooks.remove();

    // Unmarked need not mean down: the webhook still has its say, and knows more than the table.
    installation.delete(&WEBHOOKS[..1]);
    until(
        "no mark",
        || submit(api, "shop", &violating()),
        |it| it.message().contains(BY_THE_POLICY),
    );
    let conflict =
        json!({"spec": {"os": {"name": "linux"}, "nodeSelector": {"kubernetes.io/os": "windows"}}});
    assert_mentions(
        &submit(api, "shop", &merged(good(), conflict)).body.to_string(),
        &["admission webhook"],
    );

    drop(server);
    assert!(!submit(api, "shop", &forged(copy)).is_ok());
    // The manual's way to empty the table.
    api.patch(TABLE, &json!({"spec": {"byNamespace": null, "bySelector": null}})).ok();
    until("a refusal", || submit(api, "shop", &exempted()), |reply| !admitted(reply));
    submit(api, "shop", &good()).ok();
    api.delete(TABLE).ok();
    until("a refusal", || submit(api, "shop", &good()), |reply| !reply.is_ok());
    api.delete(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/standbytables.plimsoll.dev",
    )
    .ok();
    submit(api, "plain", &violating()).ok();

    // The manual's emergency command.
    let kinds = "validatingwebhookconfiguration,mutatingwebhookconfiguration,validatingadmissionpolicybinding,validatingadmissionpolicy";
    assert!(include_str!("../../../docs/operations.md").contains(kinds));
    let deleted =
        cluster.kubectl().args(["delete", kinds, "-l", "app.kubernetes.io/name=plimsoll"]).output();
    assert!(deleted.unwrap().status.success());
    until("pods to be free", || submit(api, "shop", &violating()), Reply::is_ok);
}

/// Sends pods for as long as `change` takes. No violating pod may get in, and `plain` may notice
/// nothing. Returns the refusals of good and exempted pods.
fn under_load(api: &Api, change: impl FnOnce()) -> Vec<String> {
    let (is_over, rounds) = (AtomicBool::new(false), AtomicUsize::new(0));
    let send = |namespace: &str, pod: Value| {
        let (path, body) = (format!("/api/v1/namespaces/{namespace}/pods"), pod.to_string().into());
        api.dry_run().try_send("POST", &path, "application/json", body).ok()
    };
    let load = || {
        let mut refusals = Vec::new();
        while !is_over.load(Ordering::Relaxed) {
            assert!(
                !send("shop", violating()).is_some_and(|it| it.is_ok()),
                "a violating pod got in"
            );
            let untouched = send("plain", violating()).map(|it| it.message().to_owned());
            assert!(!untouched.unwrap_or_default().contains("plimsoll"));
            let replies = [good(), exempted()].into_iter().filter_map(|pod| send("shop", pod));
            refusals.extend(replies.filter(|it| !it.is_ok()).map(|it| it.message().to_owned()));
            rounds.fetch_add(1, Ordering::Relaxed);
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        refusals
    };
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    std::thread::scope(|scope| {
        let (load, stop) = (scope.spawn(load), Stop(&is_over));
        change();
        // The API server loads policies once a second, and these rounds take longer than that.
        let wanted = rounds.load(Ordering::Relaxed) + 50;
        until(
            "more load",
            || rounds.load(Ordering::Relaxed),
            |it| *it >= wanted || load.is_finished(),
        );
        drop(stop);
        load.join().unwrap()
    })
}

#[test]
fn no_change_lets_a_violating_pod_in() {
    let mut cluster = ControlPlane::start(Options::default());
    let (api, mut installation) =
        (&cluster.api.clone(), Installation::prepare(&cluster, &values(false)));
    populate(api);
    let server = installation.serve();
    installation.apply(&WEBHOOKS);
    until("the webhooks", || submit(api, "shop", &violating()), |reply| !reply.is_ok());
    await_rows(api, ["profiler"]);
    let none = Vec::<String>::new();

    // In Helm's order: webhooks, then policies, then what is to be deleted.
    let turn_on = |installation: &mut Installation| {
        installation.release = Release::with(&values(true).to_string());
        installation.apply(&WEBHOOKS);
        installation.apply(&POLICY);
    };
    assert_eq!(under_load(api, || turn_on(&mut installation)), none);
    let turn_off = || {
        let off = Release::with(&values(false).to_string());
        let on = std::mem::replace(&mut installation.release, off);
        installation.apply(&WEBHOOKS);
        installation.release = on;
        installation.delete(&POLICY);
    };
    assert_eq!(under_load(api, turn_off), none);
    assert_eq!(under_load(api, || turn_on(&mut installation)), none);

    under_load(api, || {
        api.delete(TABLE).ok();
        await_rows(api, ["profiler"]);
    });
    // Together these are larger than etcd allows one object to be. They are dated, so they give way.
    let overflow = || {
        let values: Vec<_> = (0..60).map(|number| format!("a.{number:0>250}")).collect();
        let entry = json!({"control": "sysctls", "values": values});
        for number in 0..120 {
            let allow = json!(vec![&entry; if number == 0 { 5 } else { 1 }]);
            let large = exemption(&format!("large-{number:03}"), "shop", allow);
            api.create(&merged(large, json!({"spec": {"expires": "2999-01-01T00:00:00Z"}}))).ok();
        }
        await_rows(api, ["profiler", "large-060"]);
    };
    assert_eq!(under_load(api, overflow), none);
    for (name, reason) in [("large-000", "TooLarge"), ("large-119", "TableFull")] {
        assert_eq!(standby_condition(api, name)["reason"], reason);
    }
    api.delete(&format!("{EXEMPTIONS}?fieldSelector=metadata.name!=profiler")).ok();
    until("the table to shrink", || rows(api), |rows| rows == &["profiler"]);

    under_load(api, || {
        drop(server);
        await_standby(api);
        cluster.kill_api_server();
        cluster.start_api_server();
        await_standby(api);
    });
}

#[test]
fn the_policy_honours_every_source_of_a_level() {
    let cluster =
        ControlPlane::start(Options { disable_admission: &["PodSecurity"], ..Options::default() });
    let config = json!({
        "defaults": {"enforce": "restricted", "enforce-version": "v1.7"}, "workloads": "deny",
        "exemptions": {"namespaces": ["exempt"], "usernames": ["o'\"dd <&>"], "runtimeClasses": ["vm"]},
    });
    let with = |config: &Value| merged(values(true), json!({"config": config}));
    let (api, mut installation) = (&cluster.api, Installation::prepare(&cluster, &with(&config)));
    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "vm"}, "handler": "vm"});
    api.create(&class).ok();
    let (own, upstream) = ("plimsoll.dev/enforce", "pod-security.kubernetes.io/enforce");
    let (own_version, upstream_version) = (format!("{own}-version"), format!("{upstream}-version"));
    // The standard that is enforced by default, and with `manage: all`.
    let cases = [
        ("unlabelled", json!({}), ["restricted:v1.7"; 2]),
        (
            "own",
            json!({own: "baseline", upstream: "restricted", &upstream_version: "v1.20"}),
            ["baseline:v1.20"; 2],
        ),
        (
            "both",
            json!({own: "baseline", &own_version: "latest", &upstream_version: "v1.20"}),
            ["baseline:latest"; 2],
        ),
        ("mistyped", json!({own: "Baseline", &own_version: "v1.07"}), ["restricted:latest"; 2]),
        ("upstream", json!({upstream: "baseline"}), ["", "baseline:v1.7"]),
        ("open", json!({own: "privileged"}), [""; 2]),
        ("exempt", json!({own: "restricted"}), [""; 2]),
        ("cni", json!({own: "restricted"}), [""; 2]),
    ];
    cases.iter().for_each(|(name, labels, _)| api.namespace(name, labels.clone()));
    api.service_account("kube-system", "default");
    let server = installation.serve();
    installation.apply(&WEBHOOKS);
    installation.apply(&POLICY);
    until("the table", || api.get(TABLE), Reply::is_ok);
    // A namespace that only the defaults opt in is marked too.
    let in_full =
        |it: &Reply| it.message().contains("(hostPID=true)") && it.message().contains("v1.7");
    until("the webhooks", || submit(api, "unlabelled", &host_pid_pod()), in_full);
    drop(server);

    let enforced = |namespace: &str| {
        let reply = submit(api, namespace, &host_pid_pod());
        let standard = reply.message().split("violates PodSecurity \"").nth(1);
        standard.and_then(|it| it.split('"').next()).unwrap_or(reply.message()).to_owned()
    };
    for column in 0..2 {
        for (name, _, standards) in &cases {
            until(name, || enforced(name), |it| it == standards[column]);
        }
        installation.release =
            Release::with(&with(&merged(config.clone(), json!({"manage": "all"}))).to_string());
        installation.apply(&POLICY);
    }
    assert_eq!([enforced("kube-system"), enforced("gate")], ["", ""]);
    submit(api, "own", &pod(json!({"hostPID": true, "runtimeClassName": "vm"}))).ok();
    submit(&api.impersonating("o'\"dd <&>", &["system:masters"]), "own", &host_pid_pod()).ok();
    assert!(!admitted(&submit(
        &api.impersonating("odd", &["system:masters"]),
        "own",
        &host_pid_pod()
    )));
}
