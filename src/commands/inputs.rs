//! The flags that say which manifests to read, and how to build them.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::input::manifest::Error;
use crate::input::repository::{Inputs, Progress, STDIN, Selection};
use crate::snapshot::Snapshot;

#[derive(clap::Args)]
pub struct ManifestArgs {
    /// Manifests, directories of them, kustomizations, charts, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: String,

    #[command(flatten)]
    pub repository: RepositoryArgs,
}

#[derive(clap::Args)]
pub struct RepositoryArgs {
    /// Leave out what matches this pattern, which is written as in .gitignore
    #[arg(long, value_name = "GLOB", requires = "paths")]
    exclude: Vec<String>,

    /// The PATHs are files that changed: read the whole repository, and judge what they feed
    #[arg(long, requires = "paths")]
    changed: bool,

    /// Download remote charts, dependencies and bases into a cache, with helm and kustomize
    #[arg(long, requires = "paths")]
    fetch: bool,

    /// Render charts that Flux and Argo CD do not deploy with these values; a later file wins
    #[arg(long, value_name = "FILE", requires = "paths")]
    values: Vec<PathBuf>,

    /// Render those charts as a release of this name [default: release-name]
    #[arg(long, value_name = "NAME", requires = "paths")]
    release_name: Option<String>,

    /// Tell charts that the cluster also has these APIs, such as monitoring.coreos.com/v1
    #[arg(long, value_name = "API", value_delimiter = ',', requires = "paths")]
    api_versions: Vec<String>,

    /// How long one kustomization or chart may take to build, or to fetch
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    build_timeout: u32,

    /// What to call standard input in the results
    #[arg(long, value_name = "PATH", default_value = STDIN, hide_default_value = true)]
    stdin_name: String,

    /// Exit with status 2 if anything was skipped, or nothing was judged
    #[arg(long)]
    pub strict: bool,
}

impl ManifestArgs {
    pub fn selection(&self) -> Selection {
        self.repository.selection(&self.paths, &self.namespace)
    }
}

impl RepositoryArgs {
    pub fn selection(&self, paths: &[PathBuf], namespace: &str) -> Selection {
        Selection {
            paths: paths.to_vec(),
            namespace: namespace.to_owned(),
            exclude: self.exclude.clone(),
            changed: self.changed,
            fetch: self.fetch,
            values: self.values.clone(),
            release_name: self.release_name.clone(),
            api_versions: self.api_versions.clone(),
            timeout: Duration::from_secs(self.build_timeout.into()),
            stdin_name: self.stdin_name.clone(),
        }
    }
}

pub fn load(selection: &Selection, snapshot: &Snapshot) -> Result<Inputs, Error> {
    with_progress(|progress| Inputs::load(selection, snapshot, progress))
}

/// Shows a bar on standard error while roots are built, if that is a terminal.
pub fn with_progress<T>(work: impl FnOnce(Progress) -> T) -> T {
    let bar = OnceLock::new();
    let start = |total: usize| {
        let style = ProgressStyle::with_template("Building {bar:30} {pos} of {len}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear)
    };
    work(&|done, total| {
        let bar = bar.get_or_init(|| start(total));
        // Each deployer that is found adds a root.
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
}

/// What `--strict` has against a run.
pub fn complaint(skipped: usize, is_empty: bool) -> Option<String> {
    match (skipped, is_empty) {
        (0, false) => None,
        (0, true) => Some("nothing was judged, and --strict is given".into()),
        _ => Some(format!("{skipped} skipped, and --strict is given")),
    }
}
