//! Writes the webhook's patches into manifests, and judges the result.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::agreement::Agreement;
use super::field_edit::{self, Edit};
use crate::checks::Severity;
use crate::commands::check::diagnose::Diagnoser;
use crate::commands::check::report::{Checked, Outcome, Report};
use crate::input::manifest::edit::Rewritten;
use crate::input::manifest::{self, Decoded, Error, Object, Position};
use crate::input::repository::{InputFile, Purpose, Root};
use crate::patch::PatchKind;
use crate::pod::dotted;

/// A line for standard error.
pub enum Comment {
    Note(String),
    Warning(String),
    Error(String),
}

/// A file before and after.
pub struct Fixed {
    pub bytes: Vec<u8>,
    pub before: Decoded,
    pub after: String,
    pub has_objects: bool,
}

pub struct Fixer<'a> {
    diagnoser: Diagnoser<'a>,
    agreement: &'a Agreement,
    /// On the fixed workloads.
    pub report: Report,
    pub comments: Vec<Comment>,
    /// The objects that were edited.
    edited: HashSet<(PathBuf, Position)>,
    /// The files that were open to edits.
    offered: HashSet<PathBuf>,
    /// How many workloads changed.
    pub changed: usize,
}

impl<'a> Fixer<'a> {
    pub fn new(diagnoser: Diagnoser<'a>, agreement: &'a Agreement, report: Report) -> Self {
        Self {
            diagnoser,
            agreement,
            report,
            comments: Vec::new(),
            edited: HashSet::new(),
            offered: HashSet::new(),
            changed: 0,
        }
    }

    /// The text with the patches applied to each workload, and what became of each object.
    pub fn rewrite(
        &self,
        file: &Arc<str>,
        real: &Path,
        purpose: Purpose,
        text: &str,
    ) -> (String, Vec<Rewritten<Vec<Edit>>>) {
        let Diagnoser { setting, default_namespace, .. } = self.diagnoser;
        manifest::edit::rewrite(file, text, |object| {
            let alone = || field_edit::wanted(object, setting, default_namespace);
            let mut edits = self.agreement.edits(real, object.position(), alone);
            if purpose == Purpose::Patch || purpose.passes_over(object, default_namespace).is_some()
            {
                edits.clear();
            } else if purpose.may_be_patch(object) {
                let reason = "it has no selector, so it may be a patch that no kustomization uses";
                edits.iter_mut().for_each(|edit| edit.withheld = Some(reason.into()));
            }
            (field_edit::applied(&object.value, &edits), edits)
        })
    }

    /// With `write`, replaces the file too. `needs_text` says that an unchanged file will be
    /// printed as text, and not as its bytes.
    pub fn file(
        &mut self,
        file: &mut InputFile,
        write: bool,
        needs_text: bool,
    ) -> Result<Fixed, Error> {
        let name = file.source.name().clone();
        let bytes = file.source.contents()?;
        let before = Decoded::new(&bytes);
        let (after, outcomes) = self.rewrite(&name, &file.real, file.purpose, &before.content);
        let differs = after != before.content;
        if before.lossy && (differs || needs_text) {
            let cause = "some bytes are not valid text and would be lost; save it as UTF-8";
            return Err(Error::of_file(&name, cause));
        }
        if write && differs {
            file.source.replace(&before.encode(&after))?;
        }
        self.offered.insert(file.real.clone());
        let edited = outcomes.iter().filter(|outcome| outcome.is_changed);
        self.edited.extend(edited.map(|outcome| (file.real.clone(), outcome.position)));

        // Comments should name the lines that the reader will find.
        let on_disk = if write { &after } else { &before.content };
        let has_objects = !outcomes.is_empty();
        let mut outcomes = outcomes.into_iter();
        manifest::read_text(&name, 1, on_disk, |read| match read {
            Ok(object) => {
                if let Some(outcome) = outcomes.next() {
                    self.review(object, outcome, file.purpose);
                }
            }
            Err(error) => self.report.errors.extend(file.purpose.is_read().then_some(error)),
        });
        Ok(Fixed { bytes, before, after, has_objects })
    }

    /// Comments on an object's edits, and judges it with them.
    fn review(&mut self, mut object: Object, outcome: Rewritten<Vec<Edit>>, purpose: Purpose) {
        self.comment_on(&object, &outcome.detail, outcome.left_alone);
        if outcome.is_changed {
            object.value = field_edit::applied(&object.value, &outcome.detail);
        }
        if purpose.is_read() {
            self.changed += usize::from(outcome.is_changed);
            self.judge(self.diagnoser, &object, purpose);
        }
    }

    /// How many of the objects that roots build come from one that was edited.
    pub fn touches(&self, roots: &[Root]) -> usize {
        let objects = roots.iter().flat_map(|root| root.objects.iter().zip(&root.sources));
        objects.filter(|(object, file)| self.is_edited(object, file.as_ref())).count()
    }

    fn is_edited(&self, object: &Object, file: Option<&PathBuf>) -> bool {
        file.is_some_and(|file| self.edited.contains(&(file.clone(), object.position())))
    }

    /// Judges what a root builds, with the edits of its files unless it was built after them.
    pub fn root(&mut self, root: &Root, is_current: bool) {
        let diagnoser = self.diagnoser.within(root);
        for (index, object) in root.objects.iter().enumerate() {
            let mut object = object.clone();
            let file = root.sources.get(index).and_then(Option::as_ref);
            if let Some(file) = file.filter(|_| !is_current && self.is_edited(&object, file)) {
                object.value = self.agreement.rebuilt(&object, file);
            }
            if file.is_none_or(|file| !self.offered.contains(file)) {
                let reason = match object.origin.as_ref().is_some_and(|origin| origin.is_rendered) {
                    true => "a chart's template is never edited",
                    false => "its file is not among the PATHs",
                };
                let mut edits =
                    field_edit::wanted(&object, diagnoser.setting, diagnoser.default_namespace);
                edits.iter_mut().for_each(|edit| edit.withheld = Some(reason.into()));
                self.comment_on(&object, &edits, None);
            }
            self.judge(diagnoser, &object, Purpose::Resource);
        }
    }

    fn judge(&mut self, diagnoser: Diagnoser, object: &Object, purpose: Purpose) {
        let outcome = diagnoser.judge(object, purpose);
        if let Some(Outcome::Checked(verdict)) = &outcome {
            self.comments.extend(what_is_left(verdict));
        }
        self.report.extend(outcome);
    }

    /// What is withheld, each removal, and once a workload each kind of edit that can matter.
    fn comment_on(&mut self, object: &Object, edits: &[Edit], left_alone: Option<&str>) {
        let subject = format!("{} {:?}", object.kind(), object.name());
        if let Some(reason) = left_alone {
            let error = object.error(format_args!("{subject} is left alone: {reason}"));
            return self.comments.push(Comment::Warning(error.to_string()));
        }
        let mut seen = BTreeSet::new();
        let mut withheld = BTreeMap::<_, BTreeSet<_>>::new();
        for Edit { change, path, withheld: reason, .. } in edits {
            let at_field =
                |text: String| object.error_at(path, format!("{subject}: {text}")).to_string();
            if let Some(reason) = reason {
                withheld.entry(reason).or_default().insert(change.label());
            } else if change.kind == PatchKind::RemoveForeignField {
                let text = format!("{} is removed, as spec.os forbids it", dotted(path));
                self.comments.push(Comment::Warning(at_field(text)));
            } else if let Some(risk) = change.kind.risk().filter(|_| seen.insert(change.kind)) {
                let text = format!("{} can change how the image runs: {risk}", change.label());
                self.comments.push(Comment::Note(at_field(text)));
            }
        }
        for (reason, labels) in withheld {
            let labels = Vec::from_iter(labels).join(", ");
            let error =
                object.error(format_args!("{subject} is left alone as to {labels}: {reason}"));
            self.comments.push(Comment::Warning(error.to_string()));
        }
    }
}

fn what_is_left(verdict: &Checked) -> impl Iterator<Item = Comment> {
    verdict.findings.iter().filter(|found| found.exemption.is_none()).map(|found| {
        let text = format!(
            "{}: not fixed [{}]: {}",
            found.place(),
            found.control,
            verdict.sentence(found)
        );
        if found.severity == Severity::Error {
            Comment::Error(text)
        } else {
            Comment::Warning(text)
        }
    })
}
