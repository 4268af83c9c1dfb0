//! `plimsoll recommend`.
//!
//! ```text
//! samples -> members of a service account -> cohorts -> drafting, pruning -> proposals
//!         -> the plan: how each workload then stands -> labelling
//! ```

mod account;
mod cohort;
mod directory;
mod drafting;
mod editing;
mod labelling;
mod member;
mod notes;
mod plan;
mod pod_labels;
mod proposal;
mod pruning;
mod request;
mod samples;
mod saving;
mod text;

use std::collections::HashSet;

use anyhow::ensure;

use super::exit::Exit;
use super::output;
use super::output::phrases::counted;
use super::setting::Setting;
use super::survey::contexts::at_target;
use super::survey::readiness::{Survey, Surveyor};
use super::survey::source::{self, ClusterArgs, SurveyArgs};
use super::survey::tally::Tally;
use directory::Directory;
use labelling::labelling;
use notes::Note;
use plan::{Outlook, Planner};
use proposal::Proposal;
use request::Request;
use samples::Samples;
use text::Effects;

/// Write the exemptions with which every workload runs unchanged, each tied to its programs
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: Request,

    #[command(flatten)]
    source: SurveyArgs,
}

pub async fn run(Args { request, source }: Args) -> anyhow::Result<Exit> {
    let (snapshot, workloads) = source.open().await?;
    let setting = source.policy.setting(&snapshot);
    if let Some(expires) = request.expires {
        ensure!(
            expires > setting.now,
            "--expires {expires} has passed, so nothing would be excused"
        );
    }
    let keeps_refusals = workloads.reading.is_cluster && request.workloads.is_empty();
    let live = keeps_refusals.then(|| snapshot.fork());
    let directory = request.output_dir.as_ref().map(|path| Directory::open(path, &snapshot));
    let directory = directory.transpose()?.unwrap_or_default();

    let mut surveyor = Surveyor::new(setting, &workloads.reading);
    let mut samples = Tally::default();
    let reading = workloads.read(|subject| {
        surveyor.add(subject);
        samples.add(subject, || Samples::of(subject, &at_target(setting, subject.namespace)));
    });
    let reading = reading.await?;
    let survey = surveyor.finish(reading);
    ensure_found(&request, &survey)?;
    let planner = Planner {
        survey: &survey,
        samples: samples.into_groups(),
        setting,
        live: live.as_ref(),
        request: &request,
        directory: &directory,
    };
    let plan = planner.plan()?;

    let mut exit = Exit::Fine;
    for error in &directory.errors {
        output::error(format_args!("{error}; the file is left alone"));
        exit = Exit::BadInput;
    }
    if request.output_dir.is_none() {
        output::data(|out| text::exemptions(&plan.proposals, out))?;
    }
    // The namespaces that rely on an exemption which will not be there for them.
    let mut unwritten = HashSet::new();
    for proposal in &plan.proposals {
        let (is_usable, status) = deliver(proposal, &request, &directory, setting);
        exit = exit.max(status);
        unwritten.extend(proposal.workloads.iter().filter(|_| !is_usable).map(|it| &*it.0));
    }

    let then = Setting { snapshot: &plan.snapshot, ..setting };
    let labellings = Vec::from_iter(plan.namespaces.iter().map(|outlook| {
        labelling(outlook, unwritten.contains(outlook.readiness.name()), &survey.reading, then)
    }));
    let effects = Effects::new(&plan, &labellings);
    let flags = kubectl_flags(&source.cluster)?;
    output::data(|out| {
        effects.write(&survey.reading, out)?;
        text::labels(&plan, &labellings, &flags, out)
    })?;
    tell_of(&effects);
    plan.warnings.iter().for_each(output::warning);
    let refusals = Vec::from_iter(plan.namespaces.iter().flat_map(|it| refusals(it, &request)));
    refusals.iter().for_each(output::error);
    if survey.reading.errors.is_empty() && plan.proposals.is_empty() {
        output::note("there is no exemption to apply");
    }
    Ok(exit.max(source::conclude(&survey.reading, !refusals.is_empty())))
}

fn ensure_found(request: &Request, survey: &Survey) -> anyhow::Result<()> {
    for wanted in &request.workloads {
        let mut all = survey.workloads();
        let is_found = all.any(|(it, group)| request::is_named(wanted, it.name(), &group.owner));
        ensure!(is_found, "there is no workload {} in {}", wanted.join("/"), survey.reading.source);
    }
    Ok(())
}

/// Saves the proposal if there is a directory, and warns of what is amiss with it. Returns whether
/// it will serve its workloads, and the exit status.
fn deliver(
    proposal: &Proposal,
    request: &Request,
    directory: &Directory,
    Setting { snapshot, now, .. }: Setting,
) -> (bool, Exit) {
    let exemption = proposal.exemption();
    let name = &exemption.name;
    if request.output_dir.is_some()
        && let Err(error) = saving::save(proposal, directory, request.prune)
    {
        output::error(format_args!("{error:#}"));
        return (false, Exit::BadInput);
    }
    if let Some((_, workload)) = proposal.workloads.first().filter(|_| exemption.is_expired(now)) {
        output::error(format_args!(
            "{name} has expired, so it does not admit {workload}; --renew sets a new --expires"
        ));
        return (false, Exit::Refused);
    }
    if !proposal.is_changed() {
        return (true, Exit::Fine);
    }
    for note in &proposal.notes {
        if let Note::Caution(caution) = note {
            output::warning(format_args!("in {name}, {caution}"));
        }
    }
    let breaches = exemption.breaches(&snapshot.config().exemption_limits, now);
    for breach in &breaches {
        output::warning(format_args!("{name} is past the configured limits: {breach}"));
    }
    (breaches.is_empty(), Exit::Fine)
}

/// Standard output often goes to a file, and these are not to be missed.
fn tell_of(Effects { guarded, patched, waiting, .. }: &Effects) {
    for (lines, noun, effect) in [
        (guarded, "exemption", "will put exec behind the verb `enter`"),
        (patched, "workload", "will be patched"),
        (waiting, "workload", "would wait in an outage of plimsoll"),
    ] {
        if !lines.is_empty() {
            let count = counted(lines.len(), noun);
            output::note(format_args!(
                "{count} {effect}; the last comments of the output say which"
            ));
        }
    }
}

/// The label commands must reach the cluster that was read.
fn kubectl_flags(cluster: &ClusterArgs) -> Result<String, shlex::QuoteError> {
    let kubeconfig = cluster.kubeconfig.as_ref().map(|path| path.to_string_lossy().into_owned());
    let flags = [("--kubeconfig", &kubeconfig), ("--context", &cluster.context)];
    let given = flags.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
    given.map(|(flag, value)| Ok(format!(" {flag} {}", shlex::try_quote(value)?))).collect()
}

/// Why each workload of a namespace that was asked about would still be refused.
fn refusals(Outlook { readiness, then, left_out }: &Outlook, request: &Request) -> Vec<String> {
    let namespace = readiness.name();
    let line =
        |(owner, why): &(_, _)| format!("{owner} in namespace {namespace} is left out: {why}");
    let mut lines = Vec::from_iter(left_out.iter().map(line));
    let left_out: HashSet<_> = left_out.iter().map(|(owner, _)| owner.to_string()).collect();
    let workloads = readiness.workloads.iter().zip(then);
    for (group, then) in workloads.filter(|(group, _)| request.is_for(namespace, &group.owner)) {
        let who = format!("{} in namespace {namespace}", group.owner);
        let errors = then.admission.errors.iter();
        lines.extend(errors.map(|error| format!("no exemption can admit {who}: {error}")));
        match &then.admission.violation {
            Some(_) if group.found.is_cured_by_remedies() => {
                lines.extend(group.found.remedies.advised().iter().map(|remedy| {
                    format!("{who} needs a change, or else --as-written for an exemption: {remedy}")
                }));
            }
            Some(violation) if !left_out.contains(&group.owner.to_string()) => {
                lines.push(format!("{who} would still be refused: {violation}"));
            }
            _ => {}
        }
    }
    lines
}
