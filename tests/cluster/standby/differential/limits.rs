//! Past its limits of size and cost the policy refuses a pod, and `scan` says so beforehand.

use serde_json::{Value, json};

use super::judges_with;
use crate::harness::api::items;
use crate::harness::control_plane::MINOR;
use crate::harness::plimsoll;
use crate::harness::process::Scratch;
use crate::standby::{COURT, STANDBY};
use crate::support::assert_mentions;
use crate::support::objects::*;
use crate::support::site::unique;

fn many(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

fn mounts(count: usize) -> Value {
    let mount =
        |it| json!({"name": format!("v{it}"), "mountPath": format!("/{it}"), "readOnly": true});
    json!({"volumeMounts": many(count, mount)})
}

/// Each container has `fields`, and mounts each volume.
fn grid(containers: usize, volumes: usize, source: &Value, fields: &Value) -> Value {
    let fields = merged(mounts(volumes), fields.clone());
    pod(json!({
        "containers": many(containers, |it| container(&format!("c{it}"), fields.clone())),
        "volumes": many(volumes, |it| merged(source.clone(), json!({"name": format!("v{it}")}))),
    }))
}

fn logs() -> Value {
    json!({"hostPath": {"path": "/var/log/pods/agent"}})
}

fn reading_logs() -> Value {
    json!({"allow": [{"control": "hostPathVolumes", "values": ["/var/lib/a", "/var/log"], "readOnly": true}]})
}

/// Why `scan` says that each pod would wait, in a namespace with this exemption.
fn waits(namespace: &str, level: &str, exemption: &Value, pods: &[Value]) -> Vec<String> {
    let labels = json!({"plimsoll.dev/enforce": level});
    let place = |(number, pod): (usize, &Value)| {
        merged(
            pod.clone(),
            json!({"metadata": {"name": format!("p{number:03}"), "namespace": namespace}}),
        )
    };
    let objects = [crate::support::objects::namespace(namespace, labels), exemption.clone()];
    let objects = Vec::from_iter(objects.into_iter().chain(pods.iter().enumerate().map(place)));
    let scratch = Scratch::default();
    let file = scratch.write(
        "pods.json",
        json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    );
    let output = plimsoll::command()
        .args([
            "scan",
            &file,
            "--format=json",
            "--level",
            level,
            &format!("--kube-version=1.{}", *MINOR),
        ])
        .output()
        .unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let mut workloads = items(&report["namespaces"][0]["workloads"]).to_vec();
    workloads.sort_by_key(|workload| workload["name"].to_string());
    assert_eq!(workloads.len(), pods.len());
    let reasons = |workload: &Value| {
        items(&workload["waitsInOutage"]).iter().flat_map(Value::as_str).collect()
    };
    workloads.iter().map(reasons).collect()
}

#[test]
fn a_pod_past_either_limit_is_refused_and_named() {
    let name = COURT.namespace(json!({"plimsoll.dev/enforce": "baseline"}));
    let paths = Vec::from_iter((0..300).map(|it| format!("/srv/data/{it}")));
    let entry = |paths| json!({"control": "hostPathVolumes", "values": paths, "readOnly": true});
    let exemption = exemption(&unique("costly"), &name, paths.chunks(64).map(entry).collect());
    let mut reader = grid(1, paths.len(), &logs(), &json!({}));
    for (position, path) in paths.iter().enumerate() {
        reader["spec"]["volumes"][position]["hostPath"]["path"] = json!(path);
    }
    judges_with(std::slice::from_ref(&exemption));
    let cases = [
        (
            pod_with_context(json!({"capabilities": {"add": vec!["CHOWN"; 30_000]}})),
            "3000 containers",
        ),
        (grid(30, 100, &json!({"emptyDir": {}}), &json!({})), "3000 containers"),
        (reader, "cost"),
    ];
    let pods = cases.clone().map(|(pod, _)| pod);
    for ((pod, cause), wait) in cases.iter().zip(waits(&name, "baseline", &exemption, &pods)) {
        let reply = COURT.submit(STANDBY, &name, pod);
        assert!(!reply.is_ok(), "{wait}");
        assert_mentions(reply.message(), &[cause]);
        assert_mentions(&wait, &[cause]);
    }
}

/// A way for a pod to grow, which strains one of the policy's variables.
struct Shape {
    name: &'static str,
    level: &'static str,
    exemption: Value,
    /// A size that `scan` must pass, and one that it must not.
    sizes: [usize; 2],
    pod: fn(usize) -> Value,
}

fn shapes() -> Vec<Shape> {
    let allowing = |controls: &[&str], entry: Value| {
        Value::from_iter(controls.iter().map(|it| merged(json!({"control": it}), entry.clone())))
    };
    let all = [
        "allowPrivilegeEscalation",
        "dropCapabilities",
        "runAsNonRoot",
        "seccompProfile",
        "privileged",
        "hostNamespaces",
        "readOnlyRootFilesystem",
        "rootGroup",
        "defaultAccountToken",
    ];
    let pinned = |pins: Value| json!({"allow": allowing(&["privileged"], json!({})), "pins": pins});
    let images = json!({"images": many(20, |it| json!(if it == 0 { IMAGE.to_owned() } else { format!("registry.example/other-{it}") }))});
    let at_each_path = many(60, |it| json!({"path": format!("/{it}"), "type": "emptyDir"}));
    let shape = |name, level, exemption, sizes, pod| Shape { name, level, exemption, sizes, pod };
    vec![
        shape("host paths", "baseline", reading_logs(), [100, 400], |size| {
            grid(1, size, &logs(), &json!({}))
        }),
        shape("host paths in many containers", "baseline", reading_logs(), [12, 54], |size| {
            grid(size, size, &logs(), &json!({}))
        }),
        shape(
            "writable host paths",
            "baseline",
            json!({"allow": [{"control": "hostPathVolumes"}]}),
            [100, 800],
            |size| grid(1, size, &logs(), &json!({})),
        ),
        shape(
            "containers with every finding",
            "hardened",
            json!({"allow": allowing(&all, json!({}))}),
            [30, 700],
            |size| grid(size, 0, &Value::Null, &json!({})),
        ),
        shape(
            "containers under long lists of images",
            "restricted",
            json!({"allow": allowing(&all, images)}),
            [10, 400],
            |size| grid(size, 0, &Value::Null, &json!({})),
        ),
        shape("compliant containers", "restricted", reading_logs(), [300, 1500], |size| {
            grid(size, 0, &Value::Null, &json!({"securityContext": restricted_context()}))
        }),
        shape(
            "pinned mounts",
            "baseline",
            pinned(json!([{"image": IMAGE, "mounts": at_each_path}])),
            [5, 49],
            |size| {
                grid(
                    size,
                    60,
                    &json!({"emptyDir": {}}),
                    &json!({"securityContext": {"privileged": true}}),
                )
            },
        ),
        shape(
            "a script under a glob",
            "baseline",
            pinned(json!([{"image": IMAGE, "args": [format!("{}*", "x".repeat(2000))]}])),
            [3000, 40_000],
            |size| {
                pod(
                    json!({"containers": [container("app", json!({"args": ["x".repeat(size)], "securityContext": {"privileged": true}}))]}),
                )
            },
        ),
        shape(
            "containers under many pins",
            "baseline",
            pinned(many(64, |it| json!({"image": IMAGE, "args": [(63 - it).to_string()]}))),
            [10, 400],
            |size| {
                grid(
                    size,
                    0,
                    &Value::Null,
                    &json!({"args": ["0"], "securityContext": {"privileged": true}}),
                )
            },
        ),
        shape(
            "pinned containers beside others",
            "baseline",
            pinned(json!([{"image": IMAGE}])),
            [20, 400],
            |size| {
                let mut pod =
                    grid(size, 0, &Value::Null, &json!({"securityContext": {"privileged": true}}));
                pod["spec"]["initContainers"] =
                    many(size, |it| container(&format!("i{it}"), json!({"image": "other"})));
                pod
            },
        ),
    ]
}

#[test]
fn the_largest_pod_that_scan_passes_is_admitted() {
    let shapes = shapes();
    let for_shape = |shape: &Shape| {
        let name = COURT.namespace(json!({"plimsoll.dev/enforce": shape.level}));
        merged(exemption(&unique("shape"), &name, Value::Null), json!({"spec": shape.exemption}))
    };
    let exemptions: Vec<_> = shapes.iter().map(for_shape).collect();
    judges_with(&exemptions);
    for (shape, exemption) in shapes.iter().zip(&exemptions) {
        let name = exemption["spec"]["match"]["namespaces"][0].as_str().unwrap();
        let fits = |size| waits(name, shape.level, exemption, &[(shape.pod)(size)]) == [""];
        let [mut fitting, mut past] = shape.sizes;
        assert!(fits(fitting) && !fits(past), "{}", shape.name);
        while past - fitting > 1 + fitting / 30 {
            let middle = fitting.midpoint(past);
            *(if fits(middle) { &mut fitting } else { &mut past }) = middle;
        }
        let reply = COURT.submit(STANDBY, name, &(shape.pod)(fitting));
        assert!(reply.is_ok(), "{fitting} {}: {}", shape.name, reply.message());
        eprintln!("{}: scan passes {fitting}", shape.name);
    }
}
