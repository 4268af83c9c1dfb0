//! One text that went into a built object, and how far it goes along a field's path.

use std::sync::Arc;

use serde_json::Value;

use super::counterpart::{Descent, Waypoint, is_same_item};
use super::pattern::may_occur;
use super::{Error, Object, Position, Quotable, Span};
use crate::pod::descendant;

#[derive(Clone, Debug)]
pub struct Layer {
    pub page: Arc<Quotable>,
    pub written: Arc<Object>,
    pub part: Part,
    pub embedding: Embedding,
}

/// Which part of a layer's text counts, and how it is read.
#[derive(Clone, Debug)]
pub enum Part {
    /// All of an object, or of a strategic merge patch.
    Whole,
    /// The operation of a JSON patch that has this index.
    Operation(usize),
    /// The mapping at this place, which is added to annotations.
    Annotations(Arc<[String]>),
    /// The text at this place, which is the path of a field that a replacement fills.
    FieldPath(Arc<[String]>),
}

/// How a layer's own lines lie in its file.
#[derive(Clone, Copy, Debug)]
pub enum Embedding {
    /// So many lines down and columns to the right: none, unless it is a block of text.
    Shifted(usize, usize),
    /// In a string whose lines are not the file's.
    Quoted(Span),
}

/// Where a field is written.
pub struct Citation<'a> {
    pub file: &'a Arc<str>,
    pub span: Span,
    /// The text of `file`, if the object was built from it and not read from it.
    pub page: Option<&'a Quotable>,
}

impl Citation<'_> {
    pub fn error(&self, cause: impl ToString) -> Error {
        Error { file: self.file.clone(), position: Some(self.span.start), cause: cause.to_string() }
    }
}

impl Layer {
    pub fn new(page: Arc<Quotable>, written: Object) -> Self {
        Self {
            page,
            written: written.into(),
            part: Part::Whole,
            embedding: Embedding::Shifted(0, 0),
        }
    }

    pub fn only(&self, part: Part) -> Self {
        Self { part, ..self.clone() }
    }

    pub(super) fn position(&self) -> Position {
        let start = self.written.position();
        self.in_file(Span { start, end: start }).start
    }

    pub fn place(&self, path: &[String]) -> Citation<'_> {
        let span = self.in_file(self.written.locate(path));
        Citation { file: &self.page.name, span, page: Some(&self.page) }
    }

    fn in_file(&self, span: Span) -> Span {
        match self.embedding {
            Embedding::Quoted(string) => string,
            Embedding::Shifted(down, right) => {
                let shift =
                    |at: Position| Position { line: at.line + down, column: at.column + right };
                Span { start: shift(span.start), end: shift(span.end) }
            }
        }
    }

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
    let pointer: Vec<_> = operation["path"].as_str()?.split('/').skip(1).collect();
    let value = &operation["value"];
    for (position, (token, step)) in pointer.iter().zip(steps).enumerate() {
        let fits = match step.built.filter(|_| step.is_item) {
            Some(item) if position + 1 == pointer.len() => is_same_item(value, item),
            Some(_) => any_index || *token == step.key,
            None => token.replace("~1", "/").replace("~0", "~") == step.key,
        };
        fits.then_some(())?;
    }
    let field = if value.is_null() { "path" } else { "value" };
    let (depth, path) = (pointer.len().min(steps.len()), vec![index.to_string(), field.into()]);
    Some(Descent { depth, path, value, supplants: pointer.len() <= steps.len() }.along(steps))
}

fn annotation<'a>(added: &'a Value, at: &[String], steps: &[Waypoint]) -> Option<Descent<'a>> {
    let [.., Waypoint { key: "metadata", .. }, Waypoint { key: "annotations", .. }, name] = steps
    else {
        return None;
    };
    let (value, path) = (added.get(name.key)?, [at, &[name.key.to_owned()]].concat());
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
    let is_open =
        |it: &&mut String| it.ends_with('\\') || it.starts_with('[') && !it.ends_with(']');
    for piece in text.trim_start_matches('.').split('.') {
        match tokens.last_mut().filter(is_open) {
            Some(token) => {
                token.truncate(token.trim_end_matches('\\').len());
                token.extend([".", piece]);
            }
            None => tokens.push(piece.to_owned()),
        }
    }
    tokens.iter().map(|it| it.trim_matches(['[', ']']).to_owned()).collect()
}
