//! What reviews of pods and of workloads share: the three modes, and the words about exemptions.

use super::assess::FloorRefusal;
use super::reply::{Reply, aggregate};
use super::warnings::line;
use crate::checks::{Finding, Severity};
use crate::exemption::Exemption;
use crate::pod::Pod;
use crate::standard::{Mode, Standard};
use crate::verdict::{Judge, Verdict, distinct};

/// Holds one pod against its namespace's modes, and against each standard only once.
pub struct Levels<'a> {
    pod: &'a Pod<'a>,
    judge: &'a Judge<'a>,
    judged: Vec<(Standard, Option<String>)>,
    used: Vec<&'a Exemption>,
    /// Why no exemption excused the violation of `enforce`.
    pub near_misses: Vec<String>,
}

impl<'a> Levels<'a> {
    pub fn new(pod: &'a Pod<'a>, judge: &'a Judge<'a>) -> Self {
        Self { pod, judge, judged: Vec::new(), used: Vec::new(), near_misses: Vec::new() }
    }

    /// Ask for `enforce` first.
    pub fn violation(&mut self, mode: Mode) -> Option<String> {
        let standard = self.judge.namespace.applied[mode];
        if standard.is_privileged() {
            return None;
        }
        if let Some((_, violation)) = self.judged.iter().find(|(judged, _)| *judged == standard) {
            return violation.clone();
        }
        let verdict = self.judge.pod_security(self.pod, standard);
        let violation = verdict.violation(self.pod);
        if mode == Mode::Enforce && violation.is_some() {
            self.near_misses = self.judge.near_misses(self.pod, &verdict);
        }
        self.used.append(&mut verdict.exemptions());
        self.judged.push((standard, violation.clone()));
        violation
    }

    pub fn would_violate(&mut self, mode: Mode) -> Option<String> {
        let standard = self.judge.namespace.applied[mode];
        self.violation(mode).map(|violation| would_violate(standard, &violation))
    }

    /// For a pod that passed `enforce`. Where a namespace is not managed, the built-in speaks for itself.
    pub fn would_violate_floor(&mut self) -> Option<String> {
        if !self.judge.namespace.managed {
            return None;
        }
        let refusal = FloorRefusal::of(self.pod, &self.used, self.judge)?;
        self.near_misses = refusal.cures;
        Some(would_violate(refusal.floor, &refusal.verdict.violation(self.pod)?))
    }

    /// A denial is audited too, but not warned of.
    pub fn audit_and_warn(&mut self, reply: &mut Reply) {
        let namespace = self.judge.namespace;
        if !namespace.errors.is_empty() {
            let errors = aggregate(&namespace.errors);
            reply.note_error("invalid_labels", format!("Failed to parse policy: {errors}"));
        }
        if let Some(text) = self.would_violate(Mode::Audit) {
            reply.evaluated(Mode::Audit, namespace.applied[Mode::Audit], false);
            reply.audit.push(("audit-violations", text));
        }
        if reply.denial.is_none()
            && let Some(text) = self.would_violate(Mode::Warn)
        {
            reply.evaluated(Mode::Warn, namespace.applied[Mode::Warn], false);
            reply.warnings.verbatim(text);
        }
    }

    /// Names, in the reply, the exemptions that were used here or for plimsoll's own findings.
    pub fn note_exemptions(mut self, own: &Verdict<'a>, reply: &mut Reply) -> Vec<&'a Exemption> {
        self.used.append(&mut own.exemptions());
        let used = distinct(self.used);
        if !used.is_empty() {
            let names: Vec<&str> = used.iter().map(|exemption| &*exemption.name).collect();
            reply.audit.push(("exemptions", names.join(",")));
        }
        for exemption in &used {
            if let Some(expires) = exemption.expires_soon(self.judge.now) {
                let (name, owner) = (&exemption.name, &exemption.spec.owner);
                reply.warnings.advise(format_args!(
                    "exemption \"{name}\" expires at {expires}, and excuses no pod after that; its owner is {owner}"
                ));
            }
        }
        used
    }
}

fn would_violate(standard: Standard, violation: &str) -> String {
    format!("would violate PodSecurity \"{standard}\": {violation}")
}

/// Takes the errors out of plimsoll's own findings, as the reason for a denial.
pub fn take_os_errors(prefix: &str, pod: &Pod, findings: &mut Vec<Finding>) -> Option<String> {
    const MOST_NAMED: usize = 10;
    let errors: Vec<Finding> =
        findings.extract_if(.., |it| it.severity == Severity::Error).collect();
    let lines = errors.iter().take(MOST_NAMED).map(|error| line(prefix, pod, error).to_string());
    (!errors.is_empty()).then(|| lines.collect::<Vec<_>>().join("; "))
}
