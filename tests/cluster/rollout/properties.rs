//! What `recommend` prints for random pods admits them unhardened, and grants nothing that they lack.

use serde_json::{Value, json};

use super::{apply, assert_unhardened, column, label, run};
use crate::harness::api::items;
use crate::harness::process::Scratch;
use crate::support::generator::Generator;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, Namespace, STOCK, api};

/// Stores pods that share service accounts and container names, so that exemptions interact.
fn populate(namespace: &Namespace, generator: &mut Generator) -> Vec<Value> {
    api().service_account(&namespace.name, "agent");
    let mut pods = Vec::new();
    while pods.len() < 5 {
        let mut pod = if generator.rng.bool() { generator.pod() } else { generator.placed_pod() };
        pod["spec"]["serviceAccountName"] = json!(generator.pick(&["default", "agent"]));
        if has_os_error(&pod) || !namespace.submit(&pod).is_ok() {
            continue;
        }
        let stored = match generator.rng.bool() {
            true => pod.clone(),
            false => workload("PodTemplate", &pod),
        };
        // An exemption may select by the labels that the template gives its pods.
        let labels = json!({"metadata": {"labels": stored["template"]["metadata"]["labels"]}});
        let pod = merged(pod, labels);
        namespace.create(&named(&format!("p{}", pods.len()), stored)).ok();
        pods.push(pod);
    }
    pods
}

/// No exemption helps such a pod.
fn has_os_error(pod: &Value) -> bool {
    let scratch = Scratch::default();
    let call = format!("check --level privileged {}", scratch.write("pod.json", pod.to_string()));
    run("", &call).exit != 0
}

#[test]
fn recommended_exemptions_are_enough_and_every_part_is_needed() {
    let (mut generator, mut entries) = (Generator::seeded(), 0);
    for _ in 0..12 {
        let level = generator.pick(&["baseline", "restricted", "hardened", "restricted:v1.24"]);
        let namespace = STOCK.namespace(json!({}));
        let pods = populate(&namespace, &mut generator);
        let scope = format!("--level {level} -n {}", namespace.name);
        let call = format!("recommend --as-written --reason r --owner o {scope}");
        let advice = run(&CLUSTER.kubeconfig, &call).exiting(0).stdout;
        if advice.contains("kind:") {
            apply(&CLUSTER, &advice);
        }
        assert_eq!(label(&CLUSTER, &advice), 1);
        let intruder = container("intruder", json!({"securityContext": {"privileged": true}}));
        namespace.await_denial(&pod(json!({"containers": [intruder]})));
        pods.iter().for_each(|pod| assert_unhardened(&namespace.await_admission(pod).ok()));

        let ledger = run(&CLUSTER.kubeconfig, &format!("exemptions --format json {scope}")).json();
        let is_own = |it: &&Value| it["match"]["namespaces"][0] == namespace.name;
        for exemption in items(&ledger["exemptions"]).iter().filter(is_own) {
            let needed = column(&exemption["grants"], "needed");
            assert!(needed.iter().all(|needed| **needed == true), "{exemption:#}");
            entries += needed.len();
        }
    }
    assert!(entries > 50, "only {entries} values were recommended");
}
