//! What plimsoll knows of a cluster, and what it writes back.

mod snapshot;

pub use snapshot::{Kind, Snapshot};
