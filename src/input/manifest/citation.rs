//! The place in a file that a message about a field points at.

use std::fmt::Display;
use std::sync::Arc;

use super::error::Error;
use super::layout::Span;
use super::lines::Quotable;
use super::object::{Layer, Object};
use crate::pod::Unreadable;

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
    pub fn place(&self, path: &[String]) -> Citation<'_> {
        let span = self.in_file(self.written.locate(path));
        Citation { file: &self.page.name, span, page: Some(&self.page) }
    }
}

impl Object {
    /// Where a field is written or, if the object was built, where it was set.
    pub fn place(&self, path: &[String]) -> Citation<'_> {
        let Some(origin) = &self.origin else {
            return Citation { file: &self.file, span: self.locate(path), page: None };
        };
        match origin.writer(&self.value, path) {
            Some((layer, path)) => layer.place(&path),
            None => origin.base.place(&[]),
        }
    }

    /// An error about the object as a whole.
    pub fn error(&self, cause: impl Display) -> Error {
        self.place(&[]).error(cause)
    }

    pub fn error_at(
        &self,
        path: impl IntoIterator<Item = impl AsRef<str>>,
        cause: impl Display,
    ) -> Error {
        let path: Vec<_> = path.into_iter().map(|step| step.as_ref().to_owned()).collect();
        self.place(&path).error(cause)
    }

    /// Puts the engine's complaint about the object at its line.
    pub fn error_from(&self, error: &Unreadable) -> Error {
        self.error_at(error.steps(), error)
    }
}
