//! `plimsoll policy`.

mod export;

use std::io::{self, Write};

use anyhow::ensure;
use serde_json::Value;

use super::exit::Exit;
use super::output;
use super::survey::readiness::Surveyor;
use super::survey::source::{self, SurveyArgs};
use crate::cel;
use export::Export;

/// Print an admission policy that enforces the levels and exemptions without plimsoll
#[derive(clap::Args)]
#[command(mut_arg("level", |level| level.hide(true)))]
pub struct Args {
    /// Print the chart's files/standby-rules.yaml
    #[arg(long, hide = true, exclusive = true)]
    standby_rules: bool,

    #[command(flatten)]
    source: SurveyArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    if args.standby_rules {
        let notice = "Generated from the code by `make docs`.";
        output::data(|out| write(notice, &[cel::standby_rules()], out))?;
        return Ok(Exit::Fine);
    }
    let (snapshot, workloads) = args.source.open().await?;
    let setting = args.source.policy.setting(&snapshot);
    ensure!(setting.level.is_none(), "the policy reads each namespace's label, so drop --level");
    ensure!(!workloads.reading.lacks_exemptions, "not allowed to list podsecurityexemptions");
    ensure!(
        workloads.reading.knows_release,
        "give the cluster's version with --kube-version: the newest is not always the strictest"
    );
    let mut surveyor = Surveyor::new(setting, &workloads.reading);
    let reading = workloads.read(|subject| surveyor.add(subject)).await?;
    if !reading.errors.is_empty() {
        // A policy from part of the input could be piped to kubectl, and replace a whole one.
        return Ok(source::conclude(&reading, false));
    }
    let warned = reading.warnings.len();
    let mut survey = surveyor.finish(reading);
    // That no workload was found is no news here.
    survey.reading.warnings.truncate(warned);
    let export = Export::new(&survey, setting);
    let notice = format!(
        "Written by `plimsoll policy` for Kubernetes {}. Apply it with --server-side.",
        snapshot.release()
    );
    output::data(|out| write(&notice, &export.objects, out))?;
    export.note.iter().for_each(output::note);
    export.losses.iter().for_each(output::warning);
    Ok(source::conclude(&survey.reading, !export.losses.is_empty()))
}

fn write(notice: &str, objects: &[Value], out: &mut dyn Write) -> io::Result<()> {
    let documents: Result<Vec<_>, _> = objects.iter().map(serde_saphyr::to_string).collect();
    write!(out, "# {notice}\n{}", documents.map_err(io::Error::other)?.join("---\n"))
}
