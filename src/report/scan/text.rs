//! What each workload needs, and last, where a terminal leaves it in sight, the table of namespaces.

use std::io::{self, Write};

use super::{SHADOWED, blockers, upcoming};
use crate::report::terminal::{BAD, BOLD, DOUBTFUL, GOOD, printable};
use crate::report::{counted, granted, table};
use crate::survey::readiness::{Readiness, Survey};
use crate::survey::{Group, Status, Summary, entries};

const MOST_BLOCKERS: usize = 5;

pub fn write(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    for namespace in &survey.namespaces {
        needs(namespace, out)?;
    }
    newer_versions(survey, out)?;
    if !survey.namespaces.is_empty() {
        let header = ["NAMESPACE", "TODAY", "TARGET", "FLOOR", "WORKLOADS", "PODS", "STATUS"];
        table::write(header, survey.namespaces.iter().map(row), out)?;
        writeln!(out)?;
    }
    summary(survey, out)
}

fn needs(namespace: &Readiness, out: &mut dyn Write) -> io::Result<()> {
    if namespace.status != Status::NeedsExemptions {
        return Ok(());
    }
    let name = printable(namespace.name());
    writeln!(out, "{BOLD}{name}{BOLD:#} needs, for {}:", namespace.target.brief())?;
    for group in namespace.workloads.iter().filter(|it| it.found.is_refused()) {
        writeln!(out, "  {}", title(group))?;
        for entry in entries(&group.found.needs) {
            writeln!(out, "    {}", printable(&granted(&entry)))?;
        }
        for error in &group.found.errors {
            writeln!(out, "    {BAD}cannot be exempted{BAD:#}: {}", printable(&error.to_string()))?;
        }
        if group.found.shadowed {
            writeln!(out, "    a lower floor: {SHADOWED}")?;
        }
    }
    writeln!(out)
}

fn title(group: &Group<Summary>) -> String {
    let owner = printable(&group.owner.to_string()).into_owned();
    match group.pods {
        pods if pods == 0 || group.owner.kind == "Pod" => owner,
        pods => format!("{owner} ({})", counted(pods, "pod")),
    }
}

fn newer_versions(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    let mut broken = survey.workloads().filter(|(_, it)| !it.found.upcoming.is_empty()).peekable();
    if broken.peek().is_none() {
        return Ok(());
    }
    writeln!(out, "{BOLD}A newer policy version{BOLD:#} would also refuse:")?;
    for (namespace, group) in broken {
        writeln!(out, "  {} in {}", title(group), printable(namespace.name()))?;
        for (version, entries) in upcoming(&group.found) {
            for entry in entries {
                writeln!(out, "    from {version}: {}", printable(&granted(&entry)))?;
            }
        }
    }
    writeln!(out)
}

fn row(namespace: &Readiness) -> [String; 7] {
    let style = match namespace.status {
        Status::Ready | Status::ReadyWithPatches => GOOD,
        Status::Unknown => DOUBTFUL,
        Status::NeedsExemptions => BAD,
    };
    let asides = namespace.asides().map(|aside| format!(" ({aside})")).collect::<String>();
    [
        printable(namespace.name()).into_owned(),
        namespace.enforce.map_or("?".into(), |it| it.brief()),
        namespace.target.brief(),
        namespace.floor.map_or("?", |it| it.name()).into(),
        namespace.workloads.len().to_string(),
        namespace.pods().to_string(),
        format!("{style}{}{style:#}{asides}", namespace.status.words()),
    ]
}

fn summary(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    let count = |status| survey.namespaces.iter().filter(|it| it.status == status).count();
    let tallies = Status::ALL.into_iter().filter(|it| count(*it) > 0).map(|it| match it {
        Status::NeedsExemptions if count(it) > 1 => format!("{} need exemptions", count(it)),
        _ => format!("{} {}", count(it), it.words()),
    });
    let tallies = tallies.collect::<Vec<_>>().join(", ");
    writeln!(
        out,
        "Scanned {} in {}{}{tallies}.",
        counted(survey.workloads().count(), "workload"),
        counted(survey.namespaces.len(), "namespace"),
        if tallies.is_empty() { "" } else { ": " },
    )?;
    if survey.finished > 0 {
        writeln!(out, "Finished pods and Jobs, not counted: {}.", survey.finished)?;
    }
    let warned = survey.workloads().filter(|(_, it)| !it.found.warnings.is_empty()).count();
    if warned > 0 {
        let workloads = counted(warned, "workload");
        writeln!(out, "{workloads} would be warned about; --format html or json says why.")?;
    }
    let blockers = blockers(survey).into_iter().take(MOST_BLOCKERS);
    let blockers: Vec<_> =
        blockers.map(|(control, count)| format!("{control} ({count})")).collect();
    if !blockers.is_empty() {
        writeln!(out, "Commonest blockers: {}.", blockers.join(", "))?;
    }
    if survey.workloads().any(|(_, it)| it.found.shadowed || !it.found.needs.is_empty()) {
        writeln!(out, "`plimsoll recommend` writes the exemptions and the label commands.")?;
    }
    Ok(())
}
