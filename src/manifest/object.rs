//! One object of a manifest.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::layout::{Layout, Span};
use super::{Error, Position};

/// A document, or an item of a List, as the JSON that kubectl would make of it.
#[derive(Debug, Clone)]
pub struct Object {
    pub file: Arc<str>,
    pub value: Value,
    pub(super) layout: Layout,
}

impl Object {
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
        self.layout.written().start
    }

    /// Where the field at `path` is written or, if it is not, its nearest ancestor.
    ///
    /// A segment is a key or a decimal index. Aliases and merge keys lead to the anchored text.
    pub fn locate(&self, path: impl IntoIterator<Item = impl AsRef<str>>) -> Span {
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
        Error {
            file: self.file.clone(),
            position: Some(self.locate(path).start),
            cause: cause.to_string(),
        }
    }
}
