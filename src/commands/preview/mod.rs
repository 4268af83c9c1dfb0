//! `plimsoll preview`.

mod change;
mod comparison;
mod formats;

use std::path::PathBuf;

use anyhow::ensure;
use jiff::Timestamp;

use super::exit::Exit;
use super::flags::moment;
use super::output::{self, TextOrJson};
use super::setting::Setting;
use super::survey::Reading;
use super::survey::source::{self, SurveyArgs};
use crate::snapshot::Snapshot;
use comparison::Previewer;

/// Show which workloads a change would have refused or admitted, without making it
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").args(["apply", "delete", "at"]).required(true).multiple(true))]
pub struct Args {
    /// Exemptions, namespaces and workloads to add or replace; may be repeated
    #[arg(long, value_name = "FILE")]
    apply: Vec<PathBuf>,

    /// An exemption to delete; may be repeated
    #[arg(long, value_name = "NAME")]
    delete: Vec<String>,

    /// A date or an RFC 3339 time to move the clock to
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Timestamp>,

    /// How to write the results
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    format: TextOrJson,

    #[command(flatten)]
    source: SurveyArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (snapshot, mut workloads) = args.source.open().await?;
    let setting = args.source.policy.setting(&snapshot);
    ensure!(!workloads.reading.lacks_exemptions, "not allowed to list podsecurityexemptions");
    let applied = Snapshot::new(snapshot.shared_config(), snapshot.release());
    let mut change = Reading::default();
    let files = args.source.open_files(&args.apply, &applied, &mut change)?;
    let after = change::after(&snapshot, &applied, &args.delete, &mut workloads.reading)?;
    let then = Setting { snapshot: &after, now: args.at.unwrap_or(setting.now), ..setting };
    let mut previewer = Previewer::new(setting, then);
    let mut count = applied.namespaces().len() + applied.exemption_names().len();
    files.workloads(&mut change, &mut |subject| {
        count += 1;
        previewer.apply(subject);
    });
    // The answer for half of a change would mislead.
    if source::conclude(&change, false) == Exit::BadInput {
        return Ok(Exit::BadInput);
    }
    ensure!(
        count > 0 || args.apply.is_empty(),
        "{} holds no exemption, namespace or workload",
        change.source
    );

    let reading = workloads.read(|subject| previewer.add(subject)).await?;
    let found = previewer.finish();
    match args.format {
        TextOrJson::Text => output::styled(|out| formats::text(&found, out)),
        TextOrJson::Json => output::data(|out| formats::json(&found, out)),
    }?;
    Ok(source::conclude(&reading, !found.refused.is_empty()))
}
