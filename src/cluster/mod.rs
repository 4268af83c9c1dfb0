//! What plimsoll knows of a cluster, and what it writes back.

pub mod client;
mod installation;
pub mod inventory;
mod lookup;
mod snapshot;
mod status;
mod usage;
mod watch;

pub use installation::Installation;
pub use lookup::{Lookup, Manifests, Stored};
pub use snapshot::{Kind, Snapshot};
pub use usage::Usage;
pub use watch::Watches;
