//! Where objects come from, other than a cluster: YAML, folders, Kustomize and Helm.

pub mod manifest;
pub mod repository;
