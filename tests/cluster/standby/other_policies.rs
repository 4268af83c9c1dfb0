//! The policy beside those of other owners.

use std::thread;

use serde_json::{Value, json};

use super::{Court, STANDBY, admitted};
use crate::harness::api::Api;
use crate::harness::installation::{POLICY, apply};
use crate::harness::wait::until;
use crate::harness::webhooks::rule;
use crate::support::objects::{host_pid_pod, merged, namespace};

/// Adds a policy with many variables, and waits until the API server has compiled it.
fn load_policy(api: &Api, name: &str) {
    let rule = merged(rule("", &["configmaps"], &["CREATE"]), json!({"resourceNames": [name]}));
    let variable = |number| json!({"name": format!("{name}v{number}"), "expression": "1"});
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule]},
        "variables": (0..2000).map(variable).collect::<Value>(),
        "validations": [{"expression": "false", "reason": "Forbidden"}],
    });
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    for (kind, spec) in POLICY.into_iter().zip([policy, binding]) {
        let object = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind,
            "metadata": {"name": name}, "spec": spec,
        });
        apply(api, &object);
    }
    let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
    until("the policy", || api.dry_run().create_in("default", &probe), |it| it.status == 403);
}

/// Provokes kubernetes/kubernetes#135757, in a cluster that no other test would lose.
#[test]
fn the_api_server_survives_loading_a_policy_while_it_judges_pods() {
    let court = Court::open();
    let name = court.namespace(json!({"plimsoll.dev/enforce": "restricted"}));
    let export = court.export(&[namespace("none", json!({}))], &[]);
    thread::scope(|scope| {
        let loader =
            scope.spawn(|| (0..3).for_each(|it| load_policy(&court.api, &format!("p{it}"))));
        let judge_until_loaded = |judge: &str| {
            let mut judged = 0;
            while !loader.is_finished() {
                assert!(!admitted(&court.submit(judge, &name, &host_pid_pod())));
                judged += 1;
            }
            assert!(judged >= 10, "only {judged} pods met a policy that was loading");
        };
        thread::scope(|scope| {
            scope.spawn(|| judge_until_loaded(STANDBY));
            judge_until_loaded(&export);
        });
    });
}
