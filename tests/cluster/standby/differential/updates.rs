//! The export judges a changed pod whole, as the built-in does, so it may be stricter here.

use serde_json::{Value, json};

use super::{judges_with, random_exemption, random_pod, rounds};
use crate::harness::api::{items, path_of};
use crate::harness::plimsoll::Plimsoll;
use crate::standby::{COURT, admitted, passes_pod_security};
use crate::support::generator::*;
use crate::support::objects::*;
use crate::support::site::{debug, unique};

#[test]
fn the_export_is_never_looser_on_new_images_and_debug_containers() {
    let mut generator = Generator::seeded();
    let name = COURT.namespace(json!({"plimsoll.dev/enforce": "baseline", "team": "updates"}));
    COURT.api.service_account(&name, "agent");
    let mut exemptions: Vec<_> =
        (0..3).map(|_| random_exemption(&mut generator, &name, "updates")).collect();
    let for_debugging =
        json!([{"control": "capabilities", "values": ["SYS_PTRACE"], "ephemeralOnly": true}]);
    let narrow = json!([{"control": "privileged", "containers": CONTAINER_NAMES}, {"control": "hostNamespaces"}]);
    exemptions
        .extend([for_debugging, narrow].map(|allow| exemption(&unique("update"), &name, allow)));
    let [_, judge] = judges_with(&exemptions);
    let pods =
        (0..rounds(50)).map(|it| named(&format!("p{it}"), random_pod(&mut generator))).collect();
    compare(&mut generator, &COURT.server, &judge, &name, pods);
}

/// Stores each pod, and tries another image and a debug container on it.
pub fn compare(
    generator: &mut Generator,
    server: &Plimsoll,
    judge: &str,
    namespace: &str,
    pods: Vec<Value>,
) {
    let mut verdicts = Vec::new();
    for created in
        pods.iter().map(|pod| COURT.api.create_in(namespace, pod)).filter(|it| it.is_ok())
    {
        let (old, first) = (created.ok(), &created.body["spec"]["containers"][0]["name"]);
        let added =
            generator.pick(&[json!([]), json!([]), json!(["SYS_PTRACE"]), json!(["SYS_MODULE"])]);
        let volumes = items(&old["spec"]["volumes"]).iter().take(generator.rng.usize(..3));
        let mount =
            |it: &Value| json!({"name": it["name"], "mountPath": format!("/{}", it["name"])});
        let debugger = json!({
            "image": generator.pick(&[IMAGE, "other"]), "securityContext": {"capabilities": {"add": added}},
            "targetContainerName": generator.pick(&[first, &Value::Null]),
            "volumeMounts": volumes.map(mount).collect::<Value>(),
        });
        let own = old["spec"]["containers"][0]["image"].as_str().unwrap();
        let image = generator.pick(&["other", IMAGES[1], &format!("{own}.1")]).to_owned();
        let changes = [
            ("", json!({"spec": {"containers": [{"name": first, "image": image}]}})),
            ("ephemeralcontainers", container("debug", debugger)),
        ];
        verdicts.extend(verdicts_on(server, judge, &old, &changes));
    }
    let stricter = verdicts.iter().filter(|(_, webhook, policy)| webhook != policy).count();
    eprintln!("stricter on {stricter} of {} updates", verdicts.len());
    for subresource in ["", "ephemeralcontainers"] {
        let has = |verdict: &bool| verdicts.contains(&(subresource, *verdict, *verdict));
        assert!([true, false].iter().all(has), "{verdicts:?}");
    }
}

/// For each valid change to a stored pod: its subresource, and whether the webhook and the policy
/// admit it. A change is a patch, or else a debug container.
pub fn verdicts_on(
    server: &Plimsoll,
    judge: &str,
    old: &Value,
    changes: &[(&'static str, Value)],
) -> Vec<(&'static str, bool, bool)> {
    let dry_run = COURT.api.dry_run();
    let send = |(subresource, change): &(&str, Value)| match *subresource {
        "" => dry_run.strategic_patch(&path_of(old), change),
        _ => debug(&dry_run, old, change.clone()),
    };
    let unjudged: Vec<_> = changes.iter().map(send).collect();
    // This changes no image, so even a violating pod may do it.
    COURT.api.patch(&path_of(old), &json!({"metadata": {"labels": {"judge": judge}}})).ok();
    let valid = changes.iter().zip(unjudged).filter(|(_, new)| new.is_ok());
    let verdicts = valid.map(|(change, new)| {
        let review = merged(
            pod_review(old["metadata"]["namespace"].as_str().unwrap(), &new.body),
            json!({"request": {
                "operation": "UPDATE", "subResource": change.0, "oldObject": old,
                "userInfo": {"username": "admin", "groups": ["system:masters"]},
            }}),
        );
        let webhook = passes_pod_security(&server.review("/validate", &review));
        let policy = admitted(&send(change));
        assert!(webhook || !policy, "{review}");
        (change.0, webhook, policy)
    });
    verdicts.collect()
}
