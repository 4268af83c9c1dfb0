//! JUnit XML: a test case for each workload, each unreadable input and each skipped object.

use std::collections::HashMap;
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::diagnostic::severity_name;
use super::report::{Checked, Report};
use crate::checks::Severity;
use crate::commands::output::terminal::printable;

type Xml<'a> = Writer<&'a mut dyn Write>;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let tests = report.verdicts.len() + report.errors.len() + report.skipped.len();
    let totals = [
        ("name", "plimsoll"),
        ("tests", &tests.to_string()),
        ("failures", &report.refused().to_string()),
        ("errors", &report.errors.len().to_string()),
        ("skipped", &report.skipped.len().to_string()),
    ];
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    parent(&mut xml, "testsuites", &totals, |xml| {
        parent(xml, "testsuite", &totals, |xml| cases(xml, report))
    })?;
    writeln!(xml.into_inner())
}

fn cases(xml: &mut Xml, report: &Report) -> io::Result<()> {
    // CI systems keep only one case of a name.
    let mut seen = HashMap::new();
    let mut distinct =
        |name: String| match *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1)
        {
            1 => name,
            count => format!("{name} ({count})"),
        };
    for verdict in &report.verdicts {
        let name = distinct(verdict.subject());
        let line = verdict.line.to_string();
        let attributes = [&case(&name, &verdict.file)[..], &[("line", &line)]].concat();
        parent(xml, "testcase", &attributes, |xml| findings(xml, verdict))?;
    }
    for error in &report.errors {
        let line = error.position.map(|at| format!(" at line {}", at.line));
        let name = distinct(format!("input{}", line.unwrap_or_default()));
        parent(xml, "testcase", &case(&name, &error.file), |xml| {
            leaf(xml, "error", &[("message", &error.cause)], &[error.to_string()])
        })?;
    }
    for skipped in &report.skipped {
        let name = distinct(format!("{} {}/{}", skipped.kind, skipped.namespace, skipped.name));
        parent(xml, "testcase", &case(&name, &skipped.file), |xml| {
            leaf(xml, "skipped", &[("message", &skipped.reason)], &[])
        })?;
    }
    Ok(())
}

fn case<'a>(name: &'a str, file: &'a str) -> [(&'a str, &'a str); 3] {
    [("name", name), ("classname", file), ("file", file)]
}

fn findings(xml: &mut Xml, verdict: &Checked) -> io::Result<()> {
    let open = |severity| verdict.findings.iter().filter(move |found| found.is_open(severity));
    let lines = |severity| {
        let label = severity_name(severity);
        Vec::from_iter(open(severity).map(|found| {
            format!("{}: {label}[{}]: {}", found.place(), found.control, verdict.sentence(found))
        }))
    };
    if verdict.fails() {
        let first = open(Severity::Error).next().map(|found| &found.message);
        let message = verdict.violation.as_ref().or(first).map_or("", String::as_str);
        let attributes = [("type", verdict.policy.as_str()), ("message", message)];
        leaf(xml, "failure", &attributes, &lines(Severity::Error))?;
    }
    match &lines(Severity::Warning)[..] {
        [] => Ok(()),
        warnings => leaf(xml, "system-out", &[], warnings),
    }
}

fn parent(
    xml: &mut Xml,
    name: &str,
    attributes: &[(&str, &str)],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let mut element = xml.create_element(name);
    for (key, value) in attributes {
        // XML cannot hold most control characters, not even escaped.
        element = element.with_attribute((*key, &*printable(value)));
    }
    element.write_inner_content(content).map(drop)
}

fn leaf(
    xml: &mut Xml,
    name: &str,
    attributes: &[(&str, &str)],
    lines: &[String],
) -> io::Result<()> {
    let text = Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n");
    parent(xml, name, attributes, |xml| xml.write_event(Event::Text(BytesText::new(&text))))
}
