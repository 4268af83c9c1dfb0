//! One finding, at its place in a file and in words for its reader.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::controls::{DUPLICATE_KEY, UNKNOWN_FIELD};
use super::excerpt::Excerpt;
use crate::checks::hardened::{read_only_root, root_group};
use crate::checks::restricted::{privilege_escalation, run_as_non_root};
use crate::checks::{Control, Finding, Severity};
use crate::evaluation::Verdict;
use crate::exemption::Cause;
use crate::input::manifest::schema::Stray;
use crate::input::manifest::{Duplicate, Object, Origin, Position};
use crate::pod::{Platform, Pod, Segment, Template, dotted};
use crate::standard::Level;

/// The field names are the keys of the JSON format.
#[derive(Serialize)]
pub struct Diagnostic {
    pub control: &'static str,
    #[serde(serialize_with = "serialize_severity")]
    pub severity: Severity,
    pub message: String,
    pub path: String,
    /// The workload's own, unless a patch set the field.
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The exemption that excuses it.
    pub exemption: Option<String>,
    /// What to change.
    pub help: &'static str,
    /// Whether `plimsoll fix` makes that change, unless another overlay stands in its way.
    pub fixable: bool,
    /// More that the reader should know, such as why an exemption missed.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub excerpt: Excerpt,
    /// Several, if it is the one cause of several findings.
    #[serde(skip)]
    pub offences: Vec<Offence>,
}

/// What a finding is about, wherever it is written.
#[derive(Clone, Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offence {
    container: Option<String>,
    control: String,
    value: Option<String>,
}

impl fmt::Display for Offence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.control)?;
        self.value.iter().try_for_each(|value| write!(out, " {value:?}"))?;
        self.container.iter().try_for_each(|name| write!(out, " in container {name:?}"))
    }
}

impl Diagnostic {
    /// About the field at `path` in the object.
    pub fn warning(
        object: &Object,
        path: &[String],
        control: &'static Control,
        message: String,
    ) -> Self {
        let place = object.place(path);
        let mut excerpt = Excerpt::new(place.span);
        if let Some(page) = place.page {
            excerpt.fill(&page.lines(), Position { line: 1, column: 1 });
        }
        let value = path.last().cloned();
        Self {
            control: control.name,
            severity: Severity::Warning,
            message,
            path: dotted(path),
            file: place.file.to_string(),
            line: place.span.start.line,
            column: place.span.start.column,
            exemption: None,
            help: control.fix,
            fixable: false,
            notes: Vec::new(),
            excerpt,
            offences: vec![Offence { container: None, control: control.name.into(), value }],
        }
    }

    pub fn finding(
        object: &Object,
        template: &Template,
        verdict: &Verdict,
        finding: &Finding,
    ) -> Self {
        let pod = verdict.pod;
        let offence = Offence {
            container: finding.container().map(|at| pod.container(at).name.to_string()),
            control: finding.control.name.into(),
            value: finding.value.as_deref().map(str::to_owned),
        };
        let path = template.locate(finding.path);
        let mut diagnostic = Self {
            severity: finding.severity,
            offences: vec![offence],
            ..Self::warning(object, &path, finding.control, message(finding, pod))
        };
        if let Some(addition) = template.addition_with(finding.path) {
            diagnostic.notes.push("its controller adds this".into());
            diagnostic.help = addition.help;
        } else {
            diagnostic.path = template.spell(finding.path);
            if Platform::of(pod, verdict.context.snapshot).is_windows() {
                diagnostic.help = help_on_windows(finding, pod);
            } else if finding.control == &privilege_escalation::CONTROL
                && is_privileged(finding, pod)
            {
                diagnostic.help = "Remove `privileged` and SYS_ADMIN before you set this to false, or have it exempted with them.";
            }
        }
        let is_untraced =
            |origin: &Origin| origin.is_rendered && origin.base.written.kind() != object.kind();
        if object.origin.as_deref().is_some_and(is_untraced) {
            diagnostic
                .notes
                .push("a chart renders this field, so change it through the chart's values".into());
        }
        let on_windows = |node| format!("this is about the pod for Windows node {node:?}");
        diagnostic.notes.extend(verdict.windows_node.map(on_windows));
        diagnostic
    }

    /// One in the place of all the findings that an exemption would excuse, but for this cause.
    pub fn cause(
        object: &Object,
        template: &Template,
        sentence: &str,
        cause: &Cause,
        effects: Vec<Self>,
    ) -> Option<Self> {
        let controls = BTreeSet::from_iter(effects.iter().map(|effect| effect.control));
        let controls = Vec::from_iter(controls).join(", ");
        let offences = effects.iter().flat_map(|effect| effect.offences.clone()).collect();
        let first = effects.into_iter().next()?;
        let (place, state) = match cause.field {
            Some(field) => {
                let control = Control::named(first.control)?;
                let at = Self::warning(object, &template.locate(field), control, String::new());
                (Self { severity: first.severity, ..at }, "without the exemption")
            }
            None => (first, "with the exemption expired"),
        };
        Some(Self {
            message: sentence.to_owned(),
            help: cause.help,
            fixable: false,
            notes: vec![format!("{state}, the pod is refused for {controls}")],
            offences,
            ..place
        })
    }

    pub fn stray(object: &Object, Stray { path, advice }: &Stray) -> Self {
        let key = path.last().map_or("", String::as_str);
        let message = format!("the API server would drop the unknown field {key:?} ({advice})");
        Self::warning(object, path, &UNKNOWN_FIELD, message)
    }

    pub fn duplicate(object: &Object, Duplicate { path, lost }: &Duplicate) -> Self {
        let key = path.last().map_or("", String::as_str);
        // The lines of what a program printed are in no file.
        let earlier = match object.origin {
            Some(_) => "the earlier one".to_owned(),
            None => format!("the one at line {}", lost.line),
        };
        let message = format!("duplicate key {key:?}: only the last counts, and {earlier} is lost");
        Self::warning(object, path, &DUPLICATE_KEY, message)
    }

    pub fn is_open(&self, severity: Severity) -> bool {
        self.severity == severity && self.exemption.is_none()
    }

    pub fn place(&self) -> String {
        format!("{}:{}:{}", self.file, self.line, self.column)
    }

    pub fn order(&self) -> (&str, Position) {
        (&self.file, self.excerpt.span.start)
    }
}

/// The built-in's words name their field. plimsoll's own expect to follow it.
fn message(finding: &Finding, pod: &Pod) -> String {
    let message = finding.message(pod);
    match (finding.control.level, finding.path.segments().last()) {
        // These say nothing by themselves.
        (None, Some(Segment::Key("name" | "path"))) => format!("{}: {message}", finding.path),
        (None, Some(Segment::Key(field))) => format!("{field}: {message}"),
        _ => message,
    }
}

fn is_privileged(finding: &Finding, pod: &Pod) -> bool {
    let security = finding.container().map(|at| pod.container(at).security());
    security.is_some_and(|own| own.privileged == Some(true) || own.adds_any(&["SYS_ADMIN"]))
}

/// The usual help may add a field that Windows may not have.
fn help_on_windows(finding: &Finding, pod: &Pod) -> &'static str {
    let is_undeclared = finding.is_unset && pod.spec.os.is_none();
    if finding.control == &run_as_non_root::CONTROL {
        "Set `securityContext.runAsNonRoot: true`, and `windowsOptions.runAsUserName: ContainerUser`."
    } else if is_undeclared && finding.control.level != Some(Level::Hardened) {
        "Set `spec.os.name: windows`: from v1.25, restricted does not ask this of a Windows pod."
    } else if [&read_only_root::CONTROL, &root_group::CONTROL].contains(&finding.control) {
        "Set `spec.os.name: windows`: hardened does not ask this of a Windows pod."
    } else {
        finding.control.fix
    }
}

pub fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

fn serialize_severity<S: serde::Serializer>(severity: &Severity, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(severity_name(*severity))
}
