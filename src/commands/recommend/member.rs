//! A workload, as far as it runs under one service account.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::pod_labels::PodLabels;
use super::samples::{Sample, variables};
use crate::checks::Finding;
use crate::commands::survey::merge::sorted;
use crate::commands::survey::{Group, Need, Subject, Summary};
use crate::context::Context;
use crate::evaluation::{Evaluation, evaluate};
use crate::exemption::{Exemption, Exemptions, Ruling};
use crate::pod::Pod;

pub struct Member<'a> {
    pub group: &'a Group<Summary>,
    pub labels: PodLabels,
    pub variants: Vec<Variant<'a>>,
    /// By container. Absent if no template was seen.
    template_variables: Option<HashSet<(&'a str, &'a str)>>,
}

/// One of the pods that a workload makes, as written.
pub struct Variant<'a> {
    pub pod: &'a Pod<'a>,
    /// What the exemptions that `recommend` does not revise leave open.
    pub findings: Vec<Finding<'a>>,
    pub needs: Vec<Need>,
    /// What it needs that its namespace refuses today, and that has never been let run.
    pub refused: Vec<Need>,
}

/// A sample, judged as written at the target level.
pub struct Judged<'a> {
    pub sample: &'a Sample,
    pub subject: Subject<'a>,
    pub evaluation: Evaluation<'a>,
}

impl<'a> Member<'a> {
    /// `today` is given if what it refuses is to stay refused.
    pub fn new(group: &'a Group<Summary>, all: &[&'a Judged], today: Option<&Context>) -> Self {
        let refusals = |judged: &&Judged| {
            let Some(today) = today else { return Vec::new() };
            let evaluation = evaluate(judged.subject.as_created(), today.clone());
            sorted(evaluation.verdicts().flat_map(|it| Need::of(it.pod, &it.refusals())))
        };
        // Pods that are older than their label are refused too, and yet they run.
        let running = all.iter().filter(|judged| judged.sample.is_running);
        let running = BTreeSet::from_iter(running.flat_map(refusals));
        let variant = |judged: &&'a Judged| {
            let verdict = judged.evaluation.verdict();
            let needs = sorted(Need::of(verdict.pod, &verdict.enforce.open));
            let mut refused = refusals(judged);
            refused.retain(|need| !running.contains(need) && needs.binary_search(need).is_ok());
            Variant { pod: verdict.pod, findings: verdict.enforce.open, needs, refused }
        };
        let mut labels = all[0].sample.labels.clone();
        all.iter().for_each(|judged| labels.merge(&judged.sample.labels));
        let templates = all.iter().filter(|judged| !judged.subject.is_pod());
        let template_variables =
            templates.map(|judged| variables(&judged.subject)).reduce(|a, b| &a | &b);
        Self { group, labels, variants: all.iter().map(variant).collect(), template_variables }
    }

    /// The variants that may be given what they need.
    pub fn grantable(&self) -> impl Iterator<Item = &Variant<'a>> {
        self.variants.iter().filter(|variant| variant.refused.is_empty())
    }

    pub fn needs(&self) -> impl Iterator<Item = &Need> {
        self.variants.iter().flat_map(|variant| &variant.needs)
    }

    pub fn is_injected(&self, container: &str, variable: &str) -> bool {
        self.template_variables.as_ref().is_some_and(|all| !all.contains(&(container, variable)))
    }
}

impl Variant<'_> {
    /// What the exemptions of a context from [`under`] make of its findings.
    pub fn ruling<'r>(&'r self, context: &'r Context) -> Ruling<'r> {
        context.excuse(self.pod, self.findings.clone())
    }

    pub fn is_admitted(&self, context: &Context) -> bool {
        self.ruling(context).open.is_empty()
    }

    pub fn uses(&self, context: &Context) -> bool {
        !self.ruling(context).excused.is_empty()
    }
}

/// The context with these exemptions alone. One that has expired still says what was agreed to.
pub fn under<'a>(
    context: &Context<'a>,
    exemptions: impl IntoIterator<Item = Arc<Exemption>>,
) -> Context<'a> {
    let exemptions = Arc::new(Exemptions::from_iter(exemptions));
    Context { exemptions, now: Timestamp::MIN, ..context.clone() }
}
