//! Diagnostics as a compiler prints them.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use rayon::prelude::*;

use super::report::{Checked, Diagnostic, Report};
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
        let open = verdict.findings.iter().filter(|it| it.exemption.is_none());
        open.map(|it| renderer.render(&[group(verdict, it)]) + "\n\n").collect()
    };
    for batch in report.verdicts.chunks(BATCH) {
        let rendered: Vec<String> = batch.par_iter().map(render).collect();
        rendered.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    for skipped in &report.skipped {
        writeln!(out, "{}", printable(&skipped.to_string()))?;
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
        .element(Level::HELP.message(format!("{}{automatic}", printable(&diagnostic.help))))
}

fn summary(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let count = |wanted: &dyn Fn(&Diagnostic) -> bool| {
        report.diagnostics().filter(|(_, it)| wanted(it)).count()
    };
    let past_limits = report.verdicts.iter().filter(|it| it.kind == exemption::KIND).count();
    let (total, refused) = (report.verdicts.len() - past_limits, report.refused() - past_limits);
    write!(
        out,
        "Checked {}: {} allowed, {refused} refused.",
        counted(total, "workload"),
        total - refused
    )?;
    let tallies = [
        (count(&|it| it.is_open(Severity::Error)), "error"),
        (count(&|it| it.is_open(Severity::Warning)), "warning"),
        (count(&|it| it.exemption.is_some()), "exempted finding"),
        (past_limits, "refused exemption"),
        (report.errors.len(), "unreadable input"),
    ];
    let mut tallies: Vec<_> =
        tallies.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| counted(n, noun)).collect();
    if !report.skipped.is_empty() {
        tallies.push(format!("{} skipped", report.skipped.len()));
    }
    if !tallies.is_empty() {
        write!(out, " {}.", tallies.join(", "))?;
    }
    writeln!(out, " Assumed Kubernetes {}.", report.release)?;
    match count(&|it| it.fixable) {
        0 => Ok(()),
        fixable => {
            writeln!(
                out,
                "`{} fix` can fix {}.",
                command_name::as_typed(),
                counted(fixable, "finding")
            )
        }
    }
}
