//! Which workloads a change would turn from admitted to refused, or back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::ensure;
use jiff::Timestamp;
use serde::Serialize;

use crate::commands::setting::Setting;
use crate::commands::survey::tally::{Merge, Tally, unite};
use crate::commands::survey::{Identity, Reading, Subject};
use crate::evaluation::{Occasion, Patching, evaluate};
use crate::exemption::{Exemption, Exemptions};
use crate::snapshot::Snapshot;
use crate::standard::{Family, Namespace, Policy};

/// What is laid over a cluster, besides workloads.
pub struct Overlay<'a> {
    /// Namespaces and exemptions.
    pub applied: &'a Snapshot,
    /// Names of exemptions.
    pub deleted: &'a [String],
    pub at: Timestamp,
}

/// The field names here and below are the keys of the JSON format.
#[derive(Default, Serialize)]
pub struct Preview {
    pub refused: Vec<Turned>,
    pub admitted: Vec<Turned>,
}

#[derive(Serialize)]
pub struct Turned {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    /// Those that would refuse it or, for one that would be admitted, those that refuse it today.
    pub controls: Vec<&'static str>,
}

/// One side of the comparison.
struct Side {
    namespaces: HashMap<String, Namespace>,
    /// For a namespace that nothing describes.
    assumed: HashMap<String, Namespace>,
    exemptions: Arc<Exemptions>,
    now: Timestamp,
}

/// The controls that refuse a workload's pods.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Refusals {
    before: Vec<&'static str>,
    after: Vec<&'static str>,
    /// For pods that pass today. An old replica that is refused already must not hide these.
    new: Vec<&'static str>,
}

impl Merge for Refusals {
    fn merge(&mut self, other: &Self) {
        unite(&mut self.before, &other.before);
        unite(&mut self.after, &other.after);
        unite(&mut self.new, &other.new);
    }
}

pub struct Previewer<'a> {
    setting: Setting<'a>,
    before: Side,
    after: Side,
    tally: Tally<Refusals>,
    /// What would refuse each workload that the change brings, by namespace, kind and name.
    applied: BTreeMap<(String, String, String), Vec<&'static str>>,
}

impl<'a> Previewer<'a> {
    pub fn new(
        setting: Setting<'a>,
        overlay: Overlay,
        reading: &mut Reading,
    ) -> anyhow::Result<Self> {
        let snapshot = setting.snapshot;
        let today = snapshot.namespaces().into_iter();
        let mut before: HashMap<_, _> =
            today.map(|it| (it.name.clone(), Namespace::clone(&it))).collect();
        let mut after = before.clone();
        for applied in overlay.applied.namespaces() {
            let name = &applied.name;
            if reading.is_filtered && !before.contains_key(name) {
                reading
                    .warnings
                    .push(format!("namespace {name} was not read, so its workloads are left out"));
            }
            let old =
                before.entry(name.clone()).or_insert_with(|| snapshot.namespace_with(name, []));
            let kept = || old.labels.pairs().filter(|(key, _)| applied.labels.get(key).is_none());
            let unnamed =
                kept().map(|(key, _)| key).filter(|key| *key != "kubernetes.io/metadata.name");
            let unnamed = Vec::from_iter(unnamed).join(", ");
            if !unnamed.is_empty() {
                reading.warnings.push(format!(
                    "namespace {name} is taken to keep the labels that the change does not name: {unnamed}"
                ));
            }
            after.insert(
                name.clone(),
                snapshot.namespace_with(name, kept().chain(applied.labels.pairs())),
            );
        }
        let side = |namespaces: HashMap<String, Namespace>, exemptions, now| Side {
            namespaces: namespaces
                .into_iter()
                .map(|(name, it)| (name, as_judged(it, setting)))
                .collect(),
            assumed: HashMap::new(),
            exemptions,
            now,
        };
        Ok(Self {
            setting,
            before: side(before, snapshot.exemptions(), setting.now),
            after: side(after, Arc::new(overlay.exemptions_over(snapshot)?), overlay.at),
            tally: Tally::default(),
            applied: BTreeMap::new(),
        })
    }

    /// Takes a workload of the change, which replaces its namesake.
    pub fn apply(&mut self, subject: &Subject) {
        let Identity { kind, name, .. } = subject.identity();
        let refusals = self.after.refusals(subject, self.setting);
        self.applied.insert((subject.namespace.to_owned(), kind, name), refusals);
    }

    pub fn add(&mut self, subject: &Subject) {
        self.tally.add(subject, || {
            let before = self.before.refusals(subject, self.setting);
            let after = self.after.refusals(subject, self.setting);
            Refusals {
                new: if before.is_empty() { after.clone() } else { Vec::new() },
                before,
                after,
            }
        });
    }

    pub fn finish(self) -> Preview {
        let mut all = BTreeMap::new();
        for (namespace, groups) in self.tally.into_groups() {
            for group in groups {
                let key = (namespace.clone(), group.owner.kind, group.owner.name);
                all.insert(key, Refusals::clone(&group.found));
            }
        }
        for (key, after) in self.applied {
            let old: &mut Refusals = all.entry(key).or_default();
            old.new = if old.before.is_empty() { after.clone() } else { Vec::new() };
            old.after = after;
        }
        let mut preview = Preview::default();
        for ((namespace, kind, name), Refusals { before, after, new }) in all {
            if !new.is_empty() {
                preview.refused.push(Turned { namespace, kind, name, controls: new });
            } else if after.is_empty() && !before.is_empty() {
                preview.admitted.push(Turned { namespace, kind, name, controls: before });
            }
        }
        preview
    }
}

impl Overlay<'_> {
    fn exemptions_over(&self, snapshot: &Snapshot) -> anyhow::Result<Exemptions> {
        let names = snapshot.exemption_names();
        for name in self.deleted {
            ensure!(names.contains(name), "there is no exemption {name:?} to delete");
        }
        let (today, applied) = (snapshot.exemptions(), self.applied.exemptions());
        let kept = today.iter().filter(|it| !self.deleted.contains(&it.name));
        let by_name: HashMap<_, _> = kept.chain(applied.iter()).map(|it| (&it.name, it)).collect();
        let copy = |it: &Exemption| Ok(Arc::new(Exemption::new(it.name.clone(), it.spec.clone())?));
        by_name.into_values().map(copy).collect()
    }
}

/// Unlike a scan, a preview holds a namespace to what it enforces, which may be nothing.
fn as_judged(namespace: Namespace, setting: Setting) -> Namespace {
    if setting.level.is_some() {
        namespace.with_level(setting.level)
    } else if namespace.is_excluded {
        let upstream =
            namespace.labels.pairs().filter(|it| it.0.starts_with(Family::Upstream.prefix()));
        Namespace::new(&namespace.name, upstream, Policy::default(), false)
    } else {
        namespace
    }
}

impl Side {
    fn refusals(&mut self, subject: &Subject, setting: Setting) -> Vec<&'static str> {
        let (snapshot, name) = (setting.snapshot, subject.namespace);
        let namespace = self.namespaces.get(name).unwrap_or_else(|| {
            let assume = || snapshot.namespace_with(name, []).with_level(setting.level);
            self.assumed.entry(name.to_owned()).or_insert_with(assume)
        });
        let judge = snapshot.judge(namespace, &self.exemptions, self.now);
        let evaluation = evaluate(subject.as_created(), Occasion::Create, Patching::On, judge);
        let mut controls = BTreeSet::new();
        for verdict in evaluation.verdicts() {
            let built_in = verdict.built_in();
            let findings = verdict.enforce.open.iter().chain(verdict.errors()).chain(&built_in);
            controls.extend(findings.map(|it| it.control.name));
        }
        Vec::from_iter(controls)
    }
}
