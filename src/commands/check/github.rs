//! Workflow commands, which GitHub Actions shows as annotations on a pull request.

use std::io::{self, Write};

use super::diagnostic::severity_name;
use super::report::Report;
use crate::commands::output::terminal::printable;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (verdict, found) in report.diagnostics().filter(|(_, found)| found.exemption.is_none()) {
        writeln!(
            out,
            "::{} file={},line={},col={},endColumn={},title={}::{}",
            severity_name(found.severity),
            property(&found.file),
            found.line,
            found.column,
            found.excerpt.end_column(),
            property(found.control),
            message(&verdict.sentence(found)),
        )?;
    }
    for error in &report.errors {
        let place = error.position.map(|at| format!(",line={},col={}", at.line, at.column));
        let place = property(&error.file) + &place.unwrap_or_default();
        writeln!(out, "::error file={place},title=Unreadable input::{}", message(&error.cause))?;
    }
    for skipped in &report.skipped {
        let file = property(&skipped.file);
        let text = message(&skipped.sentence());
        writeln!(out, "::notice file={file},line={},title=Skipped::{text}", skipped.line)?;
    }
    Ok(())
}

fn message(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}
