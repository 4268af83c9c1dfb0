//! How far one text that went into a built object goes along a field's path.

use json_patch::jsonptr::Pointer;
use serde_json::Value;

use super::counterpart::{Descent, Waypoint, is_same_item};
use super::object::{Layer, Part};
use super::pattern::may_occur;
use crate::pod::descendant;

impl Layer {
    /// Nothing, if the layer writes elsewhere. A later merge can reorder a list, and so `any_index`
    /// disregards an operation's indexes.
    pub(super) fn reach(&self, steps: &[Waypoint], any_index: bool) -> Option<Descent<'_>> {
        let written = &self.written.value;
        match &self.part {
            Part::Whole => Some(Descent::new(written).along(steps)),
            Part::Operation(index) => operation(&written[index], *index, steps, any_index),
            Part::Annotations(at) => annotation(descendant(written, &**at), at, steps),
            Part::FieldPath(at) => replacement(descendant(written, &**at), at, steps),
        }
    }
}

fn operation<'a>(
    operation: &'a Value,
    index: usize,
    steps: &[Waypoint],
    any_index: bool,
) -> Option<Descent<'a>> {
    let pointer: Vec<_> = Pointer::parse(operation["path"].as_str()?).ok()?.tokens().collect();
    let value = &operation["value"];
    for (position, (token, step)) in pointer.iter().zip(steps).enumerate() {
        let fits = match step.built.filter(|_| step.is_item) {
            Some(item) if position + 1 == pointer.len() => is_same_item(value, item),
            Some(_) => any_index || token.decoded() == step.key,
            None => token.decoded() == step.key,
        };
        fits.then_some(())?;
    }
    let field = if value.is_null() { "path" } else { "value" };
    let depth = pointer.len().min(steps.len());
    let path = vec![index.to_string(), field.into()];
    Some(Descent { depth, path, value, supplants: pointer.len() <= steps.len() }.along(steps))
}

fn annotation<'a>(added: &'a Value, at: &[String], steps: &[Waypoint]) -> Option<Descent<'a>> {
    let [.., Waypoint { key: "metadata", .. }, Waypoint { key: "annotations", .. }, name] = steps
    else {
        return None;
    };
    let value = added.get(name.key)?;
    let path = [at, &[name.key.to_owned()]].concat();
    Some(Descent { depth: steps.len(), path, value, supplants: true })
}

/// The value that a replacement copies is not known here. So it equals no built value, and the
/// replacement is blamed only for a field that no other layer explains.
fn replacement<'a>(written: &'a Value, at: &[String], steps: &[Waypoint]) -> Option<Descent<'a>> {
    let tokens = field_path(written.as_str()?);
    let is_target = |key: &str| key.is_empty() || tokens.last().is_some_and(|last| last == key);
    let fits = |(token, step): (&String, &Waypoint)| match (step.built, token.split_once('=')) {
        (None, _) => false,
        // What the item was selected by has been overwritten.
        (Some(_), Some((key, _))) if step.is_item && is_target(key) => true,
        (Some(item), Some((key, wanted))) if step.is_item => match &item[key] {
            Value::String(text) => may_occur(wanted, text),
            other => may_occur(wanted, &other.to_string()),
        },
        _ => token == step.key || token == "*",
    };
    let supplants = tokens.len() <= steps.len();
    let depth = steps.iter().take_while(|step| step.built.is_some()).count();
    let reach = Descent { depth, path: at.to_vec(), value: written, supplants };
    tokens.iter().zip(steps).all(fits).then_some(reach)
}

/// The steps of `spec.containers.[name=app].image`. A dot in brackets, or after `\`, is text.
fn field_path(text: &str) -> Vec<String> {
    let mut tokens: Vec<String> = Vec::new();
    let is_open = |token: &&mut String| {
        token.ends_with('\\') || token.starts_with('[') && !token.ends_with(']')
    };
    for piece in text.trim_start_matches('.').split('.') {
        match tokens.last_mut().filter(is_open) {
            Some(token) => {
                token.truncate(token.trim_end_matches('\\').len());
                token.extend([".", piece]);
            }
            None => tokens.push(piece.to_owned()),
        }
    }
    tokens.iter().map(|token| token.trim_matches(['[', ']']).to_owned()).collect()
}
