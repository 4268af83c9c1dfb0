//! A Kubernetes admission webhook for the Pod Security Standards.
//!
//! The command line is the interface; `docs/architecture.md` describes the layers.

mod admission;
mod checks;
mod cli;
mod cluster;
mod config;
mod exemption;
mod manifest;
mod metrics;
mod patch;
mod pod;
mod report;
mod server;
mod standard;
mod survey;
mod tls;
mod token;
mod verdict;

#[cfg(fuzzing)]
pub use cli::fuzzing;
pub use cli::run;
