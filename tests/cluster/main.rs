//! The webhook as its users meet it: the real binary behind a real API server.

#[path = "../harness/mod.rs"]
mod harness;

mod certificates;
mod chart;
mod routing;

use harness::control_plane::{ControlPlane, Options};
use harness::stub::StubWebhook;
use harness::webhooks::{Webhooks, rule};
use serde_json::json;

#[test]
fn a_registered_webhook_is_called() {
    let options = Options {
        controllers: &["deployment"],
        audit: true,
        ..Options::default()
    };
    let cluster = ControlPlane::start(options);
    cluster.api.namespace("shop", json!({}));
    let stub = StubWebhook::start(
        |_| json!({"allowed": true, "warnings": ["a \"b\""], "auditAnnotations": {"k": "v"}}),
    );
    let rules = [rule("", &["pods"], &["CREATE"])];
    let hooks = Webhooks::named("stub")
        .mutating(&stub.url, &rules)
        .validating(&stub.url, &rules);
    let hooks = hooks.only_for("shop").register(&cluster.api);
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let reply = cluster.api.create_in("shop", &pod);
    assert_eq!(reply.warnings, ["a \"b\""], "{reply:?}");
    assert_eq!(
        cluster.audit_annotations(&reply)["validate.stub.test/k"],
        "v"
    );
    hooks.remove();
}
