//! What plimsoll reads of a cluster, and what it writes back.

pub mod client;
pub mod installation;
pub mod inventory;
pub mod kubeconfig;
mod lookup;
mod pages;
pub mod published;
pub mod status;
mod stored;
mod table_writer;
mod watch;

pub use lookup::{Lookup, Purpose, Reads, User};
pub use stored::{Manifests, Stored};
pub use table_writer::TableWriter;
pub use watch::Watches;
