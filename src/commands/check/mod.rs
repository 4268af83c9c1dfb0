//! `plimsoll check`.

pub mod diagnose;
mod excerpt;
mod github;
mod json;
mod junit;
pub mod report;
mod sarif;
pub mod text;

use super::exit::Exit;
use super::inputs::{self, ManifestArgs};
use super::output;
use super::setting::PolicyArgs;
use diagnose::Diagnoser;
use report::Report;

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

    /// Leave out the findings that an exemption excuses
    #[arg(long)]
    hide_exempted: bool,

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
    let (snapshot, selection) = (args.policy.snapshot()?, args.manifests.selection());
    let inputs = inputs::load(&selection, &snapshot)?;
    let (setting, default_namespace) = (args.policy.setting(&snapshot), &selection.namespace);
    let mut report = Diagnoser { setting, default_namespace, patched: args.patched }.report(inputs);
    if args.hide_exempted {
        report.hide_exempted();
    }
    match args.format {
        Format::Text if output::is_coloured() => {
            output::styled(|out| text::write(&report, true, out))
        }
        Format::Text => output::data(|out| text::write(&report, false, out)),
        Format::Json => output::data(|out| json::write(&report, out)),
        Format::Sarif => output::data(|out| sarif::write(&report, out)),
        Format::Junit => output::data(|out| junit::write(&report, out)),
        Format::Github => output::data(|out| github::write(&report, out)),
    }?;
    Ok(conclude(&report, args.manifests.repository.strict))
}

/// Says on standard error what no format may hide, and gives the exit status.
pub fn conclude(report: &Report, is_strict: bool) -> Exit {
    let complaint = inputs::complaint(report.skipped.len(), report.verdicts.is_empty());
    let complaint = complaint.filter(|_| is_strict);
    report.errors.iter().for_each(output::error);
    complaint.iter().for_each(output::error);
    if !report.errors.is_empty() || complaint.is_some() {
        return Exit::BadInput;
    }
    // An empty result must not pass for a clean one.
    if report.verdicts.is_empty() && report.skipped.is_empty() {
        output::warning(
            "no workloads found: the inputs hold no Pod, Deployment or other object that makes pods",
        );
    } else if report.verdicts.is_empty() {
        output::warning("no workloads were judged: all that makes pods was skipped");
    }
    if report.refused() > 0 { Exit::Refused } else { Exit::Fine }
}
