//! `plimsoll completions`.

use clap::CommandFactory;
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
    clap_complete::generate(args.shell, &mut Cli::command(), "plimsoll", &mut script);
    output::data(|out| out.write_all(&script))?;
    Ok(Exit::Fine)
}
