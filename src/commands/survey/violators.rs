//! Pods that run in breach of their namespace's level: they are older than its label, or have
//! outlived an exemption.

use super::merge::{sorted, unite};
use super::subject::{Life, Subject};
use crate::commands::setting::Setting;
use crate::context::{Context, Occasion};
use crate::evaluation::evaluate;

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
        let context = Context { occasion: Occasion::Running, ..setting.context(subject.namespace) };
        let evaluation = evaluate(subject.as_running(), context);
        let open = evaluation.verdict().enforce.open;
        let controls = sorted(open.iter().map(|finding| finding.control.name));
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
