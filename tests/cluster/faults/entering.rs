//! The guard on `exec` holds, and others are served, whatever a tenant or an outage does.

use std::io::{BufRead, BufReader, Write};
use std::thread::scope;

use serde_json::{Value, json};

use super::relay::{Fault, Relay};
use super::while_hung;
use crate::harness::api::{Reply, path_of};
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::installation::{Installation, apply};
use crate::harness::neighbours::{answer, connect, send};
use crate::harness::plimsoll::Serve;
use crate::harness::wait::until;
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::{Namespace, permit, unique};

const LARGE: usize = 200 << 10;

/// No kubelet is there, which the API server finds out once admission is over.
fn is_let_in(reply: &Reply) -> bool {
    reply.message().contains("does not have a host assigned")
}

/// The status line for a tenant's `exec` with a command too long for the usual client.
fn exec_with_large_command(cluster: &ControlPlane, pod: &Value) -> String {
    let kubeconfig: Value =
        serde_json::from_slice(&std::fs::read(&cluster.kubeconfig).unwrap()).unwrap();
    let server = kubeconfig["clusters"][0]["cluster"]["server"].as_str().unwrap();
    let token = kubeconfig["users"][0]["user"]["token"].as_str().unwrap();
    let mut stream = connect(server.trim_start_matches("https://"));
    let request = format!(
        "GET {}/exec?stdout=true&command={} HTTP/1.1\r\nHost: test\r\n\
         Authorization: Bearer {token}\r\nImpersonate-User: tenant\r\n\r\n",
        path_of(pod),
        "x".repeat(LARGE),
    );
    stream.write_all(request.as_bytes()).unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

#[test]
fn the_chart_keeps_a_tenant_out_while_plimsoll_is_up_flooded_hung_or_down() {
    let cluster = ControlPlane::start(Options::default());
    let api = &cluster.api;
    let installation = Installation::prepare(&cluster, &json!({}));
    api.namespace("agents", json!({"plimsoll.dev/enforce": "baseline"}));
    api.namespace("shop", json!({"plimsoll.dev/enforce": "baseline", "pod-security.kubernetes.io/enforce": "baseline"}));
    let pinned = json!({"spec": {"pins": [{"image": IMAGE}]}});
    api.create(&merged(exemption("agent", "agents", json!([{"control": "privileged"}])), pinned))
        .ok();
    let agent = api.create_in("agents", &pod_with_context(json!({"privileged": true}))).ok();
    let [plain, floored] =
        ["agents", "shop"].map(|it| api.create_in(it, &named("plain", pod(json!({})))).ok());
    for user in ["tenant", "on-call"] {
        permit(
            api,
            user,
            json!({"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["get", "create"]}),
        );
    }
    permit(
        api,
        "on-call",
        json!({"apiGroups": ["plimsoll.dev"], "resources": ["podsecurityexemptions"], "verbs": ["enter"]}),
    );
    let exec = |user, pod: &Value| {
        api.impersonating(user, &[]).get(&format!("{}/exec?stdout=true&command=sh", path_of(pod)))
    };
    let server = installation.serve();
    let mut webhooks = installation.object("ValidatingWebhookConfiguration");
    apply(api, &webhooks);

    let refusal = until("the guard", || exec("tenant", &agent), |reply| reply.status == 403);
    assert_mentions(refusal.message(), &["exemption \"agent\""]);
    assert!(is_let_in(&exec("on-call", &agent)) && is_let_in(&exec("tenant", &plain)));
    assert_mentions(&exec_with_large_command(&cluster, &agent), &["403"]);
    assert_mentions(&exec_with_large_command(&cluster, &plain), &["400"]);

    // From here on, calls time out as soon as they can.
    for webhook in webhooks["webhooks"].as_array_mut().unwrap() {
        webhook["timeoutSeconds"] = json!(1);
    }
    apply(api, &webhooks);
    scope(|scope| {
        let flood = [(); 150].map(|()| scope.spawn(|| exec_with_large_command(&cluster, &agent)));
        for status in flood.map(|request| request.join().unwrap()) {
            assert!(["403", "500", "503"].iter().any(|code| status.contains(code)), "{status}");
        }
    });

    let assert_closed_to_tenants_only = || {
        assert_mentions(&exec("tenant", &agent).refused(500), &["failed calling webhook"]);
        assert!(is_let_in(&exec("on-call", &agent)) && is_let_in(&exec("tenant", &floored)));
    };
    while_hung(&server, assert_closed_to_tenants_only);
    drop(server);
    assert_closed_to_tenants_only();
}

/// As the API server orders it.
fn review(namespace: &str, resource: &str, operation: &str, object: Value) -> Value {
    let (resource, sub_resource) = resource.split_once('/').unwrap();
    let request = json!({
        "uid": "1", "resource": {"resource": resource}, "subResource": sub_resource,
        "name": "p", "namespace": namespace, "operation": operation,
        "userInfo": {"username": "system:node:n", "groups": ["system:nodes"]}, "object": object,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

#[test]
fn reviews_that_wait_for_the_api_server_hold_up_no_other_namespace() {
    let [slow, calm] = ["stuck", "calm"]
        .map(|it| Namespace::new(unique(it), json!({"plimsoll.dev/enforce": "baseline"})));
    calm.create(&pod(json!({}))).ok();
    let relay = Relay::start();
    let server = Serve::kubeconfig(&relay.kubeconfig).start();
    relay.set_by_path(&[("/namespaces/stuck-", Fault::Ignore)]);
    let exec = |namespace, bytes| {
        review(namespace, "pods/exec", "CONNECT", json!({"command": ["x".repeat(bytes)]}))
    };
    let bound = json!({"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}}});
    // More than may wait at once, and more namespaces than there are turns for tokens.
    let token =
        |n| review(&format!("stuck-{n}x"), "serviceaccounts/token", "CREATE", bound.clone());
    let mut flood = vec![exec(&slow.name, 70 << 10).to_string(); 16];
    flood.extend(vec![exec(&slow.name, 1).to_string(); 380]);
    flood.extend((0..40).map(|n| token(n).to_string()));
    let large_pod =
        pod(json!({"containers": [container("app", json!({"args": ["x".repeat(LARGE)]}))]}));
    let reviews =
        [exec(&calm.name, 1), exec(&calm.name, LARGE), pod_review(&calm.name, &large_pod)];
    let errors = |reason| server.metric("plimsoll_errors_total", &[reason]);
    let greeted = |_| {
        let mut stream = connect(&server.https);
        send(&mut stream, "/validate", 0, b"").unwrap();
        answer(&mut stream);
        stream
    };
    let mut callers: Vec<_> = flood.iter().map(greeted).collect();

    // A slow machine may take so long that the flood's lookups time out first, and then tries again.
    let overtakes_the_flood = || {
        let timed_out = errors("access_review");
        for (stream, body) in callers.iter_mut().zip(&flood) {
            send(stream, "/validate", body.len(), body.as_bytes()).unwrap();
        }
        let are_allowed =
            reviews.iter().all(|it| server.review("/validate", it)["allowed"] == true);
        let were_first = errors("access_review") == timed_out;
        for (stream, body) in callers.iter_mut().zip(&flood) {
            let answer = answer(stream);
            assert!(answer.contains(r#""allowed":false"#) || !body.contains("CONNECT"), "{answer}");
        }
        are_allowed && were_first && errors("too_many_waiting") > 0.0
    };
    until("the other namespace to be served first", overtakes_the_flood, |it| *it);
}
