//! The exit status.

/// How a command ended. A later variant outranks an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fine = 0,
    Refused = 1,
    BadInput = 2,
}
