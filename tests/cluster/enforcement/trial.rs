//! plimsoll's `warn` and `audit` labels report what `enforce` would refuse.

use serde_json::json;

use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{CLUSTER, STOCK, api};
use crate::support::violations;

#[test]
fn a_trial_reports_what_enforcement_refuses_and_patches_nothing() {
    let enforcing = STOCK.enforcing("restricted");
    let named_uid = json!({"securityContext": {"runAsUser": 1000}});
    let on_host = merged(named_uid.clone(), json!({"hostPID": true}));
    for today in [json!({}), json!({"plimsoll.dev/enforce": "privileged"})] {
        let labels = json!({"plimsoll.dev/warn": "restricted", "plimsoll.dev/audit": "restricted"});
        let trial = STOCK.namespace(merged(labels, today));
        for (spec, is_admitted) in [(&named_uid, true), (&on_host, false), (&json!({}), false)] {
            let (tried, enforced) =
                (trial.submit(&pod(spec.clone())), enforcing.submit(&pod(spec.clone())));
            assert_eq!(enforced.is_ok(), is_admitted, "{spec}");
            let refusal = (!is_admitted).then(|| {
                let (_, words) = enforced.message().split_once("violates ").unwrap();
                format!("would violate {words}")
            });
            assert_eq!(violations(&tried.warnings), Vec::from_iter(refusal.clone()), "{spec}");
            let audit = CLUSTER.audit_annotations(&tried);
            assert_eq!(audit["validate.plimsoll.test/audit-violations"], json!(refusal), "{spec}");
            assert_eq!(tried.ok()["spec"]["containers"][0].get("securityContext"), None);
        }
    }
}

#[test]
fn a_trial_counts_exemptions_and_a_namespace_that_wants_no_patches() {
    let spec = json!({"hostPID": true, "securityContext": {"runAsUser": 1000}});
    let trial = STOCK.namespace(json!({"plimsoll.dev/warn": "restricted"}));
    api().create(&exemption(&STOCK.name(), &trial.name, allow_host_pid())).ok();
    let warnings = || violations(&trial.submit(&pod(spec.clone())).warnings).concat();
    until("the exemption", warnings, String::is_empty);

    trial.label(json!({"plimsoll.dev/patch": "false"})).ok();
    let left = until("the label", warnings, |words| !words.is_empty());
    assert!(left.contains("seccompProfile") && !left.contains("hostPID"), "{left}");
}
