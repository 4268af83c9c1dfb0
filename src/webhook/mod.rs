//! Every decision on a review, with one module for each resource.

mod entering;
mod exemptions;
mod facts;
mod modes;
mod namespaces;
mod pods;
mod record;
mod reply;
mod request;
mod review;
mod tokens;
mod warnings;
mod workloads;

pub use entering::{abridged, turned_away};
pub use exemptions::Granting;
pub use facts::Facts;
pub use reply::Reply;
pub use request::{NotAReview, Operation, Request, Resource, Route};
pub use review::review;
pub use tokens::RULES as TOKEN_RULES;
