//! The warnings about running pods when a namespace's level is tightened.

use std::collections::{BTreeMap, HashSet};

use crate::checks::{self, plural};
use crate::context::{Context, Occasion};
use crate::evaluation::{Verdict, evaluate};
use crate::pod::Workload;
use crate::standard::Namespace;
use crate::webhook::reply::Reply;

const MOST_PODS: usize = 3000;

/// Takes pods as they are listed, and keeps only a name and reasons of each.
#[derive(Default)]
pub struct ExistingPods {
    /// Each controller's first pod, and pods with none; then further replicas, which tell least.
    judged: [Vec<Option<(String, String)>>; 2],
    controllers: HashSet<String>,
    total: usize,
}

impl ExistingPods {
    pub fn add(&mut self, pod: Workload, context: Context) {
        let evaluation = evaluate(pod, Context { occasion: Occasion::Running, ..context });
        let Verdict { pod, exempt: None, enforce, .. } = evaluation.verdict() else {
            return;
        };
        self.total += 1;
        let controller = pod.metadata.as_ref().and_then(|metadata| metadata.controller());
        let is_replica = controller.is_some_and(|it| !self.controllers.insert(it.uid.to_string()));
        let judged = &mut self.judged[usize::from(is_replica)];
        if judged.len() < MOST_PODS {
            let open = enforce.open;
            judged.push(
                (!open.is_empty()).then(|| (checks::reasons(pod, &open), pod.name().to_owned())),
            );
        }
    }

    /// `unlisted` counts pods that there was no time to list. Names are for trusted callers only.
    pub fn warn(self, reply: &mut Reply, namespace: &Namespace, unlisted: usize, with_names: bool) {
        let judged: Vec<_> = self.judged.into_iter().flatten().take(MOST_PODS).collect();
        let (checked, total) = (judged.len(), self.total + unlisted);
        if checked < total {
            reply.warnings.verbatim(format!(
                "new PodSecurity enforce level only checked against the first {checked} of {total} existing pods"
            ));
        }
        let mut by_reasons: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (reasons, name) in judged.into_iter().flatten() {
            by_reasons.entry(reasons).or_default().push(name);
        }
        if !by_reasons.is_empty() {
            let (name, standard) = (&namespace.name, namespace.enforced());
            reply.warnings.verbatim(format!(
                "existing pods in namespace \"{name}\" violate the new PodSecurity enforce level \"{standard}\""
            ));
        }
        let line = |(reasons, names): (String, Vec<String>)| match (names.iter().min(), names.len())
        {
            (Some(first), 1) if with_names => format!("{first}: {reasons}"),
            (Some(first), count) if with_names => {
                format!("{first} (and {} other pod{}): {reasons}", count - 1, plural(count - 1))
            }
            (_, count) => format!("{count} pod{}: {reasons}", plural(count)),
        };
        let mut lines: Vec<String> = by_reasons.into_iter().map(line).collect();
        lines.sort_unstable();
        lines.into_iter().for_each(|line| reply.warnings.verbatim(line));
    }
}
