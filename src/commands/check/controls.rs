//! What `check` reports like a control, though no pod can have it.

use crate::checks::{CONTROLS, Control, Values};

pub static UNKNOWN_FIELD: Control = Control {
    name: "unknownField",
    level: None,
    why: "The API server drops a field that it does not know, so a misspelt, miscased or misplaced \
          setting has no effect. Only a manifest can show one.",
    fields: &[],
    history: &[],
    numbers: "",
    fix: "Correct the field's name, or move it to where it belongs.",
    values: Values::Inexcusable,
    risks: &[],
};

pub static DUPLICATE_KEY: Control = Control {
    name: "duplicateKey",
    why: "Of two equal keys in a mapping, kubectl sends only the last, and does not merge them.",
    fix: "Join the two entries into one.",
    ..UNKNOWN_FIELD
};

pub static ASSUMED_VERSION: Control = Control {
    name: "assumedVersion",
    why: "The standards change with Kubernetes, and a manifest does not say which version it is for.",
    fix: "Give the cluster's version with --kube-version.",
    ..UNKNOWN_FIELD
};

pub static EXEMPTION_LIMITS: Control = Control {
    name: "exemptionLimits",
    why: "The configuration can ask more of a more dangerous exemption: an end date, a link, or \
          pins. The webhook refuses one that falls short.",
    fix: "Give the exemption what the limit asks for, or take out its most dangerous grants.",
    ..UNKNOWN_FIELD
};

/// Every control that a report can name.
pub fn controls() -> impl Iterator<Item = &'static Control> {
    CONTROLS.iter().copied().chain([
        &UNKNOWN_FIELD,
        &DUPLICATE_KEY,
        &ASSUMED_VERSION,
        &EXEMPTION_LIMITS,
    ])
}
