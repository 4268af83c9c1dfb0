//! The restricted level: baseline, and hardening that an ordinary application can bear.

pub mod capabilities;
pub mod privilege_escalation;
pub mod proc_mount;
pub mod run_as_non_root;
pub mod run_as_user;
pub mod seccomp;
pub mod volumes;
