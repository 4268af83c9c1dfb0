//! Exemptions as YAML for people to review and kubectl to apply, and in comments what comes next.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{self, Write};

use super::labelling::Labelling;
use super::plan::Plan;
use super::proposal::Proposal;
use crate::commands::output::command_name;
use crate::commands::output::phrases::{endangering, some_of};
use crate::commands::output::yaml::{comment, document};
use crate::commands::survey::{Reading, Summary};

/// The most dangerous first.
pub fn exemptions(proposals: &[Proposal], out: &mut dyn Write) -> io::Result<()> {
    let mut all = Vec::from_iter(proposals);
    all.sort_by_cached_key(|proposal| Reverse(proposal.exemption().danger()));
    for proposal in all {
        writeln!(out, "---")?;
        let danger = endangering(proposal.exemption().risk());
        comment(format_args!("{} Danger {danger}.", purpose(proposal)), out)?;
        body(proposal, out)?;
    }
    Ok(())
}

/// It does not state the danger, since its comments stay when its values change.
pub fn file(proposal: &Proposal, out: &mut dyn Write) -> io::Result<()> {
    comment(purpose(proposal), out)?;
    body(proposal, out)
}

fn purpose(proposal: &Proposal) -> String {
    let workloads = Vec::from_iter(proposal.workloads.iter().map(|(_, workload)| workload));
    format!("For {}.", some_of(&workloads))
}

fn body(proposal: &Proposal, out: &mut dyn Write) -> io::Result<()> {
    proposal.notes.iter().try_for_each(|note| comment(note, out))?;
    document(proposal.exemption(), out)
}

/// What changes for the workloads, which is to be known before any label is set.
pub struct Effects {
    /// Exemptions that gain pins.
    pub guarded: Vec<String>,
    pub patched: Vec<String>,
    pub waiting: Vec<String>,
    /// Some exemption is for containers that may be root.
    may_be_root: bool,
    is_news: bool,
}

impl Effects {
    /// For the namespaces in which this run changes something. `labellings` go with the plan's.
    pub fn new(plan: &Plan, labellings: &[Labelling]) -> Self {
        let changed = || plan.proposals.iter().filter(|proposal| proposal.is_changed());
        let workloads = changed().flat_map(|proposal| &proposal.workloads);
        let touched: HashSet<&str> = workloads.map(|(namespace, _)| &**namespace).collect();
        let outlooks = plan.namespaces.iter().zip(labellings).filter(|(outlook, labelling)| {
            outlook.readiness.is_reviewed()
                && (touched.contains(outlook.readiness.name())
                    || !matches!(labelling, Labelling::Keep))
        });
        let lines = |words: fn(&Summary) -> String| {
            let mut lines = Vec::new();
            for (outlook, _) in outlooks.clone() {
                let namespace = outlook.readiness.name();
                for (group, then) in outlook.readiness.workloads.iter().zip(&outlook.then) {
                    let words = Some(words(then)).filter(|words| !words.is_empty());
                    lines.extend(words.map(|it| format!("{} in {namespace}: {it}", group.owner)));
                }
            }
            lines
        };
        let mut entries =
            changed().filter(|it| !it.is_stored).flat_map(|it| it.exemption().entries());
        Self {
            guarded: changed()
                .filter(|it| it.gains_pins())
                .map(|it| it.exemption().name.clone())
                .collect(),
            patched: lines(|then| then.patches().join(", ")),
            waiting: lines(|then| then.waits().join("; ")),
            may_be_root: entries.any(|entry| entry.control.name == "runAsNonRoot"),
            is_news: outlooks.clone().next().is_some(),
        }
    }

    pub fn write(&self, reading: &Reading, out: &mut dyn Write) -> io::Result<()> {
        let program = command_name::as_typed();
        if self.may_be_root {
            writeln!(
                out,
                "\n# A container that names no UID needs runAsNonRoot and dropCapabilities."
            )?;
            writeln!(
                out,
                "# If its image is not root's, set runAsUser, and `{program} fix` does the rest."
            )?;
        }
        for (heading, lines) in [
            (
                "These have pins, so exec and attach in their pods need the verb `enter` on them",
                &self.guarded,
            ),
            ("plimsoll will patch the pods of these workloads", &self.patched),
            ("In an outage of plimsoll, the pods of these workloads would wait", &self.waiting),
        ] {
            if !lines.is_empty() {
                writeln!(out, "\n# {heading}:")?;
                lines.iter().try_for_each(|line| comment(format_args!("  {line}"), out))?;
            }
        }
        if self.is_news && !reading.is_cluster {
            writeln!(
                out,
                "\n# This is from files, so what other webhooks inject into pods was not seen."
            )?;
            writeln!(
                out,
                "# Run `{program} preview` on the cluster before you label a namespace."
            )?;
        }
        Ok(())
    }
}

/// `flags` are the words with which kubectl reaches the cluster that was read.
pub fn labels(
    plan: &Plan,
    labellings: &[Labelling],
    flags: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    if labellings.iter().all(|labelling| matches!(labelling, Labelling::Keep)) {
        return Ok(());
    }
    writeln!(out, "\n# With plimsoll running and any exemptions applied, label the namespaces.")?;
    writeln!(out, "# The upstream label is the floor: what still holds if plimsoll is removed.")?;
    if labellings.iter().any(|labelling| matches!(labelling, Labelling::Set { version: None, .. }))
    {
        writeln!(
            out,
            "# The policy version is not known, so it is not set, and a newer Kubernetes may"
        )?;
        writeln!(out, "# refuse more. Give --kube-version to fix it.")?;
    }
    writeln!(out, "#")?;
    for (outlook, labelling) in plan.namespaces.iter().zip(labellings) {
        let name = outlook.readiness.name();
        match labelling {
            Labelling::Keep => {}
            Labelling::Wait(why) => comment(format_args!("Leave {name} as it is: {why}."), out)?,
            Labelling::Set { .. } => {
                let labels = labelling.labels().into_iter();
                let labels: String = labels.map(|(key, value)| format!(" {key}={value}")).collect();
                let command = format!("kubectl label --overwrite namespace {name}{labels}{flags}");
                comment(command, out)?;
            }
        }
    }
    Ok(())
}
