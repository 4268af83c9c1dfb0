//! One pod's findings, held against its namespace's exemptions.
//!
//! For one exemption the work is linear in the pod: findings that differ only in their values are
//! taken together, and [`Fit`] remembers what it has compared. [`Fit::spend`] bounds the rest.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::fit::{Fit, Siblings};
use super::miss::Miss;
use crate::checks::{self, Control, Finding};
use crate::exemption::Requester;
use crate::exemption::{Entry, Exemption, Exemptions, is_listed};
use crate::pod::{ContainerRef, Pod};
use crate::standard::Namespace;

/// Findings, divided by whether an exemption excuses them.
#[derive(Clone, Default)]
pub struct Ruling<'a> {
    pub open: Vec<Finding<'a>>,
    pub excused: Vec<(Finding<'a>, &'a Exemption)>,
}

impl<'a> Ruling<'a> {
    /// The built-in's text for what is open, if anything is.
    pub fn violation(&self, pod: &Pod) -> Option<String> {
        (!self.open.is_empty()).then(|| checks::violation(pod, &self.open))
    }

    /// The exemptions that excused something, by name.
    pub fn exemptions(&self) -> Vec<&'a Exemption> {
        distinct(self.excused.iter().map(|(_, exemption)| *exemption).collect())
    }
}

pub fn distinct(mut exemptions: Vec<&Exemption>) -> Vec<&Exemption> {
    exemptions.sort_by_key(|exemption| &exemption.name);
    exemptions.dedup_by_key(|exemption| &exemption.name);
    exemptions
}

/// An exemption's name, the index of an entry, and one of its values if it has any.
pub type Grant<'a> = (&'a str, usize, Option<&'a str>);

pub struct Matcher<'a> {
    pub(in crate::exemption) pod: &'a Pod<'a>,
    pub(in crate::exemption) namespace: &'a Namespace,
    pub(in crate::exemption) exemptions: &'a Exemptions,
    pub(in crate::exemption) now: Timestamp,
    pub(in crate::exemption) requester: Requester<'a>,
    is_update: bool,
    pub(in crate::exemption) fit: Fit<'a>,
    labels: OnceCell<HashMap<&'a str, &'a str>>,
}

/// The entries of some exemptions by their control, each after its exemption's position.
pub(in crate::exemption) struct Entries<'a>(Vec<(usize, usize, Entry<'a>)>);

impl<'a> Entries<'a> {
    pub fn of(exemptions: &[&'a Exemption]) -> Self {
        let mut entries = Vec::new();
        for (position, exemption) in exemptions.iter().enumerate() {
            entries
                .extend(exemption.entries().enumerate().map(|(index, it)| (position, index, it)));
        }
        entries.sort_by_key(|(.., entry)| std::ptr::from_ref(entry.control));
        Self(entries)
    }

    /// In the exemptions' order, with the position of the exemption and the index of the entry.
    pub fn about(&self, finding: &Finding) -> &[(usize, usize, Entry<'a>)] {
        let control = std::ptr::from_ref(finding.control);
        let rest =
            &self.0[self.0.partition_point(|it| std::ptr::from_ref(it.2.control) < control)..];
        &rest[..rest.partition_point(|(.., entry)| entry.is_about(finding))]
    }
}

impl<'a> Matcher<'a> {
    /// `added` is for an update that spares the pod's earlier debug containers: those that it adds,
    /// sorted. If there are any, only what reaches them is judged.
    pub fn new(
        pod: &'a Pod<'a>,
        namespace: &'a Namespace,
        exemptions: &'a Exemptions,
        now: Timestamp,
        requester: Requester<'a>,
        added: Option<&'a [ContainerRef]>,
    ) -> Self {
        let fit = Fit::new(pod, added);
        let is_update = added.is_some();
        Self { pod, namespace, exemptions, now, requester, is_update, fit, labels: OnceCell::new() }
    }

    /// Leaves out the findings that an update does not answer for.
    pub fn excuse(&self, mut findings: Vec<Finding<'a>>) -> Ruling<'a> {
        if self.is_update {
            let mut pinned = self.exemptions.for_pod(self.namespace, self.pod);
            pinned.retain(|it| it.spec.pins.is_some());
            let pinned = Entries::of(&pinned);
            let groups = self.fit.siblings(&findings);
            let judged: Vec<bool> = groups
                .flat_map(|it| std::iter::repeat_n(self.is_judged(&it, &pinned), it.findings.len()))
                .collect();
            let mut judged = judged.into_iter();
            findings.retain(|_| judged.next() == Some(true));
        }
        let applying = self.applying();
        if applying.is_empty() {
            return Ruling { open: findings, excused: Vec::new() };
        }
        let entries = Entries::of(&applying);
        let mut excuses = Vec::with_capacity(findings.len());
        for siblings in self.fit.siblings(&findings) {
            excuses.extend(self.excuses(&siblings, &applying, &entries));
        }
        let mut excuses = excuses.into_iter();
        let mut excused = Vec::new();
        findings.retain(|finding| {
            let excuse = excuses.next().flatten();
            excused.extend(excuse.map(|exemption| (finding.clone(), exemption)));
            excuse.is_none()
        });
        findings.shrink_to_fit();
        Ruling { open: findings, excused }
    }

    /// Whether an update answers for these findings. A debug container that only shares a volume
    /// with their containers does if a pinned exemption names them, be it an expired one.
    fn is_judged(&self, siblings: &Siblings, pinned: &Entries) -> bool {
        let names_one = |&(.., entry): &(usize, usize, Entry)| {
            !self.fit.spend_on_values(entry, siblings)
                || siblings.values().iter().any(|value| entry.naming(value).next().is_some())
        };
        self.fit.is_reached_by_update(siblings)
            || (pinned.about(siblings.first()).iter().any(names_one)
                && self.fit.is_exposed(siblings))
    }

    /// For each finding, the first of the exemptions that allows it.
    pub(in crate::exemption) fn excuses(
        &self,
        siblings: &Siblings,
        exemptions: &[&'a Exemption],
        entries: &Entries<'a>,
    ) -> Vec<Option<&'a Exemption>> {
        let mut excuses = vec![None; siblings.findings.len()];
        for &(position, _, entry) in entries.about(siblings.first()) {
            if excuses.iter().all(Option::is_some) || !self.fit.spend_on_values(entry, siblings) {
                break;
            }
            let exemption = exemptions[position];
            let fits = OnceCell::new();
            for (excuse, value) in excuses.iter_mut().zip(siblings.values()) {
                if excuse.is_none()
                    && entry.naming(value).next().is_some()
                    && *fits.get_or_init(|| self.fit.miss(exemption, entry, siblings).is_none())
                {
                    *excuse = Some(exemption);
                }
            }
        }
        excuses
    }

    /// Every grant that would excuse one of the findings, and not only the first.
    pub fn grants_for(&self, findings: &[Finding]) -> BTreeSet<Grant<'a>> {
        let applying = self.applying();
        let entries = Entries::of(&applying);
        let mut grants = BTreeSet::new();
        for siblings in self.fit.siblings(findings) {
            for &(position, index, entry) in entries.about(siblings.first()) {
                let exemption = applying[position];
                if !self.fit.spend_on_values(entry, &siblings) {
                    break;
                }
                if self.fit.miss(exemption, entry, &siblings).is_none() {
                    let named = siblings.values().iter().flat_map(|value| entry.naming(value));
                    grants.extend(named.map(|value| (&*exemption.name, index, value)));
                }
            }
        }
        grants
    }

    /// The entries for a control that are for some container of the pod, whatever its findings.
    pub fn waivers(&self, control: &Control) -> impl Iterator<Item = Grant<'a>> {
        self.applying().into_iter().flat_map(move |exemption| {
            let entries = exemption.entries().enumerate().filter(move |(_, entry)| {
                entry.control == control && self.fit.suits_some_container(exemption, *entry)
            });
            entries.map(|(index, _)| (&*exemption.name, index, None))
        })
    }

    /// Whether an exemption for this pod has an entry for the control, be it for a container that
    /// is yet to be injected.
    pub fn has_entry_for(&self, control: &Control) -> bool {
        let is_for_control = |it: Entry| it.control == control && !it.allow.ephemeral_only;
        self.in_force().iter().any(|it| it.entries().any(is_for_control))
    }

    /// The exemptions whose `match` holds for the pod, and that have not expired.
    pub fn in_force(&self) -> Vec<&'a Exemption> {
        let mut exemptions =
            self.exemptions.for_account(self.namespace, self.pod.service_account());
        exemptions.retain(|it| self.applies(it));
        exemptions
    }

    /// As [`Self::in_force`], less those that pin none of its images.
    fn applying(&self) -> Vec<&'a Exemption> {
        let mut exemptions = self.exemptions.for_pod(self.namespace, self.pod);
        exemptions.retain(|it| self.applies(it));
        exemptions
    }

    fn applies(&self, exemption: &Exemption) -> bool {
        self.misses(exemption).next().is_none()
    }

    /// Why an exemption for the pod's namespace and account is not in force for it.
    pub(in crate::exemption) fn misses(
        &self,
        exemption: &Exemption,
    ) -> impl Iterator<Item = Miss<'a>> + use<'a> {
        let scope = &exemption.spec.scope;
        let label = |key: &str| {
            let pairs = self.pod.metadata.iter().flat_map(|it| it.labels.pairs());
            self.labels.get_or_init(|| pairs.collect()).get(key).copied()
        };
        let is_stranger = !exemption.is_for(self.requester);
        let expired = exemption.spec.expires.filter(|_| exemption.is_expired(self.now));
        let misses = [
            expired.map(Miss::Expired),
            scope.pod_selector.as_ref().filter(|it| !it.matches(label)).map(|_| Miss::PodSelector),
            is_stranger.then_some(Miss::Requester(self.requester)),
            (!is_listed(&scope.runtime_classes, &self.pod.spec.runtime_class))
                .then_some(Miss::RuntimeClass),
            (scope.user_namespace && !self.pod.has_user_namespace()).then_some(Miss::UserNamespace),
        ];
        misses.into_iter().flatten()
    }
}
