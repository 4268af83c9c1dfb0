//! Which workloads of a service account share an exemption: all of them if they need the same, and
//! otherwise those whose pods have the same labels.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::member::Member;
use super::pod_labels::PodLabels;
use crate::commands::survey::{Identity, Need};
use crate::exemption::Exemption;
use crate::exemption::spec::{Selector, image};

pub struct Cohort<'m> {
    pub members: Vec<&'m Member<'m>>,
    pub labels: PodLabels,
    /// The positions of its exemptions among the account's.
    pub drafts: Vec<usize>,
}

impl<'m> Cohort<'m> {
    /// In order of their first workloads.
    pub fn all(members: &'m [Member<'m>], is_split: bool) -> Vec<Self> {
        let mut cohorts = Vec::<Self>::new();
        let mut places = BTreeMap::new();
        for member in members {
            let key = is_split.then_some(&member.labels.common);
            let place = *places.entry(key).or_insert(cohorts.len());
            if place == cohorts.len() {
                let labels = member.labels.clone();
                cohorts.push(Self { members: Vec::new(), labels, drafts: Vec::new() });
            }
            cohorts[place].members.push(member);
            cohorts[place].labels.merge(&member.labels);
        }
        cohorts
    }

    fn needs(&self) -> impl Iterator<Item = &Need> {
        self.members.iter().flat_map(|member| member.needs())
    }

    /// How likely it is that the exemption was written for this cohort, if it can have been.
    pub fn claim_on(&self, exemption: &Exemption) -> Option<(usize, usize)> {
        if !self.labels.are_matched_by(exemption) || self.needs().next().is_none() {
            return None;
        }
        let spec = &exemption.spec;
        let pinned = spec.pins.iter().flatten().map(|pin| &pin.image);
        let images = spec.allow.iter().flat_map(|entry| entry.images.iter().flatten());
        let images = BTreeSet::from_iter(images.chain(pinned).map(|it| image::split(it).0));
        let has_image = |need: &&Need| images.contains(&*need.holder.repository);
        let has_value = |need: &&Need| {
            let mut entries = exemption.entries().filter(|it| it.control.name == need.control);
            entries.any(|entry| entry.has_value(need.value.as_deref()))
        };
        let granted = || self.needs().filter(has_value);
        Some((granted().filter(has_image).count(), granted().count()))
    }

    /// Those that run an image to which `served` workloads bring a grant that they do not need.
    pub fn lookalikes(&self, served: &[&Member]) -> Vec<&'m Identity> {
        let key = |need: &Need| (need.control, need.value.clone());
        let mut granted = HashMap::<&str, BTreeSet<_>>::new();
        for need in served.iter().flat_map(|member| member.needs()) {
            granted.entry(&need.holder.repository).or_default().insert(key(need));
        }
        let gains = |member: &&&Member| {
            let own = BTreeSet::from_iter(member.needs().map(key));
            let containers = member.variants.iter().flat_map(|variant| variant.pod.containers());
            let mut open = containers.filter_map(|(_, it)| granted.get(image::split(&it.image).0));
            open.any(|grants| !grants.is_subset(&own))
        };
        self.members.iter().filter(gains).map(|member| &member.group.owner).collect()
    }
}

/// For each cohort, a selector for its pods that leaves out the others' as far as labels can.
pub fn selectors(cohorts: &[Cohort]) -> Vec<Option<Selector>> {
    let all = Vec::from_iter(cohorts.iter().map(|cohort| &cohort.labels));
    // So that each is held only against those that its selector could match.
    let mut by_label = HashMap::<_, Vec<_>>::new();
    for labels in &all {
        labels.common.iter().for_each(|label| by_label.entry(label).or_default().push(*labels));
    }
    let selector = |labels: &&PodLabels| {
        let start = labels.plainest_selector();
        let sharing = start.match_labels.iter().filter_map(|label| by_label.get(&label));
        let others = sharing.min_by_key(|others| others.len()).unwrap_or(&all);
        Some(labels.apart_from(others, start.clone())).filter(|selector| !selector.is_empty())
    };
    all.iter().map(selector).collect()
}
