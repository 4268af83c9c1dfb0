//! `plimsoll scan`.

mod html;
mod json;
mod openreports;
mod text;
mod wording;

use super::exit::Exit;
use super::output;
use super::output::phrases::some_of;
use super::survey::Status;
use super::survey::readiness::{Readiness, Surveyor};
use super::survey::source::{self, SurveyArgs};
use crate::cluster::published::{Changes, Published};

/// Show which namespaces are ready for a level, and what the others need
#[derive(clap::Args)]
pub struct Args {
    /// How to write the results
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Write the results to the cluster as OpenReports, in place of printing them. The exit status
    /// is then 0 whatever they say
    #[arg(long, conflicts_with_all = ["paths", "format"])]
    publish: bool,

    #[command(flatten)]
    source: SurveyArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
    Openreports,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (snapshot, workloads) = args.source.open().await?;
    let setting = args.source.policy.setting(&snapshot);
    // First, so that a missing CRD does not cost a whole scan.
    let published = match workloads.inventory().filter(|_| args.publish) {
        Some(inventory) => Some(Published::find(inventory.clone(), &args.source.namespace).await?),
        None => None,
    };
    let mut surveyor = Surveyor::new(setting, &workloads.reading);
    let reading = workloads.read(|subject| surveyor.add(subject)).await?;
    let mut survey = surveyor.finish(reading);
    let unknown = survey.namespaces.iter().filter(|namespace| {
        let mut statuses = namespace.workloads.iter().map(|group| group.found.status());
        !namespace.unread.is_empty() || statuses.any(|status| status == Status::Unknown)
    });
    let unknown = Vec::from_iter(unknown.map(Readiness::name));
    if args.source.repository.strict && !unknown.is_empty() && survey.reading.errors.is_empty() {
        let error = format!("a status is unknown in {}, and --strict is given", some_of(&unknown));
        survey.reading.errors.push(error);
    }
    if let Some(published) = published {
        let was_scanned = |name: &str| survey.has_namespace(name);
        let Changes { written, unchanged, deleted } =
            published.replace(openreports::reports(&survey), was_scanned).await?;
        output::data(|out| {
            writeln!(out, "Reports: {written} written, {unchanged} unchanged, {deleted} deleted.")
        })?;
        return Ok(source::conclude(&survey.reading, false));
    }
    match args.format {
        Format::Text => output::styled(|out| text::write(&survey, out)),
        Format::Json => output::data(|out| json::write(&survey, out)),
        Format::Html => output::data(|out| html::write(&survey, out)),
        Format::Openreports => output::data(|out| openreports::write(&survey, out)),
    }?;
    let is_refused = survey.namespaces.iter().any(|it| it.status == Status::NeedsExemptions);
    Ok(source::conclude(&survey.reading, is_refused))
}
