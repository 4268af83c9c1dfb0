//! Manifests as kubectl reads them, with the place of every field.
//!
//! ```text
//! source -> split -> yaml | json -> tree -> stream -> Object
//! bytes     `---`    tokens         values  Lists
//! ```
//!
//! Every stage streams, so memory follows the largest object and not the file.

#[cfg(test)]
mod against_kubectl;
pub mod configuration;
mod counterpart;
mod decoded;
mod dialect;
pub mod edit;
mod error;
mod json;
mod layer;
mod layout;
mod object;
mod origin;
mod pattern;
mod scalar;
pub mod schema;
mod source;
mod split;
mod stream;
#[cfg(test)]
mod tests;
mod tree;
mod yaml;

pub use counterpart::ACTION;
pub use decoded::{Decoded, Lines, Quotable};
pub use error::Error;
pub use layer::{Citation, Embedding, Layer, Part};
pub use layout::{Position, Span};
pub use object::Object;
pub use origin::Origin;
pub use pattern::may_match;
pub use source::{Source, read_single, single_in};
pub use split::split_documents;
pub use stream::{documents_in, objects_in, read_text};
