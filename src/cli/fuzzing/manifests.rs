//! Fuzzing of the manifest loader, `check` and `fix`.

use jiff::Timestamp;
use serde_json::Value;

use crate::cli::context::Context;
use crate::cli::diagnose::Diagnoser;
use crate::cli::fix::rewrite;
use crate::manifest::{Lines, Text, objects_in};
use crate::report::check::{Report, text};
use crate::report::terminal::is_unprintable;

fn context() -> Context {
    Context { snapshot: super::snapshot(), level: None, now: Timestamp::UNIX_EPOCH }
}

fn values(text: &str) -> Vec<Value> {
    let mut values = Vec::new();
    objects_in(&"f".into(), text, |object| values.push(object.value));
    values
}

/// Any file can be read, judged and shown, and what is shown is only text.
pub fn manifest(input: &[u8]) {
    let (context, content) = (context(), Text::decode(input).content);
    let lines = &Lines::new(&content, 1);
    let diagnoser =
        Diagnoser { context: &context, default_namespace: "default", lines, patched: false };
    let mut report = Report::default();
    objects_in(&"f".into(), &content, |object| {
        let _ = context.snapshot.absorb(&object.value);
        report.add(diagnoser.verdict(&object));
    });
    let mut shown = Vec::new();
    text::write(&report, &mut shown).unwrap();
    let shown = String::from_utf8(shown).unwrap();
    let plain = anstream::adapter::strip_str(&shown).to_string();
    assert!(!plain.contains(|c| c != '\n' && is_unprintable(c)), "{plain:?}");
}

/// The whole fixed file reads as the patched objects, and a second run changes nothing.
pub fn fix(input: &[u8]) {
    let (context, file) = (context(), "f".into());
    let (fixed, outcomes) = rewrite(&context, "default", &file, &Text::decode(input).content);
    let expected = outcomes
        .into_iter()
        .map(|it| if it.left_alone.is_some() { it.object.value } else { it.wanted });
    assert_eq!(values(&fixed), expected.collect::<Vec<_>>());
    assert_eq!(rewrite(&context, "default", &file, &fixed).0, fixed);
}
