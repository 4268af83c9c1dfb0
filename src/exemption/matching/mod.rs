//! Holds a pod's findings against its namespace's exemptions.

mod fit;
pub mod index;
pub mod matcher;
mod miss;
mod reliance;
mod spelling;
