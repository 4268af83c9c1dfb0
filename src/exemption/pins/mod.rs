//! Pins, which tie an exemption to the programs that may use it.

pub mod departure;
pub mod pinning;
pub mod program;
