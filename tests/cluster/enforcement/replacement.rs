//! One script runs on two API servers: one with the built-in, one with plimsoll in its place.

use serde_json::{Map, Value, json};

use crate::harness::api::{Api, Reply, path_of};
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::plimsoll::Serve;
use crate::harness::wait::until;
use crate::harness::webhooks::Webhooks;
use crate::support::objects::*;
use crate::support::site::debug;

const BUILT_IN: &str = "
apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults: {enforce: baseline, enforce-version: v1.30, audit: restricted}
exemptions: {usernames: [trusted], namespaces: [exempt], runtimeClasses: [sandbox]}
";

const PLIMSOLL: &str = "
defaults: {enforce: baseline, enforce-version: v1.30, audit: restricted}
exemptions: {usernames: [trusted], namespaces: [exempt], runtimeClasses: [sandbox]}
manage: all
patches: {os: false, fsGroup: never, harden: []}
";

#[test]
fn plimsoll_does_all_that_the_built_in_does() {
    let mut expected = {
        let cluster = ControlPlane::start(Options {
            pod_security: BUILT_IN,
            audit: true,
            ..Options::default()
        });
        transcript(&cluster, "pod-security.kubernetes.io/")
    };
    let cluster = ControlPlane::start(Options {
        disable_admission: &["PodSecurity"],
        audit: true,
        ..Options::default()
    });
    cluster.install_crd();
    let plimsoll = Serve::cluster(&cluster).config(PLIMSOLL).client_ca().start();
    let _webhooks = Webhooks::plimsoll(&plimsoll).register(&cluster.api);
    let actual = transcript(&cluster, "validate.plimsoll.test/");

    // The one thing that plimsoll says on top.
    let debugging = expected.iter_mut().find(|step| step["step"] == "debug with ptrace").unwrap();
    debugging["warnings"].as_array_mut().unwrap().push(json!(
        "spec.ephemeralContainers[0].securityContext: will be refused, but kubectl debug \
         --profile=baseline would pass"
    ));

    let steps = expected.iter().zip(&actual).filter(|(expected, actual)| expected != actual);
    let differences: Vec<_> =
        steps.map(|(a, b)| format!("built-in: {a}\nplimsoll: {b}\n")).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn transcript(cluster: &ControlPlane, audit_prefix: &str) -> Vec<Value> {
    let mut script = Script { cluster, api: &cluster.api, audit_prefix, steps: Vec::new() };
    script.modes_and_defaults();
    script.static_exemptions();
    script.invalid_labels();
    script.updates();
    script.tightening();
    script.steps
}

struct Script<'a> {
    cluster: &'a ControlPlane,
    api: &'a Api,
    audit_prefix: &'a str,
    steps: Vec<Value>,
}

/// `enforce=baseline,warn=restricted` as upstream's labels.
fn labels(policy: &str) -> Value {
    let pairs = policy.split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (format!("pod-security.kubernetes.io/{key}"), value)).collect()
}

impl Script<'_> {
    fn record(&mut self, step: &str, reply: Reply) -> Value {
        let annotations = self.cluster.audit_annotations(&reply);
        let audit: Map<_, _> = ["enforce-policy", "audit-violations", "exempt", "error"]
            .into_iter()
            .filter_map(|key| {
                Some((
                    key.to_owned(),
                    annotations.get(format!("{}{key}", self.audit_prefix))?.clone(),
                ))
            })
            .collect();
        self.steps.push(json!({
            "step": step, "status": reply.status, "message": reply.message(),
            "reason": reply.body["reason"], "details": reply.body["details"],
            "warnings": reply.warnings, "audit": audit,
        }));
        reply.body
    }

    fn submit(&mut self, step: &str, namespace: &str, object: &Value) {
        self.record(step, self.api.dry_run().create_in(namespace, object));
    }

    fn relabel(&self, api: &Api, path: &str, policy: &str) -> Reply {
        api.patch(
            &format!("/api/v1/namespaces/{path}"),
            &json!({"metadata": {"labels": labels(policy)}}),
        )
    }

    /// Waits until a new policy, which refuses the host's PID namespace, is in force.
    fn await_policy(&self, namespace: &str, policy: &str) {
        let submit = || self.api.dry_run().create_in(namespace, &named("probe", host_pid_pod()));
        until("the new policy", submit, |reply| reply.message().contains(policy));
    }

    fn modes_and_defaults(&mut self) {
        let policies = [
            "",
            "enforce=privileged",
            "enforce=privileged,enforce-version=v1.25,audit=privileged",
            "enforce=privileged,enforce-version=v1.25,warn=baseline",
            "enforce=restricted",
            "enforce-version=latest",
            "enforce=restricted,enforce-version=v1.99",
            "enforce=baseline,warn=restricted,warn-version=v1.21,audit-version=v1.7",
            "enforce=restricted,warn-version=v1.22,unknown=ignored",
        ];
        for (index, policy) in policies.into_iter().enumerate() {
            let name = format!("modes-{index}");
            self.api.namespace(&name, labels(policy));
            self.submit(&format!("{policy}: hostPID"), &name, &host_pid_pod());
            self.submit(&format!("{policy}: plain"), &name, &pod(json!({})));
            self.submit(
                &format!("{policy}: compliant"),
                &name,
                &pod_with_context(restricted_context()),
            );
        }
        self.api.namespace("workloads", labels("enforce=privileged,warn=baseline"));
        for kind in WORKLOAD_KINDS {
            self.submit(kind, "workloads", &workload(kind, &host_pid_pod()));
        }
        let mirror = json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "x"}}, "spec": {"nodeName": "n"}});
        self.submit("mirror pod", "modes-0", &merged(host_pid_pod(), mirror));
    }

    fn static_exemptions(&mut self) {
        let exempt = namespace("exempt", labels("enforce=restricted,audit=baseline"));
        self.record("create an exempt namespace", self.api.create(&exempt));
        self.api.service_account("exempt", "default");
        self.record("relabel it", self.relabel(self.api, "exempt", "enforce-version=v1.25"));
        self.submit("pod in it", "exempt", &host_pid_pod());
        self.submit("workload in it", "exempt", &workload("Job", &host_pid_pod()));

        self.api.namespace("strict", labels("enforce=restricted"));
        for user in ["trusted", "trusted-not"] {
            let api = self.api.impersonating(user, &["system:masters"]).dry_run();
            self.record(user, api.create_in("strict", &host_pid_pod()));
        }
        for class in ["sandbox", "runc"] {
            let object =
                json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": class});
            self.api.create(&named(class, object)).ok();
            let pod = pod(json!({"hostPID": true, "runtimeClassName": class}));
            self.submit(class, "strict", &pod);
            self.submit(class, "workloads", &workload("Job", &pod));
        }
    }

    fn invalid_labels(&mut self) {
        for policy in [
            "enforce=Baseline",
            "enforce=",
            "enforce-version=1.25",
            "audit-version=v1.025",
            "warn-version=v1.25.0",
            "enforce-version=v1.99999999999999999999",
            "warn=x,audit=y,enforce-version=v2.0",
        ] {
            self.record(policy, self.api.dry_run().create(&namespace("invalid", labels(policy))));
        }
        self.api.namespace("valid", labels("enforce=baseline"));
        self.record("update to invalid", self.relabel(self.api, "valid", "enforce=strict"));

        // A subresource takes invalid labels, which then fail closed.
        self.record(
            "through status",
            self.relabel(self.api, "valid/status", "enforce=strict,warn=x"),
        );
        self.await_policy("valid", "restricted");
        self.submit("pod under invalid labels", "valid", &pod(json!({})));
        self.submit("compliant pod under them", "valid", &pod_with_context(restricted_context()));
        self.record("the same errors", self.relabel(self.api, "valid", "other=label"));
        self.record("other errors", self.relabel(self.api, "valid", "warn=y"));
    }

    fn updates(&mut self) {
        self.api.namespace("updates", labels("enforce=privileged"));
        let old = self.api.create_in("updates", &host_pid_pod()).ok();
        let fine = self.api.create_in("updates", &named("fine", pod(json!({})))).ok();
        self.relabel(self.api, "updates", "enforce=baseline").ok();
        self.await_policy("updates", "baseline");

        let resources = json!({"containers": [{"name": "app", "resources": {}}]});
        for (step, subresource, patch) in [
            ("label", "", json!({"metadata": {"labels": {"a": "b"}}})),
            ("finalizer", "", json!({"metadata": {"finalizers": ["example.com/hold"]}})),
            ("deadline", "", json!({"spec": {"activeDeadlineSeconds": 600}})),
            ("resize", "/resize", json!({"spec": resources})),
            ("status", "/status", json!({"status": {"phase": "Running"}})),
            ("image", "", json!({"spec": {"containers": [{"name": "app", "image": "other"}]}})),
        ] {
            for pod in [&old, &fine] {
                self.record(step, self.api.strategic_patch(&(path_of(pod) + subresource), &patch));
            }
        }
        let ptrace = json!({"securityContext": {"capabilities": {"add": ["SYS_PTRACE"]}}});
        self.record("debug an old pod", debug(self.api, &old, container("a", json!({}))));
        self.record("debug", debug(self.api, &fine, container("a", json!({}))));
        self.record("debug with ptrace", debug(self.api, &fine, container("b", ptrace)));
        self.record("delete", self.api.delete(&path_of(&old)));
    }

    fn tightening(&mut self) {
        self.api.namespace("existing", labels("enforce=privileged"));
        for (name, pod) in [
            ("c", host_pid_pod()),
            ("a", host_pid_pod()),
            ("b", host_pid_pod()),
            ("root-2", pod_with_context(json!({"privileged": true}))),
            ("root-10", pod_with_context(json!({"privileged": true}))),
            ("plain", pod(json!({}))),
            ("fine", pod_with_context(restricted_context())),
            ("sandboxed", pod(json!({"hostIPC": true, "runtimeClassName": "sandbox"}))),
        ] {
            self.api.create_in("existing", &named(name, pod)).ok();
        }
        let dry = self.api.dry_run();
        self.record("tighten as a dry run", self.relabel(&dry, "existing", "enforce=baseline"));
        for policy in [
            "warn=restricted",
            "enforce=restricted",
            "enforce-version=v1.21",
            "enforce=baseline",
            "enforce-version=v1.20",
            "enforce=privileged",
        ] {
            self.record(policy, self.relabel(self.api, "existing", policy));
        }
        self.record(
            "tighten an empty namespace",
            self.relabel(self.api, "modes-1", "enforce=restricted"),
        );
    }
}
