//! Reading an object into a view, and why that failed.

use serde::Deserialize;
use serde_json::Value;

use super::bounded;

/// An object that does not have the shape of its kind.
#[derive(Debug, thiserror::Error)]
#[error("{}{cause}", if path.is_empty() { String::new() } else { format!("{path}: ") })]
pub struct Unreadable {
    /// Such as `spec.containers[0].name`; empty for the object as a whole.
    pub path: String,
    pub cause: String,
}

impl Unreadable {
    pub fn at(path: impl ToString, cause: &str) -> Self {
        Self { path: path.to_string(), cause: cause.to_owned() }
    }

    /// The keys and indexes of its path.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        // Odd parts are in brackets, where a key may hold dots.
        let parts = self.path.split(['[', ']']).enumerate();
        let steps = parts.flat_map(|(index, part)| part.split(move |c| c == '.' && index % 2 == 0));
        steps.filter(|step| !step.is_empty())
    }

    /// Reads a view. Tracking the path costs time, so only a failed read is repeated with it.
    pub fn read<'a, T: Deserialize<'a>>(object: &'a Value) -> Result<T, Self> {
        bounded(|| T::deserialize(object))
            .or_else(|_| bounded(|| serde_path_to_error::deserialize(object)))
            .map_err(Self::from)
    }

    /// As [`Self::read`], from JSON text.
    pub fn read_text<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Self> {
        let tracked =
            || serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json));
        bounded(|| serde_json::from_str(json)).or_else(|_| bounded(tracked)).map_err(Self::from)
    }
}

impl From<serde_path_to_error::Error<serde_json::Error>> for Unreadable {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let path = Some(error.path().to_string()).filter(|path| path != ".");
        Self { path: path.unwrap_or_default(), cause: error.inner().to_string() }
    }
}
