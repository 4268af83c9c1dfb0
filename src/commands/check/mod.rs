//! `plimsoll check`.

mod baseline;
pub mod controls;
pub mod diagnose;
mod diagnostic;
mod excerpt;
mod fixable;
mod github;
mod json;
mod junit;
pub mod report;
mod sarif;
pub mod text;

use std::path::PathBuf;

use super::exit::Exit;
use super::inputs::{self, ManifestArgs};
use super::output;
use super::setting::PolicyArgs;
use baseline::Baseline;
use diagnose::{Diagnoser, Patches};
use report::Report;

/// Judge the pods that manifests would produce, as the webhook would
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifests: ManifestArgs,

    #[command(flatten)]
    policy: PolicyArgs,

    /// Judge every pod as it is after the patches [default: those whose Namespace is among the
    /// inputs, and is managed]
    #[arg(long)]
    patched: bool,

    /// Judge every pod as it is written, with no patch
    #[arg(long, conflicts_with = "patched")]
    as_written: bool,

    /// Leave out the findings that this file records, and fail only on others
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Record today's findings in this file, for --baseline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "changed"])]
    write_baseline: Option<PathBuf>,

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
    Concise,
    Json,
    Sarif,
    Junit,
    Github,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let baseline = args.baseline.as_deref().map(Baseline::read).transpose()?;
    let snapshot = args.policy.snapshot()?;
    let selection = args.manifests.selection();
    let inputs = inputs::load(&selection, &snapshot)?;
    let diagnoser = Diagnoser {
        patches: match (args.patched, args.as_written) {
            (true, _) => Patches::Always,
            (_, true) => Patches::Never,
            _ => Patches::WhereManaged,
        },
        assumes_release: args.policy.kube_version.is_none(),
        ..Diagnoser::new(args.policy.setting(&snapshot), &selection.namespace)
    };
    let mut report = diagnoser.report(inputs);
    let gone = baseline.map(|baseline| baseline.apply(&mut report));
    if let Some(path) = &args.write_baseline {
        let today = Baseline::of(&report);
        today.write(path)?;
        today.apply(&mut report);
    }
    if args.hide_exempted {
        report.hide_exempted();
    }
    match args.format {
        Format::Text if output::is_coloured() => {
            output::styled(|out| text::write(&report, true, out))
        }
        Format::Text => output::data(|out| text::write(&report, false, out)),
        Format::Concise => output::data(|out| text::write_concise(&report, out)),
        Format::Json => output::data(|out| json::write(&report, out)),
        Format::Sarif => output::data(|out| sarif::write(&report, out)),
        Format::Junit => output::data(|out| junit::write(&report, out)),
        Format::Github => output::data(|out| github::write(&report, out)),
    }?;
    // What was not judged is not gone.
    for entry in gone.filter(|_| !selection.changed).unwrap_or_default() {
        output::note(format_args!("gone, though the baseline records it: {entry}"));
    }
    Ok(conclude(&report, &args.manifests))
}

/// Says on standard error what no format may hide, and gives the exit status.
pub fn conclude(report: &Report, args: &ManifestArgs) -> Exit {
    // An empty result must not pass for a clean one, though a commit need not touch a workload.
    let is_empty = report.verdicts.is_empty() && !args.selection().changed;
    let complaint = inputs::complaint(report.skipped.len(), is_empty);
    let complaint = complaint.filter(|_| args.repository.strict);
    report.errors.iter().for_each(output::error);
    complaint.iter().for_each(output::error);
    if !report.errors.is_empty() || complaint.is_some() {
        return Exit::BadInput;
    }
    if is_empty && report.skipped.is_empty() {
        output::warning(
            "no workloads found: the inputs hold no Pod, Deployment or other object that makes pods",
        );
    } else if is_empty {
        output::warning("no workloads were judged: all that makes pods was skipped");
    }
    if report.refused() > 0 { Exit::Refused } else { Exit::Fine }
}
