//! At the level `hardened`, the webhook, `check` and both policies agree.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{agree, rounds, updates};
use crate::harness::chart::Release;
use crate::harness::control_plane::MINOR;
use crate::harness::installation::POLICY;
use crate::harness::plimsoll::{self, Plimsoll, Serve};
use crate::harness::process::Scratch;
use crate::standby::COURT;
use crate::support::generator::*;
use crate::support::objects::*;
use crate::support::site::unique;

const CONTROLS: [&str; 6] = [
    "readOnlyRootFilesystem",
    "rootGroup",
    "defaultAccountToken",
    "controlPlaneNodes",
    "secretsInEnv",
    "imageRegistries",
];

/// All four judges, with one configuration, for one namespace.
struct Panel {
    namespace: String,
    /// The namespace and its exemptions.
    objects: Vec<Value>,
    server: Plimsoll,
    policies: [String; 2],
    flags: [String; 2],
    scratch: Scratch,
}

impl Panel {
    fn new(hardened: &Value, allow: Value) -> Self {
        let labels = json!({"plimsoll.dev/enforce": "hardened", "plimsoll.dev/patch": "false"});
        let name = COURT.namespace(labels.clone());
        COURT.api.service_account(&name, "agent");
        let for_agents =
            json!({"spec": {"match": {"podSelector": {"matchLabels": {"tier": "node"}}}}});
        let exemption = merged(exemption(&unique("hardened"), &name, allow), for_agents);
        COURT.grant(std::slice::from_ref(&exemption));
        let objects = vec![namespace(&name, labels), exemption];

        let scratch = Scratch::default();
        let config =
            json!({"apiVersion": "plimsoll.dev/v1", "kind": "Configuration", "hardened": hardened});
        let flags = [
            format!("--kube-version=1.{}", *MINOR),
            format!("--config={}", scratch.write("config.json", config.to_string())),
        ];
        let arguments = flags.each_ref().map(String::as_str);
        let server = Serve::standalone(&list(&objects)).args(&arguments).start();
        let (standby, chart) = (
            unique("standby"),
            Release::with(&json!({"config": {"hardened": hardened}}).to_string()),
        );
        COURT.seat(&standby, POLICY.map(|kind| chart.only(kind).clone()));
        let policies = [standby, COURT.export(&objects, &arguments)];
        Self { namespace: name, objects, server, policies, flags, scratch }
    }

    /// The results of `check` for the valid pods, once all judges are seen to agree on them.
    fn compare(&self, pods: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let (mut objects, mut verdicts) = (self.objects.clone(), Vec::new());
        for pod in pods {
            let [Some(verdict), _] =
                self.policies.each_ref().map(|it| agree(&self.server, it, &self.namespace, &pod))
            else {
                continue;
            };
            // As the API server completes it, but not yet stored.
            let completed = COURT.submit("nobody", &self.namespace, &pod).ok();
            let metadata = json!({"name": format!("p{:04}", verdicts.len()), "uid": null, "creationTimestamp": null});
            objects.push(merged(completed, json!({"metadata": metadata, "status": null})));
            verdicts.push(verdict);
        }
        let file = self.scratch.write("pods.json", list(&objects));
        let output = plimsoll::command()
            .args(["check", "--format=json", &file])
            .args(&self.flags)
            .output()
            .unwrap();
        let report: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        let results = report["results"].as_array().unwrap().clone();
        assert_eq!(Vec::from_iter(results.iter().map(|it| it["allowed"] == true)), verdicts);
        results
    }
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

fn every_control() -> Value {
    json!({"controls": CONTROLS[..5], "registries": ["registry.example/app*"]})
}

#[test]
fn random_pods_get_one_verdict() {
    let mut generator = Generator::seeded();
    for (hardened, in_force) in [(json!({}), 4), (every_control(), 6)] {
        let narrowings = [
            json!({}),
            json!({"containers": CONTAINER_NAMES[..3]}),
            json!({"images": [IMAGES[0], IMAGES[2]]}),
        ];
        let allow = CONTROLS.map(|it| merged(json!({"control": it}), generator.pick(&narrowings)));
        let panel = Panel::new(&hardened, json!(allow));
        let results = panel.compare((0..rounds(120)).map(|_| generator.hardened_pod()));
        let admitted = results.iter().filter(|it| it["allowed"] == true).count();
        eprintln!("{} pods, {admitted} of them admitted", results.len());
        assert!(admitted >= 20 && results.len() - admitted >= 20);
        let findings = || results.iter().flat_map(|it| it["findings"].as_array().unwrap());
        let open = findings().filter(|it| it["exemption"].is_null());
        let controls: BTreeSet<_> = open.map(|it| it["control"].as_str().unwrap()).collect();
        assert_eq!(
            CONTROLS.map(|it| controls.contains(it)),
            std::array::from_fn(|at| at < in_force)
        );
        assert!(findings().filter(|it| !it["exemption"].is_null()).count() >= 10);
    }
}

/// A pod that passes every control.
fn passing(image: &str) -> Value {
    let context =
        merged(restricted_context(), json!({"readOnlyRootFilesystem": true, "runAsGroup": 1000}));
    let app = container("app", json!({"image": image, "securityContext": context}));
    pod(json!({"automountServiceAccountToken": false, "containers": [app]}))
}

/// The chart makes its own regular expressions of the patterns.
#[test]
fn registries_match_alike() {
    let registries =
        ["reg.test/*", "*.mirror.test/app", "busybox*", "host:5000/a+b:v1.*", "*:pinned"];
    let panel = Panel::new(&json!({"controls": [], "registries": registries}), allow_host_pid());
    let inside = [
        "reg.test/a/b:1",
        "eu.mirror.test/app@sha256:ab",
        "busybox-musl:1",
        "host:5000/a+b:v1.2",
        "x/y:pinned",
    ];
    let outside = [
        "reg.test.evil.test/a",
        "regxtest/a",
        "evil.test/eu.mirror.test/app",
        "eu.mirror.test/app-evil",
        "busybox.evil.test/x",
        "host:5000/aab:v1.2",
        "host:5000/a+b:v2",
        "x/y:pinned2",
        "nginx",
    ];
    let results = panel.compare(inside.into_iter().chain(outside).map(passing));
    let verdicts: Vec<_> = results.iter().map(|it| it["allowed"] == true).collect();
    assert_eq!(verdicts, [vec![true; inside.len()], vec![false; outside.len()]].concat());
}

#[test]
fn an_update_answers_for_new_tolerations_and_debug_containers_and_never_for_its_node() {
    let panel = Panel::new(&every_control(), allow_host_pid());
    let tolerating = |toleration: Value| {
        let kept = ["not-ready", "unreachable"].map(|it| {
            json!({"key": format!("node.kubernetes.io/{it}"), "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
        });
        ("", json!({"spec": {"tolerations": [kept[0], kept[1], toleration]}}))
    };
    let debugger = |fields| {
        let restricted = container("debug", json!({"securityContext": restricted_context()}));
        ("ephemeralcontainers", merged(restricted, fields))
    };
    let changes = [
        tolerating(json!({"operator": "Exists"})),
        tolerating(json!({"key": "gpu", "operator": "Exists"})),
        ("", json!({"spec": {"containers": [{"name": "app", "image": IMAGES[1]}]}})),
        debugger(json!({})),
        debugger(json!({"image": "other"})),
        debugger(json!({"envFrom": [{"secretRef": {"name": "s"}}]})),
    ];
    let judged = |server, namespace, pod: Value, changes| {
        let old = COURT.api.create_in(namespace, &named(&unique("p"), pod)).ok();
        let verdicts = updates::verdicts_on(server, &panel.policies[1], &old, changes);
        assert!(verdicts.iter().all(|(_, webhook, policy)| webhook == policy), "{verdicts:?}");
        Vec::from_iter(verdicts.into_iter().map(|(_, webhook, _)| webhook))
    };
    let bound = merged(passing(IMAGE), json!({"spec": {"nodeName": "n1"}}));
    assert_eq!(
        judged(&panel.server, &panel.namespace, bound, &changes),
        [false, true, true, true, false, false]
    );

    // A toleration has no other finding judged again, and is no matter at another level.
    let allowed = json!({"metadata": {"labels": {"tier": "node"}}});
    let older = merged(merged(host_pid_pod(), allowed), json!({"spec": {"hostIPC": true}}));
    assert_eq!(judged(&panel.server, &panel.namespace, older, &changes[..2]), [false, true]);
    let restricted = COURT.namespace(json!({"plimsoll.dev/enforce": "restricted"}));
    assert_eq!(judged(&COURT.server, &restricted, host_pid_pod(), &changes[..1]), [true]);
}
