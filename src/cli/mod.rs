//! The `plimsoll` command.

use std::process::ExitCode;

/// Runs the command named by the process's arguments.
pub fn run() -> ExitCode {
    ExitCode::from(2)
}
