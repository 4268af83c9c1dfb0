//! `plimsoll scan`.

use super::estate::{self, Estate, EstateArgs};
use super::{Exit, output};
use crate::report::scan::{html, json, openreports, text};
use crate::survey::Status;
use crate::survey::readiness::Surveyor;

/// Show which namespaces are ready for a level, and what the others need
#[derive(clap::Args)]
pub struct Args {
    /// How to write the results
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    estate: EstateArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
    Openreports,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let (context, estate) = Estate::open(&args.estate)?;
    let mut surveyor = Surveyor::new(context.setting());
    let reading = estate.read(|subject| surveyor.add(subject))?;
    let survey = surveyor.finish(reading);
    match args.format {
        Format::Text => output::styled(|out| text::write(&survey, out)),
        Format::Json => output::data(|out| json::write(&survey, out)),
        Format::Html => output::data(|out| html::write(&survey, out)),
        Format::Openreports => output::data(|out| openreports::write(&survey, out)),
    }?;
    let is_refused = survey.namespaces.iter().any(|it| it.status == Status::NeedsExemptions);
    Ok(estate::conclude(&survey.reading, is_refused))
}
