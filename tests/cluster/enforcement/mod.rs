//! With no exemption, verdicts and words are the built-in's.

mod configuration;
mod custom_workloads;
mod differential;
mod hardened;
mod labels;
mod replacement;
mod trial;
mod workloads;
