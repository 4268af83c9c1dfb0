//! Both policies check pins and sandboxes as the webhook does.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{agree, judges_with, rounds, updates};
use crate::harness::api::items;
use crate::harness::control_plane::MINOR;
use crate::harness::plimsoll;
use crate::harness::process::Scratch;
use crate::standby::{COURT, STANDBY};
use crate::support::corpus;
use crate::support::generator::Generator;
use crate::support::objects::*;
use crate::support::site::unique;

fn baseline() -> String {
    COURT.namespace(json!({"plimsoll.dev/enforce": "baseline"}))
}

/// Holds each pod and `changes` variants of it against the judges. Returns how many variants were
/// admitted and refused.
fn compare(
    generator: &mut Generator,
    judges: &[String; 2],
    namespace: &str,
    pods: &[Value],
    changes: usize,
) -> [usize; 2] {
    let mut counts = [0, 0];
    for pod in pods {
        for judge in judges.iter().cycle().take(changes) {
            if let Some(is_admitted) =
                agree(&COURT.server, judge, namespace, &generator.changed(pod))
            {
                counts[usize::from(!is_admitted)] += 1;
            }
        }
    }
    eprintln!(
        "the policies agreed on {} changed pods that were admitted, and {} refused",
        counts[0], counts[1]
    );
    counts
}

#[test]
fn random_pins_give_the_webhooks_verdict_on_random_changes() {
    let (mut generator, name) = (Generator::seeded(), baseline());
    let (mut pods, mut exemptions) = (Vec::new(), Vec::new());
    for number in 0..rounds(40) {
        let labels = json!({"case": number.to_string()});
        let pod = merged(generator.pod_with_programs(), json!({"metadata": {"labels": labels}}));
        let allow =
            ["privileged", "hostNamespaces", "hostPathVolumes"].map(|it| json!({"control": it}));
        let mut pins = generator.pins_for(&pod);
        pins.push(json!({"image": IMAGE, "container": "debug"}));
        let spec = json!({"match": {"podSelector": {"matchLabels": labels}}, "pins": pins});
        exemptions
            .push(merged(exemption(&unique("pinned"), &name, json!(allow)), json!({"spec": spec})));
        pods.push(pod);
    }
    let judges = judges_with(&exemptions);
    pods.retain(|pod| agree(&COURT.server, STANDBY, &name, pod).expect("a valid pod"));
    let [admitted, refused] = compare(&mut generator, &judges, &name, &pods, 24);
    assert!(admitted >= 100 && refused >= 100);

    let numbered =
        pods.iter().enumerate().map(|(number, pod)| named(&format!("p{number}"), pod.clone()));
    updates::compare(&mut generator, &COURT.server, &judges[1], &name, numbered.collect());
}

/// What `recommend --pin` writes for the pods, once each has a name and an account of its own.
fn recommended(namespace: &str, level: &str, pods: &mut [Value]) -> Vec<Value> {
    let labels = json!({"plimsoll.dev/enforce": level, "plimsoll.dev/patch": "false"});
    let mut objects = vec![crate::support::objects::namespace(namespace, labels)];
    for (number, pod) in pods.iter_mut().enumerate() {
        let own = format!("p{number}");
        COURT.api.service_account(namespace, &own);
        pod["spec"]["serviceAccountName"] = json!(own);
        objects
            .push(merged(pod.clone(), json!({"metadata": {"name": own, "namespace": namespace}})));
    }
    let scratch = Scratch::default();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let advice = plimsoll::command()
        .args(["recommend", &scratch.write("pods.json", list.to_string()), "--pin"])
        .args(["--level", level, &format!("--kube-version=1.{}", *MINOR)])
        .args(["--reason=A test needs it.", "--owner=platform"])
        .output()
        .unwrap();
    assert!(matches!(advice.status.code(), Some(0 | 1)), "{advice:?}");
    let said = String::from_utf8_lossy(&advice.stdout) + String::from_utf8_lossy(&advice.stderr);
    assert!(!said.contains("admission policy"), "{said}");
    serde_saphyr::from_multiple(std::str::from_utf8(&advice.stdout).unwrap()).unwrap()
}

#[test]
fn the_pins_that_recommend_writes_give_the_webhooks_verdict() {
    let (mut generator, name) = (Generator::seeded(), baseline());
    let mut pods: Vec<_> = (0..rounds(16)).map(|_| generator.pod_with_programs()).collect();
    let judges = judges_with(&recommended(&name, "baseline", &mut pods));
    for (pod, judge) in pods.iter().zip(judges.iter().cycle()) {
        assert_eq!(agree(&COURT.server, judge, &name, pod), Some(true), "{pod}");
    }
    let [admitted, refused] = compare(&mut generator, &judges, &name, &pods, 12);
    assert!(admitted >= 30 && refused >= 30);
}

/// The pods of the newest release of each node agent in `../shared/upgrades`.
fn newest_agents() -> Vec<Value> {
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/upgrades/agents.tar.xz");
    let scratch = Scratch::default();
    let tar = Command::new("tar").args(["-xJf", archive, "-C", &scratch.path("")]).status();
    assert!(tar.unwrap().success());
    let paths = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let newest = paths(scratch.path("").into()).map(|agent| paths(agent).max().unwrap());
    let read = |file| serde_saphyr::from_multiple::<Value>(&std::fs::read_to_string(file).unwrap());
    newest.flat_map(|file| read(file).unwrap()).filter_map(|it| corpus::pod_of(&it)).collect()
}

#[test]
#[ignore = "needs ../shared/corpus and ../shared/upgrades"]
fn every_pinned_workload_of_the_corpus_fits_both_policies() {
    let name = COURT.namespace(json!({"plimsoll.dev/enforce": "restricted"}));
    let mut pods = [corpus::pods(), newest_agents()].concat();
    pods.retain(|pod| COURT.submit("nobody", &name, pod).is_ok());
    let exemptions = recommended(&name, "restricted", &mut pods);
    let judges = judges_with(&exemptions);
    let mut compared = 0;
    for exemption in &exemptions {
        let account = &items(&exemption["spec"]["match"]["serviceAccounts"])[0];
        let pod = pods.iter().find(|pod| pod["spec"]["serviceAccountName"] == *account).unwrap();
        let mut shell = pod.clone();
        for list in ["initContainers", "containers"] {
            let containers = shell["spec"][list].as_array_mut().into_iter().flatten();
            containers.for_each(|container| container["command"] = json!(["another"]));
        }
        for judge in &judges {
            assert_eq!(agree(&COURT.server, judge, &name, pod), Some(true), "{pod}");
        }
        assert_eq!(
            agree(&COURT.server, &judges[compared % 2], &name, &shell),
            Some(false),
            "{shell}"
        );
        compared += 1;
    }
    eprintln!("{compared} pinned workloads of {}", pods.len());
    assert!(compared >= 65);
}

#[test]
fn a_sandbox_narrows_an_exemption_as_in_the_webhook() {
    let (name, class) = (baseline(), unique("kata"));
    let runtime_class =
        json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "kata"});
    COURT.api.create(&named(&class, runtime_class)).ok();
    let by_selector = json!({"matchLabels": {"kubernetes.io/metadata.name": name}});
    let cases = [
        ("SYS_ADMIN", json!({"runtimeClasses": [class]})),
        (
            "NET_ADMIN",
            json!({"userNamespace": true, "namespaces": null, "namespaceSelector": by_selector}),
        ),
    ];
    let judges = judges_with(&cases.clone().map(|(capability, scope)| {
        let allow = json!([{"control": "capabilities", "values": [capability]}]);
        merged(exemption(&unique("sandbox"), &name, allow), json!({"spec": {"match": scope}}))
    }));
    // An older API server drops the field.
    let has_user_namespaces = *MINOR >= 33;
    for judge in &judges {
        let verdicts = cases.each_ref().map(|(capability, _)| {
            let pod = pod_with_context(json!({"capabilities": {"add": [capability]}}));
            [json!({}), json!({"runtimeClassName": class}), json!({"hostUsers": false})].map(
                |spec| {
                    agree(&COURT.server, judge, &name, &merged(pod.clone(), json!({"spec": spec})))
                        .unwrap()
                },
            )
        });
        assert_eq!(verdicts, [[false, true, false], [false, false, has_user_namespaces]]);
    }
}
