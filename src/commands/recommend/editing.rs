//! Carrying a revision into its file, so that only the lines that change are touched.

use std::sync::Arc;

use serde_json::{Value, json};

use super::notes::Note;
use super::proposal::{Proposal, Surplus};
use crate::commands::output::terminal::printable;
use crate::commands::output::yaml;
use crate::exemption::{self, Exemption};
use crate::input::manifest::{Object, edit, objects_in};

/// The editor would write a new pin on one line, so it is given this word, which is then replaced.
const NEW_PIN: &str = "plimsoll-new-pin";

/// The error says why the file is left alone.
pub fn revised(file: &Arc<str>, text: &str, proposal: &Proposal) -> Result<String, &'static str> {
    let exemption = proposal.exemption();
    let is_it =
        |object: &Object| object.kind() == exemption::KIND && object.name() == exemption.name;
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut text = text.to_owned();
    for pair in proposal.steps.windows(2).filter(|pair| pair[0].spec != pair[1].spec) {
        let from = json!(pair[0].spec);
        let mut to = json!(pair[1].spec);
        let known = pair[0].spec.pins.as_ref().map_or(0, Vec::len);
        let pins = to.get_mut("pins").and_then(Value::as_array_mut).into_iter().flatten();
        let new_pins =
            Vec::from_iter(pins.skip(known).map(|it| std::mem::replace(it, NEW_PIN.into())));
        let (edited, outcomes) = edit::rewrite(file, &text, |object| {
            let mut wanted = object.value.clone();
            if is_it(object) {
                carry(&mut wanted["spec"], &from, &to);
            }
            (wanted, ())
        });
        if let Some(why) = outcomes.iter().find_map(|outcome| outcome.left_alone) {
            return Err(why);
        }
        text = edited;
        new_pins.iter().for_each(|pin| write_pin(&mut text, pin, line_end));
    }
    let text = with_notes(&text, proposal, line_end);

    let mut reads_back = false;
    objects_in(file, &text, |object| {
        let read = Exemption::from_value(&object.value);
        reads_back |= is_it(&object) && read.is_ok_and(|read| read.spec == exemption.spec);
    });
    if reads_back { Ok(text) } else { Err("the edited text would not read back as the revision") }
}

/// Makes in `written` the changes that lead from one value to the other, and no more: it may spell
/// the same in other ways, as with `readOnly: false`.
fn carry(written: &mut Value, from: &Value, to: &Value) {
    match (written, from, to) {
        _ if from == to => {}
        (Value::Object(written), Value::Object(from), Value::Object(to)) => {
            written.retain(|key, _| to.contains_key(key) || !from.contains_key(key));
            for (key, to) in to {
                let slot = written.entry(key).or_insert(Value::Null);
                carry(slot, from.get(key).unwrap_or(&Value::Null), to);
            }
        }
        (Value::Array(written), Value::Array(from), Value::Array(to)) if from.len() <= to.len() => {
            for (written, (from, to)) in written.iter_mut().zip(from.iter().zip(to)) {
                carry(written, from, to);
            }
            written.extend_from_slice(&to[from.len()..]);
        }
        (Value::Array(written), Value::Array(from), Value::Array(to)) => {
            let mut kept = to.iter().peekable();
            let mut are_kept = from.iter().map(|item| kept.next_if_eq(&item).is_some());
            written.retain(|_| are_kept.next() == Some(true));
        }
        (written, ..) => *written = to.clone(),
    }
}

/// In place of the first [`NEW_PIN`].
fn write_pin(text: &mut String, pin: &Value, line_end: &str) {
    let Some(at) = text.find(NEW_PIN) else { return };
    let quotes = usize::from(text[..at].ends_with(['"', '\'']));
    let place = at - quotes..at + NEW_PIN.len() + quotes;
    let lead = text[..place.start].rsplit('\n').next().unwrap_or_default();
    let written = match lead.trim() {
        "-" => yaml::lines(pin).join(&format!("{line_end}{}", " ".repeat(lead.len()))),
        _ => yaml::inline(pin),
    };
    text.replace_range(place, &written);
}

/// The notes stand at the end of the comments that open the file.
fn with_notes(text: &str, proposal: &Proposal, line_end: &str) -> String {
    let comment = |note: &Note| format!("# {}{line_end}", printable(&note.to_string()));
    let notes = Vec::from_iter(proposal.notes.iter().map(comment));
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    if proposal.surplus == Surplus::Pruned {
        let is_note = |line: &str| line.strip_prefix("# ").is_some_and(Note::is_one);
        lines.retain(|line| !is_note(line) || notes.iter().any(|note| note == line));
    }
    let missing = Vec::from_iter(notes.iter().map(String::as_str).filter(|it| !lines.contains(it)));
    let opening = lines.iter().take_while(|line| line.starts_with('#') || line.trim() == "---");
    let end = opening.count();
    lines.splice(end..end, missing);
    lines.concat()
}
