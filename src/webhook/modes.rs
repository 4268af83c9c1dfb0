//! The words that reviews of pods and of workloads share: for `audit` and `warn`, and about exemptions.

use super::reply::{LONGEST_MESSAGE, Reply, aggregate};
use super::warnings::line;
use crate::checks::{Finding, Severity};
use crate::evaluation::Verdict;
use crate::exemption::{Exemption, distinct};
use crate::pod::Pod;
use crate::standard::{Mode, Standard};

/// A denial is audited too, but not warned of. Gives the exemptions that kept either mode quiet.
pub fn audit_and_warn<'a>(verdict: &Verdict<'a>, reply: &mut Reply) -> Vec<&'a Exemption> {
    let namespace = &verdict.context.namespace;
    if !namespace.errors.is_empty() {
        let errors = aggregate(&namespace.errors);
        reply.note_error("invalid_labels", format!("Failed to parse policy: {errors}"));
    }
    let mut quieted = Vec::new();
    for mode in [Mode::Audit, Mode::Warn] {
        if mode == Mode::Warn && reply.denial.is_some() {
            break;
        }
        let (standard, ruling) = (namespace.applied[mode], verdict.under(mode));
        quieted.append(&mut ruling.exemptions());
        if let Some(violation) = ruling.violation(verdict.pod) {
            reply.evaluated(mode, standard, false);
            match mode {
                Mode::Audit => {
                    reply.audit.push(("audit-violations", would_violate(standard, &violation)))
                }
                _ => reply.warnings.verbatim(would_violate(standard, &violation)),
            }
        }
    }
    quieted
}

/// Names every exemption that excused something, and warns of those that end soon.
pub fn note_exemptions<'a>(verdict: &Verdict<'a>, mut all: Vec<&'a Exemption>, reply: &mut Reply) {
    all.append(&mut verdict.under(Mode::Enforce).exemptions());
    all.append(&mut verdict.advisories.exemptions());
    let all = distinct(all);
    if !all.is_empty() {
        reply.outcome.relied_on = all.iter().map(|exemption| exemption.name.clone()).collect();
        reply.audit.push(("exemptions", reply.outcome.relied_on.join(",")));
    }
    for exemption in all {
        if let Some(expires) = exemption.expires_soon(verdict.context.now) {
            let (name, owner) = (&exemption.name, &exemption.spec.owner);
            reply.warnings.advise(format_args!(
                "exemption \"{name}\" expires at {expires}, and excuses no pod after that; its owner is {owner}"
            ));
        }
    }
}

pub fn would_violate(standard: Standard, violation: &str) -> String {
    let violation = &violation[..violation.floor_char_boundary(LONGEST_MESSAGE)];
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
