//! What plimsoll knows of a cluster, and what it writes back.

pub mod client;
mod lookup;
mod snapshot;
mod status;
mod usage;
mod watch;

pub use lookup::{Lookup, Manifests, Stored};
pub use snapshot::{Kind, Snapshot};
pub use usage::Usage;
pub use watch::Watches;
