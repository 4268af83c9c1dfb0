//! When a namespace counts as lowered, and the record that this leaves on it.

use jiff::{SignedDuration, Timestamp};

use crate::exemption::Exemptions;
use crate::pod::Metadata;
use crate::standard::{Family, Namespace, Release, Standard};

pub const RECORD_KEYS: [&str; 3] =
    ["plimsoll.dev/lowered-by", "plimsoll.dev/lowered-at", "plimsoll.dev/lowered-from"];

/// The values of [`RECORD_KEYS`].
pub type Record<'a> = [Option<&'a str>; 3];

pub fn record_of<'a>(metadata: &'a Metadata) -> Record<'a> {
    RECORD_KEYS.map(|key| metadata.annotation(key))
}

pub struct Lowering {
    /// The standard that was given up.
    pub from: String,
    /// The change, for a message.
    pub what: String,
}

impl Lowering {
    /// A new namespace's `old` self is one with no labels.
    pub fn between(
        old: &Namespace,
        new: &Namespace,
        exemptions: &Exemptions,
        release: Release,
        now: Timestamp,
    ) -> Option<Self> {
        let lowering = |from: Standard, what| Some(Self { from: from.to_string(), what });
        let drop = |label: &str, from: Standard, to: Option<Standard>| {
            if !from.drops_to(to.unwrap_or_default(), release) {
                return None;
            }
            let what = match to {
                None => format!("removes the label {label}, which was {from}"),
                Some(to) if to.level < from.level => format!("lowers {label} from {from} to {to}"),
                Some(to) => format!("pins {label} to an older version, from {from} to {to}"),
            };
            lowering(from, what)
        };
        // One family can drop while the other hides it, and would be all that is left one day.
        let in_family = |family: Family| {
            let label = format!("{}enforce", family.prefix());
            drop(&label, family.enforces(&old.labels)?, family.enforces(&new.labels))
        };
        let dropped = drop("enforce", old.enforced(), Some(new.enforced()));
        if let Some(dropped) = dropped.or_else(|| Family::BOTH.into_iter().find_map(in_family)) {
            return Some(dropped);
        }
        let is_declared_open =
            |it: &Namespace| it.enforced().is_privileged() && it.has_label("enforce");
        if is_declared_open(new) && !is_declared_open(old) {
            return lowering(
                old.enforced(),
                "makes the namespace explicitly privileged".to_owned(),
            );
        }
        let mut matched = exemptions.in_namespace(new).into_iter();
        let gained = matched.find(|it| !it.is_expired(now) && !it.matches_namespace(old))?;
        lowering(old.enforced(), format!("makes the namespace match exemption \"{}\"", gained.name))
    }

    /// Whether `record` tells of this lowering, by this user, within `tolerance` of now.
    pub fn is_told_by(
        &self,
        record: Record,
        user: &str,
        now: Timestamp,
        tolerance: SignedDuration,
    ) -> bool {
        let [by, at, from] = record;
        let at = at.and_then(|at| at.parse::<Timestamp>().ok());
        by == Some(user)
            && from == Some(&self.from)
            && at.is_some_and(|at| now.duration_since(at).abs() <= tolerance)
    }
}
