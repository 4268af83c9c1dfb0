//! What plimsoll knows of a cluster, and what it writes back.

pub mod client;
mod events;
pub mod installation;
pub mod inventory;
mod lookup;
pub mod published;
mod status;
mod status_writer;
mod table_writer;
mod watch;

pub use lookup::{Lookup, Manifests, Stored};
pub use status_writer::StatusWriter;
pub use table_writer::TableWriter;
pub use watch::Watches;
