//! What all builds share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::boundary::Repository;
use super::deploy::kinds;
use super::exclusions::Exclusions;
use super::fetch::Fetcher;
use super::kustomize::graph::Graph;
use super::program::Programs;
use super::walk::Walk;
use super::{surroundings, workloads};
use crate::input::manifest::{self, Error, Object};
use crate::pod::Pods;
use crate::snapshot::Snapshot;

pub const IGNORE_FILE: &str = ".plimsollignore";

/// What to read, and how to build it.
#[derive(Clone)]
pub struct Selection {
    pub paths: Vec<PathBuf>,
    /// The paths are files that changed, and what they feed is wanted.
    pub changed: bool,
    /// That of objects that name none.
    pub namespace: String,
    pub exclude: Vec<String>,
    /// For charts that nothing deploys, as is the name.
    pub values: Vec<PathBuf>,
    pub release_name: Option<String>,
    pub api_versions: Vec<String>,
    pub fetch: bool,
    /// For each run of a program.
    pub timeout: Duration,
    /// What to call standard input.
    pub stdin_name: String,
}

pub struct Builder<'a> {
    pub selection: &'a Selection,
    /// For its configuration and its version of Kubernetes.
    pub snapshot: &'a Snapshot,
    pub repository: Arc<Repository>,
    pub exclusions: Arc<Exclusions>,
    /// `--values`, as absolute paths, which Helm cannot take for addresses.
    pub values: Vec<PathBuf>,
    pub graph: Graph,
    pub programs: Programs,
    /// Present under `--fetch`.
    pub fetcher: Option<Fetcher>,
}

impl<'a> Builder<'a> {
    pub fn new(selection: &'a Selection, snapshot: &'a Snapshot) -> Result<Self, Error> {
        let repository = Arc::new(Repository::new(&selection.paths));
        let mut exclusions = Exclusions::new(&repository, Some(IGNORE_FILE));
        if !selection.exclude.is_empty() {
            for start in repository.named().filter(|path| path.is_dir()).chain([&*repository.here])
            {
                let added = exclusions.add(start, &selection.exclude.join("\n"));
                added.map_err(|error| Error::of_file("--exclude", error))?;
            }
        }
        let absolute = |path: &PathBuf| {
            let found = path.metadata().and_then(|_| std::path::absolute(path));
            found.map_err(|error| Error::of_file(&path.to_string_lossy(), error))
        };
        Ok(Self {
            selection,
            snapshot,
            exclusions: exclusions.into(),
            values: selection.values.iter().map(absolute).collect::<Result<_, _>>()?,
            graph: Graph::new(repository.clone(), selection.fetch),
            repository,
            programs: Programs::new(selection.timeout),
            fetcher: selection.fetch.then(Fetcher::default),
        })
    }

    pub fn walk(&self) -> Walk<'_> {
        Walk {
            repository: &self.repository,
            exclusions: self.exclusions.clone(),
            hidden: ".",
            namespace: &self.selection.namespace,
        }
    }

    /// Whether the objects of a resource or a template are unwanted, though its folder is built.
    pub fn is_left_out(&self, file: &Path, folder: &Path) -> bool {
        self.exclusions.cover(file, folder) && !self.is_asked_for(file)
    }

    /// Whether a walk from the nearest of the PATHs, or else from the top, would leave a path out.
    pub fn is_excluded(&self, path: &Path) -> bool {
        match path.ancestors().find(|folder| self.is_asked_for(folder)) {
            Some(named) => self.exclusions.cover(path, named),
            None => self.exclusions.hide(path),
        }
    }

    fn is_asked_for(&self, path: &Path) -> bool {
        !self.selection.changed && self.repository.is_named(path)
    }

    /// The objects in what a program printed. Their lines are in no file yet.
    pub fn read(&self, printed: &str) -> Vec<Result<Object, String>> {
        let mut all = Vec::new();
        manifest::read_text(&"".into(), 1, printed, |read| match read {
            Ok(object) => all.extend(self.matters(&object).then_some(Ok(object))),
            Err(error) => all.push(Err(format!("what it builds is unreadable: {}", error.cause))),
        });
        all
    }

    /// Most of what is built, by size, is CRDs, which need not be kept.
    pub fn matters(&self, object: &Object) -> bool {
        surroundings::includes(object)
            || object.is_unrendered()
            || kinds::is_deployer(object)
            || kinds::is_referent(object)
            || !Pods::of(&object.value, &self.snapshot.config().workload_kinds).are_none()
            || workloads::refuse_mistyped_kind(object).is_err()
    }
}
