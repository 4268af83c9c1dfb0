//! What the server takes in a large cluster when it has nothing to do, and at its worst.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::fairness::beside_the_worst;
use crate::harness::chart::Release;
use crate::harness::control_plane::{ControlPlane, EXEMPTIONS};
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::harness::wait::until;
use crate::pods::{self, NAMESPACE};
use crate::table::{against, heading};

const ROUND: Duration = Duration::from_secs(20);

pub fn run(cluster: &ControlPlane) {
    let api = &cluster.api;
    pods::create_all(api, (0..250).map(selecting_all));
    let server = Serve::cluster(cluster).start();
    let unwritten = || api.list(EXEMPTIONS).iter().filter(|it| it["status"].is_null()).count();
    until("every exemption's status", unwritten, |count| *count == 0);

    heading("With 250 more exemptions that select every namespace", &["", "Figure", "Target"]);
    let row = |name, figure: f64, most| {
        println!("| {name} | {figure:.0} | {} |", against(figure, Some(most)))
    };
    let before = cpu_seconds(server.process.pid());
    std::thread::sleep(ROUND);
    let busy = (cpu_seconds(server.process.pid()) - before) / ROUND.as_secs_f64();
    row("Idle CPU, thousandths of a core", busy * 1e3, 30.0);
    row("Idle memory, MiB", server.process.memory_mib("VmRSS"), 64.0);

    api.service_account(NAMESPACE, "default");
    (0..3).for_each(|index| drop(api.create_in(NAMESPACE, &huge_pod(index)).ok()));
    let reviews = reviews_that_read();
    beside_the_worst(&server, || {
        std::thread::scope(|scope| {
            for review in reviews.iter().cycle().take(24) {
                scope.spawn(|| repeat(&server, review));
            }
        });
    });
    row(
        "Peak memory in every flood at once, MiB",
        server.process.memory_mib("VmHWM"),
        (chart_limit_mib() * 0.9).floor(),
    );
}

/// Coarser than the scheduler's count, but it keeps the time of threads that have ended.
fn cpu_seconds(pid: u32) -> f64 {
    let figures = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let user_and_system = figures.split(' ').skip(13).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

fn chart_limit_mib() -> f64 {
    let release = Release::with("{}");
    let container = &release.only("Deployment")["spec"]["template"]["spec"]["containers"][0];
    let limit = container["resources"]["limits"]["memory"].as_str().unwrap();
    limit.strip_suffix("Mi").unwrap().parse().unwrap()
}

/// The namespaces' upstream label shadows it.
fn selecting_all(index: usize) -> Value {
    let selector = json!({"matchLabels": {"example.com/tier": "production"}});
    json!({
        "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": format!("all-{index}")},
        "spec": {
            "reason": "Reads the node's network.", "owner": "platform", "match": {"namespaceSelector": selector},
            "allow": [{"control": "hostNamespaces", "values": ["hostNetwork"]}],
        },
    })
}

/// As large as etcd stores, and six times that as JSON.
fn huge_pod(index: usize) -> Value {
    let container = json!({"name": "app", "image": "app", "args": ["<".repeat(1_200_000)]});
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("huge-{index}")},
        "spec": {"containers": [container]},
    })
}

/// Small reviews for which the server must read one huge pod, or list them all.
fn reviews_that_read() -> [Value; 3] {
    let review = |resource, sub_resource, operation, [old, new]: [Value; 2]| {
        let request = json!({
            "uid": "1", "resource": {"resource": resource}, "subResource": sub_resource,
            "name": "huge-0", "namespace": NAMESPACE, "operation": operation,
            "userInfo": {"username": "system:node:n", "groups": ["system:nodes"]},
            "object": new, "oldObject": old,
        });
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
    };
    let at =
        |level| json!({"metadata": {"name": NAMESPACE, "labels": {"plimsoll.dev/enforce": level}}});
    let bound = json!({"apiVersion": "v1", "kind": "Pod", "name": "huge-0", "uid": "1"});
    [
        review("pods", "exec", "CONNECT", [Value::Null, json!({})]),
        review(
            "serviceaccounts",
            "token",
            "CREATE",
            [Value::Null, json!({"spec": {"boundObjectRef": bound}})],
        ),
        review("namespaces", "", "UPDATE", [at("baseline"), at("restricted")]),
    ]
}

fn repeat(server: &Plimsoll, review: &Value) {
    let end = Instant::now() + ROUND;
    while Instant::now() < end {
        // The floods may take this connection's place.
        let _ = server.post("/validate", review.to_string().as_bytes());
    }
}
