//! Which workloads a change would turn from admitted to refused, or back.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::commands::setting::Setting;
use crate::commands::survey::contexts::enforced_today;
use crate::commands::survey::merge::{Merge, unite};
use crate::commands::survey::tally::Tally;
use crate::commands::survey::{Identity, Subject};
use crate::evaluation::evaluate;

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
    before: Setting<'a>,
    after: Setting<'a>,
    tally: Tally<Refusals>,
    /// What would refuse each workload that the change brings, by namespace, kind and name.
    applied: BTreeMap<(String, String, String), Vec<&'static str>>,
}

impl<'a> Previewer<'a> {
    pub fn new(before: Setting<'a>, after: Setting<'a>) -> Self {
        Self { before, after, tally: Tally::default(), applied: BTreeMap::new() }
    }

    /// Takes a workload of the change, which replaces its namesake.
    pub fn apply(&mut self, subject: &Subject) {
        let Identity { kind, name, .. } = subject.identity();
        let refusals = refusals(subject, self.after);
        self.applied.insert((subject.namespace.to_owned(), kind, name), refusals);
    }

    pub fn add(&mut self, subject: &Subject) {
        self.tally.add(subject, || {
            let before = refusals(subject, self.before);
            let after = refusals(subject, self.after);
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

/// Unlike a scan, a preview holds a namespace to what it enforces, which may be nothing.
fn refusals(subject: &Subject, setting: Setting) -> Vec<&'static str> {
    let is_described = setting.snapshot.namespace(subject.namespace).is_some();
    let context = match is_described && setting.level.is_none() {
        true => enforced_today(setting, subject.namespace),
        false => setting.context(subject.namespace),
    };
    evaluate(subject.as_created(), context).refusing_controls()
}
