//! Mismatches between a pod and the operating system that it will run on.

pub mod administrator;
pub mod conflict;
pub mod foreign_fields;
pub mod secret_exposure;
pub mod unpinned;
pub mod unsupported;
