//! Why the standby policy would refuse a workload that plimsoll admits.

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use crate::cel::{Overload, overload};
use crate::context::Context;
use crate::evaluation::Verdict;
use crate::exemption::Exemptions;
use crate::snapshot::{Kind, Snapshot};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wait {
    Patches,
    Overload(Overload),
    /// By its name.
    Exemption(String),
}

/// The exemptions that the standby policy has, worked out when first asked for.
#[derive(Default)]
pub struct Standby(OnceCell<Arc<Exemptions>>);

impl Standby {
    /// Why the policy would refuse a pod, given its verdict as written, other than for want of patches.
    pub fn waits(&self, verdict: &Verdict) -> Vec<Wait> {
        let used = verdict.enforce.exemptions();
        let snapshot = verdict.context.snapshot;
        let table = snapshot.standby_table();
        let left_out = used.into_iter().filter(|it| table.left_out.contains_key(&it.name));
        let mut waits: Vec<_> = left_out.map(|it| Wait::Exemption(it.name.clone())).collect();
        if !waits.is_empty() && self.excuses_otherwise(verdict) {
            waits.clear();
        }
        waits.extend(overload(verdict).map(Wait::Overload));
        waits
    }

    /// Other exemptions, which are in the table, may cover the same findings.
    fn excuses_otherwise(&self, verdict: &Verdict) -> bool {
        let exemptions = self.0.get_or_init(|| in_table(verdict.context.snapshot)).clone();
        let context = Context { exemptions, ..verdict.context.clone() };
        let findings = verdict.enforce.excused.iter().map(|(finding, _)| finding.clone());
        context.excuse(verdict.pod, findings.collect()).open.is_empty()
    }
}

fn in_table(snapshot: &Snapshot) -> Arc<Exemptions> {
    let table = snapshot.standby_table();
    let kept = snapshot.fork();
    kept.retain(Kind::Exemption, |name| !table.left_out.contains_key(name));
    kept.exemptions()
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
