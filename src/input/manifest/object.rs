//! One object of a manifest.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::layout::{Layout, Shape, Span};
use super::{Citation, Error, Origin, Position};
use crate::pod::Unreadable;

/// A document, or an item of a List, as the JSON that kubectl would make of it.
#[derive(Debug, Clone)]
pub struct Object {
    pub file: Arc<str>,
    pub value: Value,
    /// Present if Kustomize or Helm built it. `file` is then that of its resource or template.
    pub origin: Option<Arc<Origin>>,
    pub(super) layout: Layout,
}

impl Object {
    pub(super) fn new(file: Arc<str>, value: Value, layout: Layout) -> Self {
        Self { file, value, origin: None, layout }
    }

    /// Stands for a file as a whole.
    pub fn blank(file: Arc<str>) -> Self {
        let span = Span { start: Position::start_of(1), end: Position::start_of(1) };
        Self::new(
            file,
            Value::Null,
            Layout { span, shape: Shape::Scalar, flow: false, alias: None },
        )
    }

    /// Its places are then those of its origin, so its own are not kept.
    pub fn built_from(self, origin: Origin) -> Self {
        let blank = Self::blank(origin.base.page.name.clone());
        Self { value: self.value, origin: Some(origin.into()), ..blank }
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
        self.origin.as_ref().map_or(self.layout.written().start, |it| it.base.position())
    }

    /// Whether any part of it comes through an alias or a merge key.
    pub fn shares_text(&self) -> bool {
        self.layout.shares_text()
    }

    /// As [`Self::locate`], but in the file that set the field, if the object was built.
    pub fn place(&self, path: &[String]) -> Citation<'_> {
        match &self.origin {
            Some(origin) => origin.place(&self.value, path),
            None => Citation { file: &self.file, span: self.locate(path), page: None },
        }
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

    /// An error about the object as a whole.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        self.error_at([""; 0], cause)
    }

    /// An error about the field at `path`, as [`Self::locate`] takes it.
    pub fn error_at(
        &self,
        path: impl IntoIterator<Item = impl AsRef<str>>,
        cause: impl fmt::Display,
    ) -> Error {
        let path: Vec<_> = path.into_iter().map(|it| it.as_ref().to_owned()).collect();
        self.place(&path).error(cause)
    }

    /// Puts the engine's complaint about the object at its line.
    pub fn error_from(&self, error: &Unreadable) -> Error {
        self.error_at(error.steps(), error)
    }
}
