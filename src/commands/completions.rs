//! `plimsoll completions`, and the answers to kubectl when it completes `kubectl plimsoll`.

use std::ffi::OsString;

use clap::Command;
use clap_complete::{Shell, engine};

use super::exit::Exit;
use super::output;
use super::output::command_name::{self, PLUGIN};

/// The file that kubectl runs with the words typed so far.
pub const COMPLETER: &str = "kubectl_complete-plimsoll";

/// Print a completion script for a shell
///
/// To complete `kubectl plimsoll`, kubectl needs no script. It needs a link to this program
/// on the PATH, named kubectl_complete-plimsoll.
#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

/// Without the hidden commands, which would be offered too.
fn shown(all: &Command, name: &'static str) -> Command {
    let shown = all.get_subcommands().filter(|it| !it.is_hide_set()).cloned();
    Command::new(name).version(env!("CARGO_PKG_VERSION")).subcommands(shown)
}

pub fn run(args: Args, all: &Command) -> anyhow::Result<Exit> {
    let name = if command_name::is_named(PLUGIN) { PLUGIN } else { "plimsoll" };
    // The generator panics when a write fails, so it is given a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut shown(all, name), name, &mut script);
    // For bash it spells a name with a hyphen in two ways, and so never finds a subcommand.
    let script = String::from_utf8(script)?.replace("kubectl__subcmd__", "kubectl__");
    output::data(|out| out.write_all(script.as_bytes()))?;
    Ok(Exit::Fine)
}

/// Prints a candidate a line for the last argument, and then a directive of Cobra's.
pub fn answer_kubectl(all: &Command) -> anyhow::Result<Exit> {
    const NO_SPACE: u8 = 2;
    const NO_FILES: u8 = 4;

    let words: Vec<OsString> = std::env::args_os().collect();
    let (last, folder) = (words.len() - 1, std::env::current_dir().ok());
    let found = engine::complete(&mut shown(all, PLUGIN), words, last, folder.as_deref());
    let found = found.unwrap_or_default();
    let candidates: Vec<_> = found.iter().map(|it| it.get_value().to_string_lossy()).collect();
    let goes_on = candidates.iter().any(|it| it.ends_with('/'));
    output::data(|out| {
        for candidate in &candidates {
            // Of `--flag=value`, kubectl's scripts expect the value alone.
            let value = candidate.strip_prefix("--").and_then(|it| it.split_once('='));
            writeln!(out, "{}", value.map_or(&**candidate, |(_, value)| value))?;
        }
        writeln!(out, ":{}", if goes_on { NO_FILES | NO_SPACE } else { NO_FILES })
    })?;
    Ok(Exit::Fine)
}
