//! Telling apart, by their labels, the pods of workloads that share a service account.

use std::collections::{BTreeMap, BTreeSet};

use crate::commands::survey::Subject;
use crate::exemption::Exemption;
use crate::exemption::spec::{Expression, Operator, Selector};
use crate::pod::{is_label_key, is_label_value};

/// Set by controllers, and different in the next pod or the next revision.
const FLEETING: [&str; 9] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-",
    "rollouts-pod-template-hash",
    "statefulset.kubernetes.io/",
    "topology.kubernetes.io/",
];

/// These name a program, where labels such as `helm.sh/chart` change with its version.
const NAMING: [&str; 7] = [
    "app",
    "app.kubernetes.io/component",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/name",
    "k8s-app",
    "name",
    "run",
];

/// The lasting labels of some pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodLabels {
    /// Those that all of them have.
    pub common: BTreeMap<String, String>,
    /// The keys that any has.
    keys: BTreeSet<String>,
    /// The keys that their controller selects by, which can never change.
    selected: BTreeSet<String>,
}

impl PodLabels {
    pub fn of(subject: &Subject) -> Self {
        let labels = subject.workload.pod.metadata.iter().flat_map(|it| it.labels.pairs());
        let lasting = labels.filter(|(key, _)| !FLEETING.iter().any(|it| key.starts_with(it)));
        let keys = lasting.clone().map(|(key, _)| key.to_owned()).collect();
        // Any other is a placeholder, such as `{{args.revision}}`, which no selector can name.
        let known = lasting.filter(|(key, value)| is_label_key(key) && is_label_value(value));
        let common = known.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        let selector = subject.object["spec"]["selector"]["matchLabels"].as_object();
        let selected = selector.into_iter().flat_map(|it| it.keys()).cloned().collect();
        Self { keys, common, selected }
    }

    pub fn merge(&mut self, other: &Self) {
        self.common.retain(|key, value| other.common.get(key) == Some(value));
        self.keys.extend(other.keys.iter().cloned());
        self.selected.extend(other.selected.iter().cloned());
    }

    fn satisfy(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.common.get(key).map(String::as_str))
    }

    /// Going by its `podSelector` alone.
    pub fn are_matched_by(&self, exemption: &Exemption) -> bool {
        exemption.spec.scope.pod_selector.as_ref().is_none_or(|it| self.satisfy(it))
    }

    /// Adds to a selector for these pods the terms that it takes to leave out `others`.
    pub fn apart_from(&self, others: &[&Self], mut selector: Selector) -> Selector {
        for other in others {
            if !other.satisfy(&selector) {
                continue;
            }
            let mut own =
                self.common.iter().filter(|(key, value)| other.common.get(*key) != Some(value));
            let own = own.clone().find(|(key, _)| self.is_naming(key)).or_else(|| own.next());
            if let Some((key, value)) = own {
                selector.match_labels.insert(key.clone(), value.clone());
            } else if let Some(key) = other.common.keys().find(|key| !self.keys.contains(*key)) {
                let (key, operator) = (key.clone(), Operator::DoesNotExist);
                selector.match_expressions.push(Expression { key, operator, values: Vec::new() });
            }
        }
        selector
    }

    fn is_naming(&self, key: &str) -> bool {
        if self.selected.is_empty() { NAMING.contains(&key) } else { self.selected.contains(key) }
    }

    pub fn plainest_selector(&self) -> Selector {
        let mut match_labels = self.common.clone();
        if match_labels.keys().any(|key| self.is_naming(key)) {
            match_labels.retain(|key, _| self.is_naming(key));
        }
        Selector { match_labels, ..Selector::default() }
    }
}
