//! Pins, which tie an exemption to the programs that may use it.

pub mod credentials;
pub mod departure;
pub mod pinning;
pub mod program;
mod steering;
