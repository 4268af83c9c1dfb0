//! JUnit XML: a test case for each workload, each unreadable input and each skipped object.

use std::collections::HashMap;
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::report::{Checked, Report, severity_name};
use crate::checks::Severity;
use crate::commands::output::terminal::printable;
use crate::input::manifest;
use crate::input::repository::Skipped;
// XML cannot hold most control characters, not even escaped.

type Xml<'a> = Writer<&'a mut dyn Write>;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (errors, skipped) = (report.errors.len(), report.skipped.len());
    let [tests, failures, errors, skipped] =
        [report.verdicts.len() + errors + skipped, report.refused(), errors, skipped]
            .map(|it| it.to_string());
    let totals = [
        ("name", "plimsoll"),
        ("tests", &tests),
        ("failures", &failures),
        ("errors", &errors),
        ("skipped", &skipped),
    ];
    // CI systems keep only one case of a name.
    let mut seen = HashMap::new();
    let mut distinct = |name: String| {
        let name = printable(&name).into_owned();
        match *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name,
            count => format!("{name} ({count})"),
        }
    };

    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        xml.create_element("testsuite").with_attributes(totals).write_inner_content(|xml| {
            for verdict in &report.verdicts {
                workload(xml, &distinct(verdict.subject()), verdict)?;
            }
            for error in &report.errors {
                let line = error.position.map(|at| format!(" at line {}", at.line));
                unreadable(xml, &distinct(format!("input{}", line.unwrap_or_default())), error)?;
            }
            for it in &report.skipped {
                unjudged(xml, &distinct(format!("{} {}/{}", it.kind, it.namespace, it.name)), it)?;
            }
            Ok(())
        })?;
        Ok(())
    })?;
    writeln!(xml.into_inner())
}

fn workload(xml: &mut Xml, name: &str, verdict: &Checked) -> io::Result<()> {
    let (file, line) = (printable(&verdict.file), verdict.line.to_string());
    let attributes = [("name", name), ("classname", &file), ("file", &file), ("line", &line)];
    let (errors, warnings) =
        (listing(verdict, Severity::Error), listing(verdict, Severity::Warning));
    let case = xml.create_element("testcase").with_attributes(attributes);
    if verdict.allowed && warnings.is_empty() {
        return case.write_empty().map(drop);
    }
    case.write_inner_content(|xml| {
        if !verdict.allowed {
            let first = verdict.findings.iter().find(|it| it.is_open(Severity::Error));
            let message = verdict.violation.as_ref().or(first.map(|it| &it.message));
            let message = printable(message.map_or("", String::as_str));
            xml.create_element("failure")
                .with_attributes([("type", verdict.policy.as_str()), ("message", &message)])
                .write_text_content(BytesText::new(&errors))?;
        }
        if !warnings.is_empty() {
            xml.create_element("system-out").write_text_content(BytesText::new(&warnings))?;
        }
        Ok(())
    })
    .map(drop)
}

fn listing(verdict: &Checked, severity: Severity) -> String {
    let lines = verdict.findings.iter().filter(|it| it.is_open(severity)).map(|it| {
        let place = it.place();
        let line = format!(
            "{place}: {}[{}]: {}",
            severity_name(severity),
            it.control,
            it.sentence(verdict)
        );
        printable(&line).into_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn unreadable(xml: &mut Xml, name: &str, error: &manifest::Error) -> io::Result<()> {
    let (file, shown) = (printable(&error.file), error.to_string());
    xml.create_element("testcase")
        .with_attributes([("name", name), ("classname", &file), ("file", &file)])
        .write_inner_content(|xml| {
            xml.create_element("error")
                .with_attribute(("message", &*printable(&error.cause)))
                .write_text_content(BytesText::new(&printable(&shown)))
                .map(drop)
        })
        .map(drop)
}

fn unjudged(xml: &mut Xml, name: &str, skipped: &Skipped) -> io::Result<()> {
    let (file, reason) = (printable(&skipped.file), printable(&skipped.reason));
    xml.create_element("testcase")
        .with_attributes([("name", name), ("classname", &file), ("file", &file)])
        .write_inner_content(|xml| {
            xml.create_element("skipped")
                .with_attribute(("message", &*reason))
                .write_empty()
                .map(drop)
        })
        .map(drop)
}
