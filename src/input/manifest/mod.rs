//! Manifests as kubectl reads them, with the place of every field.
//!
//! ```text
//! source -> text -> split -> yaml | json -> tree -> stream -> Object
//! bytes     UTF-8   `---`    tokens         values  Lists
//! ```
//!
//! Every stage streams, so memory follows the largest object and not the file.

#[cfg(test)]
mod against_kubectl;
mod citation;
pub mod configuration;
mod counterpart;
mod dialect;
pub mod edit;
mod error;
mod json;
mod layout;
mod lines;
mod object;
mod origin;
mod pattern;
mod reach;
mod scalar;
pub mod schema;
mod source;
mod split;
mod stream;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod yaml;

pub use counterpart::ACTION;
pub use error::Error;
pub use layout::{Duplicate, Position, Span};
pub use lines::{Lines, Quotable};
pub use object::{Embedding, Layer, Object, Origin, Part};
pub use pattern::may_match;
pub use source::{Source, read_single, single_in};
pub use split::split_documents;
pub use stream::{documents_in, objects_in, read_text};
pub use text::Decoded;
