//! `plimsoll fix`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::bail;
use diffy::{DiffOptions, PatchFormatter};
use serde_json::Value;
use serde_json::value::RawValue;

use super::check::conclude;
use super::context::{Context, PolicyArgs};
use super::diagnose::{Diagnoser, locate};
use super::inputs::{self, Inputs, ManifestArgs};
use super::{Exit, output};
use crate::admission::produce;
use crate::checks::Severity;
use crate::manifest::edit::{self, Outcome};
use crate::manifest::{self, Error, Lines, Object, Source, Text};
use crate::patch::{Change, PatchKind};
use crate::pod::WorkloadKind;
use crate::report::check::{Report, Verdict};
use crate::report::counted;
use crate::report::terminal::printable;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Apply the webhook's patches to manifests, keeping comments, order and line ends
///
/// The fixed manifests go to standard output. What is risky, and what is left to do by hand, goes
/// to standard error. The exit status is the one that `check` would give the result.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    manifests: ManifestArgs,

    #[command(flatten)]
    policy: PolicyArgs,

    /// Print a unified diff instead
    #[arg(long, conflicts_with = "write")]
    diff: bool,

    /// Replace the files instead
    #[arg(long)]
    write: bool,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let context = Context::new(&args.policy)?;
    let Inputs { sources, errors } = Inputs::load(&args.manifests.paths, &context.snapshot);
    if let Some(pipe) = sources.iter().find(|source| args.write && source.path().is_none()) {
        bail!("--write needs files, and {} is a pipe", pipe.name());
    }
    let mut fixer = Fixer {
        args: &args,
        context: &context,
        joins_files: sources.len() > 1,
        report: Report { verdicts: Vec::new(), errors },
        changed: 0,
    };
    for mut source in sources {
        if let Err(error) = fixer.fix(&mut source) {
            fixer.report.errors.push(error.downcast::<Error>()?);
        }
    }
    let Fixer { mut report, changed, .. } = fixer;
    report.sort_errors();
    let exit = conclude(&report);
    output::note(format_args!(
        "{} {changed} of {}; {} would still be refused",
        if args.write { "changed" } else { "would change" },
        counted(report.verdicts.len(), "workload"),
        report.refused(),
    ));
    Ok(exit)
}

/// The text with the patches applied to each workload, and what became of each object.
pub fn rewrite(
    context: &Context,
    default_namespace: &str,
    file: &Arc<str>,
    text: &str,
) -> (String, Vec<Outcome<Vec<Change>>>) {
    edit::rewrite(file, text, |object| {
        let namespace = object.namespace().unwrap_or(default_namespace);
        patched(context, namespace, object).unwrap_or_else(|| (object.value.clone(), Vec::new()))
    })
}

fn patched(context: &Context, namespace: &str, object: &Object) -> Option<(Value, Vec<Change>)> {
    let mut workload = inputs::workload(object).ok()??.workload;
    let config = context.snapshot.config();
    let patch = context.judging(namespace, |judge| produce(&mut workload, true, config, judge));
    let mut value = object.value.clone();
    let mut keys = workload.kind.template_path().iter();
    let pod = keys.try_fold(&mut value, |value, key| value.get_mut(key))?;
    json_patch::patch(pod, &patch.operations).ok()?;
    Some((value, patch.changes))
}

struct Fixer<'a> {
    args: &'a Args,
    context: &'a Context,
    /// Several files are to become one stream.
    joins_files: bool,
    /// On the fixed workloads.
    report: Report,
    changed: usize,
}

impl Fixer<'_> {
    /// A [`manifest::Error`] is this file's alone; any other ends the command.
    fn fix(&mut self, source: &mut Source) -> anyhow::Result<()> {
        let (file, bytes) = (source.name().clone(), source.contents()?);
        let text = Text::decode(&bytes);
        let (fixed, mut outcomes) =
            rewrite(self.context, &self.args.manifests.namespace, &file, &text.content);
        let differs = fixed != text.content;
        if text.lossy && (differs || self.joins_files && !self.args.write && !self.args.diff) {
            bail!(Error::of_file(
                &file,
                "some bytes are not valid text and would be lost; save it as UTF-8"
            ));
        }

        let mut on_disk = &text.content;
        if self.args.write {
            if differs {
                source.replace(&text.encode(&fixed))?;
                // Remarks should name the lines that the reader will find.
                on_disk = &fixed;
                let mut outcomes = outcomes.iter_mut();
                manifest::objects_in(&file, &fixed, |object| {
                    if let Some(outcome) = outcomes.next() {
                        outcome.object = object;
                    }
                });
            }
        } else if self.args.diff {
            if differs && std::str::from_utf8(&bytes).is_err() {
                output::warning(Error::of_file(
                    &file,
                    "git cannot apply a diff to UTF-16; use --write",
                ));
            }
            // The diff must match the file's bytes, its byte-order mark among them.
            let mark =
                if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
            let [before, after] = [&text.content, &fixed].map(|text| format!("{mark}{text}"));
            output::document(diff(&file, &before, &after).as_bytes())?;
        } else if !self.joins_files {
            output::document(&if differs { text.encode(&fixed) } else { bytes })?;
        } else if !outcomes.is_empty() {
            output::document(as_part_of_stream(&fixed).as_bytes())?;
        }

        let diagnoser = Diagnoser {
            context: self.context,
            default_namespace: &self.args.manifests.namespace,
            lines: &Lines::new(on_disk, 1),
            patched: false,
        };
        outcomes.into_iter().for_each(|outcome| self.remark_on(outcome, &diagnoser));
        Ok(())
    }

    fn remark_on(&mut self, outcome: Outcome<Vec<Change>>, diagnoser: &Diagnoser) {
        let Outcome { mut object, wanted, detail: changes, left_alone } = outcome;
        if let Some(reason) = left_alone {
            let subject = format!("{} {:?}", object.kind(), object.name());
            output::warning(object.error(format_args!("{subject} is left alone: {reason}")));
        } else if !changes.is_empty() {
            self.changed += 1;
            object.value = wanted;
            point_out_risks(&object, &changes);
        }
        let verdict = diagnoser.verdict(&object);
        if let Ok(Some(verdict)) = &verdict {
            list_what_is_left(verdict);
        }
        self.report.add(verdict);
    }
}

/// Each removal, and once a workload each kind of edit that can matter.
fn point_out_risks(object: &Object, changes: &[Change]) {
    let Some(kind) = WorkloadKind::of(&object.value) else {
        return;
    };
    let mut seen = BTreeSet::new();
    for change in changes {
        let at = locate(object, kind, change.path).start;
        let (file, name) = (&object.file, object.name());
        let place = format!("{file}:{}:{}: {} {name:?}", at.line, at.column, object.kind());
        if change.kind == PatchKind::RemoveForeignField {
            let path = format!("{}{}", kind.path_prefix(), change.path);
            output::warning(format_args!("{place}: {path} is removed, as spec.os forbids it"));
        } else if let Some(risk) = change.kind.risk().filter(|_| seen.insert(change.kind)) {
            let label = change.label();
            output::note(format_args!("{place}: {label} can change how the image runs: {risk}"));
        }
    }
}

fn list_what_is_left(verdict: &Verdict) {
    for it in verdict.findings.iter().filter(|it| it.exemption.is_none()) {
        let remark = match it.severity {
            Severity::Error => output::error,
            Severity::Warning => output::warning,
        };
        let place = format!("{}:{}:{}", verdict.file, it.line, it.column);
        remark(format!("{place}: not fixed [{}]: {}", it.control, it.sentence(verdict)));
    }
}

fn diff(file: &str, before: &str, after: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let relative = Path::new(file).strip_prefix(here).ok().and_then(Path::to_str);
    let file = printable(relative.unwrap_or(file).trim_start_matches('/'));
    let mut options = DiffOptions::new();
    options.set_original_filename(format!("a/{file}")).set_modified_filename(format!("b/{file}"));
    let patch = options.create_patch(before, after);
    match patch.hunks() {
        [] => String::new(),
        _ => PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string(),
    }
}

/// In a YAML stream, kubectl reads only the first of the JSON values in a document.
fn as_part_of_stream(text: &str) -> String {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    match values.try_fold(String::new(), |all, it| it.map(|it| all + &as_document(it.get()))) {
        Ok(documents) => documents,
        Err(_) => as_document(text),
    }
}

fn as_document(text: &str) -> String {
    let separator = if text.starts_with("---") { "" } else { "---\n" };
    let line_end = if text.ends_with('\n') { "" } else { "\n" };
    format!("{separator}{text}{line_end}")
}
