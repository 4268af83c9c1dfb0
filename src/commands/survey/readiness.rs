//! How far each namespace is from its target level.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use jiff::Timestamp;

use super::rehearsal::Rehearsal;
use super::tally::Tally;
use super::{Group, Reading, Status, Subject, Summary, Violators};
use crate::commands::setting::Setting;
use crate::standard::{Level, Namespace, Release, Standard};

pub struct Readiness {
    pub namespace: Arc<Namespace>,
    /// What is enforced today, if the labels could be read.
    pub enforce: Option<Standard>,
    pub target: Standard,
    pub status: Status,
    /// The strictest upstream label that it can keep. Unknown unless everything was read.
    pub floor: Option<Level>,
    pub unread: Vec<String>,
    pub workloads: Vec<Group<Summary>>,
}

impl Readiness {
    pub fn name(&self) -> &str {
        &self.namespace.name
    }

    /// What its status alone would hide.
    pub fn asides(&self) -> impl Iterator<Item = &'static str> {
        let asides = [
            (!self.unread.is_empty(), "not all could be read"),
            (self.namespace.is_excluded, "excluded from the webhook"),
            (self.namespace.is_exempt, "statically exempt"),
        ];
        asides.into_iter().filter_map(|(holds, aside)| holds.then_some(aside))
    }

    pub fn pods(&self) -> usize {
        self.workloads.iter().map(|it| it.pods).sum()
    }
}

pub struct Survey {
    /// By name.
    pub namespaces: Vec<Readiness>,
    /// Pods and Jobs that have run to their end, and were not judged.
    pub finished: usize,
    pub reading: Reading,
    pub release: Release,
    pub now: Timestamp,
}

impl Survey {
    pub fn workloads(&self) -> impl Iterator<Item = (&Readiness, &Group<Summary>)> {
        let namespaces = self.namespaces.iter();
        namespaces.flat_map(|namespace| namespace.workloads.iter().map(move |it| (namespace, it)))
    }
}

pub struct Surveyor<'a> {
    setting: Setting<'a>,
    keeps_specimens: bool,
    tally: Tally<Summary>,
}

impl<'a> Surveyor<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        Self { setting, keeps_specimens: false, tally: Tally::default() }
    }

    /// One whose survey can be turned into advice, at the cost of an object or two a workload.
    pub fn for_advice(setting: Setting<'a>) -> Self {
        Self { keeps_specimens: true, ..Self::new(setting) }
    }

    pub fn add(&mut self, subject: &Subject) {
        self.tally.add(subject, || {
            let mut summary =
                Summary::of(subject, &Rehearsal::new(self.setting, subject.namespace));
            if self.keeps_specimens {
                summary.keep_specimen(subject);
            }
            summary
        });
        if let Some(violator) = Violators::among(subject, self.setting) {
            self.tally.add_violator(subject, &violator);
        }
    }

    pub fn finish(self, mut reading: Reading) -> Survey {
        let (snapshot, finished) = (self.setting.snapshot, self.tally.finished);
        let mut groups = self.tally.into_groups();
        if groups.values().all(Vec::is_empty) && reading.errors.is_empty() {
            // An empty result must not pass for a clean one.
            reading.warnings.push(format!("no workloads found in {}", reading.source));
        }
        let known = snapshot.namespaces().into_iter().map(|it| it.name.clone());
        let seen = groups.keys().chain(reading.unread.keys()).chain(&reading.unlabelled).cloned();
        let names: BTreeSet<String> = known.chain(seen).collect();
        let readiness = |name: &String| {
            let mut workloads = groups.remove(name).unwrap_or_default();
            for group in &mut workloads {
                if let Some(found) = group.found.concluded(reading.lacks_exemptions) {
                    group.found = Rc::new(found);
                }
                group.violators.take_if(|_| reading.lacks_exemptions);
            }
            let unread = reading.unread.get(name).cloned().unwrap_or_default();
            let statuses = workloads.iter().map(|it| it.found.status);
            let doubt = (!unread.is_empty()).then_some(Status::Unknown);
            let floors = workloads.iter().map(|it| it.found.floor);
            let namespace = snapshot.namespace_or_default(name);
            Readiness {
                enforce: (!reading.unlabelled.contains(name)).then(|| namespace.enforced()),
                namespace,
                target: Rehearsal::new(self.setting, name).target(),
                status: statuses.chain(doubt).max().unwrap_or_default(),
                floor: doubt.is_none().then(|| floors.fold(Level::Restricted, Level::min)),
                unread,
                workloads,
            }
        };
        let namespaces = names.iter().map(readiness).collect();
        Survey { namespaces, finished, reading, release: snapshot.release(), now: self.setting.now }
    }
}
