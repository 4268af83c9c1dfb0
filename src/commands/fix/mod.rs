//! `plimsoll fix`.

pub mod agreement;
mod diff;
pub mod field_edit;
pub mod fixer;

use anyhow::bail;

use super::check::conclude;
use super::check::diagnose::Diagnoser;
use super::check::report::Report;
use super::exit::Exit;
use super::inputs::{self, ManifestArgs};
use super::output;
use super::output::phrases::counted;
use super::setting::PolicyArgs;
use crate::input::manifest::Error;
use crate::input::repository::Purpose;
use agreement::Agreement;
use diff::{as_part_of_stream, diff};
use fixer::{Comment, Fixed, Fixer};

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
    let snapshot = args.policy.snapshot()?;
    let selection = args.manifests.selection();
    let setting = args.policy.setting(&snapshot);
    let mut inputs = inputs::load(&selection, &snapshot)?;
    let mut sources = inputs.files.iter().map(|file| &file.source);
    if let Some(pipe) = sources.find(|source| args.write && source.path().is_none()) {
        bail!("--write needs files, and {} is a pipe", pipe.name());
    }
    let dependents =
        inputs::with_progress(|progress| inputs.dependents(&selection, &snapshot, progress))?;
    let agreement = Agreement::reach(&inputs, &dependents, setting, &selection.namespace);
    let report = Report {
        errors: inputs.errors,
        skipped: inputs.skipped,
        ..Report::new(snapshot.release())
    };
    let mut fixer = Fixer::new(Diagnoser::new(setting, &selection.namespace), &agreement, report);

    // Several files become one stream, in which a patch would pass for an object.
    let is_stream = inputs.files.len() > 1;
    for file in inputs.files.iter_mut().filter(|file| !is_stream || file.purpose != Purpose::Patch)
    {
        match fixer.file(file, args.write, is_stream && !args.write && !args.diff) {
            Ok(_) if args.write => {}
            Ok(fixed) => print(file.source.name(), fixed, args.diff, is_stream)?,
            Err(error) => fixer.report.errors.push(error),
        }
        say(&mut fixer.comments);
    }
    let touched = fixer.touches(&inputs.roots);
    let is_rebuilt = args.write && touched > 0;
    if is_rebuilt {
        let rebuilt = inputs::load(&selection, &args.policy.snapshot()?)?;
        fixer.report.errors.extend(rebuilt.errors);
        inputs.roots.iter_mut().zip(rebuilt.roots).for_each(|(old, new)| old.refresh(new));
    }
    inputs.roots.iter().for_each(|root| fixer.root(root, is_rebuilt));
    say(&mut fixer.comments);

    let Fixer { mut report, changed, .. } = fixer;
    report.sort_unjudged();
    report.skipped.iter().for_each(output::warning);
    let exit = conclude(&report, &args.manifests);
    output::note(format_args!(
        "{} {} of {}; {} would still be refused",
        if args.write { "changed" } else { "would change" },
        changed + touched,
        counted(report.verdicts.len(), "workload"),
        report.refused(),
    ));
    Ok(exit)
}

fn print(file: &str, fixed: Fixed, as_diff: bool, is_stream: bool) -> anyhow::Result<()> {
    let Fixed { bytes, before, after, has_objects } = fixed;
    let differs = after != before.content;
    if as_diff && differs {
        if str::from_utf8(&bytes).is_err() {
            output::warning(Error::of_file(file, "git cannot apply a diff to UTF-16; use --write"));
        }
        output::document(diff(file, &before, &after).as_bytes())
    } else if !as_diff && !is_stream {
        output::document(&if differs { before.encode(&after) } else { bytes })
    } else if !as_diff && has_objects {
        output::document(as_part_of_stream(&after).as_bytes())
    } else {
        Ok(())
    }
}

fn say(comments: &mut Vec<Comment>) {
    comments.drain(..).for_each(|comment| match comment {
        Comment::Note(text) => output::note(text),
        Comment::Warning(text) => output::warning(text),
        Comment::Error(text) => output::error(text),
    });
}
