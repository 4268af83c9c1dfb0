//! All the workloads of a cluster or a set of manifests, judged together.
//!
//! ```text
//! object -> Subject -> Summary or Grants -> Tally by top owner -> Readiness -> Advice
//!                                                              -> Ledger
//! ```
//!
//! Each object is judged as it streams by, and only a summary of each workload is kept.

pub mod advice;
pub mod ledger;
mod need;
pub mod readiness;
mod reading;
mod rehearsal;
mod subject;
mod summary;
mod tally;

use jiff::Timestamp;

pub use need::entries;
pub use reading::Reading;
pub use subject::{Identity, Subject};
pub use summary::{Remark, Status, Summary};
pub use tally::Group;

use crate::cluster::Snapshot;
use crate::standard::Standard;

/// What a verdict depends on besides the workload.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub snapshot: &'a Snapshot,
    /// Overrides the namespaces' labels.
    pub level: Option<Standard>,
    pub now: Timestamp,
}
