//! `plimsoll exemptions`.

mod formats;
mod ledger;
mod open_namespaces;
mod usage;

use anyhow::ensure;

use super::exit::Exit;
use super::output::{self, TextOrJson};
use super::survey::source::{self, SurveyArgs};
use crate::checks::Danger;
use ledger::Ledger;
use usage::Usage;

/// List every exemption, every open namespace, and the pods that reach the host with no grant
#[derive(clap::Args)]
pub struct Args {
    /// How to write the ledger
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    format: TextOrJson,

    /// Show only the grants of this danger: node, host or container
    #[arg(long, value_name = "LEVEL")]
    danger: Option<Danger>,

    /// Show each exemption in full, even if there are more than three
    #[arg(long)]
    details: bool,

    #[command(flatten)]
    source: SurveyArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (snapshot, workloads) = args.source.open().await?;
    let setting = args.source.policy.setting(&snapshot);
    ensure!(!workloads.reading.lacks_exemptions, "not allowed to list podsecurityexemptions");
    let mut usage = Usage::new(setting);
    let reading = workloads.read(|subject| usage.add(subject)).await?;
    let mut ledger = Ledger::new(&reading, usage, setting);
    if let Some(danger) = args.danger {
        ledger.keep_only(danger);
    }
    match args.format {
        TextOrJson::Text => {
            output::styled(|out| formats::text(&ledger, args.details, setting.now, out))
        }
        TextOrJson::Json => output::data(|out| formats::json(&ledger, out)),
    }?;
    Ok(source::conclude(&reading, false))
}
