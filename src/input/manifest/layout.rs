//! Where each part of a value is written.

use std::collections::HashMap;

use serde_json::Value;

/// A place in a file. Both numbers start at 1, and columns count characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub(super) fn start_of(line: usize) -> Self {
        Self { line, column: 1 }
    }
}

/// From `start` up to, but not including, `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub start: Position,
    pub end: Position,
}

/// Mirrors a value's shape. Behind an alias, it describes the anchored text.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    pub span: Span,
    pub shape: Shape,
    /// In brackets or braces, and not indented.
    pub flow: bool,
    /// The `*alias` through which the value came here.
    pub alias: Option<Box<Span>>,
}

#[derive(Debug, Clone)]
pub(super) enum Shape {
    Scalar,
    Sequence(Vec<Layout>),
    /// In the order applied, overridden entries included.
    Mapping(Vec<Pair>),
}

#[derive(Debug, Clone)]
pub(super) struct Pair {
    pub key: Box<str>,
    pub key_span: Span,
    pub value: Layout,
    /// Supplied by a `<<` key.
    pub merged: bool,
}

/// A key that its mapping gives twice.
#[derive(Debug, Clone)]
pub struct Duplicate {
    pub path: Vec<String>,
    /// Where the entry that is lost begins.
    pub lost: Position,
}

impl Layout {
    pub fn scalar(span: Span) -> Self {
        Self { span, shape: Shape::Scalar, flow: false, alias: None }
    }

    pub fn point(at: Position) -> Self {
        Self::scalar(Span { start: at, end: at })
    }

    /// The entry that decides `key`: the last.
    pub fn entry(&self, key: &str) -> Option<&Pair> {
        match &self.shape {
            Shape::Mapping(entries) => entries.iter().rfind(|entry| &*entry.key == key),
            _ => None,
        }
    }

    pub fn item(&self, index: &str) -> Option<&Layout> {
        match &self.shape {
            Shape::Sequence(items) => items.get(index.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// The text that stands in this place, which for an alias is its name.
    pub fn written(&self) -> Span {
        self.alias.as_deref().copied().unwrap_or(self.span)
    }

    /// Whether any part of the value comes through an alias or a merge key.
    pub fn shares_text(&self) -> bool {
        self.alias.is_some()
            || match &self.shape {
                Shape::Scalar => false,
                Shape::Sequence(items) => items.iter().any(Self::shares_text),
                Shape::Mapping(entries) => {
                    entries.iter().any(|entry| entry.merged || entry.value.shares_text())
                }
            }
    }

    /// Those in `value`, which this describes. To override a merged key is no mistake.
    pub fn duplicates(&self, value: &Value) -> Vec<Duplicate> {
        let mut all = Vec::new();
        let mut descend = |step: &dyn ToString, layout: &Self, value: &Value| {
            for mut duplicate in layout.duplicates(value) {
                duplicate.path.insert(0, step.to_string());
                all.push(duplicate);
            }
        };
        match (&self.shape, value) {
            (Shape::Sequence(items), _) => {
                items.iter().enumerate().for_each(|(at, item)| descend(&at, item, &value[at]));
            }
            (Shape::Mapping(entries), Value::Object(members)) => {
                let written = || entries.iter().filter(|entry| !entry.merged);
                written().for_each(|entry| descend(&entry.key, &entry.value, &value[&*entry.key]));
                let mut seen = HashMap::new();
                for entry in written().take_while(|_| entries.len() != members.len()) {
                    let lost = seen.insert(&entry.key, entry.key_span.start);
                    all.extend(
                        lost.map(|lost| Duplicate { path: vec![entry.key.to_string()], lost }),
                    );
                }
            }
            _ => {}
        }
        all
    }

    /// A part of one line that stands for the whole value.
    pub fn headline(&self) -> Span {
        match &self.shape {
            _ if self.alias.is_some() || self.span.start.line == self.span.end.line => {
                self.written()
            }
            Shape::Mapping(entries) => {
                entries.iter().find(|entry| !entry.merged).map_or(self.span, Pair::headline)
            }
            _ => self.span,
        }
    }
}

impl Pair {
    /// The key, and the value too if it is on the same line.
    pub fn headline(&self) -> Span {
        let Span { start, end } = self.key_span;
        let value_end = self.value.written().end;
        let beside = value_end.line == start.line && value_end > end;
        Span { start, end: if beside { value_end } else { end } }
    }
}
