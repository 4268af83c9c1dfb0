//! The `plimsoll` command. Each subcommand has a module with its `Args` and its `run`.

mod check;
mod completions;
mod crd;
mod exemptions;
mod exit;
mod explain;
mod fix;
mod flags;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod grant;
mod inputs;
mod output;
mod policy;
mod preview;
mod recommend;
mod scan;
mod self_test;
mod serve;
mod setting;
mod survey;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use exit::Exit;
use output::command_name;

/// Pod Security for Kubernetes, with narrow exemptions that expire
#[derive(Parser)]
#[command(name = "plimsoll", bin_name = command_name::as_typed(), version, after_help = EXIT_STATUS)]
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
    Policy(policy::Args),
    Preview(preview::Args),
    Grant(grant::Args),
    Explain(explain::Args),
    Crd(crd::Args),
    Completions(completions::Args),
    SelfTest(self_test::Args),
}

/// Runs the command named by the process's arguments.
pub fn run() -> ExitCode {
    let ended = match command_name::is_named(completions::COMPLETER) {
        true => completions::answer_kubectl(&Cli::command()),
        false => dispatch(Cli::parse().command),
    };
    let exit = ended.unwrap_or_else(|error| {
        output::error(format_args!("{error:#}"));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Serve(args) => serve::run(*args),
        Command::Check(args) => check::run(args),
        Command::Fix(args) => fix::run(args),
        Command::Scan(args) => finish(scan::run(args)),
        Command::Recommend(args) => finish(recommend::run(args)),
        Command::Exemptions(args) => finish(exemptions::run(args)),
        Command::Policy(args) => finish(policy::run(args)),
        Command::Preview(args) => finish(preview::run(args)),
        Command::Grant(args) => grant::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Crd(args) => crd::run(args),
        Command::Completions(args) => completions::run(args, &Cli::command()),
        Command::SelfTest(args) => self_test::run(args),
    }
}

/// Runs a command that may talk to a cluster.
fn finish(command: impl Future<Output = anyhow::Result<Exit>>) -> anyhow::Result<Exit> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}
