//! What is known of each workload, gathered under its top owner in whatever order objects come.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::merge::Merge;
use super::subject::{Identity, Life, Subject};
use super::violators::Violators;

/// Owner references can form a loop.
const LONGEST_CHAIN: usize = 8;

/// A top owner, with its templates and live pods.
pub struct Group<T> {
    pub owner: Identity,
    pub pods: usize,
    pub violators: Option<Box<Violators>>,
    pub found: Rc<T>,
}

pub struct Tally<T> {
    namespaces: BTreeMap<String, BTreeMap<Identity, Record<T>>>,
    /// Workloads that are alike share one value.
    distinct: HashSet<Rc<T>>,
    /// Pods and Jobs that have run to their end, and so will not be admitted again.
    pub finished: usize,
}

/// An object, and the pods that it controls directly.
struct Record<T> {
    controller: Option<Box<Identity>>,
    pods: usize,
    violators: Option<Box<Violators>>,
    /// The most containers among what is current.
    size: usize,
    current: Option<Rc<T>>,
    /// The newest revision at zero. It counts only if nothing else shows what its owner makes.
    superseded: Option<Box<Past<T>>>,
    /// The newest finished pod. It counts only if it has more containers than what is current:
    /// between a CronJob's runs, nothing else shows an injected sidecar.
    finished: Option<Box<Past<T>>>,
}

struct Past<T> {
    created: String,
    size: usize,
    found: Rc<T>,
}

fn keep_newest<T>(slot: &mut Option<Box<Past<T>>>, other: Option<Box<Past<T>>>) {
    *slot = slot.take().into_iter().chain(other).max_by(|a, b| a.created.cmp(&b.created));
}

impl<T> Default for Record<T> {
    fn default() -> Self {
        Self {
            controller: None,
            pods: 0,
            violators: None,
            size: 0,
            current: None,
            superseded: None,
            finished: None,
        }
    }
}

impl<T: Merge> Record<T> {
    fn take_in(&mut self, other: Self) {
        self.pods += other.pods;
        if let Some(violators) = other.violators {
            self.violators.get_or_insert_default().add(&violators);
        }
        self.size = self.size.max(other.size);
        match (&mut self.current, other.current) {
            (Some(own), Some(other)) if *own != other => Rc::make_mut(own).merge(&other),
            (own @ None, other) => *own = other,
            _ => {}
        }
        keep_newest(&mut self.superseded, other.superseded);
        keep_newest(&mut self.finished, other.finished);
    }

    /// Nothing, if no pod like these will be created again.
    fn found(self) -> Option<Rc<T>> {
        let Some(mut found) = self.current else {
            return self.superseded.map(|it| it.found);
        };
        if let Some(injected) = self.finished.filter(|it| it.size > self.size) {
            Rc::make_mut(&mut found).merge(&injected.found);
        }
        Some(found)
    }
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self { namespaces: BTreeMap::new(), distinct: HashSet::new(), finished: 0 }
    }
}

impl<T: Merge> Tally<T> {
    /// Calls `judge` only if the subject can matter.
    pub fn add(&mut self, subject: &Subject, judge: impl FnOnce() -> T) {
        let life = subject.life();
        self.finished += usize::from(life == Life::Finished);
        let (key, controller) = match (subject.is_pod(), subject.controller()) {
            (_, None) if life == Life::Finished => return,
            (true, Some(controller)) => (controller, None),
            (_, controller) => (subject.identity(), controller),
        };
        let records = self.namespaces.entry(subject.namespace.to_owned());
        let record = records.or_default().entry(key).or_default();
        record.controller = record.controller.take().or(controller.map(Box::new));
        let slot = match life {
            Life::Current => {
                record.pods += usize::from(subject.is_pod());
                record.size = record.size.max(subject.size());
                match (&mut record.current, judge()) {
                    (Some(known), found) if **known == found => {}
                    (Some(known), found) => Rc::make_mut(known).merge(&found),
                    (unknown, found) => *unknown = Some(share(&mut self.distinct, found)),
                }
                return;
            }
            Life::Superseded => &mut record.superseded,
            Life::Finished if subject.is_pod() => &mut record.finished,
            Life::Finished => return,
        };
        let (created, found) = (subject.created().to_owned(), share(&mut self.distinct, judge()));
        keep_newest(slot, Some(Box::new(Past { created, size: subject.size(), found })));
    }

    /// Takes a pod that has been added.
    pub fn add_violator(&mut self, pod: &Subject, violator: &Violators) {
        let key = pod.controller().unwrap_or_else(|| pod.identity());
        if let Some(record) = self.namespaces.get_mut(pod.namespace).and_then(|it| it.get_mut(&key))
        {
            record.violators.get_or_insert_default().add(violator);
        }
    }

    /// By namespace, each in order of kind and name.
    pub fn into_groups(self) -> BTreeMap<String, Vec<Group<T>>> {
        drop(self.distinct);
        let namespaces = self.namespaces.into_iter();
        namespaces.map(|(name, records)| (name, by_top_owner(records))).collect()
    }
}

fn share<T: Merge>(distinct: &mut HashSet<Rc<T>>, found: T) -> Rc<T> {
    distinct.get(&found).cloned().unwrap_or_else(|| {
        let found = Rc::new(found);
        distinct.insert(found.clone());
        found
    })
}

fn by_top_owner<T: Merge>(mut records: BTreeMap<Identity, Record<T>>) -> Vec<Group<T>> {
    let controller = |of: &&Identity| records.get(*of)?.controller.as_deref();
    let top_of = |own| {
        let chain = std::iter::successors(Some(own), controller);
        let chain: Vec<_> = chain.take(LONGEST_CHAIN).collect();
        let top = chain.last().filter(|_| (2..LONGEST_CHAIN).contains(&chain.len()))?;
        Some((own.clone(), (*top).clone()))
    };
    let owned: Vec<_> = records.keys().filter_map(top_of).collect();
    for (own, top) in owned {
        let record = records.remove(&own).unwrap_or_default();
        records.entry(top).or_default().take_in(record);
    }
    let group = |(owner, mut record): (Identity, Record<T>)| {
        Some(Group {
            owner,
            pods: record.pods,
            violators: record.violators.take(),
            found: record.found()?,
        })
    };
    records.into_iter().filter_map(group).collect()
}
