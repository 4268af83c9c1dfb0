//! Why the standby policy would refuse a workload that plimsoll admits.

use std::fmt;
use std::sync::Arc;

use super::rehearsal::Rehearsal;
use crate::cel::{Overload, overload};
use crate::context::Stage;
use crate::evaluation::Evaluation;
use crate::exemption::{Exemption, Exemptions};
use crate::pod::Workload;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wait {
    Patches,
    Overload(Overload),
    /// By its name.
    Exemption(String),
}

impl Wait {
    /// `unpatched` is the workload's evaluation with all exemptions and no patches.
    pub(super) fn of(
        workload: &Workload,
        unpatched: &Evaluation,
        rehearsal: &Rehearsal,
    ) -> Vec<Self> {
        let is_refused = |evaluation: &Evaluation| {
            evaluation.verdicts().any(|it| !it.enforce.open.is_empty() || !it.built_in().is_empty())
        };
        if is_refused(unpatched) {
            return vec![Self::Patches];
        }
        if let Some(why) = unpatched.verdicts().find_map(|verdict| overload(&verdict)) {
            return vec![Self::Overload(why)];
        }
        let snapshot = rehearsal.setting.snapshot;
        let table = snapshot.standby_table();
        let is_left_out = |exemption: &Exemption| table.left_out.contains_key(&exemption.name);
        let mut missed = Vec::new();
        for verdict in unpatched.verdicts() {
            let used =
                verdict.enforce.excused.iter().map(|(_, by)| *by).filter(|it| is_left_out(it));
            missed.extend(used.map(|it| Self::Exemption(it.name.clone())));
        }
        missed.sort_unstable();
        missed.dedup();
        if !missed.is_empty() {
            // Another exemption, which is in the table, may cover the same findings.
            let all = snapshot.exemptions();
            let kept =
                all.in_namespace(&rehearsal.namespace).into_iter().filter(|it| !is_left_out(it));
            let kept: Exemptions = kept
                .flat_map(|it| Exemption::new(it.name.clone(), it.spec.clone()))
                .map(Arc::new)
                .collect();
            if !is_refused(&rehearsal.evaluate(workload, Stage::Final, &kept.into())) {
                missed.clear();
            }
        }
        missed
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Patches => out.write_str("it passes only with patches"),
            Self::Overload(why) => why.fmt(out),
            Self::Exemption(name) => {
                write!(out, "an admission policy cannot apply exemption \"{name}\"")
            }
        }
    }
}
