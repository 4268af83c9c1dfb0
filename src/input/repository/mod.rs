//! A repository as people keep it: plain manifests, Kustomize overlays and Helm charts.
//!
//! ```text
//! PATHs -> walk -> files ------------------------> surroundings -> workloads
//!               -> kustomize | helm -> tool ----->  first reading   second reading
//! ```
//!
//! A Namespace or an exemption may come after the workloads that it governs. So files are read
//! twice, and none has to be kept in memory.

mod build;
mod dependents;
mod deployers;
mod exclusions;
mod helm;
mod kustomize;
mod purpose;
mod surroundings;
mod tool;
mod walk;
mod workloads;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;

use super::manifest::{Error, Object, Source};
use crate::snapshot::Snapshot;
use build::{Builder, Counter};
pub use build::{Progress, Root};
pub use dependents::Dependents;
use exclusions::Exclusions;
use kustomize::Graph;
pub use purpose::{InputFile, Purpose};
use walk::Found;
pub use workloads::{Readable, Skipped, each_pod};

/// What to read, and how to build it.
#[derive(Clone)]
pub struct Selection {
    pub paths: Vec<PathBuf>,
    /// That of objects that name none.
    pub namespace: String,
    pub exclude: Vec<String>,
    pub values: Vec<PathBuf>,
    /// For each root.
    pub timeout: Duration,
    /// What to call standard input.
    pub stdin_name: String,
}

pub struct Inputs {
    pub files: Vec<InputFile>,
    pub roots: Vec<Root>,
    /// Those of finding, building and the first reading.
    pub errors: Vec<Error>,
    /// Roots, and patches whose root is not among the inputs.
    pub skipped: Vec<Skipped>,
    /// The folders of the first of `roots`, which are the kustomizations.
    folders: Vec<PathBuf>,
}

impl Inputs {
    /// Finds and builds the inputs, and fills `snapshot` from them.
    pub fn load(
        selection: &Selection,
        snapshot: &Snapshot,
        progress: Progress,
    ) -> Result<Self, Error> {
        let builder = Builder::new(selection, snapshot)?;
        let found = Found::under(&selection.paths, &selection.stdin_name, &builder.exclusions);
        let mut graph = Graph::default();
        // A file that is named alone may be the patch of a kustomization above it.
        let above: HashSet<_> = builder.names.paths().flat_map(walk::folders_above).collect();
        let mut above: Vec<_> =
            above.into_iter().filter(|it| kustomize::has_kustomization(it)).collect();
        above.sort();
        let all = found.kustomizations.iter().map(PathBuf::as_path).chain(above);
        all.for_each(|folder| graph.add(folder, &builder.names));

        let folders = graph.roots(&found.kustomizations);
        let count = Counter::new(folders.len() + found.charts.len(), progress);
        let overlays = folders.par_iter().with_max_len(1).map(|it| graph.build(it, &builder));
        let charts = found.charts.par_iter().with_max_len(1).map(|it| it.render(&builder));
        let mut roots: Vec<_> = overlays.chain(charts).inspect(|_| count.add_one()).collect();

        let mut errors = [found.errors, builder.exclusions.take_errors()].concat();
        errors.extend(roots.iter().flat_map(|it| it.errors.clone()));
        let mut skipped: Vec<_> = roots.iter().filter_map(|it| it.skipped.clone()).collect();
        let mut files = purpose::classify(found.files, &graph, &folders, &builder, &mut skipped);
        surroundings::absorb_files(&mut files, snapshot, &mut errors);
        surroundings::absorb_roots(&mut roots, snapshot, &mut errors);
        errors.sort();
        errors.dedup();
        let folders = folders.into_iter().map(Path::to_owned).collect();
        Ok(Self { files, roots, errors, skipped, folders })
    }

    /// The second reading, in order and on one thread. A broken document is visited as an error.
    pub fn read(&mut self, default_namespace: &str, mut visit: impl FnMut(Result<&Object, Error>)) {
        for file in self.files.iter_mut().filter(|it| it.purpose.is_read()) {
            file.source.read(|read| match read {
                Ok(object) => match file.purpose.passes_over(&object, default_namespace) {
                    Some(skipped) => self.skipped.push(skipped),
                    None => visit(Ok(&object)),
                },
                Err(error) => visit(Err(error)),
            });
        }
        self.roots.iter().flat_map(|it| &it.objects).for_each(|object| visit(Ok(object)));
    }
}

/// The files of the PATHs, with no regard for Kustomize or Helm.
pub fn plain_sources(paths: &[PathBuf]) -> Result<Vec<Source>, Error> {
    let found = Found::under(paths, STDIN, &Exclusions::new(&[], &[])?);
    let sources = found.files.into_iter().map(|it| it.source).collect();
    found.errors.into_iter().next().map_or(Ok(sources), Err)
}

pub const STDIN: &str = "<stdin>";
