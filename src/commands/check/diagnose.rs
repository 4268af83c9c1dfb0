//! Ties the engine's findings about a workload to the lines of its manifest.

use std::cell::LazyCell;
use std::collections::HashSet;

use rayon::prelude::*;

use super::excerpt::Excerpt;
use super::report::{Checked, Diagnostic, EXEMPTION_LIMITS, Report, UNKNOWN_FIELD};
use crate::checks::restricted::run_as_non_root;
use crate::checks::{Control, Finding, Severity};
use crate::commands::setting::Setting;
use crate::context::Context;
use crate::evaluation::{Evaluation, evaluate};
use crate::exemption::Exemption;
use crate::input::manifest::schema::Stray;
use crate::input::manifest::{self, Decoded, Lines, Object};
use crate::input::repository::{InputFile, Inputs, Purpose, Readable, Root, Skipped, each_pod};
use crate::patch::{Declined, PatchKind};
use crate::pod::{Platform, Pod, Segment, Template, Unreadable, dotted};
use crate::snapshot::Kind;

#[derive(Clone, Copy)]
pub struct Diagnoser<'a> {
    pub setting: Setting<'a>,
    pub default_namespace: &'a str,
    /// Context pods as they are after the patches.
    pub patched: bool,
}

impl<'a> Diagnoser<'a> {
    /// Judges files, the documents within each, and roots side by side, and reports them in order.
    pub fn report(self, mut inputs: Inputs) -> Report {
        let files = inputs.files.par_iter_mut().filter(|it| it.purpose.is_read());
        let built = inputs.roots.par_iter().flat_map(|root| {
            root.objects.par_iter().map(|object| {
                let mut report = self.empty();
                self.within(root).add(&mut report, object, Purpose::Resource, &Lines::new("", 1));
                report
            })
        });
        let all = files.map(|file| self.file(file)).chain(built);
        let unjudged = Report { errors: inputs.errors, skipped: inputs.skipped, ..self.empty() };
        let mut report = all.reduce(|| self.empty(), Report::joined).joined(unjudged);
        report.sort_unjudged();
        report
    }

    fn empty(self) -> Report {
        Report::new(self.setting.snapshot.release())
    }

    pub fn within(self, root: &'a Root) -> Self {
        Self { setting: self.setting.within(root), ..self }
    }

    fn file(self, file: &mut InputFile) -> Report {
        match file.source.contents() {
            Ok(bytes) => self.text(file.source.name(), file.purpose, &Decoded::new(&bytes).content),
            Err(error) => Report { errors: vec![error], ..self.empty() },
        }
    }

    pub fn text(self, file: &std::sync::Arc<str>, purpose: Purpose, text: &str) -> Report {
        let judge = |mut report: Report, (first_line, document)| {
            let lines = Lines::new(document, first_line);
            manifest::read_text(file, first_line, document, |read| match read {
                Ok(object) => self.add(&mut report, &object, purpose, &lines),
                Err(error) => report.errors.push(error),
            });
            report
        };
        let documents: Vec<_> = manifest::split_documents(text).collect();
        documents
            .into_par_iter()
            .fold(|| self.empty(), judge)
            .reduce(|| self.empty(), Report::joined)
    }

    /// `lines` is the text that the object was read from.
    pub fn add(self, report: &mut Report, object: &Object, purpose: Purpose, lines: &Lines) {
        if let Some(skipped) = purpose.passes_over(object, self.default_namespace) {
            return report.skipped.push(skipped);
        }
        if Kind::of(&object.value) == Some(Kind::Exemption) {
            return report.verdicts.extend(self.past_limits(Manifest { object, lines }));
        }
        let (namespace, mut verdict) = (object.namespace().unwrap_or(self.default_namespace), None);
        let read = each_pod(object, self.setting.snapshot.config(), |readable| {
            let context = self.setting.context(namespace);
            let verdict = verdict.get_or_insert_with(|| blank(object, &context));
            self.judge(Manifest { object, lines }, readable, context, verdict);
        });
        match read {
            Ok(None) => report.verdicts.extend(verdict),
            Ok(Some(why)) => {
                report.skipped.push(Skipped::object(object, self.default_namespace, why))
            }
            Err(error) => report.errors.push(error),
        }
    }

    /// The refusal of an exemption. One that cannot be read has been reported already.
    fn past_limits(self, manifest: Manifest) -> Option<Checked> {
        let Setting { snapshot, now, .. } = self.setting;
        let exemption = Exemption::from_value(&manifest.object.value).ok()?;
        let breaches = exemption.breaches(&snapshot.config().exemption_limits, now);
        let diagnostic = |breach: &Unreadable| {
            let path = Vec::from_iter(breach.path.split('.').map(str::to_owned));
            let at = manifest.at(&path, &EXEMPTION_LIMITS, breach.cause.clone());
            Diagnostic { severity: Severity::Error, path: breach.path.clone(), ..at }
        };
        Some(Checked {
            namespace: String::new(),
            policy: EXEMPTION_LIMITS.name.to_owned(),
            violation: Some(breaches.first()?.to_string()),
            allowed: false,
            findings: breaches.iter().map(diagnostic).collect(),
            ..blank(manifest.object, &self.setting.context(self.default_namespace))
        })
    }

    /// Adds one of the object's pods to its verdict.
    fn judge(
        self,
        manifest: Manifest,
        readable: Readable,
        context: Context,
        checked: &mut Checked,
    ) {
        let Readable { template, workload, strays } = readable;
        let cure = LazyCell::new({
            let workload = workload.clone();
            || Cure::of(&evaluate(workload, context.with_patches()))
        });
        let asked = if self.patched { context.with_patches() } else { context.as_written() };
        let evaluation = evaluate(workload, asked);
        checked.findings.extend(strays.iter().map(|stray| manifest.stray(stray)));
        let mut shown = HashSet::new();
        for verdict in evaluation.verdicts() {
            let (pod, violation) = (verdict.pod, verdict.violation());
            checked.allowed &= verdict.is_allowed();
            let mut hints = Vec::from_iter(
                violation.iter().flat_map(|it| &it.hints).map(|hint| hint.sentence.clone()),
            );
            let is_windows = Platform::of(pod, verdict.context.snapshot).is_windows();
            for (finding, exemption) in verdict.findings(violation.as_ref()) {
                // Of a DaemonSet's Windows pod, only what would have that one alone refused.
                let is_news = shown.insert((finding.control.name, finding.path))
                    && finding.severity == Severity::Error;
                if verdict.windows_node.is_some() && !is_news {
                    continue;
                }
                let mut diagnostic = manifest.finding(template, pod, finding);
                if let Some(help) = help_on_windows(finding, pod).filter(|_| is_windows) {
                    diagnostic.help = help.to_owned();
                }
                let on_windows = |node| format!("this is about the pod for Windows node {node:?}");
                diagnostic.notes.extend(verdict.windows_node.map(on_windows));
                if let Some(exemption) = exemption {
                    diagnostic.exemption = Some(exemption.name.clone());
                } else {
                    diagnostic.fixable =
                        cure.removes(finding) && manifest.is_editable(template, finding);
                    diagnostic.notes.extend(cure.declined_for(finding));
                    diagnostic.notes.append(&mut hints);
                }
                checked.findings.push(diagnostic);
            }
            if let Some(violation) = violation.filter(|_| checked.violation.is_none()) {
                checked.policy = violation.standard.to_string();
                checked.violation = Some(violation.words);
            }
        }
        checked
            .findings
            .sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    }
}

fn blank(object: &Object, context: &Context) -> Checked {
    Checked {
        file: object.file.to_string(),
        line: object.position().line,
        root: object.origin.as_ref().map(|it| it.root.to_string()),
        kind: object.kind().to_owned(),
        namespace: context.namespace.name.clone(),
        name: object.name().to_owned(),
        policy: context.namespace.enforced().to_string(),
        allowed: true,
        violation: None,
        findings: Vec::new(),
    }
}

/// An object, and the text that it was read from.
#[derive(Clone, Copy)]
struct Manifest<'a> {
    object: &'a Object,
    lines: &'a Lines<'a>,
}

impl Manifest<'_> {
    fn finding(self, template: &Template, pod: &Pod, finding: &Finding) -> Diagnostic {
        let cause = template.cause_of(finding.path);
        let added = cause.map(|_| "its controller adds this to the pod".to_owned());
        Diagnostic {
            severity: finding.severity,
            path: cause.map_or_else(|| template.spell(finding.path), dotted),
            notes: added.into_iter().collect(),
            ..self.at(&template.locate(finding.path), finding.control, message(finding, pod))
        }
    }

    fn stray(self, stray: &Stray) -> Diagnostic {
        let (key, advice) = (stray.path.last().map_or("", String::as_str), &stray.advice);
        let message = format!("the API server would drop the unknown field {key:?} ({advice})");
        Diagnostic { path: dotted(&stray.path), ..self.at(&stray.path, &UNKNOWN_FIELD, message) }
    }

    fn at(self, path: &[String], control: &'static Control, message: String) -> Diagnostic {
        let place = self.object.place(path);
        Diagnostic {
            control: control.name,
            severity: Severity::Warning,
            message,
            path: String::new(),
            file: place.file.to_string(),
            line: place.span.start.line,
            column: place.span.start.column,
            exemption: None,
            help: control.fix.to_owned(),
            fixable: false,
            notes: Vec::new(),
            excerpt: match place.page {
                Some(page) => Excerpt::new(&page.lines(), place.span),
                None => Excerpt::new(self.lines, place.span),
            },
        }
    }

    /// Whether `fix` may edit the text that holds a field: never a patch or a chart's template.
    fn is_editable(self, template: &Template, finding: &Finding) -> bool {
        let (built, path) = (&self.object.value, LazyCell::new(|| template.locate(finding.path)));
        let is_in_resource = |origin: &manifest::Origin| {
            !origin.is_rendered
                && origin.path_in_base(built, &path).is_some()
                && origin.overwriter(built, &path).is_none()
        };
        template.cause_of(finding.path).is_none()
            && self.object.origin.as_deref().is_none_or(is_in_resource)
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

/// Where the usual help would add a field that Windows may not have.
fn help_on_windows(finding: &Finding, pod: &Pod) -> Option<&'static str> {
    if finding.control == &run_as_non_root::CONTROL {
        Some(
            "Set `securityContext.runAsNonRoot: true`, and `windowsOptions.runAsUserName: ContainerUser`.",
        )
    } else if finding.is_unset && pod.spec.os.is_none() {
        Some(
            "Set `spec.os.name: windows`: from v1.25, restricted does not ask this of a Windows pod.",
        )
    } else {
        None
    }
}

/// What the patches would make of a workload's findings.
struct Cure {
    remaining: HashSet<(&'static str, String)>,
    declined: Vec<Declined>,
}

impl Cure {
    fn of(patched: &Evaluation) -> Self {
        let mut cure = Self { remaining: HashSet::new(), declined: Vec::new() };
        for verdict in patched.verdicts() {
            let violation = verdict.violation();
            let open = verdict.findings(violation.as_ref()).filter(|(_, by)| by.is_none());
            // A patch cannot take a field out of the template, but `fix` does.
            let removals =
                verdict.patch.changes.iter().filter(|it| it.kind == PatchKind::RemoveForeignField);
            let removed: HashSet<String> = removals.map(|it| it.path.to_string()).collect();
            let open = open.map(|(finding, _)| identity(finding));
            cure.remaining.extend(open.filter(|(_, path)| !removed.contains(path)));
            let is_new =
                |it: &&Declined| verdict.windows_node.is_none() || !cure.declined.contains(it);
            let declined: Vec<_> = verdict.patch.declined.iter().filter(is_new).cloned().collect();
            cure.declined.extend(declined);
        }
        cure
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
