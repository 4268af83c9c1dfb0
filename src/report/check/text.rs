//! Diagnostics as a compiler prints them.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Report, Verdict};
use crate::checks::Severity;
use crate::report::counted;
use crate::report::terminal::printable;

/// Writes with colours, which the caller drops where they do not belong.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let renderer = Renderer::styled();
    for (verdict, diagnostic) in report.diagnostics() {
        if diagnostic.exemption.is_none() {
            writeln!(out, "{}\n", renderer.render(&[group(verdict, diagnostic)]))?;
        }
    }
    summary(report, out)
}

fn group<'a>(verdict: &'a Verdict, diagnostic: &'a Diagnostic) -> Group<'a> {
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
    let file = printable(&verdict.file);
    if excerpt.from_line_start {
        snippet = snippet.path(file);
    } else {
        group =
            group.element(Origin::path(file).line(diagnostic.line).char_column(diagnostic.column));
    }

    let subject = format!("in {}, at {}", verdict.subject(), verdict.policy);
    let notes = [&subject].into_iter().chain(&diagnostic.notes);
    let automatic = if diagnostic.fixable { " `plimsoll fix` does this." } else { "" };
    group
        .element(snippet)
        .elements(notes.map(|note| Level::NOTE.message(printable(note).into_owned())))
        .element(Level::HELP.message(format!("{}{automatic}", printable(&diagnostic.help))))
}

fn summary(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let count = |wanted: &dyn Fn(&Diagnostic) -> bool| {
        report.diagnostics().filter(|(_, it)| wanted(it)).count()
    };
    let (total, refused) = (report.verdicts.len(), report.refused());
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
        (report.errors.len(), "unreadable input"),
    ];
    let tallies: Vec<_> =
        tallies.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| counted(n, noun)).collect();
    if !tallies.is_empty() {
        write!(out, " {}.", tallies.join(", "))?;
    }
    writeln!(out)?;
    match count(&|it| it.fixable) {
        0 => Ok(()),
        fixable => writeln!(out, "`plimsoll fix` can fix {}.", counted(fixable, "finding")),
    }
}
