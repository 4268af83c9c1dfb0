//! One object of a manifest and, if a program built it, the texts that went into it.

use std::sync::Arc;

use serde_json::Value;

use super::layout::{Duplicate, Layout, Position, Span};
use super::lines::Quotable;
use super::tree::Subtree;

/// A document, or an item of a List, as the JSON that kubectl would make of it.
#[derive(Debug, Clone)]
pub struct Object {
    pub file: Arc<str>,
    pub value: Value,
    /// Present if Kustomize or Helm built it. `file` is then that of its resource or template.
    pub origin: Option<Arc<Origin>>,
    pub duplicates: Vec<Duplicate>,
    pub(super) layout: Layout,
}

#[derive(Debug)]
pub struct Origin {
    /// What was built, such as a kustomization or a `Chart.yaml`.
    pub root: Arc<str>,
    /// By Helm, from a template.
    pub is_rendered: bool,
    /// The resource or the template that defines the object.
    pub base: Layer,
    /// In the order applied.
    pub patches: Vec<Layer>,
}

/// One text that went into a built object.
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

impl Object {
    pub(super) fn new(file: Arc<str>, Subtree { value, layout }: Subtree) -> Self {
        Self { file, origin: None, duplicates: layout.duplicates(&value), value, layout }
    }

    /// Stands for a file as a whole.
    pub fn blank(file: Arc<str>) -> Self {
        Self::new(
            file,
            Subtree { value: Value::Null, layout: Layout::point(Position::start_of(1)) },
        )
    }

    /// Its places are then those of its origin, so its own are not kept.
    pub fn built_from(self, origin: Origin) -> Self {
        let blank = Self::blank(origin.base.page.name.clone());
        Self { file: blank.file, layout: blank.layout, origin: Some(origin.into()), ..self }
    }

    pub fn api_version(&self) -> &str {
        self.value["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    /// The name, else the prefix of a generated one, else nothing.
    pub fn name(&self) -> &str {
        self.metadata("name").or(self.metadata("generateName")).unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.metadata("namespace")
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        self.value["metadata"][key].as_str().filter(|text| !text.is_empty())
    }

    /// Where the object begins.
    pub fn position(&self) -> Position {
        self.origin.as_ref().map_or(self.layout.written().start, |origin| origin.base.position())
    }

    /// Whether any part of it comes through an alias or a merge key.
    pub fn shares_text(&self) -> bool {
        self.layout.shares_text()
    }

    /// It has no `apiVersion`, and only stands for a document that another tool has to render.
    pub fn is_unrendered(&self) -> bool {
        self.api_version().is_empty()
    }

    /// Where the field at `path` is written or, if it is not, its nearest ancestor.
    ///
    /// A segment is a key or a decimal index. Aliases and merge keys lead to the anchored text.
    pub(super) fn locate(&self, path: impl IntoIterator<Item = impl AsRef<str>>) -> Span {
        let mut layout = &self.layout;
        let mut span = layout.headline();
        for segment in path {
            if let Some(entry) = layout.entry(segment.as_ref()) {
                (layout, span) = (&entry.value, entry.headline());
            } else if let Some(item) = layout.item(segment.as_ref()) {
                (layout, span) = (item, item.headline());
            } else {
                break;
            }
        }
        span
    }
}

impl Layer {
    pub fn new(page: Arc<Quotable>, written: Object) -> Self {
        let embedding = Embedding::Shifted(0, 0);
        Self { page, written: written.into(), part: Part::Whole, embedding }
    }

    pub fn only(&self, part: Part) -> Self {
        Self { part, ..self.clone() }
    }

    fn position(&self) -> Position {
        let start = self.written.position();
        self.in_file(Span { start, end: start }).start
    }

    pub(super) fn in_file(&self, span: Span) -> Span {
        match self.embedding {
            Embedding::Quoted(string) => string,
            Embedding::Shifted(down, right) => {
                let shift =
                    |at: Position| Position { line: at.line + down, column: at.column + right };
                Span { start: shift(span.start), end: shift(span.end) }
            }
        }
    }
}
