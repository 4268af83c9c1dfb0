//! JUnit XML: a test case for each workload, and one in error for each unreadable input.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Report, Verdict, severity_name};
use crate::checks::Severity;
use crate::manifest;
// XML cannot hold most control characters, not even escaped.
use crate::report::terminal::printable;

type Xml<'a> = Writer<&'a mut dyn Write>;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let tests = (report.verdicts.len() + report.errors.len()).to_string();
    let (failures, errors) = (report.refused().to_string(), report.errors.len().to_string());
    let totals =
        [("name", "plimsoll"), ("tests", &tests), ("failures", &failures), ("errors", &errors)];

    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        xml.create_element("testsuite").with_attributes(totals).write_inner_content(|xml| {
            report.verdicts.iter().try_for_each(|verdict| workload(xml, verdict))?;
            report.errors.iter().try_for_each(|error| unreadable(xml, error))
        })?;
        Ok(())
    })?;
    writeln!(xml.into_inner())
}

fn workload(xml: &mut Xml, verdict: &Verdict) -> io::Result<()> {
    let (subject, file, line) =
        (verdict.subject(), printable(&verdict.file), verdict.line.to_string());
    let attributes =
        [("name", &*printable(&subject)), ("classname", &file), ("file", &file), ("line", &line)];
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

fn listing(verdict: &Verdict, severity: Severity) -> String {
    let lines = verdict.findings.iter().filter(|it| it.is_open(severity)).map(|it| {
        let place = format!("{}:{}:{}", verdict.file, it.line, it.column);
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

fn unreadable(xml: &mut Xml, error: &manifest::Error) -> io::Result<()> {
    let (file, shown) = (printable(&error.file), error.to_string());
    let name = error.position.map_or("input".to_owned(), |at| format!("input at line {}", at.line));
    xml.create_element("testcase")
        .with_attributes([("name", name.as_str()), ("classname", &file), ("file", &file)])
        .write_inner_content(|xml| {
            xml.create_element("error")
                .with_attribute(("message", &*printable(&error.cause)))
                .write_text_content(BytesText::new(&printable(&shown)))
                .map(drop)
        })
        .map(drop)
}
