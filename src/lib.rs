//! A Kubernetes admission webhook for the Pod Security Standards.
//!
//! The command line is the interface; `docs/architecture.md` describes the layers.

mod cli;
mod manifest;
mod report;
mod tls;

pub use cli::run;
