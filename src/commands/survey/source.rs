//! The flags and the progress line of the commands that read a whole cluster, or manifests in
//! its place.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::from_cluster::{self, ClusterReader, NamespaceFilter};
use super::from_files::FileReader;
use super::{Reading, Subject};
use crate::cluster::inventory::Inventory;
use crate::commands::exit::Exit;
use crate::commands::inputs::{self, RepositoryArgs};
use crate::commands::output;
use crate::commands::setting::PolicyArgs;
use crate::snapshot::Snapshot;

#[derive(clap::Args)]
pub struct SurveyArgs {
    /// Manifests, directories of them, kustomizations, charts, or - for standard input [default: the cluster]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Read only these namespaces of the cluster. With PATHs: the namespace of objects that name
    /// none
    #[arg(short, long, value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: Vec<String>,

    #[command(flatten)]
    pub policy: PolicyArgs,

    #[command(flatten)]
    pub repository: RepositoryArgs,

    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// How to reach the cluster [default: $KUBECONFIG, else ~/.kube/config, else the pod's own account]
    #[arg(long, value_name = "FILE", conflicts_with = "paths")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME", conflicts_with = "paths")]
    pub context: Option<String>,

    /// Read only namespaces with these labels, such as team=shop,tier!=test
    #[arg(short = 'l', long, value_name = "LABELS", conflicts_with_all = ["paths", "namespace"])]
    selector: Option<String>,

    /// Leave out these namespaces; * matches any text
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', conflicts_with = "paths")]
    exclude_namespace: Vec<String>,

    /// How many objects to ask for at once
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    chunk_size: u32,
}

/// The workloads, yet to be read.
pub struct Workloads {
    reader: Reader,
    pub reading: Reading,
    progress: ProgressBar,
    is_strict: bool,
}

enum Reader {
    Files(Box<FileReader>),
    Cluster(Box<ClusterReader>),
}

impl SurveyArgs {
    /// Reads all that verdicts depend on, and no workload yet.
    pub async fn open(&self) -> anyhow::Result<(Snapshot, Workloads)> {
        let mut snapshot = self.policy.snapshot()?;
        let is_cluster = self.paths.is_empty();
        let knows_release = is_cluster || self.policy.kube_version.is_some();
        let mut reading = Reading { is_cluster, knows_release, ..Reading::default() };
        let (reader, progress) = if is_cluster {
            let inventory = self.cluster.connect().await.inspect_err(|_| {
                output::note("with no PATH, the cluster is read");
            })?;
            if let Some(warning) = inventory.release.warning() {
                output::warning(warning);
            }
            let progress = spinner().with_message("the cluster");
            let snapshot = &mut snapshot;
            snapshot.set_release(self.policy.kube_version.unwrap_or(inventory.release));
            from_cluster::find_installation(&inventory, snapshot, &mut reading).await?;
            if self.policy.config.is_none() {
                from_cluster::adopt_config(&inventory, snapshot, &mut reading).await?;
            }
            let filter = NamespaceFilter {
                named: &self.namespace,
                selector: self.cluster.selector.as_deref(),
                excluded: &self.cluster.exclude_namespace,
            };
            let reader = ClusterReader::open(inventory, filter, snapshot, &mut reading).await?;
            (Reader::Cluster(Box::new(reader)), progress)
        } else {
            ensure!(
                self.namespace.len() <= 1,
                "with PATHs, --namespace is that of objects that name none, so give only one"
            );
            let reader = self.open_files(&self.paths, &snapshot, &mut reading)?;
            (Reader::Files(Box::new(reader)), spinner().with_message("manifests"))
        };
        Ok((snapshot, Workloads { reader, reading, progress, is_strict: self.repository.strict }))
    }

    /// Fills the snapshot from `paths`.
    pub fn open_files(
        &self,
        paths: &[PathBuf],
        snapshot: &Snapshot,
        reading: &mut Reading,
    ) -> anyhow::Result<FileReader> {
        let namespace = self.namespace.first().map_or("default", |it| it);
        let selection = self.repository.selection(paths, namespace);
        let inputs = inputs::load(&selection, snapshot)?;
        Ok(FileReader::new(inputs, &selection, snapshot, reading))
    }
}

impl ClusterArgs {
    async fn connect(&self) -> anyhow::Result<Inventory> {
        let (kubeconfig, context) = (self.kubeconfig.as_deref(), self.context.as_deref());
        Inventory::connect(kubeconfig, context, self.chunk_size).await
    }
}

impl Workloads {
    /// The cluster that they come from, if they do.
    pub fn inventory(&self) -> Option<&Inventory> {
        match &self.reader {
            Reader::Cluster(cluster) => Some(&cluster.inventory),
            Reader::Files(_) => None,
        }
    }

    /// Visits each pod and template, and keeps none.
    pub async fn read(self, mut visit: impl FnMut(&Subject)) -> anyhow::Result<Reading> {
        let Self { reader, mut reading, progress, is_strict } = self;
        let mut visit = |subject: &Subject| {
            progress.inc(1);
            visit(subject);
        };
        match reader {
            Reader::Cluster(cluster) => cluster.workloads(&mut reading, &mut visit).await?,
            Reader::Files(files) => files.workloads(&mut reading, &mut visit),
        }
        let complaint = inputs::complaint(reading.skipped.len(), progress.position() == 0);
        reading.errors.extend(complaint.filter(|_| is_strict));
        Ok(reading)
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
