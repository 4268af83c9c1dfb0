//! Inputs of awkward shapes, each at two sizes and under a cap on memory.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::control_plane::ControlPlane;
use crate::harness::process::{Scratch, memory_mib};
use crate::pods;
use crate::table::heading;

/// On address space, so a run that passes it dies, and fails the benchmark.
const CAP_MIB: usize = 512;

struct Shape {
    title: &'static str,
    call: &'static [&'static str],
    /// The larger of its two sizes.
    size: usize,
    text: fn(usize) -> String,
    /// What a run at a size must print.
    expected: fn(usize) -> String,
}

const SHAPES: &[Shape] = &[
    Shape {
        title: "`fix --diff` of 300, then 3,000 Deployments",
        call: &["fix", "--diff"],
        size: 3000,
        text: |count| (0..count).map(|index| document(&deployment(index))).collect(),
        expected: |count| format!("would change {} of", count + 1),
    },
    Shape {
        title: "The same as one List",
        call: &["fix", "--diff"],
        size: 3000,
        text: |count| document(&list((0..count).map(deployment).collect())),
        expected: |count| format!("would change {} of", count + 1),
    },
    Shape {
        title: "`fix` of 3, then 29 kB of aliases",
        call: &["fix", "--diff"],
        size: 100,
        text: |count| ALIASES.repeat(count),
        expected: |_| "would change 1 of 1 workload".into(),
    },
    Shape {
        title: "`check` beside 2, then 20 MB of JSON that is no manifest",
        call: &["check"],
        size: 20_000_000,
        text: |bytes| format!("[{}0]", r#"{"id":1,"tags":[2]},"#.repeat(bytes / 20)),
        expected: |_| "Checked 1 workload: 0 allowed, 1 refused. Assumed".into(),
    },
    Shape {
        title: "`check` of a List of 11, then 107 MB",
        call: &["check"],
        size: 10_000,
        text: |count| list((0..count).map(annotated_pod).collect()).to_string(),
        expected: |count| format!("{count} allowed, 1 refused. Assumed"),
    },
    Shape {
        title: "`check` of one object of 20, then 200 MB",
        call: &["check"],
        size: 200_000_000,
        text: |bytes| {
            format!("apiVersion: v1\nkind: ConfigMap\ndata:\n{}", "- 0\n".repeat(bytes / 4))
        },
        expected: |_| "the object is too large".into(),
    },
];

/// It expands to about 3 MiB, which is just within the limit.
const ALIASES: &str = "---
apiVersion: example.com/v1
kind: Thing
metadata: {name: aliases}
a: &a [x, x, x, x, x, x, x, x, x, x]
b: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a]
c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b]
d: &d [*c, *c, *c, *c, *c, *c, *c, *c, *c, *c]
e: [*d, *d, *d, *d, *d, *d, *d]
";

pub fn run(_: &ControlPlane) {
    let title = format!("Manifests at two sizes, beside one more Deployment, in {CAP_MIB} MiB");
    heading(&title, &["", "Time", "Ten times the input", "Peak memory", "Ten times the input"]);
    for shape in SHAPES {
        let (small_seconds, small_mib) = measure(shape, shape.size / 10);
        let (seconds, mib) = measure(shape, shape.size);
        let title = shape.title;
        println!(
            "| {title} | {small_seconds:.2} s | {seconds:.2} s | {small_mib:.0} MiB | {mib:.0} MiB |"
        );
    }
}

/// Seconds and peak MiB.
fn measure(shape: &Shape, size: usize) -> (f64, f64) {
    let scratch = Scratch::default();
    let inputs = [
        scratch.write("shape.yaml", (shape.text)(size)),
        scratch.write("one-more.yaml", document(&deployment(size))),
    ];
    let log = File::create(scratch.path("log")).unwrap();
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!(r#"ulimit -v {} && exec "$@""#, CAP_MIB << 10));
    command.args(["sh", env!("CARGO_BIN_EXE_plimsoll")]).args(shape.call).args(inputs);
    // Each thread takes address space, and the cap must mean the same on any machine.
    command.env("RAYON_NUM_THREADS", "2").stdin(Stdio::null());
    let started = Instant::now();
    let mut child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    let mut peak = 0.0;
    while let Some(so_far) = memory_mib(child.id(), "VmHWM") {
        peak = so_far;
        std::thread::sleep(Duration::from_millis(2));
    }
    let status = child.wait().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    let printed = fs::read_to_string(scratch.path("log")).unwrap();
    let is_right = status.code().is_some() && printed.contains(&(shape.expected)(size));
    assert!(is_right, "{} at {size}: {status}, {:?}", shape.title, printed.lines().next_back());
    (seconds, peak)
}

fn deployment(index: usize) -> Value {
    let labels = json!({"app": format!("app-{index}")});
    let template = json!({"metadata": {"labels": labels}, "spec": pods::unhardened()["spec"]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    let metadata = json!({"name": format!("app-{index}")});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
}

/// It takes 10.7 kB, as one from a cluster may.
fn annotated_pod(index: usize) -> Value {
    let metadata = json!({"name": format!("pod-{index}"), "annotations": {}});
    let spec = &pods::compliant()["spec"];
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    let padding = "x".repeat(10_700_usize.saturating_sub(pod.to_string().len()));
    pod["metadata"]["annotations"]["padding"] = padding.into();
    pod
}

fn list(items: Value) -> Value {
    json!({"apiVersion": "v1", "items": items, "kind": "List"})
}

fn document(object: &Value) -> String {
    format!("---\n{}", serde_saphyr::to_string(object).unwrap())
}
