//! All exemptions, indexed so that a review's cost does not grow with their number.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::exemption::Exemption;
use crate::exemption::spec::image;
use crate::pod::Pod;
use crate::standard::Namespace;

#[derive(Debug, Default)]
pub struct Exemptions {
    /// The longest-lived first, so that a renewal takes over from the exemption that it replaces.
    all: Vec<Arc<Exemption>>,
    by_name: HashMap<String, Shelf>,
    /// Those with only a selector, under one label key and value that it demands.
    by_label: HashMap<String, HashMap<String, Shelf>>,
    unindexed: Shelf,
}

/// An exemption with more accounts is filed under any account, which bounds the index's size.
const MOST_ACCOUNTS: usize = 8;
/// The key of those that cannot be filed under certain accounts.
const ANY_ACCOUNT: &str = "";

/// The exemptions of some namespaces, by service account.
#[derive(Debug, Default)]
struct Shelf(HashMap<String, Positions>);

/// Positions in `all`.
#[derive(Debug, Default)]
struct Positions {
    /// Those that pin only repositories without a `*`, under each of them.
    by_repository: HashMap<String, Vec<usize>>,
    others: Vec<usize>,
}

impl Shelf {
    fn push(&mut self, position: usize, exemption: &Exemption) {
        let any = [ANY_ACCOUNT.to_owned()];
        let accounts = exemption.spec.scope.service_accounts.as_deref();
        for account in accounts.filter(|it| it.len() <= MOST_ACCOUNTS).unwrap_or(&any) {
            self.0.entry(account.clone()).or_default().push(position, exemption);
        }
    }

    fn for_account(&self, account: &str) -> impl Iterator<Item = &Positions> + use<'_> {
        [self.0.get(account), self.0.get(ANY_ACCOUNT)].into_iter().flatten()
    }
}

impl Positions {
    fn push(&mut self, position: usize, exemption: &Exemption) {
        let repositories =
            || exemption.spec.pins.iter().flatten().map(|it| image::split(&it.image).0);
        if exemption.spec.pins.is_none() || repositories().any(|it| it.contains('*')) {
            return self.others.push(position);
        }
        for repository in repositories() {
            self.by_repository.entry(repository.to_owned()).or_default().push(position);
        }
    }

    fn all(&self) -> impl Iterator<Item = usize> {
        self.by_repository.values().flatten().chain(&self.others).copied()
    }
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
                    index.by_name.entry(name.clone()).or_default().push(position, exemption);
                }
            } else if let Some((key, value)) =
                selector.and_then(|it| it.match_labels.first_key_value())
            {
                let by_value = index.by_label.entry(key.clone()).or_default();
                by_value.entry(value.clone()).or_default().push(position, exemption);
            } else {
                index.unindexed.push(position, exemption);
            }
        }
        Self { all, ..index }
    }
}

impl Exemptions {
    /// Those that match the namespace, with `by` in place of the one that has the name.
    pub fn replacing(&self, namespace: &Namespace, name: &str, by: Option<Arc<Exemption>>) -> Self {
        self.shared_in(namespace).filter(|it| it.name != name).cloned().chain(by).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Exemption> {
        self.all.iter().map(Arc::as_ref)
    }

    /// Those that match the namespace, expired ones too.
    pub fn in_namespace(&self, namespace: &Namespace) -> Vec<&Exemption> {
        self.shared_in(namespace).map(Arc::as_ref).collect()
    }

    /// As [`Self::in_namespace`], less those that are only for other service accounts.
    pub fn for_account(&self, namespace: &Namespace, account: &str) -> Vec<&Exemption> {
        let filed = self.shelves(namespace).flat_map(|shelf| shelf.for_account(account));
        let found = self.matching(namespace, filed.flat_map(Positions::all).collect());
        found.map(Arc::as_ref).filter(|it| it.is_for_account(account)).collect()
    }

    /// As [`Self::for_account`], less some whose pins are for none of the pod's images.
    pub(in crate::exemption) fn for_pod(
        &self,
        namespace: &Namespace,
        pod: &Pod,
    ) -> Vec<&Exemption> {
        let mut positions = Vec::new();
        let repositories = std::cell::LazyCell::new(|| {
            pod.containers().map(|(_, it)| image::split(&it.image).0).collect::<HashSet<_>>()
        });
        let account = pod.service_account();
        for filed in self.shelves(namespace).flat_map(|shelf| shelf.for_account(account)) {
            positions.extend(&filed.others);
            if !filed.by_repository.is_empty() {
                let pinning = repositories.iter().filter_map(|it| filed.by_repository.get(*it));
                positions.extend(pinning.flatten());
            }
        }
        let found = self.matching(namespace, positions);
        found.map(Arc::as_ref).filter(|it| it.is_for_account(account)).collect()
    }

    fn shared_in(&self, namespace: &Namespace) -> impl Iterator<Item = &Arc<Exemption>> {
        let filed = self.shelves(namespace).flat_map(|shelf| shelf.0.values());
        self.matching(namespace, filed.flat_map(Positions::all).collect())
    }

    fn shelves(&self, namespace: &Namespace) -> impl Iterator<Item = &Shelf> {
        let labels = namespace.labels.pairs();
        let labelled = labels.filter_map(|(key, value)| self.by_label.get(key)?.get(value));
        labelled.chain(self.by_name.get(&namespace.name)).chain([&self.unindexed])
    }

    fn matching(
        &self,
        namespace: &Namespace,
        mut positions: Vec<usize>,
    ) -> impl Iterator<Item = &Arc<Exemption>> {
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().map(|it| &self.all[it]).filter(|it| it.matches_namespace(namespace))
    }
}
