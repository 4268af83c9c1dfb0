//! All the workloads of a cluster or a set of manifests, judged together.
//!
//! ```text
//! object -> Subject -> what a command keeps of it -> Tally, by top owner
//! ```
//!
//! Each object is judged as it streams by. `scan`, `recommend` and `policy` keep a [`Summary`] of it.

pub mod admission;
pub mod contexts;
mod from_cluster;
mod from_files;
pub mod merge;
pub mod need;
mod outage;
pub mod readiness;
mod reading;
pub mod records;
mod remedy;
pub mod source;
pub mod subject;
pub mod summary;
pub mod tally;
mod violators;

pub use admission::Remark;
pub use need::Need;
pub use reading::Reading;
pub use subject::{Identity, Subject};
pub use summary::{Status, Summary};
pub use tally::Group;
pub use violators::Violators;
