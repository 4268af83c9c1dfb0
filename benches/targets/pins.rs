//! The CPU of a review among 1,000 pinned exemptions, and of the largest pods under them.

use std::time::Instant;

use serde_json::{Value, json};

use crate::harness::control_plane::ControlPlane;
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::load::{Load, in_turns};
use crate::pods::{self, ALLOWED, NAMESPACE};
use crate::rivals::Rival;
use crate::table::{against, heading, median, ratio};

const EXEMPTIONS: usize = 1000;

pub fn run(cluster: &ControlPlane) {
    let [compliant, excused] = pods::reviews(&cluster.api, [pods::compliant(), pods::violating()]);
    let apart = serve(|index| (format!("team-{index}"), "shop".to_owned()));
    let together = serve(|index| (NAMESPACE.to_owned(), format!("team-{index}")));
    let alike = serve(|_| (NAMESPACE.to_owned(), "shop".to_owned()));
    let by_account = serve_accounts();
    let bare = Rival::bare();
    let load = |server: &Plimsoll, review| {
        Load::new(server.process.pid(), &server.https, "/validate", review, ALLOWED)
    };
    let rows = [
        ("a webhook that echoes the uid", None),
        ("compliant pod", Some(2.2)),
        ("pinned pod, an exemption a namespace", Some(2.2)),
        ("pinned pod, all in its namespace, for other images", Some(2.2)),
        ("pinned pod, all in its namespace, for its own images", None),
        ("pinned pod, 5,000 in its namespace, for other accounts", Some(2.2)),
    ];
    let figures = in_turns([
        Load::new(bare.process.pid(), &bare.address, "/echo", &compliant, ALLOWED),
        load(&together, &compliant),
        load(&apart, &excused),
        load(&together, &excused),
        load(&alike, &excused),
        load(&by_account, &excused),
    ]);
    heading("CPU a review, with 1,000 pinned exemptions", &["", "CPU", "Times the echo", "Target"]);
    for ((name, most), rounds) in rows.into_iter().zip(&figures) {
        let times = ratio(rounds, &figures[0]);
        println!("| {name} | {:.0} µs | {times:.2} | {} |", median(rounds), against(times, most));
    }

    let title = "The largest pods, with all 1,000 pinning their image";
    heading(title, &["", "Review", "Slower of `/mutate` and `/validate`", "Target, in seconds"]);
    for (name, spec) in large_pods() {
        let mut review: Value = serde_json::from_str(&excused).unwrap();
        json_patch::merge(&mut review["request"]["object"]["spec"], &spec);
        let review = review.to_string();
        let seconds = ["/mutate", "/validate"].map(|route| {
            let started = Instant::now();
            let (status, answer) = alike.post(route, review.as_bytes()).unwrap();
            assert!(status == 200 && !answer.contains("too many list entries"), "{name}: {status}");
            started.elapsed().as_secs_f64()
        });
        let (size, slower) = (review.len() as f64 / f64::from(1 << 20), seconds[0].max(seconds[1]));
        println!("| {name} | {size:.1} MiB | {slower:.2} s | {} |", against(slower, Some(1.0)));
    }
    let peak = alike.process.memory_mib("VmHWM");
    println!("| peak memory | | {peak:.0} MiB | {} |", against(peak, Some(256.0)));
}

/// `place` gives each exemption's namespace and the folder of its images.
fn serve(place: fn(usize) -> (String, String)) -> Plimsoll {
    serve_beside((1..EXEMPTIONS).map(|index| {
        let (namespace, folder) = place(index);
        exemption(index, &namespace, &folder, &format!("--config=/etc/{index}/*"))
    }))
}

fn serve_accounts() -> Plimsoll {
    serve_beside((1..5000).map(|index| {
        let mut exemption = exemption(index, NAMESPACE, "shop", "--config=*");
        exemption["spec"]["match"]["serviceAccounts"] = json!([format!("team-{index}")]);
        exemption
    }))
}

/// The exemption that is tried last is for the violating pod.
fn serve_beside(others: impl Iterator<Item = Value>) -> Plimsoll {
    let labels = json!({"plimsoll.dev/enforce": "restricted"});
    let metadata = json!({"name": NAMESPACE, "labels": labels});
    let mut items = vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})];
    items.extend(others);
    items.push(exemption(9999, NAMESPACE, "shop", "--config=/etc/shop/config.yaml"));
    Serve::standalone(&json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())
        .start()
}

fn exemption(index: usize, namespace: &str, folder: &str, config: &str) -> Value {
    let pins = ["app", "proxy", "exporter"].map(|name| {
        json!({
            "image": format!("registry.example.com/{folder}/{name}"), "args": ["--listen=*", config],
            "env": ["LOG_LEVEL=info", "POD_NAME", "PASSWORD"],
            "mounts": [{"path": "/etc/shop", "configMap": "checkout"}, {"path": "/tmp", "type": "emptyDir"}],
        })
    });
    json!({
        "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption",
        "metadata": {"name": format!("pinned-{index:04}")},
        "spec": {"reason": "Profiles its neighbours.", "owner": "shop", "pins": pins,
            "match": {"namespaces": [namespace]},
            "allow": [
                {"control": "hostNamespaces", "values": ["hostPID"]},
                {"control": "capabilities", "values": ["NET_ADMIN"]},
                {"control": "hostPathVolumes", "values": ["/var/log"], "readOnly": true},
            ],
        },
    })
}

fn large_pods() -> [(&'static str, Value); 5] {
    let many = |count: usize, item: &dyn Fn(usize) -> Value| Value::from_iter((0..count).map(item));
    let proxy = |fields: Value| {
        let mut container = pods::violating()["spec"]["containers"][1].take();
        json_patch::merge(&mut container, &fields);
        json!({"containers": [container]})
    };
    let container = |index| {
        let context = json!({"capabilities": {"add": ["NET_ADMIN"]}});
        json!({"name": format!("c{index}"), "image": "registry.example.com/shop/app", "securityContext": context})
    };
    let mount = |index| json!({"name": format!("v{index}"), "mountPath": format!("/{index}"), "readOnly": true});
    let mut mounting = proxy(json!({"volumeMounts": many(25_000, &mount)}));
    mounting["volumes"] = many(
        25_000,
        &|index| json!({"name": format!("v{index}"), "hostPath": {"path": format!("/var/log/{index}")}}),
    );
    let added = json!({"capabilities": {"add": many(250_000, &|_| json!("NET_ADMIN"))}});
    [
        (
            "25,000 containers that share processes",
            json!({"shareProcessNamespace": true, "containers": many(25_000, &container)}),
        ),
        ("25,000 host paths", mounting),
        ("250,000 capabilities", proxy(json!({"securityContext": added}))),
        (
            "130,000 variables",
            proxy(json!({"env": many(130_000, &|_| json!({"name": "POD_NAME"}))})),
        ),
        (
            "an image of 3 million letters",
            proxy(
                json!({"image": format!("registry.example.com/shop/proxy:{}", "a".repeat(3_000_000))}),
            ),
        ),
    ]
}
