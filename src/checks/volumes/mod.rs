//! Who owns the files that the kubelet writes into a pod, and who can read them.

pub mod access;
pub mod unreadable;
