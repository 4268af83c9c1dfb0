//! What `scan`, `recommend` and `exemptions` look at: a cluster, or manifests in its place.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::context::{Context, PolicyArgs};
use super::inputs::{self, Inputs};
use super::live::{ClusterArgs, Live};
use super::{Exit, output};
use crate::manifest::{Object, Source, schema};
use crate::survey::{Reading, Setting, Subject};

/// A dump of a cluster can repeat one mistake in every pod.
const MOST_STRAYS: usize = 20;

#[derive(clap::Args)]
pub struct EstateArgs {
    /// YAML or JSON files, directories of them, or - for standard input [default: the cluster]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Read only these namespaces of the cluster. With PATHs: the namespace of objects that name
    /// none
    #[arg(short, long, value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Vec<String>,

    #[command(flatten)]
    policy: PolicyArgs,

    #[command(flatten)]
    pub cluster: ClusterArgs,
}

/// The workloads, yet to be read.
pub struct Estate {
    origin: Origin,
    reading: Reading,
    progress: ProgressBar,
}

enum Origin {
    Files { sources: Vec<Source>, namespace: String },
    Cluster(Box<Live>),
}

impl Estate {
    /// Reads all that verdicts depend on, and no workload yet.
    pub fn open(args: &EstateArgs) -> anyhow::Result<(Context, Self)> {
        let mut context = Context::new(&args.policy)?;
        let mut reading = Reading::default();
        let (origin, progress) = if args.paths.is_empty() {
            let inventory = args.cluster.connect().inspect_err(|_| {
                output::note("with no PATH, the cluster is read");
            })?;
            let progress = spinner();
            let mut live = Live::new(inventory, progress.clone(), &mut reading);
            live.configure(&args.policy, &mut context, &mut reading)?;
            live.select(&args.namespace, &args.cluster, &context.snapshot, &mut reading)?;
            (Origin::Cluster(Box::new(live)), progress)
        } else {
            ensure!(
                args.namespace.len() <= 1,
                "with PATHs, --namespace is that of objects that name none, so give only one"
            );
            let progress = spinner().with_message("manifests");
            let Inputs { sources, errors } = Inputs::load(&args.paths, &context.snapshot);
            let paths = args.paths.iter().map(|it| it.to_string_lossy());
            let names = paths.map(|it| if it == "-" { "<stdin>".into() } else { it });
            reading.source = names.collect::<Vec<_>>().join(", ");
            reading.has_blind_spot = errors.iter().any(|it| it.position.is_none());
            reading.errors.extend(errors.iter().map(ToString::to_string));
            let namespace = args.namespace.first().map_or("default", |it| it).to_owned();
            (Origin::Files { sources, namespace }, progress)
        };
        Ok((context, Self { origin, reading, progress }))
    }

    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// Visits each pod and template, and keeps none.
    pub fn read(self, mut visit: impl FnMut(&Subject)) -> anyhow::Result<Reading> {
        let Self { origin, mut reading, progress } = self;
        let mut visit = |subject: &Subject| {
            progress.inc(1);
            visit(subject);
        };
        match origin {
            Origin::Cluster(live) => live.workloads(&mut reading, &mut visit)?,
            Origin::Files { sources, namespace } => {
                for mut source in sources {
                    source.read(|read| match read {
                        Ok(object) => take(&object, &namespace, &mut reading, &mut visit),
                        // The first reading has reported it.
                        Err(_) => reading.has_blind_spot = true,
                    });
                }
            }
        }
        Ok(reading)
    }
}

fn take(object: &Object, namespace: &str, reading: &mut Reading, visit: &mut impl FnMut(&Subject)) {
    let namespace = object.namespace().unwrap_or(namespace);
    match inputs::workload(object) {
        Ok(None) => {
            reading.records.note(&object.value);
            reading.installation.note(&object.value);
        }
        Ok(Some(inputs::Readable { workload, strays })) => {
            for stray in strays.iter().take(MOST_STRAYS.saturating_sub(reading.warnings.len())) {
                let cause = format!("{} is unknown: {}", schema::dotted(&stray.path), stray.advice);
                reading.warnings.push(object.error_at(&stray.path, cause).to_string());
            }
            visit(&Subject { namespace, object: &object.value, workload });
        }
        Err(error) => {
            reading.miss(namespace, format!("{} {}", object.kind(), object.name()));
            reading.errors.push(error.to_string());
        }
    }
}

/// On standard error, if that is a terminal.
fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} Reading {msg}: {human_pos} judged");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

impl Context {
    pub fn setting(&self) -> Setting<'_> {
        Setting { snapshot: &self.snapshot, level: self.level, now: self.now }
    }
}

/// Says on standard error what no format may hide, and gives the exit status.
pub fn conclude(reading: &Reading, is_refused: bool) -> Exit {
    reading.warnings.iter().for_each(output::warning);
    reading.errors.iter().for_each(output::error);
    match (reading.errors.is_empty(), is_refused) {
        (false, _) => Exit::BadInput,
        (true, true) => Exit::Refused,
        (true, false) => Exit::Fine,
    }
}
