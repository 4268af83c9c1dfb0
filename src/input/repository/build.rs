//! What building a kustomization and rendering a chart have in common.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::exclusions::Exclusions;
use super::kustomize::ResourceCache;
use super::tool::Tool;
use super::walk::PathNames;
use super::{Selection, Skipped, surroundings};
use crate::config::Config;
use crate::input::manifest::{self, Error, Object};
use crate::pod::Pods;
use crate::snapshot::Snapshot;
use crate::standard::Release;

pub struct Builder<'a> {
    pub selection: &'a Selection,
    pub config: &'a Config,
    pub release: Release,
    pub names: PathNames,
    pub exclusions: Exclusions,
    /// `--values`, as absolute paths, which Helm cannot take for addresses.
    pub values: Vec<PathBuf>,
    pub resources: ResourceCache,
    kustomize: OnceLock<Option<Tool>>,
    helm: OnceLock<Option<Tool>>,
}

impl<'a> Builder<'a> {
    pub fn new(selection: &'a Selection, snapshot: &'a Snapshot) -> Result<Self, Error> {
        let names = PathNames::new(&selection.paths);
        let folders = names.paths().filter(|it| !selection.exclude.is_empty() && it.is_dir());
        let starts: Vec<_> = folders.chain([names.here()]).map(Path::to_owned).collect();
        let absolute = |path: &PathBuf| {
            let found = path.metadata().and_then(|_| std::path::absolute(path));
            found.map_err(|error| Error::of_file(&path.to_string_lossy(), error))
        };
        Ok(Self {
            selection,
            config: snapshot.config(),
            release: snapshot.release(),
            exclusions: Exclusions::new(&selection.exclude, &starts)?,
            names,
            values: selection.values.iter().map(absolute).collect::<Result<_, _>>()?,
            resources: ResourceCache::default(),
            kustomize: OnceLock::new(),
            helm: OnceLock::new(),
        })
    }

    pub fn kustomize(&self) -> Option<&Tool> {
        let find = || Tool::find("kustomize").or_else(|| Tool::find("kubectl"));
        self.kustomize.get_or_init(find).as_ref()
    }

    pub fn helm(&self) -> Option<&Tool> {
        self.helm.get_or_init(|| Tool::find("helm")).as_ref()
    }

    /// Whether the objects of a resource or a template are unwanted, though its folder is built.
    pub fn is_left_out(&self, file: &Path, folder: &Path) -> bool {
        self.exclusions.cover(file, folder) && self.names.paths().all(|named| named != file)
    }

    /// The objects in what a program printed for `file`. Their lines are in no file yet.
    pub fn read(&self, file: &Arc<str>, printed: &str) -> (Vec<Object>, Vec<Error>) {
        let (mut objects, mut errors) = (Vec::new(), Vec::new());
        manifest::read_text(file, 1, printed, |read| match read {
            Ok(object) => objects.extend(matters(&object, self.config).then_some(object)),
            Err(error) => {
                let cause = format!("what it builds is unreadable: {}", error.cause);
                errors.push(Error::of_file(file, cause));
            }
        });
        (objects, errors)
    }
}

/// A kustomization that no other uses, or a chart, with what came of building it.
pub struct Root {
    /// Its `kustomization.yaml` or `Chart.yaml`.
    pub file: Arc<str>,
    /// Those that bear on a verdict.
    pub objects: Vec<Object>,
    /// For Kustomize, the canonical file of each object's resource, if that could be told.
    pub sources: Vec<Option<PathBuf>>,
    pub errors: Vec<Error>,
    pub skipped: Option<Skipped>,
    /// Its own, where another root gives a Namespace or an exemption of the same name otherwise.
    pub snapshot: Option<Snapshot>,
}

impl Root {
    pub(super) fn new(file: Arc<str>) -> Self {
        Self {
            file,
            objects: vec![],
            sources: vec![],
            errors: vec![],
            skipped: None,
            snapshot: None,
        }
    }

    /// Takes the objects of a later build of the same root.
    pub fn refresh(&mut self, later: Self) {
        (self.objects, self.sources) = (later.objects, later.sources);
    }

    pub(super) fn skip(&mut self, kind: &str, name: &str, namespace: &str, reason: String) {
        let (file, line) = (self.file.to_string(), 1);
        let [kind, name, namespace] = [kind, name, namespace].map(str::to_owned);
        self.skipped = Some(Skipped { file, line, kind, name, namespace, reason });
    }
}

/// Most of what is built, by size, is CRDs and ConfigMaps, which need not be kept.
fn matters(object: &Object, config: &Config) -> bool {
    surroundings::includes(object)
        || !Pods::of(&object.value, &config.workload_kinds).are_none()
        || super::workloads::refuse_mistyped_kind(object).is_err()
}

/// Told how many roots are built, and of how many.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

pub struct Counter<'a> {
    done: AtomicUsize,
    total: usize,
    progress: Progress<'a>,
}

impl<'a> Counter<'a> {
    pub fn new(total: usize, progress: Progress<'a>) -> Self {
        if total > 0 {
            progress(0, total);
        }
        Self { done: 0.into(), total, progress }
    }

    pub fn add_one(&self) {
        let before = self.done.fetch_add(1, Ordering::Relaxed);
        (self.progress)(before + 1, self.total);
    }
}
