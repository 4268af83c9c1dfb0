//! What a check's file needs.

pub(super) use super::cel::{Cel, USER_NAMESPACE_IS_SPARED, WINDOWS_IS_SPARED, list};
pub(super) use super::danger::Covers::{Any, Files, Named, Paths, Process, Within, Writable};
pub(super) use super::danger::{container, host, node};
pub(super) use super::finding::{Check, Findings, Offenders};
pub(super) use super::wording::{named, plural, quoted, set, uses};
pub(super) use super::{Control, Rules, Values};
pub(super) use crate::pod::{Pod, Scope};
pub(super) use crate::standard::Level;
