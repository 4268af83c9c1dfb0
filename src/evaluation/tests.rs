//! The verdict by itself: no server, no files and no clock.

use std::fmt::Write;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Evaluation, evaluate};
use crate::config::Config;
use crate::context::{Context, Stage};
use crate::pod::{Workload, WorkloadKind};
use crate::snapshot::{Kind, Snapshot};
use crate::standard::{Mode, Release};

const OWN: &str = "plimsoll.dev/enforce";
const UPSTREAM: &str = "pod-security.kubernetes.io/enforce";

struct Case {
    labels: Vec<(&'static str, &'static str)>,
    config: Value,
    allow: Value,
    kind: WorkloadKind,
    spec: Value,
    stage: Stage,
}

impl Case {
    /// A pod that names its UID and no more, with `spec` merged into it.
    fn new(labels: &[(&'static str, &'static str)], spec: Value) -> Self {
        let (kind, stage) = (WorkloadKind::Pod, Stage::Sent);
        Self { labels: labels.to_vec(), config: json!({}), allow: Value::Null, kind, spec, stage }
    }

    fn read<T>(&self, read: impl FnOnce(&Evaluation) -> T) -> T {
        let mut spec =
            json!({"securityContext": {"runAsUser": 1000}, "containers": [{"name": "app"}]});
        json_patch::merge(&mut spec, &self.spec);
        let object = match self.kind {
            WorkloadKind::Pod => json!({"spec": spec}),
            _ => json!({"spec": {"template": {"spec": spec}}}),
        };
        let exemption = json!({"metadata": {"name": "e"}, "spec": {
            "reason": "r", "owner": "o", "match": {"namespaces": ["shop"]}, "allow": self.allow,
        }});
        let snapshot =
            Snapshot::new(Arc::new(Config::from_value(&self.config).unwrap()), Release(34));
        if self.allow.is_array() {
            snapshot.apply(Kind::Exemption, &exemption).unwrap();
        }
        let node = json!({"metadata": {"name": "win", "labels": {"kubernetes.io/os": "windows"}}});
        snapshot.apply(Kind::Node, &node).unwrap();
        let namespace = snapshot.namespace_with("shop", self.labels.iter().copied());
        let context = Context::new(&snapshot, namespace.into(), Timestamp::UNIX_EPOCH);
        let workload = Workload::from_value(self.kind, &object).unwrap().unwrap();
        read(&evaluate(workload, Context { stage: self.stage, ..context }))
    }

    fn is_allowed(&self) -> bool {
        self.read(|it| it.is_allowed())
    }

    /// All that a user could be told.
    fn words(&self) -> String {
        let mut out = String::new();
        self.read(|evaluation| {
            for verdict in evaluation.verdicts() {
                let fate = if verdict.is_allowed() { "allowed" } else { "refused" };
                writeln!(out, "{fate} on {}", verdict.windows_node.unwrap_or("any node")).unwrap();
                let violation = verdict.violation();
                for it in violation.iter() {
                    writeln!(out, "  violates {}: {}", it.standard, it.words).unwrap();
                    it.hints
                        .iter()
                        .for_each(|hint| writeln!(out, "  hint: {}", hint.sentence).unwrap());
                }
                for (finding, by) in verdict.findings(violation.as_ref()) {
                    let state = by.map_or(format!("{:?}", finding.severity), |it| {
                        format!("excused by {}", it.name)
                    });
                    writeln!(out, "  {state}: {}: {}", finding.path, finding.message(verdict.pod))
                        .unwrap();
                }
                for label in verdict.patch.labels() {
                    writeln!(out, "  patched: {label}").unwrap();
                }
                for it in &verdict.patch.declined {
                    writeln!(out, "  {}: {}", it.path, it.reason).unwrap();
                }
            }
        });
        out
    }
}

#[test]
fn patches_serve_whichever_label_is_stricter() {
    for (own, upstream, unpatched) in [
        ("baseline", "baseline", true),
        ("restricted", "privileged", false),
        ("baseline", "restricted", false),
    ] {
        let case = Case::new(&[(OWN, own), (UPSTREAM, upstream)], json!({}));
        assert!(case.is_allowed(), "{own} {upstream}");
        assert_eq!(
            Case { stage: Stage::Final, ..case }.is_allowed(),
            unpatched,
            "{own} {upstream}"
        );
    }
}

#[test]
fn the_webhook_refuses_only_what_is_not_left_to_the_built_in() {
    for (labels, is_ours) in [
        (&[(OWN, "baseline")][..], true),
        (&[(UPSTREAM, "baseline")], false),
        (&[(OWN, "privileged"), (UPSTREAM, "baseline")], false),
    ] {
        Case::new(labels, json!({"hostPID": true})).read(|evaluation| {
            let verdict = evaluation.verdict();
            assert!(!verdict.is_allowed() && verdict.violation().is_some(), "{labels:?}");
            assert_eq!(verdict.own_violation().is_some(), is_ours, "{labels:?}");
        });
    }
}

#[test]
fn an_exemption_counts_under_the_modes_whose_findings_it_excuses() {
    let labels = [(OWN, "privileged"), ("plimsoll.dev/warn", "baseline")];
    let allow = json!([{"control": "hostNamespaces"}]);
    let counts = Case { allow, ..Case::new(&labels, json!({"hostPID": true})) }
        .read(|it| Mode::ALL.map(|mode| it.verdict().under(mode).exemptions().len()));
    assert_eq!(counts, [0, 0, 1]);
}

#[test]
fn a_statically_exempt_pod_is_neither_judged_nor_patched() {
    let spec = json!({"hostPID": true, "runtimeClassName": "kata"});
    let case = Case::new(&[(OWN, "restricted")], spec);
    assert!(!case.is_allowed());
    let case = Case { config: json!({"exemptions": {"runtimeClasses": ["kata"]}}), ..case };
    assert_eq!(case.words(), "allowed on any node\n");
}

#[test]
fn only_an_unplaced_daemon_set_is_judged_for_two_systems() {
    let linux = json!({"nodeSelector": {"kubernetes.io/os": "linux"}});
    for (kind, spec, verdicts) in [
        (WorkloadKind::DaemonSet, json!({}), &[true, false][..]),
        (WorkloadKind::DaemonSet, linux, &[true]),
        (WorkloadKind::Deployment, json!({}), &[true]),
    ] {
        let case = Case { kind, ..Case::new(&[(OWN, "restricted")], spec) };
        let given: Vec<bool> = case.read(|it| it.verdicts().map(|it| it.is_allowed()).collect());
        assert_eq!(given, verdicts, "{kind:?} {}", case.spec);
    }
}

#[test]
fn the_words_stay_as_they_are() {
    let restricted = |spec| Case::new(&[(OWN, "restricted")], spec);
    let host = json!({"hostPID": true, "hostIPC": true});
    let allow = json!([{"control": "hostNamespaces", "values": ["hostPID"]}]);
    let shadowed =
        Case::new(&[(OWN, "baseline"), (UPSTREAM, "baseline")], json!({"hostPID": true}));
    let conflict =
        json!({"os": {"name": "windows"}, "nodeSelector": {"kubernetes.io/os": "linux"}});
    let cases = [
        ("hardened", restricted(json!({}))),
        ("no UID", restricted(json!({"securityContext": null}))),
        ("half excused", Case { allow: allow.clone(), ..Case::new(&[(OWN, "baseline")], host) }),
        ("shadowed", Case { allow, ..shadowed }),
        ("two systems", Case { kind: WorkloadKind::DaemonSet, ..restricted(json!({})) }),
        ("conflict", Case::new(&[(OWN, "baseline")], conflict)),
    ];
    let words = cases.map(|(name, case)| format!("# {name}\n{}", case.words()));
    insta::assert_snapshot!("words", words.join("\n"));
}
