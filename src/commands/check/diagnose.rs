//! Judges each workload of the inputs.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::controls::{ASSUMED_VERSION, EXEMPTION_LIMITS};
use super::diagnostic::Diagnostic;
use super::excerpt;
use super::fixable::Fixable;
use super::report::{Checked, Outcome, Report};
use crate::checks::Severity;
use crate::commands::setting::Setting;
use crate::context::Context;
use crate::evaluation::{Evaluation, evaluate};
use crate::exemption::{Exemption, Hint};
use crate::input::manifest::{Object, Source};
use crate::input::repository::{Inputs, Purpose, Readable, Root, Skipped, each_pod};
use crate::pod::{Template, Unreadable, Workload};
use crate::snapshot::Kind;
use crate::standard::Release;

/// The oldest Kubernetes that plimsoll supports.
const OLDEST: Release = Release(30);

/// Which pods are judged as they are after the patches.
#[derive(Clone, Copy)]
pub enum Patches {
    Never,
    /// Those whose Namespace is among the inputs, and gets patches.
    WhereManaged,
    Always,
}

#[derive(Clone, Copy)]
pub struct Diagnoser<'a> {
    pub setting: Setting<'a>,
    pub default_namespace: &'a str,
    pub patches: Patches,
    /// Nobody said which version of Kubernetes the cluster has.
    pub assumes_release: bool,
}

impl<'a> Diagnoser<'a> {
    pub fn new(setting: Setting<'a>, default_namespace: &'a str) -> Self {
        Self { setting, default_namespace, patches: Patches::WhereManaged, assumes_release: false }
    }

    pub fn within(self, root: &'a Root) -> Self {
        Self { setting: self.setting.within(root), ..self }
    }

    /// Judges files, the documents within each, and roots side by side, and reports them in order.
    pub fn report(self, mut inputs: Inputs) -> Report {
        let files = inputs.files.par_iter_mut().filter(|file| file.purpose.is_read());
        let read = files.flat_map_iter(|file| self.file(&mut file.source, file.purpose));
        let built = inputs.roots.par_iter().flat_map(|root| {
            let judge = move |object| self.within(root).judge(object, Purpose::Resource);
            root.objects.par_iter().filter_map(judge)
        });
        let mut report = Report::new(self.setting.snapshot.release());
        report.extend(read.chain(built).collect::<Vec<_>>());
        report.errors.append(&mut inputs.errors);
        report.skipped.append(&mut inputs.skipped);
        report.sort_unjudged();
        report
    }

    #[cfg(any(test, fuzzing))]
    pub fn text(self, file: &std::sync::Arc<str>, purpose: Purpose, text: &str) -> Report {
        let mut report = Report::new(self.setting.snapshot.release());
        report.extend(self.file(&mut Source::piped(file, text.as_bytes()).unwrap(), purpose));
        report
    }

    fn file(self, source: &mut Source, purpose: Purpose) -> Vec<Outcome> {
        let mut outcomes = source.map(|read| match read {
            Ok(object) => self.judge(&object, purpose),
            Err(error) => Some(Outcome::Unreadable(error)),
        });
        let diagnostics = outcomes.iter_mut().flat_map(|outcome| match outcome {
            Outcome::Checked(checked) => &mut checked.findings[..],
            _ => &mut [],
        });
        excerpt::quote(source, diagnostics.map(|found| &mut found.excerpt).collect());
        outcomes
    }

    /// Nothing, for an object that makes no pods.
    pub fn judge(self, object: &Object, purpose: Purpose) -> Option<Outcome> {
        if let Some(skipped) = purpose.passes_over(object, self.default_namespace) {
            return Some(Outcome::Skipped(skipped));
        }
        if Kind::of(&object.value) == Some(Kind::Exemption) {
            return self.past_limits(object).map(Outcome::Checked);
        }
        let mut checked = None;
        let read = each_pod(object, self.setting.snapshot.config(), |readable| {
            let context = self.context(object.namespace().unwrap_or(self.default_namespace));
            let checked = checked.get_or_insert_with(|| Checked::new(object, &context.namespace));
            self.add_pod(object, readable, context, checked);
        });
        match read {
            Ok(None) => {
                let mut checked = checked?;
                let duplicates = object.duplicates.iter();
                checked.findings.extend(duplicates.map(|key| Diagnostic::duplicate(object, key)));
                checked.findings.sort_by(|a, b| a.order().cmp(&b.order()));
                Some(Outcome::Checked(checked))
            }
            Ok(Some(reason)) => {
                Some(Outcome::Skipped(Skipped::object(object, self.default_namespace, reason)))
            }
            Err(error) => Some(Outcome::Unreadable(error)),
        }
    }

    fn context(self, namespace: &str) -> Context<'a> {
        let context = self.setting.context(namespace);
        let is_managed =
            || self.setting.snapshot.namespace(namespace).is_some_and(|given| given.managed);
        match self.patches {
            Patches::Always => context.with_patches(),
            Patches::WhereManaged if is_managed() => context,
            _ => context.as_written(),
        }
    }

    /// The refusal of an exemption. One that cannot be read has been reported already.
    fn past_limits(self, object: &Object) -> Option<Checked> {
        let Setting { snapshot, now, .. } = self.setting;
        let exemption = Exemption::from_value(&object.value).ok()?;
        let breaches = exemption.breaches(&snapshot.config().exemption_limits, now);
        let diagnostic = |breach: &Unreadable| {
            let path = Vec::from_iter(breach.steps().map(str::to_owned));
            let at = Diagnostic::warning(object, &path, &EXEMPTION_LIMITS, breach.cause.clone());
            Diagnostic { severity: Severity::Error, ..at }
        };
        Some(Checked {
            namespace: String::new(),
            policy: EXEMPTION_LIMITS.name.to_owned(),
            violation: Some(breaches.first()?.to_string()),
            allowed: false,
            findings: breaches.iter().map(diagnostic).collect(),
            ..Checked::new(object, &snapshot.namespace_or_default(self.default_namespace))
        })
    }

    fn add_pod(self, object: &Object, readable: Readable, context: Context, checked: &mut Checked) {
        let Readable { template, workload, strays } = readable;
        let fixable =
            LazyCell::new(|| Fixable::of(&evaluate(workload.clone(), context.with_patches())));
        let evaluation = evaluate(workload.clone(), context.clone());
        let mut found = Vec::new();
        let mut shown = HashSet::new();
        for verdict in evaluation.verdicts() {
            let violation = verdict.violation();
            checked.allowed &= verdict.is_allowed();
            let hints = violation.as_ref().map_or(&[][..], |violation| &violation.hints);
            let mut own = BTreeMap::new();
            for (index, (finding, exemption)) in verdict.findings(violation.as_ref()).enumerate() {
                // Of a DaemonSet's Windows pod, only what would have that one alone refused.
                let is_news = shown.insert((finding.control.name, finding.path))
                    && finding.severity == Severity::Error;
                if verdict.windows_node.is_some() && !is_news {
                    continue;
                }
                let mut diagnostic = Diagnostic::finding(object, template, &verdict, finding);
                if let Some(exemption) = exemption {
                    diagnostic.exemption = Some(exemption.name.clone());
                } else {
                    diagnostic.fixable = fixable.has(object, template, finding);
                    diagnostic.notes.extend(fixable.declined_for(finding));
                }
                own.insert(index, diagnostic);
            }
            hints.iter().for_each(|hint| add_hint(hint, object, template, &mut own));
            found.extend(own.into_values());
            if let Some(violation) = violation.filter(|_| checked.violation.is_none()) {
                checked.policy = violation.standard.to_string();
                checked.violation = Some(violation.words);
            }
        }
        if self.assumes_release
            && let Some(doubt) = older_verdict(&workload, &context, &evaluation)
        {
            match found.iter_mut().find(|diagnostic| diagnostic.is_open(Severity::Error)) {
                Some(error) => error.notes.push(doubt),
                None => {
                    found.push(Diagnostic::warning(object, &template.at, &ASSUMED_VERSION, doubt))
                }
            }
        }
        checked.findings.extend(strays.iter().map(|stray| Diagnostic::stray(object, stray)));
        checked.findings.append(&mut found);
    }
}

/// A cause takes the place of the findings that it leaves open. Any other hint is a note under the
/// first. `found` is by position among the verdict's findings.
fn add_hint(
    hint: &Hint,
    object: &Object,
    template: &Template,
    found: &mut BTreeMap<usize, Diagnostic>,
) {
    let first = hint.findings.first().copied().unwrap_or_default();
    if let Some(cause) = &hint.cause {
        let effects = hint.findings.iter().filter_map(|index| found.remove(index)).collect();
        let one = Diagnostic::cause(object, template, &hint.sentence, cause, effects);
        found.extend(one.map(|one| (first, one)));
    } else if let Some(diagnostic) = found.get_mut(&first) {
        diagnostic.notes.push(hint.sentence.clone());
    }
}

/// Names the newest version of Kubernetes that would decide otherwise than the assumed one.
fn older_verdict(workload: &Workload, context: &Context, assumed: &Evaluation) -> Option<String> {
    let refusing_on = |release| {
        evaluate(workload.clone(), Context { release, ..context.clone() }).refusing_controls()
    };
    let refusing = assumed.refusing_controls();
    // No rule has come and gone again, so one that differs on any version differs on the oldest.
    if refusing_on(OLDEST) == refusing {
        return None;
    }
    let older = (OLDEST.0..context.release.0).rev().map(Release);
    let mut verdicts = older.map(|release| (release, refusing_on(release)));
    let (release, controls) = verdicts.find(|(_, all)| all.is_empty() != refusing.is_empty())?;
    let verdict = match &controls[..] {
        [] => "allow the pod".to_owned(),
        controls => format!("refuse the pod for {}", controls.join(", ")),
    };
    let assumed = context.release;
    Some(format!(
        "Kubernetes {assumed} is assumed, as no --kube-version is given; {release} would {verdict}"
    ))
}
