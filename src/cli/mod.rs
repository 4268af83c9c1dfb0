//! The `plimsoll` command. Each subcommand has a file with its `Args` and its `run`.

mod check;
mod completions;
mod context;
mod crd;
mod diagnose;
mod estate;
mod exemptions;
mod explain;
mod fix;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod inputs;
mod live;
mod output;
mod recommend;
mod scan;
mod self_test;
mod serve;
mod standalone;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Pod Security for Kubernetes, with narrow exemptions that expire
#[derive(Parser)]
#[command(name = "plimsoll", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str =
    "Exit status: 0 fine; 1 something would be refused; 2 bad call or unreadable input.";

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Args>),
    Check(check::Args),
    Fix(fix::Args),
    Scan(scan::Args),
    Recommend(recommend::Args),
    Exemptions(exemptions::Args),
    Explain(explain::Args),
    Crd(crd::Args),
    Completions(completions::Args),
    SelfTest(self_test::Args),
}

/// How a command ended. A later variant outranks an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Fine = 0,
    Refused = 1,
    BadInput = 2,
}

/// Runs the command named by the process's arguments.
pub fn run() -> ExitCode {
    let ended: anyhow::Result<Exit> = match Cli::parse().command {
        Command::Serve(args) => serve::run(*args),
        Command::Check(args) => check::run(args),
        Command::Fix(args) => fix::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Recommend(args) => recommend::run(args),
        Command::Exemptions(args) => exemptions::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Crd(args) => crd::run(args),
        Command::Completions(args) => completions::run(args),
        Command::SelfTest(args) => self_test::run(args),
    };
    let exit = ended.unwrap_or_else(|error| {
        output::error(format_args!("{error:#}"));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
