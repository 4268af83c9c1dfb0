//! The JSON format.

use std::io::{self, Write};

use serde::Serialize;

use super::report::{Checked, Report};
use crate::input::repository::Skipped;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    results: &'a [Checked],
    errors: Vec<UnreadInput<'a>>,
    skipped: &'a [Skipped],
    kube_version: String,
}

#[derive(Serialize)]
struct UnreadInput<'a> {
    file: &'a str,
    line: Option<usize>,
    column: Option<usize>,
    message: &'a str,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let errors = report.errors.iter().map(|error| UnreadInput {
        file: &error.file,
        line: error.position.map(|at| at.line),
        column: error.position.map(|at| at.column),
        message: &error.cause,
    });
    let document = Document {
        results: &report.verdicts,
        errors: errors.collect(),
        skipped: &report.skipped,
        kube_version: report.release.to_string(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
