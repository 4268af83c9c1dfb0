//! The `status` of exemptions. There is no leader: each replica adds its own uses and mends the
//! conditions, and `resourceVersion` settles races.

mod conditions;
mod events;
mod fields;
mod usage;
mod writer;

pub use conditions::Conditions;
pub use usage::{Usage, Use, workload_of};
pub use writer::StatusWriter;
