//! The name that this program was started under. Installed by krew, it is not `plimsoll`.

use std::path::PathBuf;

/// The file that kubectl runs for `kubectl plimsoll`.
pub const PLUGIN: &str = "kubectl-plimsoll";

pub fn is_named(name: &str) -> bool {
    std::env::args_os().next().is_some_and(|path| PathBuf::from(path).ends_with(name))
}

/// What the user types to run it.
pub fn as_typed() -> &'static str {
    if is_named(PLUGIN) { "kubectl plimsoll" } else { "plimsoll" }
}
