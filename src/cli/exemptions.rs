//! `plimsoll exemptions`.

use anyhow::ensure;

use super::estate::{self, Estate, EstateArgs};
use super::{Exit, output};
use crate::report::ledger;
use crate::survey::ledger::{Ledger, Usage};

/// List every exemption and open namespace, and the values that nothing needs any more
#[derive(clap::Args)]
pub struct Args {
    /// How to write the ledger
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    estate: EstateArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let (context, estate) = Estate::open(&args.estate)?;
    ensure!(!estate.reading().lacks_exemptions, "not allowed to list podsecurityexemptions");
    let mut usage = Usage::new(context.setting());
    let reading = estate.read(|subject| usage.add(subject))?;
    let ledger = Ledger::new(&reading, usage, context.setting());
    match args.format {
        Format::Text => output::styled(|out| ledger::text(&ledger, context.now, out)),
        Format::Json => output::data(|out| ledger::json(&ledger, out)),
    }?;
    Ok(estate::conclude(&reading, false))
}
