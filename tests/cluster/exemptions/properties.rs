//! An exemption equals taking out of the pod what it covers, and nothing else.
//!
//! The model here removes those values, and the built-in judges what is left.

use serde_json::{Value, json};

use crate::harness::api::items;
use crate::harness::plimsoll::Serve;
use crate::support::generator::*;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, Namespace, api, unique};

#[test]
fn an_exemption_excuses_exactly_what_it_covers() {
    let mut generator = Generator::seeded();
    let open = Namespace::built_in("privileged");
    let cases: Vec<_> = (0..30)
        .map(|_| {
            let level = generator.pick(&["baseline", "baseline", "restricted"]);
            let namespace =
                Namespace::new(unique("modelled"), json!({"plimsoll.dev/enforce": level}));
            let mut exemption =
                exemption(&namespace.name, &namespace.name, entries(&mut generator));
            exemption["spec"]["match"]["podSelector"] = json!({"matchLabels": {"tier": "node"}});
            (Namespace::built_in(level), namespace, api().create(&exemption).ok())
        })
        .collect();
    // Started last, so it knows them all.
    let server = Serve::cluster(&CLUSTER).start();

    let mut excused = 0;
    for (built_in, namespace, exemption) in &cases {
        for _ in 0..15 {
            let tier = generator.pick(&["node", "node", "node", "web"]);
            let pod = merged(generator.pod(), json!({"metadata": {"labels": {"tier": tier}}}));
            let completed = open.submit(&pod);
            if !completed.is_ok() || pod["spec"]["os"]["name"] == "windows" {
                continue;
            }
            let pod = merged(
                completed.body,
                json!({"metadata": {"namespace": null, "managedFields": null}}),
            );
            let mut rest = pod.clone();
            for entry in items(&exemption["spec"]["allow"]).iter().filter(|_| tier == "node") {
                remove_covered(entry, &mut rest["spec"]);
            }
            excused += usize::from(rest != pod);

            let expected = built_in.submit(&rest);
            let response = server.review("/validate", &pod_review(&namespace.name, &pod));
            let context = format!("{}\n{pod}\n{response}", exemption["spec"]);
            assert_eq!(response["allowed"], expected.is_ok(), "{}\n{context}", expected.message());
            let denial = response["status"]["message"].as_str().unwrap_or_default();
            let hint = denial.strip_prefix(expected.message());
            assert!(
                hint.is_some_and(|hint| !hint.starts_with(',')),
                "{}\n{context}",
                expected.message()
            );
        }
    }
    assert!(excused >= 40, "only {excused} pods had anything excused");
}

fn entries(generator: &mut Generator) -> Value {
    let ports = ["80", "9192", "400-8080", "9000-10000"];
    let mut entries = Vec::new();
    for (control, values, narrowable) in [
        ("privileged", &[][..], true),
        ("capabilities", &CAPABILITIES[..5], true),
        ("hostPorts", &ports, true),
        ("hostNamespaces", &["hostNetwork", "hostPID", "hostIPC"], true),
        ("sysctls", &SYSCTLS[2..], true),
        ("hostPathVolumes", &HOST_PATHS, false),
    ] {
        let mut entry = json!({"control": control});
        if !values.is_empty() && generator.rng.u8(..4) > 0 {
            entry["values"] = json!(generator.several(values));
        }
        if narrowable && generator.rng.u8(..3) == 0 {
            entry["containers"] = json!(generator.several(&CONTAINER_NAMES));
        }
        if narrowable && generator.rng.u8(..3) == 0 {
            entry["images"] =
                json!([generator.pick(&["registry.example/app", "registry.example/proxy:2"])]);
        }
        entries.push(entry);
    }
    generator.rng.shuffle(&mut entries);
    entries.truncate(4);
    entries.into()
}

/// Whether the entry has no list under `key`, or one with an element that `accepts` takes.
fn permits(entry: &Value, key: &str, accepts: impl Fn(&str) -> bool) -> bool {
    entry[key].is_null() || items(&entry[key]).iter().any(|item| accepts(item.as_str().unwrap()))
}

fn reaches(entry: &Value, container: &Value) -> bool {
    let image = container["image"].as_str().unwrap();
    permits(entry, "containers", |name| container["name"] == name)
        && permits(entry, "images", |allowed| {
            allowed == image || allowed == image.split(':').next().unwrap()
        })
}

fn remove_covered(entry: &Value, spec: &mut Value) {
    let listed = |value: &Value| permits(entry, "values", |allowed| value == allowed);
    let whole_pod = containers(&json!({"spec": spec})).all(|container| reaches(entry, container));
    match entry["control"].as_str().unwrap() {
        "hostNamespaces" if whole_pod => {
            let shared = |key: &str| {
                ["hostNetwork", "hostPID", "hostIPC"].contains(&key) && listed(&json!(key))
            };
            spec.as_object_mut().unwrap().retain(|key, _| !shared(key));
        }
        "sysctls" if whole_pod => {
            remove(spec, "/securityContext/sysctls", |sysctl| listed(&sysctl["name"]))
        }
        "hostPathVolumes" => {
            for volume in spec["volumes"].as_array_mut().unwrap() {
                if volume["hostPath"].is_object() && listed(&volume["hostPath"]["path"]) {
                    *volume = json!({"name": volume["name"], "emptyDir": {}});
                }
            }
        }
        control => {
            for list in ["initContainers", "containers"] {
                let containers =
                    spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
                for container in containers.filter(|container| reaches(entry, container)) {
                    match control {
                        "privileged" if container["securityContext"]["privileged"] == true => {
                            container["securityContext"]["privileged"] = json!(false);
                        }
                        "capabilities" => {
                            remove(container, "/securityContext/capabilities/add", listed)
                        }
                        "hostPorts" => remove(container, "/ports", |port| {
                            permits(entry, "values", |range| within(range, port))
                        }),
                        _ => {}
                    }
                }
            }
        }
    }
}

fn remove(object: &mut Value, list: &str, covered: impl Fn(&Value) -> bool) {
    if let Some(Value::Array(items)) = object.pointer_mut(list) {
        items.retain(|item| !covered(item));
    }
}

fn within(range: &str, port: &Value) -> bool {
    let (low, high) = range.split_once('-').unwrap_or((range, range));
    port["hostPort"]
        .as_u64()
        .is_some_and(|port| (low.parse().unwrap()..=high.parse().unwrap()).contains(&port))
}
