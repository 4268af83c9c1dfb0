//! `plimsoll completions`.

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use super::{Cli, Exit, output};

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    // The generator panics when a write fails, so it is given a buffer.
    let mut script = Vec::new();
    // It would offer the hidden commands too.
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|it| !it.is_hide_set()).cloned();
    let mut command =
        Command::new("plimsoll").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    clap_complete::generate(args.shell, &mut command, "plimsoll", &mut script);
    output::data(|out| out.write_all(&script))?;
    Ok(Exit::Fine)
}
