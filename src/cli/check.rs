//! `plimsoll check`.

use super::context::{Context, PolicyArgs};
use super::diagnose::Diagnoser;
use super::inputs::{self, Inputs, ManifestArgs};
use super::{Exit, output};
use crate::manifest::{Lines, Text};
use crate::report::check::{Report, github, json, junit, sarif, text};

/// Judge the pods that manifests would produce, as the webhook would
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifests: ManifestArgs,

    #[command(flatten)]
    policy: PolicyArgs,

    /// Judge pods as they are after the patches of a managed namespace
    #[arg(long)]
    patched: bool,

    /// How to write the results
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Junit,
    Github,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let report = judge(&args)?;
    match args.format {
        Format::Text => output::styled(|out| text::write(&report, out)),
        Format::Json => output::data(|out| json::write(&report, out)),
        Format::Sarif => output::data(|out| sarif::write(&report, out)),
        Format::Junit => output::data(|out| junit::write(&report, out)),
        Format::Github => output::data(|out| github::write(&report, out)),
    }?;
    Ok(conclude(&report))
}

fn judge(args: &Args) -> anyhow::Result<Report> {
    let context = Context::new(&args.policy)?;
    let Inputs { sources, errors } = Inputs::load(&args.manifests.paths, &context.snapshot);
    let mut report = Report { verdicts: Vec::new(), errors };
    for mut source in sources {
        let text = match source.contents() {
            Ok(bytes) => Text::decode(&bytes),
            Err(error) => {
                report.errors.push(error);
                continue;
            }
        };
        let diagnoser = Diagnoser {
            context: &context,
            default_namespace: &args.manifests.namespace,
            lines: &Lines::new(&text.content, 1),
            patched: args.patched,
        };
        crate::manifest::objects_in(source.name(), &text.content, |object| {
            report.add(diagnoser.verdict(&object));
        });
    }
    report.sort_errors();
    Ok(report)
}

/// Says on standard error what no format may hide, and gives the exit status.
pub fn conclude(report: &Report) -> Exit {
    report.errors.iter().for_each(output::error);
    if !report.errors.is_empty() {
        return Exit::BadInput;
    }
    if report.verdicts.is_empty() {
        inputs::warn_of_no_workloads();
    }
    if report.refused() > 0 { Exit::Refused } else { Exit::Fine }
}
