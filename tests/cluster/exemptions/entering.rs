//! `exec` and `attach` into a pod that relies on a pinned or personal exemption, or has none.

use serde_json::{Value, json};

use super::{grant, in_seconds, name_of};
use crate::harness::api::{Reply, path_of};
use crate::harness::wait::until;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{STOCK, api, debug, permit, unique};

/// Somebody whom RBAC lets into every pod.
fn tenant() -> String {
    let user = unique("tenant");
    let resources = ["pods/exec", "pods/attach"];
    permit(
        api(),
        &user,
        json!({"apiGroups": [""], "resources": resources, "verbs": ["create", "get"]}),
    );
    user
}

fn permit_entering(user: &str, exemption: &Value) {
    let rule = json!({
        "apiGroups": ["plimsoll.dev"], "resources": ["podsecurityexemptions"],
        "resourceNames": [name_of(exemption)], "verbs": ["enter"],
    });
    permit(api(), user, rule);
}

fn permit_entering_all(user: &str) {
    let rule = json!({"apiGroups": ["plimsoll.dev"], "resources": ["podsecurityexemptions"], "verbs": ["enter"]});
    permit(api(), user, rule);
}

/// WebSocket asks with GET, and SPDY with POST.
fn attempts(user: &str, pod: &Value) -> Vec<Reply> {
    let api = api().impersonating(user, &[]);
    let paths = ["exec?command=sh&", "attach?"]
        .map(|it| format!("{}/{it}stdout=true&container=app", path_of(pod)));
    paths.iter().flat_map(|path| [api.get(path), api.post(path, &json!({}))]).collect()
}

/// No kubelet is there, which the API server finds out once admission is over.
#[track_caller]
fn assert_let_in(user: &str, pod: &Value) {
    for reply in attempts(user, pod) {
        assert_mentions(&reply.refused(400), &["does not have a host assigned"]);
    }
}

#[track_caller]
fn assert_kept_out(user: &str, pod: &Value, exemption: &Value) {
    for reply in attempts(user, pod) {
        assert_mentions(&reply.refused(403), &[name_of(exemption), "\"enter\"", user]);
    }
}

#[test]
fn a_pinned_pod_stays_guarded_whatever_changes_later() {
    let (namespace, user) = (STOCK.enforcing("baseline"), tenant());
    let spec = json!({"pins": [{"image": IMAGE}], "match": {"podSelector": {"matchLabels": {"app": "agent"}}}});
    let exemption = grant(&namespace, allow_host_pid(), spec);
    let agent = merged(host_pid_pod(), json!({"metadata": {"labels": {"app": "agent"}}}));
    namespace.await_admission(&agent);
    let stored = namespace.create(&agent).ok();
    assert_kept_out(&user, &stored, &exemption);
    assert_let_in(&user, &namespace.create(&named("plain", pod(json!({})))).ok());

    let for_others = json!({"match": {"podSelector": {"matchLabels": {"app": "other"}}}});
    let relabel = json!({"metadata": {"labels": {"app": "other"}}});
    let open = grant(&namespace, allow_host_pid(), for_others);
    let other = merged(
        pod(json!({"hostPID": true, "containers": [{"name": "app", "image": "other"}]})),
        relabel.clone(),
    );
    namespace.await_admission(&named("other", other.clone()));
    assert_let_in(&user, &namespace.create(&named("other", other)).ok());
    api().patch(&path_of(&stored), &relabel).ok();
    debug(api(), &stored, container("guest", json!({"image": "busybox"}))).ok();
    assert_kept_out(&user, &stored, &exemption);

    api().delete(&path_of(&open)).ok();
    let moved_on = json!({"expires": in_seconds(-1), "pins": [{"image": "registry.example/app:2", "args": ["-v"]}]});
    api().patch(&path_of(&exemption), &json!({"spec": moved_on})).ok();
    namespace.await_denial(&named("next", agent));
    assert_kept_out(&user, &stored, &exemption);

    permit_entering(&user, &open);
    assert_kept_out(&user, &stored, &exemption);
    permit_entering(&user, &exemption);
    assert_let_in(&user, &stored);
}

#[test]
fn a_pod_that_anybody_could_make_is_left_alone() {
    let (namespace, user) = (STOCK.enforcing("baseline"), tenant());
    grant(&namespace, allow_host_pid(), json!({"pins": [{"image": IMAGE}]}));
    grant(&namespace, json!([{"control": "hostNamespaces"}]), json!({}));
    namespace.await_admission(&pod(json!({"hostIPC": true})));
    assert_let_in(&user, &namespace.create(&host_pid_pod()).ok());
}

#[test]
fn a_debug_container_is_guarded_and_one_grant_for_it_is_enough() {
    let namespace = STOCK.enforcing("baseline");
    let [alice, bob, user] = [(); 3].map(|()| tenant());
    let allow =
        json!([{"control": "capabilities", "values": ["SYS_PTRACE"], "ephemeralOnly": true}]);
    let [bobs, alices] = [&bob, &alice]
        .map(|it| grant(&namespace, allow.clone(), json!({"match": {"users": [it]}})));
    let stored = namespace.create(&pod(json!({}))).ok();
    assert_let_in(&user, &stored);

    let tracer =
        container("tracer", json!({"securityContext": {"capabilities": {"add": ["SYS_PTRACE"]}}}));
    let as_alice = api().impersonating(&alice, &["system:masters"]);
    until("the exemption", || debug(&as_alice, &stored, tracer.clone()), Reply::is_ok);
    assert_kept_out(&user, &stored, &bobs);
    assert_kept_out(&alice, &stored, &alices);
    permit_entering(&alice, &alices);
    assert_let_in(&alice, &stored);
}

/// Waits for a change to reach the server.
#[track_caller]
fn await_need_for_all(user: &str, pod: &Value) {
    let needs_all =
        |reply: &Reply| reply.status == 403 && reply.message().contains("\"enter\" on all");
    until("the guard", || attempts(user, pod), |replies| replies.iter().all(needs_all));
}

#[test]
fn a_pod_that_reaches_the_host_stays_guarded_without_its_exemption() {
    let (user, admin) = (tenant(), tenant());
    permit_entering_all(&admin);
    for clean_up in ["delete", "mirror", "unlabel"] {
        let label = unique("selected");
        let namespace = STOCK.namespace(json!({"plimsoll.dev/enforce": "baseline", &label: "yes"}));
        let scope = json!({"namespaceSelector": {"matchLabels": {&label: "yes"}}});
        let exemption = grant(
            &namespace,
            allow_host_pid(),
            json!({"pins": [{"image": IMAGE}], "match": scope}),
        );
        namespace.await_admission(&host_pid_pod());
        let stored = namespace.create(&host_pid_pod()).ok();
        permit_entering(&user, &exemption);
        assert_let_in(&user, &stored);

        let mirrored = json!({"spec": {"pins": [{"image": "mirror.example/app:1"}]}});
        match clean_up {
            "delete" => api().delete(&path_of(&exemption)),
            "mirror" => api().patch(&path_of(&exemption), &mirrored),
            _ => namespace.label(json!({label: null})),
        }
        .ok();
        await_need_for_all(&user, &stored);
        assert_let_in(&admin, &stored);
    }
}

#[test]
fn a_pod_older_than_its_label_is_guarded_if_it_reaches_the_host_and_nothing_names_it() {
    let (namespace, user) = (STOCK.namespace(json!({})), tenant());
    let old = namespace.create(&host_pid_pod()).ok();
    let unhardened = namespace.create(&named("root", pod(json!({})))).ok();
    assert_let_in(&user, &old);
    namespace.label(json!({"plimsoll.dev/enforce": "restricted"})).ok();
    await_need_for_all(&user, &old);
    assert_let_in(&user, &unhardened);

    let for_images =
        |image| json!([{"control": "hostNamespaces", "values": ["hostPID"], "images": [image]}]);
    grant(&namespace, for_images("other.example/app"), json!({}));
    grant(&namespace, allow_host_pid(), json!({"match": {"serviceAccounts": ["other"]}}));
    let seen =
        grant(&namespace, json!([{"control": "hostNamespaces", "values": ["hostIPC"]}]), json!({}));
    let name = format!("\"{}\"", name_of(&seen));
    until(
        "the exemptions",
        || STOCK.server.metric("plimsoll_exemption_info", &[&name]),
        |it| *it == 1.0,
    );
    await_need_for_all(&user, &old);

    let lapsed = json!({"expires": in_seconds(-1), "match": {"podSelector": {"matchLabels": {"app": "other"}}}});
    grant(&namespace, for_images("registry.example/app"), lapsed);
    until("the exemption", || attempts(&user, &old)[0].status, |status| *status == 400);
    assert_let_in(&user, &old);
}

#[test]
fn an_expired_grant_still_guards_and_opens_nothing() {
    let namespace = STOCK.enforcing("baseline");
    let [ada, bob] = [(); 2].map(|()| tenant());
    let allow = json!([{"control": "privileged", "ephemeralOnly": true}]);
    let adas = grant(
        &namespace,
        allow.clone(),
        json!({"match": {"users": [ada]}, "expires": in_seconds(-1)}),
    );
    let bobs = grant(&namespace, allow, json!({"match": {"users": [bob]}}));
    permit_entering(&ada, &adas);
    permit_entering(&bob, &bobs);
    let stored = namespace.create(&pod(json!({}))).ok();
    let shell = container("shell", json!({"securityContext": {"privileged": true}}));
    let as_bob = api().impersonating(&bob, &["system:masters"]);
    until("the exemption", || debug(&as_bob, &stored, shell.clone()), Reply::is_ok);
    assert_let_in(&bob, &stored);
    assert_kept_out(&ada, &stored, &bobs);

    api().patch(&path_of(&bobs), &json!({"spec": {"expires": in_seconds(-1)}})).ok();
    await_need_for_all(&bob, &stored);
}
