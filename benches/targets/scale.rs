//! A large cluster against a small one.

mod bounds;

use serde_json::{Value, json};

use crate::harness::control_plane::{ControlPlane, EXEMPTIONS};
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::harness::wait::until;
use crate::load::{Load, in_turns};
use crate::pods::{self, ALLOWED, NAMESPACE};
use crate::table::{against, heading, median, ratio};

/// Namespaces, exemptions and nodes.
const SMALL: [usize; 3] = [10, 10, 10];
const LARGE: [usize; 3] = [10_000, 1_000, 5_000];

pub fn run(small_cluster: &ControlPlane) {
    let mut large_cluster = crate::control_plane();
    let [compliant, excused] =
        pods::reviews(&small_cluster.api, [pods::compliant(), pods::violating()]);
    pods::create_all(&small_cluster.api, objects(SMALL).skip(1));
    pods::create_all(&large_cluster.api, objects(LARGE));
    let (small, large) =
        (Serve::cluster(small_cluster).start(), Serve::cluster(&large_cluster).start());
    let lacks_status = |it: &Value| it["status"].is_null();
    let unwritten = || large_cluster.api.list(EXEMPTIONS).into_iter().filter(lacks_status).count();
    until("every exemption's status", unwritten, |count| *count == 0);

    let load = |server: &Plimsoll, review| {
        Load::new(server.process.pid(), &server.https, "/validate", review, ALLOWED)
    };
    let figures = in_turns([
        load(&small, &compliant),
        load(&large, &compliant),
        load(&small, &excused),
        load(&large, &excused),
    ]);
    let title = "10,000 namespaces, 1,000 exemptions and 5,000 nodes, against 10 of each";
    heading(title, &["CPU a review", "Small", "Large", "Ratio", "Target"]);
    for (name, pair) in ["compliant pod", "exempted pod"].into_iter().zip(figures.chunks(2)) {
        let (small, large, times) = (median(&pair[0]), median(&pair[1]), ratio(&pair[1], &pair[0]));
        let target = against(times, Some(1.1));
        println!("| {name} | {small:.0} µs | {large:.0} µs | {times:.2} | {target} |");
    }

    heading("Its memory", &["", "Peak", "Target"]);
    let report = |name, server: &Plimsoll| {
        let peak = server.process.memory_mib("VmHWM");
        println!("| {name} | {peak:.1} MiB | {} |", against(peak, Some(64.0)));
    };
    report("first list, then that load", &large);
    let ages = || large.samples("plimsoll_snapshot_age_seconds", &[]);
    large_cluster.kill_api_server();
    until("the watches to break", ages, |ages| ages.iter().all(|age| *age > 0.0));
    large_cluster.start_api_server();
    until("the relist", ages, |ages| ages.iter().all(|age| *age == 0.0));
    report("through a relist", &large);

    let items = || objects(LARGE);
    let stream: String = items().map(|it| format!("---\n{}", yaml(&it))).collect();
    report("`--standalone`, one YAML stream", &Serve::standalone(&stream).start());
    let list = json!({"apiVersion": "v1", "items": items().collect::<Vec<_>>(), "kind": "List"});
    report("`--standalone`, one YAML List", &Serve::standalone(&yaml(&list)).start());
    report("`--standalone`, one JSON List", &Serve::standalone(&format!("{list:#}")).start());

    drop((small, large));
    bounds::run(&large_cluster);
}

fn yaml(object: &Value) -> String {
    serde_saphyr::to_string(object).unwrap()
}

/// The first namespace is the reviews', and the first exemption excuses the violating pod there.
fn objects([namespaces, exemptions, nodes]: [usize; 3]) -> impl Iterator<Item = Value> + Send {
    let name = |index| if index == 0 { NAMESPACE.to_owned() } else { format!("team-{index}") };
    let namespace = move |index| {
        let floor = if index == 0 { "privileged" } else { "baseline" };
        let labels = json!({
            "plimsoll.dev/enforce": "restricted", "pod-security.kubernetes.io/enforce": floor,
            "example.com/team": name(index), "example.com/tier": "production",
        });
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name(index), "labels": labels}})
    };
    let exemption = move |index: usize| {
        let scope = match index % 4 {
            3 => json!({"namespaceSelector": {"matchLabels": {"example.com/team": name(index)}}}),
            _ => json!({"namespaces": [name(index)]}),
        };
        json!({
            "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": name(index)},
            "spec": {"reason": "Profiles its neighbours.", "owner": name(index), "match": scope, "allow": [
                {"control": "hostNamespaces", "values": ["hostPID"]},
                {"control": "capabilities", "values": ["NET_ADMIN"], "containers": ["proxy"]},
            ]},
        })
    };
    (0..namespaces).map(namespace).chain((0..exemptions).map(exemption)).chain((0..nodes).map(node))
}

/// One in ten runs Windows. Each lists 50 images, as a kubelet does.
fn node(index: usize) -> Value {
    let name = format!("node-{index}");
    let labels = json!({
        "kubernetes.io/os": if index.is_multiple_of(10) { "windows" } else { "linux" },
        "kubernetes.io/arch": "amd64", "kubernetes.io/hostname": name,
        "topology.kubernetes.io/zone": format!("zone-{}", index % 3),
    });
    let image = |image| {
        let repository = format!("registry.example.com/team/image-{image}");
        let names = [format!("{repository}@sha256:{image:064x}"), format!("{repository}:v1")];
        json!({"names": names, "sizeBytes": 50_000_000})
    };
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
        "status": {"images": (0..50).map(image).collect::<Vec<_>>()},
    })
}
