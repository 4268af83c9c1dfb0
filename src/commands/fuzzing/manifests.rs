//! Fuzzing of the manifest loader, `check` and `fix`.

use jiff::Timestamp;
use serde_json::Value;

use super::world::snapshot;
use crate::commands::check::diagnose::Diagnoser;
use crate::commands::check::report::Report;
use crate::commands::check::text;
use crate::commands::fix::agreement::Agreement;
use crate::commands::fix::field_edit::applied;
use crate::commands::fix::fixer::Fixer;
use crate::commands::output::terminal::is_unprintable;
use crate::commands::setting::Setting;
use crate::exemption::Requester;
use crate::input::manifest::{Decoded, objects_in};
use crate::input::repository::Purpose;
use crate::snapshot::Snapshot;

fn diagnoser(snapshot: &Snapshot) -> Diagnoser<'_> {
    let now = Timestamp::UNIX_EPOCH;
    Diagnoser::new(
        Setting { snapshot, level: None, now, requester: Requester::Controller },
        "default",
    )
}

fn values(text: &str) -> Vec<Value> {
    let mut values = Vec::new();
    objects_in(&"f".into(), text, |object| values.push(object.value));
    values
}

/// Any file can be read, judged and shown, and what is shown is only text.
pub fn manifest(input: &[u8]) {
    let snapshot = snapshot();
    let content = Decoded::new(input).content;
    objects_in(&"f".into(), &content, |object| drop(snapshot.absorb(&object.value)));
    let report = diagnoser(&snapshot).text(&"f".into(), Purpose::Plain, &content);
    let mut shown = Vec::new();
    text::write(&report, true, &mut shown).unwrap();
    let shown = String::from_utf8(shown).unwrap();
    let plain = anstream::adapter::strip_str(&shown).to_string();
    assert!(!plain.contains(|c| c != '\n' && is_unprintable(c)), "{plain:?}");
}

/// The whole fixed file reads as the patched objects, and a second run changes nothing.
pub fn fix(input: &[u8]) {
    let snapshot = snapshot();
    let agreement = Agreement::default();
    let report = Report::new(snapshot.release());
    let fixer = Fixer::new(diagnoser(&snapshot), &agreement, report);
    let rewrite = |text: &str| fixer.rewrite(&"f".into(), "f".as_ref(), Purpose::Plain, text);
    let text = Decoded::new(input).content;
    let (fixed, outcomes) = rewrite(&text);
    let expected = values(&text).into_iter().zip(outcomes).map(|(value, outcome)| {
        if outcome.is_changed { applied(&value, &outcome.detail) } else { value }
    });
    assert_eq!(values(&fixed), expected.collect::<Vec<_>>());
    assert_eq!(rewrite(&fixed).0, fixed);
}
