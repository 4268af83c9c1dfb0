//! Diagnostics as a compiler prints them, or a line for each workload.

use std::collections::BTreeMap;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use rayon::prelude::*;

use super::diagnostic::Diagnostic;
use super::report::{Checked, Report};
use crate::checks::Severity;
use crate::commands::output::command_name;
use crate::commands::output::phrases::counted;
use crate::commands::output::terminal::printable;
use crate::exemption;

/// Workloads that are rendered side by side, and held until they are written.
const BATCH: usize = 256;

pub fn write(report: &Report, is_coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
    let render = |verdict: &Checked| -> String {
        let open = verdict.findings.iter().filter(|found| found.exemption.is_none());
        open.map(|found| renderer.render(&[group(verdict, found)]) + "\n\n").collect()
    };
    for batch in report.verdicts.chunks(BATCH) {
        let rendered: Vec<String> = batch.par_iter().map(render).collect();
        rendered.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    summary(report, out)
}

pub fn write_concise(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for verdict in &report.verdicts {
        let word = match (verdict.allowed, verdict.is_known) {
            (true, _) => "allowed",
            (false, false) => "refused",
            (false, true) => "in the baseline",
        };
        let mut line = format!("{}:{}: {word}: {}", verdict.file, verdict.line, verdict.subject());
        for (label, controls) in tallies(verdict.findings.iter()) {
            line += &format!("; {}: {controls}", label.to_lowercase());
        }
        writeln!(out, "{}", printable(&line))?;
    }
    summary(report, out)
}

fn group<'a>(verdict: &'a Checked, diagnostic: &'a Diagnostic) -> Group<'a> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let mut group = Group::with_title(
        level.primary_title(printable(&diagnostic.message)).id(diagnostic.control),
    );

    let excerpt = &diagnostic.excerpt;
    let caret =
        AnnotationKind::Primary.span(excerpt.marked.clone()).label(printable(&diagnostic.path));
    let mut snippet = Snippet::source(&excerpt.text).line_start(diagnostic.line).annotation(caret);
    let file = printable(&diagnostic.file);
    if excerpt.from_line_start {
        snippet = snippet.path(file);
    } else {
        group =
            group.element(Origin::path(file).line(diagnostic.line).char_column(diagnostic.column));
    }

    let subject = format!("in {}, at {}", verdict.subject(), verdict.policy);
    let notes = [&subject].into_iter().chain(&diagnostic.notes);
    // Only `fix` looks for the other overlays that use a file.
    let proviso = if verdict.root.is_some() { ", if it suits every overlay" } else { "" };
    let automatic = match diagnostic.fixable {
        true => format!(" `{} fix` does this{proviso}.", command_name::as_typed()),
        false => String::new(),
    };
    group
        .element(snippet)
        .elements(notes.map(|note| Level::NOTE.message(printable(note).into_owned())))
        .element(Level::HELP.message(format!("{}{automatic}", diagnostic.help)))
}

/// What was skipped, and then the counts.
fn summary(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for skipped in &report.skipped {
        writeln!(out, "{}", printable(&skipped.to_string()))?;
    }
    let workloads = || report.verdicts.iter().filter(|verdict| verdict.kind != exemption::KIND);
    let total = workloads().count();
    let allowed = workloads().filter(|verdict| verdict.allowed).count();
    let refused = total - allowed;
    write!(out, "Checked {}: {allowed} allowed, {refused} refused", counted(total, "workload"))?;
    match workloads().filter(|verdict| verdict.is_known).count() {
        0 => write!(out, ".")?,
        known => write!(out, " ({known} in the baseline).")?,
    }
    let others = [
        (report.verdicts.len() - total, "refused exemption"),
        (report.errors.len(), "unreadable input"),
    ];
    for (count, noun) in others.into_iter().filter(|(count, _)| *count > 0) {
        write!(out, " {}.", counted(count, noun))?;
    }
    if !report.skipped.is_empty() {
        write!(out, " {} skipped.", report.skipped.len())?;
    }
    writeln!(out, " Assumed Kubernetes {}.", report.release)?;

    let diagnostics = || report.diagnostics().map(|(_, found)| found);
    let known = by_control(report.known.iter().copied()).map(|all| ("In the baseline", all));
    for (label, controls) in tallies(diagnostics()).chain(known) {
        writeln!(out, "{label}: {controls}.")?;
    }
    match diagnostics().filter(|found| found.fixable).count() {
        0 => Ok(()),
        count => writeln!(
            out,
            "`{} fix` can fix {}.",
            command_name::as_typed(),
            counted(count, "finding")
        ),
    }
}

/// Each sort of finding that there is, with its controls. None is called an error here, which on
/// standard error and in JSON's `errors` is an input that cannot be read.
fn tallies<'a>(
    all: impl Iterator<Item = &'a Diagnostic> + Clone,
) -> impl Iterator<Item = (&'static str, String)> {
    let sort = |found: &Diagnostic| match (&found.exemption, found.severity) {
        (None, Severity::Error) => "Violations",
        (None, Severity::Warning) => "Warnings",
        (Some(_), _) => "Exempted",
    };
    ["Violations", "Warnings", "Exempted"].into_iter().filter_map(move |label| {
        let own = all.clone().filter(|found| sort(found) == label);
        Some((label, by_control(own.map(|found| found.control))?))
    })
}

/// Such as `3 runAsNonRoot, 1 privileged`.
fn by_control(controls: impl Iterator<Item = &'static str>) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    controls.for_each(|control| *counts.entry(control).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let parts = Vec::from_iter(counts.iter().map(|(control, count)| format!("{count} {control}")));
    (!parts.is_empty()).then(|| parts.join(", "))
}
