//! The work of matching, counted in steps.

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::checks;
use crate::config::Config;
use crate::exemption::{Exemptions, Matcher, Requester};
use crate::pod::Unreadable;
use crate::standard::Release;

/// The steps that it takes to excuse the pod, or the hints if something stays open.
fn steps(spec: &Value, copies: usize) -> Result<usize, String> {
    let controls = ["capabilities", "hostPathVolumes", "sysctls"];
    let exemption = |index| {
        let image = if index == copies { "app" } else { "other*" };
        let object = json!({"metadata": {"name": format!("e{index:04}")}, "spec": {
            "reason": "r", "owner": "o", "match": {"namespaces": ["shop"]},
            "allow": controls.map(|control| json!({"control": control, "images": ["a*"]})),
            "pins": [{"image": image, "env": ["A"], "mounts": [{"path": "/a", "type": "hostPath"}]}],
        }});
        Arc::new(Exemption::from_value(&object).unwrap())
    };
    let exemptions: Exemptions = (1..=copies).map(exemption).collect();
    let namespace = Config::default().namespace("shop", []);
    let now = jiff::Timestamp::MIN;
    let object = json!({"spec": spec});
    let pod: Pod = Unreadable::read(&object).unwrap();
    let findings = checks::pod_security(&pod, "baseline".parse().unwrap(), Release::NEWEST);
    let fresh = || Matcher::new(&pod, &namespace, &exemptions, now, Requester::Controller, None);
    let matcher = fresh();
    let ruling = matcher.excuse(findings);
    match ruling.open.is_empty() {
        true => Ok(MOST_STEPS - matcher.fit.steps_left.get()),
        false => Err(fresh().near_misses(&ruling).remove(0).sentence),
    }
}

/// Every list that matching walks has `n` items.
fn pod(n: usize, shares_processes: bool) -> Value {
    let many = |item: &dyn Fn(usize) -> Value| Value::from_iter((0..n).map(item));
    let adding = |added| json!({"capabilities": {"add": added}});
    let small = |it| json!({"name": format!("c{it}"), "image": "app", "securityContext": adding(json!(["NET_RAW"]))});
    json!({
        "shareProcessNamespace": shares_processes,
        "securityContext": {"sysctls": many(&|it| json!({"name": format!("s{it}")}))},
        "volumes": many(&|it| json!({"name": format!("v{it}"), "hostPath": {"path": "/a"}})),
        "initContainers": many(&small),
        "containers": [{
            "name": "app", "image": "app", "env": many(&|_| json!({"name": "A"})),
            "securityContext": adding(many(&|it| json!(format!("C{it}")))),
            "volumeMounts": many(&|it| json!({"name": format!("v{it}"), "mountPath": "/a"})),
        }],
    })
}

#[test]
fn the_work_grows_in_step_with_the_pod() {
    for shares_processes in [false, true] {
        let [small, large] = [100, 1000].map(|n| steps(&pod(n, shares_processes), 1).unwrap());
        assert!(small > 100 && large <= small * 11, "{small} steps, then {large}");
    }
}

#[test]
fn volumes_that_nothing_mounts_do_not_multiply_the_containers() {
    let [small, large] = [100, 1000].map(|n| {
        let mut pod = pod(n, false);
        pod["containers"][0]["volumeMounts"] = json!([]);
        pod["securityContext"] = json!({});
        let other = |it| json!({"name": format!("c{it}"), "image": "other"});
        pod["initContainers"] = (0..n).map(other).collect();
        steps(&pod, 1).unwrap()
    });
    assert!(large <= small * 11, "{small} steps, then {large}");
}

#[test]
fn only_a_huge_pod_among_many_exemptions_runs_out_of_steps() {
    steps(&pod(10, false), 1000).unwrap();
    let hint = steps(&pod(1000, false), 1000).unwrap_err();
    assert!(hint.contains("too large"), "{hint}");
}
