//! The comments that tell a reviewer what an exemption leaves open.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::json;

use super::member::Variant;
use crate::checks::Values;
use crate::exemption::spec::Pin;
use crate::exemption::{Exemption, find_uuid, needing_pins};
use crate::pod::Volume;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Note {
    /// It is also given as a warning.
    Caution(String),
    NotPinned(String),
}

impl Note {
    const LEADS: [&str; 2] = ["Caution: ", "Not pinned: "];

    pub fn is_one(comment: &str) -> bool {
        Self::LEADS.iter().any(|lead| comment.starts_with(lead))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Caution(text) => write!(out, "{}{text}.", Self::LEADS[0]),
            Self::NotPinned(text) => write!(out, "{}{text}.", Self::LEADS[1]),
        }
    }
}

/// `users` are the pods that rely on the exemption.
pub fn notes(exemption: &Exemption, users: &[&Variant]) -> BTreeSet<Note> {
    let spec = &exemption.spec;
    let mut notes = BTreeSet::from_iter(spec.pins.iter().flatten().flat_map(left_open));
    for entry in exemption.entries() {
        if entry.allow.values.is_none() && entry.control.values != Values::None {
            let control = entry.control.name;
            notes.insert(Note::Caution(format!(
                "no value of {control} is named, so all are allowed"
            )));
        }
    }
    let text = json!([spec.allow, spec.pins, spec.scope.pod_selector]).to_string();
    let generated = users.iter().filter_map(|user| {
        let owner = user.pod.metadata.as_ref()?.controller()?;
        let name = user.pod.name();
        (owner.kind != "StatefulSet" && name.contains('-') && text.contains(name)).then_some(name)
    });
    notes.extend(find_uuid(&text).into_iter().chain(generated).take(1).map(|word| {
        Note::Caution(format!("this may fit only one pod, as {word} looks made for that one"))
    }));
    for Variant { pod, findings, .. } in users.iter().filter(|_| spec.pins.is_some()) {
        let pinned = needing_pins(pod, findings).into_iter().map(|at| pod.container(at));
        let mounted = pinned.flat_map(|container| {
            let devices = container.devices.iter().map(|device| &*device.name);
            container.mounts.iter().map(|mount| &*mount.name).chain(devices)
        });
        let mounted = BTreeSet::from_iter(mounted);
        let volumes = pod.spec.volumes.iter().filter(|volume| mounted.contains(&*volume.name));
        notes.extend(volumes.filter_map(known_by_type));
    }
    notes
}

fn left_open(pin: &Pin) -> Vec<Note> {
    let mut notes = Vec::new();
    for (name, steers) in pin.open_variables() {
        notes.push(match steers {
            true => {
                Note::Caution(format!("variable {name} decides what runs, and may have any value"))
            }
            false => Note::NotPinned(format!("the value of variable {name}")),
        });
    }
    notes.extend(pin.env_from.iter().flatten().map(|source| {
        Note::Caution(format!(
            "whoever can edit the content of envFrom {source} can set any variable"
        ))
    }));
    let words = pin.command.iter().chain(&pin.args).flatten();
    let patterns = words.filter(|word| word.replace(r"\*", "").contains('*'));
    notes.extend(patterns.map(|word| Note::NotPinned(format!("what * stands for in {word}"))));
    for mount in pin.mounts.iter().flatten() {
        for (kind, name) in [("ConfigMap", &mount.config_map), ("Secret", &mount.secret)] {
            notes.extend(
                name.iter().map(|it| Note::NotPinned(format!("the content of {kind} {it}"))),
            );
        }
    }
    notes
}

/// A pin says only that such a volume is of its type.
fn known_by_type(volume: &Volume) -> Option<Note> {
    let name = &volume.name;
    let what = match (volume.source(), &volume.claim) {
        ("hostPath" | "configMap" | "secret" | "emptyDir" | "downwardAPI", _) => return None,
        _ if volume.is_automatic_token() => return None,
        (_, Some(claim)) if !claim.name.is_empty() => {
            format!("the content of claim {}, or that volume {name} is that claim", claim.name)
        }
        (_, Some(_)) => format!("the claim behind volume {name}, or its content"),
        ("projected", _) => {
            format!("the ConfigMaps and Secrets in volume {name}, or their content")
        }
        (source, _) => format!("the source of the {source} volume {name}, or its content"),
    };
    Some(Note::NotPinned(what))
}
