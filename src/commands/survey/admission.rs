//! What becomes of a workload's next pod: with its patches, under the exemptions that exist.

use std::borrow::Cow;

use serde::Serialize;

use super::merge::{Merge, sorted, unite};
use crate::checks::Severity;
use crate::context::Context;
use crate::evaluation::Verdict;
use crate::pod::{Pod, is_dns_label, is_dns_subdomain};

/// Reported like a control, though only a manifest can have it.
const INVALID_NAME: &str = "invalidName";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Admission {
    /// The built-in's words for what patches and exemptions leave.
    pub violation: Option<String>,
    pub is_refused_upstream: bool,
    /// As the annotation would list them.
    pub patches: Vec<Cow<'static, str>>,
    /// What the configuration exempts it by: `namespace` or `runtimeClass`.
    pub exempt: Option<&'static str>,
    /// What no exemption can excuse.
    pub errors: Vec<Remark>,
    pub warnings: Vec<Remark>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Remark {
    pub control: &'static str,
    pub message: String,
}

impl std::fmt::Display for Remark {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}: {}", self.control, self.message)
    }
}

impl Admission {
    /// The first verdict is the general one, and any other is for a Windows node.
    pub fn of(verdicts: &[Verdict]) -> Self {
        let general = &verdicts[0];
        let violation = verdicts.iter().find_map(|verdict| verdict.enforce.violation(verdict.pod));
        let mut errors = remarks(verdicts, Severity::Error);
        let invalid = violation.as_ref().and_then(|_| invalid_name(general.pod, general.context));
        add_remarks(&mut errors, invalid.as_slice());
        Self {
            violation,
            is_refused_upstream: verdicts.iter().any(|verdict| !verdict.built_in().is_empty()),
            patches: sorted(verdicts.iter().flat_map(|verdict| verdict.patch.labels())),
            exempt: general.exempt,
            errors,
            warnings: remarks(&verdicts[..1], Severity::Warning),
        }
    }

    pub fn is_refused(&self) -> bool {
        self.violation.is_some() || self.is_refused_upstream || !self.errors.is_empty()
    }

    /// Its exemptions would do, but the upstream label refuses it first.
    pub fn is_shadowed(&self) -> bool {
        self.is_refused_upstream && self.violation.is_none()
    }
}

fn remarks(verdicts: &[Verdict], severity: Severity) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for verdict in verdicts {
        let open = &verdict.advisories.open;
        let alike = open.chunk_by(|a, b| a.control == b.control && a.severity == b.severity);
        for first in alike.map(|findings| &findings[0]).filter(|it| it.severity == severity) {
            let message = format!("{}: {}", first.path, first.message(verdict.pod));
            add_remarks(&mut remarks, &[Remark { control: first.control.name, message }]);
        }
    }
    remarks
}

/// No exemption could match such a pod.
fn invalid_name(pod: &Pod, context: &Context) -> Option<Remark> {
    let message = match (&context.namespace.name, pod.service_account()) {
        (name, _) if !is_dns_label(name) => format!("{name:?} is not the name of a namespace"),
        (_, name) if !is_dns_subdomain(name) => {
            format!("{name:?} is not the name of a service account")
        }
        _ => return None,
    };
    Some(Remark { control: INVALID_NAME, message })
}

/// One remark a control: the words can differ from pod to pod.
fn add_remarks(into: &mut Vec<Remark>, from: &[Remark]) {
    for remark in from {
        if let Err(position) = into.binary_search_by_key(&remark.control, |it| it.control) {
            into.insert(position, remark.clone());
        }
    }
}

impl Merge for Admission {
    fn merge(&mut self, other: &Self) {
        // The longest says the most: it is the one that names the injected sidecar too.
        if other.violation.as_ref().map(String::len) > self.violation.as_ref().map(String::len) {
            self.violation.clone_from(&other.violation);
        }
        self.is_refused_upstream |= other.is_refused_upstream;
        self.exempt = self.exempt.and(other.exempt);
        unite(&mut self.patches, &other.patches);
        add_remarks(&mut self.errors, &other.errors);
        add_remarks(&mut self.warnings, &other.warnings);
    }
}
