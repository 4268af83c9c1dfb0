//! From a review to its reply. Nothing here waits: what a decision needs is fetched before it.

mod assess;
pub mod exemptions;
pub mod existing_pods;
mod levels;
mod lowering;
pub mod namespaces;
pub mod pods;
mod reply;
mod request;
pub mod tokens;
mod warnings;
pub mod workloads;

pub use assess::{assess, produce};
pub use reply::{Reply, Use, shortened};
pub use request::{NotAReview, Operation, Request, Resource, User};
