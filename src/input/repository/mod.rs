//! A repository as people keep it: plain manifests, Kustomize overlays and Helm charts, and the
//! Flux and Argo CD objects that deploy them.
//!
//! ```text
//! PATHs -> walk -> files ---------------------------> surroundings -> workloads
//!               -> roots -> kustomize | helm ------->  first reading   second reading
//!                    ^--------- deploy <----'
//! ```
//!
//! A Namespace or an exemption may come after the workloads that it governs. So files are read
//! twice, and none has to be kept in memory.

mod boundary;
mod build;
mod clusters;
mod dependents;
mod deploy;
mod exclusions;
mod fetch;
mod helm;
mod inputs;
mod kustomize;
mod layout;
mod program;
mod purpose;
mod root;
mod roots;
mod seeds;
mod surroundings;
mod walk;
mod workloads;

pub use build::Selection;
pub use dependents::Dependents;
pub use helm::MADE_UP_NAME;
pub use inputs::{Inputs, STDIN, plain_sources};
pub use purpose::{InputFile, Purpose};
pub use root::Root;
pub use roots::Progress;
pub use workloads::{Readable, Skipped, each_pod};
