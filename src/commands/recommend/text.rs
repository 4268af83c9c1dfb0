//! Exemptions as YAML for people to review and kubectl to apply, with the label commands in comments.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use super::advice::{Advice, Proposal};
use super::labelling::Labelling;
use crate::checks::Values;
use crate::commands::output::phrases::{endangering, some_of};
use crate::commands::output::yaml::{comment, document};

/// The most dangerous first.
pub fn exemptions(advice: &[Advice], out: &mut dyn Write) -> io::Result<()> {
    let mut all =
        Vec::from_iter(advice.iter().flat_map(|it| it.proposals.iter().map(move |one| (it, one))));
    all.sort_by_cached_key(|(_, proposal)| Reverse(proposal.exemption.danger()));
    for (advice, proposal) in all {
        writeln!(out, "---")?;
        let danger = endangering(proposal.exemption.risk());
        comment(format_args!("{} Danger {danger}.", purpose(advice, proposal)), out)?;
        remarks(proposal, out)?;
        document(&proposal.exemption, out)?;
    }
    Ok(())
}

/// It does not state the danger, since its comments stay when its values change.
pub fn file(advice: &Advice, proposal: &Proposal, out: &mut dyn Write) -> io::Result<()> {
    comment(purpose(advice, proposal), out)?;
    remarks(proposal, out)?;
    document(&proposal.exemption, out)
}

fn purpose(advice: &Advice, proposal: &Proposal) -> String {
    format!("For {}, at {}.", some_of(&proposal.workloads), advice.readiness.target.brief())
}

fn remarks(proposal: &Proposal, out: &mut dyn Write) -> io::Result<()> {
    for entry in proposal.exemption.entries() {
        if entry.allow.values.is_none() && entry.control.values != Values::None {
            let control = entry.control.name;
            comment(
                format_args!("A value of {control} cannot be named, so all are allowed."),
                out,
            )?;
        }
    }
    Ok(())
}

/// What follows the exemptions. `flags` are those with which kubectl reaches the same cluster.
pub fn next_steps(
    advice: &[Advice],
    flags: &[(&str, String)],
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut nameless = BTreeMap::<_, Vec<_>>::new();
    for proposal in advice.iter().flat_map(|it| &it.proposals) {
        for container in &proposal.nameless {
            nameless.entry(container).or_default().push(&proposal.exemption.name);
        }
    }
    if !nameless.is_empty() {
        writeln!(
            out,
            "\n# If one of these images can run as a non-zero UID, name that in runAsUser."
        )?;
        writeln!(
            out,
            "# Its container then needs less, such as no runAsNonRoot or dropCapabilities.\n#"
        )?;
    }
    for (container, exemptions) in nameless {
        comment(
            format_args!("Container {container} names no UID. See {}.", some_of(&exemptions)),
            out,
        )?;
    }
    labels(advice, flags, out)
}

fn labels(advice: &[Advice], flags: &[(&str, String)], out: &mut dyn Write) -> io::Result<()> {
    if advice.iter().all(|it| matches!(it.labelling, Labelling::Keep)) {
        return Ok(());
    }
    writeln!(out, "\n# With plimsoll running and any exemptions applied, label the namespaces.")?;
    writeln!(
        out,
        "# The upstream label is the floor: what still holds if plimsoll is removed.\n#"
    )?;
    let flags: String = flags.iter().map(|(flag, it)| format!(" {flag} {}", word(it))).collect();
    for Advice { readiness, labelling, .. } in advice {
        let name = readiness.name();
        match labelling {
            Labelling::Keep => {}
            Labelling::Wait(why) => comment(format_args!("Leave {name} as it is: {why}."), out)?,
            Labelling::Set(labels) => {
                let labels = labels.join(" ");
                let command = format!("kubectl label --overwrite namespace {name} {labels}{flags}");
                comment(command, out)?;
            }
        }
    }
    Ok(())
}

/// One word to a shell.
fn word(text: &str) -> Cow<'_, str> {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@".contains(c)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")).into(),
    }
}
