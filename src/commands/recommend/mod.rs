//! `plimsoll recommend`.

mod account;
pub mod advice;
mod directory;
pub mod labelling;
mod revision;
mod text;

use std::path::PathBuf;

use anyhow::ensure;
use jiff::Timestamp;

use super::exit::Exit;
use super::flags::{moment, words};
use super::output;
use super::output::phrases::{endangering, some_of};
use super::setting::Setting;
use super::survey::readiness::{Survey, Surveyor};
use super::survey::source::{self, SurveyArgs};
use crate::checks::Danger;
use crate::exemption::Spec;
use advice::{Advice, Brief, advise};
use directory::{Directory, Saved};

/// Write the narrowest exemptions with which every workload is admitted
#[derive(clap::Args)]
pub struct Args {
    /// Why the exemptions are needed
    #[arg(long, value_name = "TEXT", value_parser = words::<4096>)]
    reason: String,

    /// Who answers for them
    #[arg(long, value_name = "TEXT", value_parser = words::<256>)]
    owner: String,

    /// When they end, as a date or an RFC 3339 time [default: never]
    #[arg(long, value_name = "DATE", value_parser = moment)]
    expires: Option<Timestamp>,

    /// Where the decision is recorded, such as a ticket
    #[arg(long, value_name = "URL", value_parser = words::<2048>)]
    link: Option<String>,

    /// Leave out each workload that needs something more dangerous: container, host or node
    #[arg(long, value_name = "LEVEL", default_value_t = Danger::Node)]
    max_danger: Danger,

    /// Pin each exemption to the programs that need it today, so that no other can use it
    #[arg(long)]
    pin: bool,

    /// Keep a file for each exemption in this directory, and revise those that are there
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    source: SurveyArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let Args { reason, owner, expires, link, max_danger, pin, output_dir, source } = args;
    let (snapshot, workloads) = source.open().await?;
    let setting = source.policy.setting(&snapshot);
    if let Some(expires) = expires {
        ensure!(
            expires > setting.now,
            "--expires {expires} has passed, so nothing would be excused"
        );
    }
    let directory = output_dir.as_ref().map(|path| Directory::open(path, &snapshot));
    let directory = directory.transpose()?.unwrap_or_default();
    let mut surveyor = Surveyor::for_advice(setting);
    let reading = workloads.read(|subject| surveyor.add(subject)).await?;
    let survey = surveyor.finish(reading);
    let paperwork = Spec { reason, owner, link, expires, ..Spec::default() };
    let advice = advise(
        &survey,
        setting,
        &Brief { paperwork, max_danger, wants_pins: pin, directory: &directory },
    )?;
    let mut exit = Exit::Fine;
    match output_dir {
        Some(_) => exit = save(&directory, &survey, &advice)?,
        None => output::data(|out| text::exemptions(&advice, out))?,
    }

    // The label commands must reach the cluster that was read.
    let kubeconfig = source.cluster.kubeconfig.map(|it| it.to_string_lossy().into_owned());
    let flags = [("--kubeconfig", kubeconfig), ("--context", source.cluster.context)];
    let flags: Vec<_> = flags.into_iter().filter_map(|(flag, it)| Some((flag, it?))).collect();
    output::data(|out| text::next_steps(&advice, &flags, out))?;

    let mut is_refused = false;
    for it in &advice {
        warn_of_proposals(it, setting);
        for refusal in refusals(it) {
            is_refused = true;
            output::error(refusal);
        }
    }
    if survey.reading.errors.is_empty() && advice.iter().all(|it| it.proposals.is_empty()) {
        output::note("there is no exemption to apply");
    }
    Ok(exit.max(source::conclude(&survey.reading, is_refused)))
}

/// A file that cannot be written does not keep the others from it.
fn save(directory: &Directory, survey: &Survey, advice: &[Advice]) -> anyhow::Result<Exit> {
    let mut errors: Vec<_> =
        directory.errors.iter().map(|it| format!("{it}; the file is left alone")).collect();
    for (advice, proposal) in
        advice.iter().flat_map(|it| it.proposals.iter().map(move |one| (it, one)))
    {
        let mut text = Vec::new();
        text::file(advice, proposal, &mut text)?;
        let (done, file) = match directory.save(proposal, &text) {
            Ok((Saved::Created, file)) => ("created", file),
            Ok((Saved::Revised, file)) => ("revised", file),
            Ok((Saved::Unchanged, _)) => continue,
            Err(error) => {
                errors.push(format!("{error:#}"));
                continue;
            }
        };
        let danger = endangering(proposal.exemption.risk());
        output::note(format_args!("{done} {}, with danger {danger}", file.display()));
    }
    for file in directory.unneeded(survey, advice) {
        output::warning(format_args!("nothing needs {} now", file.display()));
    }
    errors.iter().for_each(output::error);
    Ok(if errors.is_empty() { Exit::Fine } else { Exit::BadInput })
}

fn warn_of_proposals(advice: &Advice, Setting { snapshot, now, .. }: Setting) {
    for proposal in &advice.proposals {
        let name = &proposal.exemption.name;
        if !proposal.lookalikes.is_empty() {
            output::warning(format_args!(
                "{name} grants {} more than it needs; give its pods a label or a service account of their own",
                some_of(&proposal.lookalikes)
            ));
        }
        for caution in &proposal.cautions {
            output::warning(format_args!("in {name}, {caution}"));
        }
        for breach in proposal.exemption.breaches(&snapshot.config().exemption_limits, now) {
            output::warning(format_args!("{name} is past the configured limits: {breach}"));
        }
    }
}

/// Why each workload of a namespace would still be refused.
fn refusals(advice: &Advice) -> Vec<String> {
    let (namespace, mut lines) = (advice.readiness.name(), Vec::new());
    for group in &advice.readiness.workloads {
        let who = format!("{} in namespace {namespace}", group.owner);
        lines.extend(
            group.found.errors.iter().map(|it| format!("no exemption can admit {who}: {it}")),
        );
        let remedies = group.found.remedies.advised().into_iter();
        lines.extend(
            remedies.map(|it| format!("{who} needs a change, in place of an exemption: {it}")),
        );
    }
    lines.extend(advice.left_out.iter().map(|(owner, risk)| {
        format!("{owner} in namespace {namespace} is left out: its danger is {}", endangering(risk))
    }));
    lines.extend(advice.proposals.iter().filter(|it| it.falls_short).map(|it| {
        let (name, workloads) = (&it.exemption.name, some_of(&it.workloads));
        format!("{name} does not admit {workloads}: see to its expiry, images or pins")
    }));
    lines
}
