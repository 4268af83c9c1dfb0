//! All exemptions, indexed so that a review's cost does not grow with their number.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::Exemption;
use crate::standard::Namespace;

#[derive(Debug, Default)]
pub struct Exemptions {
    /// The longest-lived first, so that a renewal takes over from the exemption that it replaces.
    all: Vec<Arc<Exemption>>,
    by_name: HashMap<String, Vec<usize>>,
    /// Those with only a selector, under one label key and value that it demands.
    by_label: HashMap<String, HashMap<String, Vec<usize>>>,
    unindexed: Vec<usize>,
}

impl FromIterator<Arc<Exemption>> for Exemptions {
    fn from_iter<I: IntoIterator<Item = Arc<Exemption>>>(exemptions: I) -> Self {
        let mut all: Vec<_> = exemptions.into_iter().collect();
        let lifetime = |it: &Exemption| Reverse(it.spec.expires.unwrap_or(Timestamp::MAX));
        all.sort_by(|a, b| (lifetime(a), &a.name).cmp(&(lifetime(b), &b.name)));
        let mut index = Self::default();
        for (position, exemption) in all.iter().enumerate() {
            let scope = &exemption.spec.scope;
            let selector = scope.namespace_selector.as_ref();
            if let Some(names) = &scope.namespaces {
                for name in names {
                    index.by_name.entry(name.clone()).or_default().push(position);
                }
            } else if let Some((key, value)) =
                selector.and_then(|it| it.match_labels.first_key_value())
            {
                let by_value = index.by_label.entry(key.clone()).or_default();
                by_value.entry(value.clone()).or_default().push(position);
            } else {
                index.unindexed.push(position);
            }
        }
        Self { all, ..index }
    }
}

impl Exemptions {
    pub fn iter(&self) -> impl Iterator<Item = &Exemption> {
        self.all.iter().map(Arc::as_ref)
    }

    /// Those that match the namespace, expired ones too.
    pub fn in_namespace(&self, namespace: &Namespace) -> Vec<&Exemption> {
        self.positions_in(namespace).into_iter().map(|position| self.at(position)).collect()
    }

    /// Those that match the namespace, and one more.
    pub fn extended(&self, namespace: &Namespace, more: Option<Exemption>) -> Self {
        let own = self.positions_in(namespace).into_iter().map(|at| self.all[at].clone());
        own.chain(more.map(Arc::new)).collect()
    }

    pub fn at(&self, position: usize) -> &Exemption {
        &self.all[position]
    }

    pub fn positions_in(&self, namespace: &Namespace) -> Vec<usize> {
        let labels = namespace.labels.pairs();
        let labelled = labels.filter_map(|(key, value)| self.by_label.get(key)?.get(value));
        let lists = labelled.chain(self.by_name.get(&namespace.name)).chain([&self.unindexed]);
        let mut positions: Vec<usize> = lists.flatten().copied().collect();
        positions.sort_unstable();
        positions.dedup();
        positions.retain(|position| self.at(*position).matches_namespace(namespace));
        positions
    }
}
