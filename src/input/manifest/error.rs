//! What is wrong with an input, and where.

use std::fmt;
use std::sync::Arc;

use super::layout::Position;

/// Input that cannot be read. Shown as `FILE:LINE:COLUMN: CAUSE`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Error {
    pub file: Arc<str>,
    /// Absent when the fault is the whole file's.
    pub position: Option<Position>,
    pub cause: String,
}

impl Error {
    pub fn of_file(file: &str, cause: impl fmt::Display) -> Self {
        Self { file: file.into(), position: None, cause: cause.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some(at) => write!(f, "{}:{}:{}: {}", self.file, at.line, at.column, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// An [`Error`] from a stage that does not know the file's name.
#[derive(Debug)]
pub(super) struct Fault {
    pub at: Position,
    pub cause: String,
}

impl Fault {
    pub fn new(at: Position, cause: impl fmt::Display) -> Self {
        Self { at, cause: cause.to_string() }
    }

    pub fn in_file(self, file: &Arc<str>) -> Error {
        Error { file: file.clone(), position: Some(self.at), cause: self.cause }
    }
}
