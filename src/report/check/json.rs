//! The JSON format.

use std::io::{self, Write};

use serde::Serialize;

use super::{Report, Verdict};

#[derive(Serialize)]
struct Document<'a> {
    results: &'a [Verdict],
    errors: Vec<Unreadable<'a>>,
}

#[derive(Serialize)]
struct Unreadable<'a> {
    file: &'a str,
    line: Option<usize>,
    column: Option<usize>,
    message: &'a str,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let errors = report.errors.iter().map(|error| Unreadable {
        file: &error.file,
        line: error.position.map(|at| at.line),
        column: error.position.map(|at| at.column),
        message: &error.cause,
    });
    let document = Document { results: &report.verdicts, errors: errors.collect() };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
