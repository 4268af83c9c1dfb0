//! Deployers: the objects with which Flux and Argo CD deploy a folder or a chart. Each becomes a
//! plan, from which Kustomize or Helm builds what the controller would.

pub mod argo;
pub mod catalog;
pub mod flux;
pub mod kinds;
pub mod plan;
mod remotes;
pub mod site;
