//! How far each namespace is from its target level.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use super::contexts::at_target;
use super::outage::Standby;
use super::summary::Question;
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

    /// Whether plimsoll would ever patch its pods, or be waited for.
    pub fn is_reviewed(&self) -> bool {
        !self.namespace.is_excluded && !self.namespace.is_exempt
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
    pub fn has_namespace(&self, name: &str) -> bool {
        self.namespaces.binary_search_by(|namespace| namespace.name().cmp(name)).is_ok()
    }

    pub fn workloads(&self) -> impl Iterator<Item = (&Readiness, &Group<Summary>)> {
        let namespaces = self.namespaces.iter();
        namespaces.flat_map(|namespace| namespace.workloads.iter().map(move |it| (namespace, it)))
    }
}

/// Makes the summaries of pods and templates.
pub struct Summarizer<'a> {
    setting: Setting<'a>,
    lacks_exemptions: bool,
    /// By namespace.
    questions: HashMap<String, Question<'a>>,
    standby: Standby,
}

impl<'a> Summarizer<'a> {
    pub fn new(setting: Setting<'a>, reading: &Reading) -> Self {
        Self {
            setting,
            lacks_exemptions: reading.lacks_exemptions,
            questions: HashMap::new(),
            standby: Standby::default(),
        }
    }

    pub fn summary(&mut self, subject: &Subject) -> Summary {
        let Self { setting, lacks_exemptions, .. } = *self;
        let question = self.questions.entry(subject.namespace.to_owned()).or_insert_with(|| {
            let upstream = setting.snapshot.namespace_or_default(subject.namespace).floor;
            let mut context = at_target(setting, subject.namespace);
            // Who asks about another level is about to set both labels.
            Arc::make_mut(&mut context.namespace).floor =
                upstream.filter(|_| setting.level.is_none());
            Question { context, upstream, lacks_exemptions }
        });
        Summary::of(subject, question, &self.standby)
    }
}

pub struct Surveyor<'a> {
    summarizer: Summarizer<'a>,
    tally: Tally<Summary>,
}

impl<'a> Surveyor<'a> {
    /// `reading` is as it stands before any workload is read.
    pub fn new(setting: Setting<'a>, reading: &Reading) -> Self {
        Self { summarizer: Summarizer::new(setting, reading), tally: Tally::default() }
    }

    pub fn add(&mut self, subject: &Subject) {
        self.tally.add(subject, || self.summarizer.summary(subject));
        if !self.summarizer.lacks_exemptions
            && let Some(violator) = Violators::among(subject, self.summarizer.setting)
        {
            self.tally.add_violator(subject, &violator);
        }
    }

    pub fn finish(self, mut reading: Reading) -> Survey {
        let setting = self.summarizer.setting;
        let snapshot = setting.snapshot;
        let finished = self.tally.finished;
        let mut groups = self.tally.into_groups();
        if groups.values().all(Vec::is_empty) && reading.errors.is_empty() {
            // An empty result must not pass for a clean one.
            reading.warnings.push(format!("no workloads found in {}", reading.source));
        }
        let known = snapshot.namespaces().into_iter().map(|namespace| namespace.name.clone());
        let seen = groups.keys().chain(reading.unread.keys()).chain(&reading.unlabelled).cloned();
        let names: BTreeSet<String> = known.chain(seen).collect();
        let readiness = |name: &String| {
            let workloads = groups.remove(name).unwrap_or_default();
            let unread = reading.unread.get(name).cloned().unwrap_or_default();
            let statuses = workloads.iter().map(|group| group.found.status());
            let doubt = (!unread.is_empty()).then_some(Status::Unknown);
            let floors = workloads.iter().map(|group| group.found.floor.level);
            let namespace = snapshot.namespace_or_default(name);
            Readiness {
                enforce: (!reading.unlabelled.contains(name)).then(|| namespace.enforced()),
                namespace,
                target: setting.context(name).namespace.enforced(),
                status: statuses.chain(doubt).max().unwrap_or_default(),
                floor: doubt.is_none().then(|| floors.fold(Level::Restricted, Level::min)),
                unread,
                workloads,
            }
        };
        let namespaces = names.iter().map(readiness).collect();
        Survey { namespaces, finished, reading, release: snapshot.release(), now: setting.now }
    }
}
