//! From a review to its reply. Nothing here waits: what a decision needs is fetched before it.

pub mod custom_workloads;
pub mod entering;
pub mod exemptions;
pub mod existing_pods;
mod granting;
mod lowering;
mod modes;
pub mod namespaces;
pub mod pods;
mod record;
mod reply;
mod request;
pub mod tokens;
mod warnings;
pub mod withdrawal;
pub mod workloads;

pub use granting::Granting;
pub use reply::{Reply, Use};
pub use request::{NotAReview, Operation, Request, Resource, User};
pub use warnings::shortened;
