//! Manifests as kubectl reads them, with the place of every field.
//!
//! ```text
//! PATHs -> source -> split -> yaml | json -> tree -> stream -> Object
//!          files     `---`    tokens         values  Lists
//! ```
//!
//! Every stage streams, so memory follows the largest object and not the file.

#[cfg(test)]
mod against_kubectl;
mod dialect;
pub mod edit;
mod error;
mod json;
mod layout;
mod object;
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

pub use error::Error;
pub use layout::{Position, Span};
pub use object::Object;
pub use source::{Source, read_single, single_in};
pub use stream::objects_in;
pub use text::{Lines, Text};
