//! Ties the engine's findings about a workload to the lines of its manifest.

use std::borrow::Cow;
use std::collections::HashSet;

use super::context::Context;
use super::inputs::{self, Readable};
use crate::admission::{assess, produce};
use crate::checks::restricted::run_as_non_root;
use crate::checks::{Finding, Severity};
use crate::config::Config;
use crate::manifest::schema::{Stray, dotted};
use crate::manifest::{Error, Lines, Object, Span};
use crate::patch::Declined;
use crate::pod::{FieldPath, Platform, Segment, Workload, WorkloadKind};
use crate::report::check::{Diagnostic, Excerpt, UNKNOWN_FIELD, Verdict};
use crate::verdict::Judge;

pub struct Diagnoser<'a> {
    pub context: &'a Context,
    pub default_namespace: &'a str,
    /// The text that the objects were read from.
    pub lines: &'a Lines<'a>,
    /// Judge pods as they are after the patches.
    pub patched: bool,
}

impl Diagnoser<'_> {
    /// Gives nothing for an object that is no workload.
    pub fn verdict(&self, object: &Object) -> Result<Option<Verdict>, Error> {
        let namespace = object.namespace().unwrap_or(self.default_namespace);
        let judged =
            |readable| self.context.judging(namespace, |judge| self.judge(object, readable, judge));
        Ok(inputs::workload(object)?.map(judged))
    }

    fn judge(&self, object: &Object, readable: Readable, judge: &Judge) -> Verdict {
        let Readable { mut workload, strays } = readable;
        let config = self.context.snapshot.config();
        let cure = Cure::of(workload.clone(), config, judge);
        produce(&mut workload, self.patched, config, judge);
        let assessment = assess(&workload, config, judge);

        let mut findings: Vec<_> = strays.iter().map(|stray| self.stray(object, stray)).collect();
        let mut near_misses = assessment.near_misses.clone();
        let is_windows = Platform::of(&workload.pod, judge.topology).is_windows();
        for (finding, exemption) in assessment.findings() {
            let mut diagnostic = self.finding(object, &workload, finding);
            if let Some(help) = help_on_windows(finding, &workload).filter(|_| is_windows) {
                diagnostic.help = help.to_owned();
            }
            if let Some(exemption) = exemption {
                diagnostic.exemption = Some(exemption.name.clone());
            } else {
                diagnostic.fixable = cure.removes(finding);
                diagnostic.notes.extend(cure.declined_for(finding));
                diagnostic.notes.append(&mut near_misses);
            }
            findings.push(diagnostic);
        }
        findings.sort_by_key(|it| (it.line, it.column));
        Verdict {
            file: object.file.to_string(),
            line: object.position().line,
            kind: object.kind().to_owned(),
            namespace: judge.namespace.name.clone(),
            name: object.name().to_owned(),
            policy: assessment.standard.to_string(),
            allowed: assessment.is_allowed(),
            violation: assessment.violation.clone(),
            findings,
        }
    }

    fn finding(&self, object: &Object, workload: &Workload, finding: &Finding) -> Diagnostic {
        let span = locate(object, workload.kind, finding.path);
        Diagnostic {
            control: finding.control.name,
            severity: finding.severity,
            message: message(finding, workload),
            path: format!("{}{}", workload.kind.path_prefix(), finding.path),
            line: span.start.line,
            column: span.start.column,
            exemption: None,
            help: finding.control.fix.to_owned(),
            fixable: false,
            notes: Vec::new(),
            excerpt: Excerpt::new(self.lines, span),
        }
    }

    fn stray(&self, object: &Object, stray: &Stray) -> Diagnostic {
        let (span, key) =
            (object.locate(&stray.path), stray.path.last().map_or("", String::as_str));
        Diagnostic {
            control: UNKNOWN_FIELD.name,
            severity: Severity::Warning,
            message: format!(
                "the API server would drop the unknown field {key:?} ({})",
                stray.advice
            ),
            path: dotted(&stray.path),
            line: span.start.line,
            column: span.start.column,
            exemption: None,
            help: UNKNOWN_FIELD.fix.to_owned(),
            fixable: false,
            notes: Vec::new(),
            excerpt: Excerpt::new(self.lines, span),
        }
    }
}

/// The built-in's words name their field. plimsoll's own expect to follow it.
fn message(finding: &Finding, workload: &Workload) -> String {
    let message = finding.message(&workload.pod);
    match (finding.control.level, finding.path.segments().last()) {
        // These say nothing by themselves.
        (None, Some(Segment::Key("name" | "path"))) => format!("{}: {message}", finding.path),
        (None, Some(Segment::Key(field))) => format!("{field}: {message}"),
        _ => message,
    }
}

/// Where the usual help would add a field that Windows may not have.
fn help_on_windows(finding: &Finding, workload: &Workload) -> Option<&'static str> {
    if finding.control == &run_as_non_root::CONTROL {
        Some(
            "Set `securityContext.runAsNonRoot: true`, and `windowsOptions.runAsUserName: ContainerUser`.",
        )
    } else if finding.is_unset && workload.pod.spec.os.is_none() {
        Some(
            "Set `spec.os.name: windows`: from v1.25, restricted does not ask this of a Windows pod.",
        )
    } else {
        None
    }
}

/// Where a field of a workload's pod is written.
pub fn locate(object: &Object, kind: WorkloadKind, path: FieldPath) -> Span {
    object.locate(kind.locate(path).map(|segment| match segment {
        Segment::Key(key) => Cow::Borrowed(key),
        Segment::Index(index) => Cow::Owned(index.to_string()),
    }))
}

/// What the patches would make of a workload's findings.
struct Cure {
    remaining: HashSet<(&'static str, String)>,
    declined: Vec<Declined>,
}

impl Cure {
    fn of(mut workload: Workload, config: &Config, judge: &Judge) -> Self {
        let declined = produce(&mut workload, true, config, judge).declined;
        // `fix` edits the template itself.
        workload.forbidden.clear();
        let remaining =
            assess(&workload, config, judge).verdict.open.iter().map(identity).collect();
        Self { remaining, declined }
    }

    fn removes(&self, finding: &Finding) -> bool {
        !self.remaining.contains(&identity(finding))
    }

    fn declined_for(&self, finding: &Finding) -> impl Iterator<Item = String> {
        let related =
            |it: &&Declined| it.path.is_within(finding.path) || finding.path.is_within(it.path);
        self.declined.iter().filter(related).map(|it| it.reason.clone())
    }
}

fn identity(finding: &Finding) -> (&'static str, String) {
    (finding.control.name, finding.path.to_string())
}
