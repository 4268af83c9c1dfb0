//! An exemption as a run leaves it, and how it got there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::notes::Note;
use crate::commands::output::yaml::inline;
use crate::exemption::{Exemption, Spec};
use crate::pod::Unreadable;
use crate::standard::shortened;

/// Leaves room for a time and a number within the 253 characters of a name.
const LONGEST_STEM: usize = 230;

pub struct Proposal {
    /// Each step only adds to lists, or only takes from lists of one depth, which is what lets a
    /// file be edited with its comments in place. There is at least one.
    pub steps: Vec<Arc<Exemption>>,
    /// The first step is what a file holds.
    pub is_stored: bool,
    /// Those that rely on it, each after its namespace.
    pub workloads: Vec<(String, String)>,
    pub notes: BTreeSet<Note>,
    pub surplus: Surplus,
}

/// What nothing needs of an exemption, as far as can be told.
#[derive(PartialEq)]
pub enum Surplus {
    Parts(Vec<String>),
    Pruned,
    All,
}

impl Proposal {
    pub fn new(exemption: Arc<Exemption>, is_stored: bool) -> Self {
        Self {
            steps: vec![exemption],
            is_stored,
            workloads: Vec::new(),
            notes: BTreeSet::new(),
            surplus: Surplus::Parts(Vec::new()),
        }
    }

    pub fn exemption(&self) -> &Arc<Exemption> {
        &self.steps[self.steps.len() - 1]
    }

    pub fn earlier(&self) -> Option<&Exemption> {
        self.is_stored.then(|| &*self.steps[0])
    }

    pub fn is_changed(&self) -> bool {
        self.earlier().is_none_or(|earlier| earlier.spec != self.exemption().spec)
    }

    pub fn gains_pins(&self) -> bool {
        self.exemption().spec.pins.is_some()
            && self.earlier().is_none_or(|earlier| earlier.spec.pins.is_none())
    }

    pub fn revise(&mut self, spec: Spec) -> Result<(), Unreadable> {
        self.steps.push(Exemption::new(self.exemption().name.clone(), spec)?.into());
        Ok(())
    }
}

/// In words, what `spec` allows and `other` does not.
pub fn beyond(spec: &Spec, other: &Spec) -> Vec<String> {
    let mut known = HashSet::<String>::from_iter(parts(other));
    parts(spec).into_iter().filter(|part| known.insert(part.clone())).collect()
}

fn parts(spec: &Spec) -> Vec<String> {
    let mut parts = Vec::new();
    for entry in &spec.allow {
        let control = &entry.control;
        let mode = if entry.read_only { " (read-only)" } else { "" };
        parts.extend(entry.values.is_none().then(|| control.clone()));
        parts.extend(entry.values.iter().flatten().map(|it| format!("{control} {it}{mode}")));
        parts.extend(entry.containers.iter().flatten().map(|it| format!("{control} for {it}")));
        parts.extend(entry.images.iter().flatten().map(|it| format!("image {it}")));
    }
    let mut counts = HashMap::<_, usize>::new();
    for pin in spec.pins.iter().flatten() {
        let of = pin.container.as_ref().unwrap_or(&pin.image);
        let count = counts.entry(of).and_modify(|count| *count += 1).or_insert(1);
        parts.push(match *count {
            1 => format!("a pin of {of}"),
            count => format!("one of {count} pins of {of}"),
        });
        parts.push(format!("image {}", pin.image));
        let pin = serde_json::json!(pin);
        for key in ["command", "args", "env", "envFrom", "mounts", "exec"] {
            let items = pin[key].as_array().into_iter().flatten().map(inline);
            parts.extend(items.map(|item| format!("{} in {key} of {of}", shortened(&item, 80))));
        }
    }
    parts
}

/// Applying an exemption under a name that is in use would replace the one that has it.
pub struct Names {
    pub taken: HashSet<String>,
    /// Keeps clear of the names that could not be listed.
    pub suffix: String,
}

impl Names {
    /// `parts` are a namespace, an account and perhaps a workload, whose name in a manifest can be
    /// anything.
    pub fn free(&mut self, parts: &[&str]) -> String {
        let mut stem = parts.join(".").to_ascii_lowercase();
        stem.retain(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter));
        stem.truncate(LONGEST_STEM);
        let steps = stem.split('.').map(|step| step.trim_matches('-')).filter(|it| !it.is_empty());
        let stem = Vec::from_iter(steps).join(".") + &self.suffix;
        let mut name = stem.clone();
        let mut number = 1;
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        name
    }
}
