//! Pods that run in breach of their namespace's level: they are older than its label, or have
//! outlived an exemption.

use std::collections::BTreeSet;

use super::Subject;
use super::subject::Life;
use super::tally::unite;
use crate::commands::setting::Setting;
use crate::evaluation::{Occasion, Patching, evaluate};

const MOST_NAMED: usize = 10;

/// Those of one workload.
#[derive(Clone, Default)]
pub struct Violators {
    pub count: usize,
    /// The first few, in order.
    pub names: Vec<String>,
    pub controls: Vec<&'static str>,
}

impl Violators {
    /// The subject alone, if it is such a pod.
    pub(super) fn among(subject: &Subject, setting: Setting) -> Option<Self> {
        let is_live = subject.is_stored_pod() && subject.life() == Life::Current;
        if !is_live || !setting.snapshot.namespace_or_default(subject.namespace).managed {
            return None;
        }
        let controls = setting.judging(subject.namespace, |judge| {
            let evaluation =
                evaluate(subject.as_running(), Occasion::Running, Patching::Off, judge);
            let verdict = evaluation.verdict();
            // Who created it, or debugged it, is no longer known.
            let matcher = verdict.judge.matcher(verdict.pod).for_any_requester();
            let open = matcher.excuse(verdict.enforce.open).open;
            Vec::from_iter(BTreeSet::from_iter(open.iter().map(|it| it.control.name)))
        });
        (!controls.is_empty()).then(|| Self {
            count: 1,
            names: vec![subject.identity().name],
            controls,
        })
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.count += other.count;
        unite(&mut self.names, &other.names);
        self.names.truncate(MOST_NAMED);
        unite(&mut self.controls, &other.controls);
    }
}
