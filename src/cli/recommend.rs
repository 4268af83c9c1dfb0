//! `plimsoll recommend`.

use anyhow::ensure;
use jiff::Timestamp;

use super::context::moment;
use super::estate::{self, Estate, EstateArgs};
use super::{Exit, output};
use crate::exemption::Spec;
use crate::report::recommend;
use crate::survey::advice::advise;
use crate::survey::readiness::Surveyor;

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

    #[command(flatten)]
    estate: EstateArgs,
}

/// Text that the CRD will take.
fn words<const LONGEST: usize>(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        Err("must not be empty".into())
    } else if text.chars().count() > LONGEST {
        Err(format!("must be at most {LONGEST} characters"))
    } else {
        Ok(text.to_owned())
    }
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let Args { reason, owner, expires, link, estate: source } = args;
    let (context, estate) = Estate::open(&source)?;
    if let Some(expires) = expires {
        ensure!(
            expires > context.now,
            "--expires {expires} has passed, so nothing would be excused"
        );
    }
    let mut surveyor = Surveyor::for_advice(context.setting());
    let reading = estate.read(|subject| surveyor.add(subject))?;
    let survey = surveyor.finish(reading);
    let paperwork = Spec { reason, owner, link, expires, ..Spec::default() };
    let advice = advise(&survey, context.setting(), &paperwork)?;

    // The label commands must reach the cluster that was read.
    let kubeconfig = source.cluster.kubeconfig.map(|it| it.to_string_lossy().into_owned());
    let flags = [("--kubeconfig", kubeconfig), ("--context", source.cluster.context)];
    let flags: Vec<_> = flags.into_iter().filter_map(|(flag, it)| Some((flag, it?))).collect();
    output::data(|out| recommend::write(&advice, &flags, out))?;

    let mut is_refused = false;
    for (namespace, workload) in survey.workloads() {
        for error in &workload.found.errors {
            is_refused = true;
            let (owner, namespace) = (&workload.owner, namespace.name());
            output::error(format_args!(
                "no exemption can admit {owner} in namespace {namespace}: {error}"
            ));
        }
    }
    if survey.reading.errors.is_empty() && advice.iter().all(|it| it.proposals.is_empty()) {
        output::note("there is no exemption to apply");
    }
    Ok(estate::conclude(&survey.reading, is_refused))
}
