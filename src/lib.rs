//! A Kubernetes admission webhook for the Pod Security Standards.
//!
//! The command line is the interface; `docs/architecture.md` describes the layers.

mod cel;
mod checks;
mod cluster;
mod commands;
mod config;
mod context;
mod evaluation;
mod exemption;
mod input;
mod patch;
mod pod;
mod server;
mod snapshot;
mod standard;
mod webhook;

#[cfg(fuzzing)]
pub use commands::fuzzing;
pub use commands::run;
