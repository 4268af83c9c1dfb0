//! What each workload needs, and last, where a terminal leaves it in sight, the table of namespaces.

use std::io::{self, Write};

use super::wording::{
    Needed, SHADOWED, UNKNOWN, blockers, needed_worst_first, upcoming, violating, worst_first,
};
use crate::checks::Danger;
use crate::commands::output::phrases::{counted, endangering, granted};
use crate::commands::output::terminal::{BAD, BOLD, DOUBTFUL, GOOD, leading, printable};
use crate::commands::output::{columns, command_name};
use crate::commands::survey::readiness::{Readiness, Survey};
use crate::commands::survey::{Group, Status, Summary};

const MOST_BLOCKERS: usize = 5;

pub fn write(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    for (namespace, groups) in worst_first(survey) {
        needs(namespace, groups, out)?;
    }
    violators(survey, out)?;
    newer_versions(survey, out)?;
    let patched =
        format!("{BOLD}plimsoll patches{BOLD:#} the pods of these, once it is in charge:");
    section(survey, &patched, |found| found.patches().join(", "), out)?;
    let waiting = format!("{BOLD}In an outage{BOLD:#} of plimsoll, the pods of these would wait:");
    section(survey, &waiting, |found| found.waits().join("; "), out)?;
    if !survey.namespaces.is_empty() {
        let header = ["NAMESPACE", "TODAY", "TARGET", "FLOOR", "WORKLOADS", "PODS", "STATUS"];
        columns::write(header, survey.namespaces.iter().map(row), out)?;
        writeln!(out)?;
    }
    summary(survey, out)
}

fn needs(
    namespace: &Readiness,
    mut groups: Vec<&Group<Summary>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    groups.retain(|it| it.found.admission.is_refused());
    if groups.is_empty() {
        return Ok(());
    }
    let name = leading(namespace.name());
    let target = namespace.target.brief();
    let verb = if namespace.status == Status::Unknown { "may need" } else { "needs" };
    writeln!(out, "{BOLD}{name}{BOLD:#} {verb}, for {target}:")?;
    for group in groups {
        match group.found.status() {
            Status::Unknown => writeln!(out, "  {}: {UNKNOWN}", title(group))?,
            _ => writeln!(out, "  {}", title(group))?,
        }
        for Needed { entry, danger, risk } in needed_worst_first(&group.found) {
            write!(out, "    {}", printable(&granted(&entry)))?;
            match danger {
                Danger::Node => writeln!(out, "  [{BAD}{}{BAD:#}]", endangering(risk))?,
                Danger::Host => writeln!(out, "  [{DOUBTFUL}{}{DOUBTFUL:#}]", endangering(risk))?,
                Danger::Container => writeln!(out, "  [{danger}]")?,
            }
        }
        for remedy in group.found.remedies.advised() {
            writeln!(out, "    a change: {}", printable(&remedy.to_string()))?;
        }
        for error in &group.found.admission.errors {
            writeln!(out, "    {BAD}cannot be exempted{BAD:#}: {}", printable(&error.to_string()))?;
        }
        if group.found.admission.is_shadowed() {
            writeln!(out, "    a lower floor: {SHADOWED}")?;
        }
    }
    writeln!(out)
}

fn violators(survey: &Survey, out: &mut dyn Write) -> io::Result<()> {
    let all = survey
        .workloads()
        .filter_map(|(namespace, it)| Some((namespace, it, it.violators.as_ref()?)));
    let mut all = all.peekable();
    if all.peek().is_none() {
        return Ok(());
    }
    writeln!(out, "{BOLD}Pods that run in violation{BOLD:#} of their namespace's level:")?;
    for (namespace, group, violators) in all {
        writeln!(out, "  {} in {}", title(group), printable(namespace.name()))?;
        writeln!(out, "    {}", printable(&violating(violators)))?;
    }
    writeln!(out)
}

fn title(group: &Group<Summary>) -> String {
    let owner = leading(&group.owner.to_string()).into_owned();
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
            for Needed { entry, .. } in entries {
                writeln!(out, "    from {version}: {}", printable(&granted(&entry)))?;
            }
        }
    }
    writeln!(out)
}

/// A line for each workload of which there is something to say.
fn section(
    survey: &Survey,
    heading: &str,
    words: impl Fn(&Summary) -> String,
    out: &mut dyn Write,
) -> io::Result<()> {
    let reviewed = survey.workloads().filter(|(namespace, _)| namespace.is_reviewed());
    let lines = reviewed.map(|(namespace, group)| (namespace, group, words(&group.found)));
    let mut lines = lines.filter(|(.., words)| !words.is_empty()).peekable();
    if lines.peek().is_none() {
        return Ok(());
    }
    writeln!(out, "{heading}")?;
    for (namespace, group, words) in lines {
        let name = printable(namespace.name());
        writeln!(out, "  {} in {name}: {}", title(group), printable(&words))?;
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
        leading(namespace.name()).into_owned(),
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
    let skipped = match survey.reading.skipped.len() {
        0 => String::new(),
        count => format!(" {count} skipped."),
    };
    writeln!(
        out,
        "Scanned {} in {}{}{tallies}.{skipped}",
        counted(survey.workloads().count(), "workload"),
        counted(survey.namespaces.len(), "namespace"),
        if tallies.is_empty() { "" } else { ": " },
    )?;
    if survey.finished > 0 {
        writeln!(out, "Finished pods and Jobs, not counted: {}.", survey.finished)?;
    }
    let warned =
        survey.workloads().filter(|(_, it)| !it.found.admission.warnings.is_empty()).count();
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
    let refused = survey
        .workloads()
        .map(|(_, it)| &it.found)
        .filter(|found| found.status() == Status::NeedsExemptions);
    let refused = Vec::from_iter(refused);
    let grave = refused.iter().filter(|it| it.danger() == Some(Danger::Node)).count();
    if grave > 0 {
        writeln!(out, "If exempted, {} could take over a node.", counted(grave, "workload"))?;
    }
    let has_needs = survey.workloads().any(|(_, group)| !group.found.needs().is_empty());
    if has_needs || refused.iter().any(|it| it.admission.is_shadowed()) {
        let program = command_name::as_typed();
        writeln!(out, "`{program} recommend` writes the exemptions and the label commands.")?;
    }
    Ok(())
}
