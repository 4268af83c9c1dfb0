//! The record of who last created, widened or prolonged an exemption.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// The third is the last generation that the record answers for. A later one was written while
/// plimsoll was down, by someone unknown.
pub const GRANT_KEYS: [&str; 3] =
    ["plimsoll.dev/granted-by", "plimsoll.dev/granted-at", "plimsoll.dev/reviewed-generation"];

/// The values of [`GRANT_KEYS`].
#[derive(Clone, Default, PartialEq)]
pub struct Granting(pub [Option<String>; 3]);

impl Granting {
    pub fn of(object: &Value) -> Self {
        Self(
            GRANT_KEYS
                .map(|key| object["metadata"]["annotations"][key].as_str().map(str::to_owned)),
        )
    }

    pub fn by(&self) -> Option<&str> {
        self.0[0].as_deref()
    }

    pub fn at(&self) -> Option<Timestamp> {
        self.0[1].as_ref()?.parse().ok()
    }

    /// Whether the object's spec has changed without a review since this was recorded on it.
    pub fn is_outdated(&self, object: &Value) -> bool {
        let reviewed = self.0[2].as_ref().and_then(|it| it.parse::<i64>().ok());
        reviewed
            .zip(object["metadata"]["generation"].as_i64())
            .is_some_and(|(then, now)| then < now)
    }

    /// That of a grant by `user`. It keeps the time that `new` gives, if that is within `tolerance`.
    pub(super) fn fresh(
        old: &Value,
        new: &Value,
        user: &str,
        now: Timestamp,
        tolerance: SignedDuration,
    ) -> Self {
        let at = Self::of(new).at().filter(|at| now.duration_since(*at).abs() <= tolerance);
        let at = at.unwrap_or(now).strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        Self([Some(user.to_owned()), Some(at), Some(generation_after(old, new))])
    }

    /// That of `old`, for a change that grants nothing more.
    pub(super) fn carried_over(old: &Value, new: &Value) -> Self {
        let mut record = Self::of(old);
        if record.0[2].is_some() && !record.is_outdated(old) {
            record.0[2] = Some(generation_after(old, new));
        }
        record
    }
}

/// The API server counts it up only after the mutating webhooks have run.
fn generation_after(old: &Value, new: &Value) -> String {
    let before = old["metadata"]["generation"].as_i64().unwrap_or_default();
    before.saturating_add((old["spec"] != new["spec"]).into()).to_string()
}
