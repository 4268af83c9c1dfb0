//! Holds a pod's findings against its namespace's exemptions.

pub mod fit;
pub mod hint;
pub mod index;
pub mod matcher;
mod miss;
pub(super) mod reliance;
mod spelling;
