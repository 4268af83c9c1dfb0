//! Finds and builds the inputs, and reads them twice.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::boundary::Repository;
use super::build::{Builder, Selection};
use super::clusters::{self, Placed};
use super::exclusions::Exclusions;
use super::purpose::{InputFile, Purposes};
use super::root::{Root, Usage};
use super::roots::{Progress, Search};
use super::seeds::Seeds;
use super::surroundings;
use super::walk::{Candidate, Walk};
use super::workloads::{Skipped, about};
use crate::input::manifest::{Error, Object, Source};
use crate::snapshot::Snapshot;

pub const STDIN: &str = "<stdin>";

pub struct Inputs {
    pub files: Vec<InputFile>,
    pub roots: Vec<Root>,
    /// Those of finding, building and the first reading.
    pub errors: Vec<Error>,
    /// Roots or parts of them, and patches whose root is not among the inputs.
    pub skipped: Vec<Skipped>,
}

impl Inputs {
    /// Finds and builds the inputs, and fills `snapshot` from them.
    pub fn load(
        selection: &Selection,
        snapshot: &Snapshot,
        progress: Progress,
    ) -> Result<Self, Error> {
        let builder = Builder::new(selection, snapshot)?;
        let changes = selection.changed.then(|| Changes::of(&builder)).transpose()?;
        let paths = if selection.changed { &builder.repository.around() } else { &selection.paths };
        let mut found = builder.walk().paths(paths, &selection.stdin_name);
        let seeds = Seeds::new(&mut found, &builder);
        // A Namespace or an exemption feeds every verdict.
        let changes = changes
            .filter(|changes| !seeds.with_surroundings.iter().any(|file| changes.touch(file)));
        let is_changed = &|path: &Path| changes.as_ref().is_none_or(|changes| changes.touch(path));
        let search = Search {
            builder: &builder,
            progress,
            is_wanted: &|_| true,
            is_changed,
            built: HashMap::new(),
        };
        let mut roots = search.run(&seeds);

        let mut inputs = Self {
            files: Vec::new(),
            roots: Vec::new(),
            errors: found.errors,
            skipped: found.skipped,
        };
        let walked: HashSet<_> = found.files.iter().map(|file| file.real.clone()).collect();
        inputs.add_files(found.files, &roots, &builder);
        for file in inputs.files.iter_mut().filter(|file| file.purpose.is_read()) {
            if seeds.with_surroundings.contains(&file.real) || !walked.contains(&file.real) {
                file.source.skim(surroundings::may_hold_any, |read| {
                    let absorb = |object: Object| {
                        Some(about(&object, surroundings::absorb(&object, snapshot).err()?))
                    };
                    inputs.errors.extend(read.ok().and_then(absorb));
                });
            }
        }
        inputs.errors.extend(clusters::absorb_roots(&mut roots, snapshot));
        if let Some(changes) = &changes {
            let names: HashSet<_> =
                changes.paths.iter().map(|path| builder.repository.name(path)).collect();
            inputs.files.retain(|file| changes.touch(&file.real));
            inputs.errors.retain(|error| names.contains(&error.file));
            inputs.skipped.retain(|skipped| names.contains(&*skipped.file));
        }
        inputs.add_roots(roots);
        inputs.errors.append(&mut builder.exclusions.errors.lock());
        inputs.errors.sort();
        inputs.errors.dedup();
        Ok(inputs)
    }

    fn add_files(&mut self, mut candidates: Vec<Candidate>, roots: &[Placed], builder: &Builder) {
        let ingredients = || roots.iter().map(|placed| &placed.root.ingredients);
        // The resources of a root that cannot be built are judged, even those outside the PATHs.
        let mut seen: HashSet<_> = candidates.iter().map(|file| file.real.clone()).collect();
        let unbuilt = ingredients()
            .filter(|root| root.usage == Usage::AsWritten)
            .flat_map(|root| &root.resources);
        for real in
            unbuilt.filter(|file| seen.insert(file.to_path_buf()) && !builder.is_excluded(file))
        {
            let source = Source::file(&builder.repository.name(real), real);
            candidates.push(Candidate { source, real: real.clone(), met_at: Some(real.clone()) });
        }
        let purposes = Purposes::new(builder, ingredients());
        for candidate in candidates {
            if let Some(purpose) = purposes.of(&candidate) {
                let file = InputFile { source: candidate.source, real: candidate.real, purpose };
                self.skipped.extend(purposes.lone_patch(&file));
                self.files.push(file);
            }
        }
    }

    /// Several clusters can deploy one root, which is judged once if they agree.
    fn add_roots(&mut self, roots: Vec<Placed>) {
        let mut seen = HashSet::new();
        for Placed { root, is_changed, .. } in roots {
            if is_changed && seen.insert((root.key, root.snapshot.as_ref().map(Arc::as_ptr))) {
                self.errors.extend_from_slice(&root.errors);
                self.skipped.extend_from_slice(&root.skipped);
                self.roots.push(root);
            }
        }
    }

    /// The second reading, in order and on one thread. A broken document is visited as an error.
    pub fn read(&mut self, default_namespace: &str, mut visit: impl FnMut(Result<&Object, Error>)) {
        for file in self.files.iter_mut().filter(|file| file.purpose.is_read()) {
            file.source.read(|read| match read {
                Ok(object) => match file.purpose.passes_over(&object, default_namespace) {
                    Some(skipped) => self.skipped.push(skipped),
                    None => visit(Ok(&object)),
                },
                Err(error) => visit(Err(error)),
            });
        }
        self.roots.iter().flat_map(|root| &root.objects).for_each(|object| visit(Ok(object)));
    }
}

/// The PATHs of `--changed` that are not excluded, canonical.
pub(super) struct Changes {
    paths: HashSet<PathBuf>,
    /// With every folder above them.
    holders: HashSet<PathBuf>,
}

impl Changes {
    pub fn of(builder: &Builder) -> Result<Self, Error> {
        let mut paths = HashSet::new();
        for path in &builder.selection.paths {
            let real = path
                .canonicalize()
                .map_err(|error| Error::of_file(&path.to_string_lossy(), error))?;
            paths.extend(Some(real).filter(|real| !builder.exclusions.hide(real)));
        }
        let holders = paths.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        Ok(Self { paths, holders })
    }

    /// Whether a file or a folder changed, holds something that did, or lies in one that did.
    pub fn touch(&self, path: &Path) -> bool {
        self.holders.contains(path) || path.ancestors().any(|folder| self.paths.contains(folder))
    }
}

/// The files of the PATHs, with no regard for Kustomize or Helm.
pub fn plain_sources(paths: &[PathBuf]) -> Result<Vec<Source>, Error> {
    let repository = Arc::new(Repository::new(paths));
    let exclusions = Exclusions::new(&repository, Some(super::build::IGNORE_FILE)).into();
    let found = Walk { repository: &repository, exclusions, hidden: ".", namespace: "" }
        .paths(paths, STDIN);
    let unread = found.skipped.iter().map(|skipped| Error::of_file(&skipped.file, &skipped.reason));
    let error = found.errors.into_iter().chain(unread).next();
    error.map_or(Ok(found.files.into_iter().map(|file| file.source).collect()), Err)
}
