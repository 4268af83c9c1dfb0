//! `plimsoll scan` over many pods.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::api::items;
use crate::harness::control_plane::ControlPlane;
use crate::harness::plimsoll;
use crate::harness::process::{Scratch, memory_mib};
use crate::pods;
use crate::table::{against, heading};

pub const NAMESPACES: usize = 300;
pub const REPLICAS: usize = 10;

pub fn run(cluster: &ControlPlane) {
    let scratch = Scratch::default();
    for index in 0..NAMESPACES {
        cluster.api.namespace(&format!("team-{index}"), json!({}));
    }
    pods::create_all(&cluster.api, (0..15_000).map(pod));

    let title = format!("`scan`, with {REPLICAS} pods a workload");
    heading(&title, &["", "Time", "A pod", "Peak memory", "Target, MiB"]);
    let measure = |name: &str, count: usize, source: &[&str]| {
        let (seconds, peak) = scan(&scratch, source, count / REPLICAS);
        let (each, target) = (seconds * 1e6 / count as f64, against(peak, Some(256.0)));
        println!("| {name} | {seconds:.1} s | {each:.0} µs | {peak:.0} MiB | {target} |");
        each
    };
    measure("15,000 pods in a cluster", 15_000, &["--kubeconfig", &cluster.kubeconfig]);
    let few = measure("15,000 pods in a file", 15_000, &[&list(&scratch, 15_000)]);
    let many = measure("150,000 pods in a file", 150_000, &[&list(&scratch, 150_000)]);
    println!("\nA pod takes {:.2} times as long in the larger file.", many / few);
    crowded(&scratch);
}

/// One namespace, in which each workload has a service account and an exemption of its own.
fn crowded(scratch: &Scratch) {
    let write = |count: usize| {
        let metadata = json!({"name": "crowded", "labels": {"plimsoll.dev/enforce": "baseline"}});
        let mut objects =
            vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})];
        for name in (0..count).map(|index| format!("app-{index}")) {
            let containers = json!([{"name": "app", "image": name}]);
            objects.push(json!({
                "apiVersion": "apps/v1", "kind": "Deployment",
                "metadata": {"name": name, "namespace": "crowded"},
                "spec": {"template": {"spec": {"serviceAccountName": name, "hostNetwork": true, "containers": containers}}},
            }));
            objects.push(json!({
                "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": name},
                "spec": {
                    "reason": "r", "owner": "o", "match": {"namespaces": ["crowded"], "serviceAccounts": [name]},
                    "allow": [{"control": "hostNamespaces", "values": ["hostNetwork"], "images": [name]}],
                },
            }));
        }
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        scratch.write(&format!("crowded-{count}.json"), list.to_string())
    };
    let files = [500, 5_000].map(write);
    let columns = ["", "500 of each", "5,000 of each", "Times as long", "Target"];
    heading("Exemptions and workloads in one namespace", &columns);
    for call in [&["exemptions"][..], &["scan"], &["preview", "--delete=app-0"], &["policy"]] {
        let [few, many] = files.each_ref().map(|file| {
            let mut command = plimsoll::command();
            command.args(call).args(["--kube-version=1.34", file]);
            let started = Instant::now();
            let output = command.output().unwrap();
            assert!(matches!(output.status.code(), Some(0 | 1)) && !output.stdout.is_empty());
            started.elapsed().as_secs_f64()
        });
        let target = against(many / few, Some(15.0));
        println!("| `{}` | {few:.2} s | {many:.2} s | {:.1} | {target} |", call[0], many / few);
    }
}

/// A third each are ready, ready with patches, and in need of an exemption.
pub fn pod(index: usize) -> Value {
    let workload = index / REPLICAS;
    let mut pod = [pods::compliant, pods::unhardened, pods::violating][workload % 3]();
    let owner = format!("app-{workload}");
    pod["metadata"]["name"] = json!(format!("{owner}-{index}"));
    pod["metadata"]["namespace"] = json!(format!("team-{}", workload % NAMESPACES));
    pod["metadata"]["ownerReferences"] = json!([{
        "apiVersion": "apps/v1", "kind": "StatefulSet", "name": owner, "uid": owner, "controller": true,
    }]);
    pod
}

/// One List, as `kubectl get pods -A -o json` writes it.
pub fn list(scratch: &Scratch, count: usize) -> String {
    let path = scratch.path("pods.json");
    let mut file = BufWriter::new(File::create(&path).unwrap());
    write!(file, r#"{{"apiVersion": "v1", "items": ["#).unwrap();
    for index in 0..count {
        writeln!(file, "{}{}", if index == 0 { "" } else { "," }, pod(index)).unwrap();
    }
    writeln!(file, r#"], "kind": "List"}}"#).unwrap();
    path
}

fn scan(scratch: &Scratch, source: &[&str], workloads: usize) -> (f64, f64) {
    let call = [&["scan", "--level", "restricted", "--format", "json"], source].concat();
    let (cost, report) = measure(scratch, &call, 1);
    let report: Value = serde_json::from_str(&report).unwrap();
    let found = items(&report["namespaces"]).iter().map(|it| items(&it["workloads"]).len());
    assert_eq!(found.sum::<usize>(), workloads);
    cost
}

/// Seconds and peak MiB, and what the command printed.
pub fn measure(scratch: &Scratch, call: &[&str], exit: i32) -> ((f64, f64), String) {
    let (output, started) = (scratch.path("output"), Instant::now());
    let mut child =
        plimsoll::command().args(call).stdout(File::create(&output).unwrap()).spawn().unwrap();
    let mut peak = 0.0;
    while let Some(so_far) = memory_mib(child.id(), "VmHWM") {
        peak = so_far;
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_eq!(child.wait().unwrap().code(), Some(exit));
    ((started.elapsed().as_secs_f64(), peak), std::fs::read_to_string(output).unwrap())
}
