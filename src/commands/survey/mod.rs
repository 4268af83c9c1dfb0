//! All the workloads of a cluster or a set of manifests, judged together.
//!
//! ```text
//! object -> Subject -> Summary or Grants -> Tally by top owner -> Readiness -> Advice
//!                                                              -> Ledger
//!                                                              -> Preview
//! ```
//!
//! Each object is judged as it streams by, and only a summary of each workload is kept.

mod from_cluster;
mod from_files;
pub mod need;
mod outage;
pub mod pod_labels;
pub mod readiness;
mod reading;
pub mod records;
pub mod rehearsal;
mod remedy;
pub mod source;
pub mod subject;
pub mod summary;
pub mod tally;
mod violators;

pub use need::{Need, entries};
pub use reading::Reading;
pub use subject::{Identity, Subject};
pub use summary::{Remark, Status, Summary};
pub use tally::Group;
pub use violators::Violators;
