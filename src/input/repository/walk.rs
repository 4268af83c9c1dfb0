//! From the PATHs of a command line to the files, kustomizations and charts that they hold.

use std::collections::HashSet;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use super::exclusions::Exclusions;
use super::helm::{self, Chart};
use super::kustomize;
use crate::input::manifest::{Error, Source};

/// A file that may hold manifests.
pub struct Candidate {
    pub source: Source,
    /// Canonical, or empty for a pipe.
    pub real: PathBuf,
    /// It is one of the PATHs.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Found {
    /// In order, and each once.
    pub files: Vec<Candidate>,
    /// Canonical folders.
    pub kustomizations: Vec<PathBuf>,
    pub charts: Vec<Chart>,
    pub errors: Vec<Error>,
    seen: HashSet<PathBuf>,
}

impl Found {
    /// `-` is standard input. A folder gives what is below it, by name, leaving out what is hidden.
    pub fn under(paths: &[PathBuf], stdin_name: &str, exclusions: &Exclusions) -> Self {
        let mut found = Self::default();
        for path in paths {
            if path == Path::new("-") {
                found.add_pipe(Source::piped(stdin_name, io::stdin().lock()));
            } else {
                found.add_path(path, exclusions);
            }
        }
        found
    }

    fn add_pipe(&mut self, pipe: Result<Source, Error>) {
        match pipe {
            Ok(source) => {
                self.files.push(Candidate { source, real: PathBuf::new(), is_named: true })
            }
            Err(error) => self.errors.push(error),
        }
    }

    fn add_path(&mut self, path: &Path, exclusions: &Exclusions) {
        let mut walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        // The canonical folders that lead to an entry, and whether each lies in a chart.
        let mut above: Vec<(PathBuf, bool)> = Vec::new();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.errors.extend(walk_error(path, &error, exclusions));
                    continue;
                }
            };
            above.truncate(entry.depth());
            let (is_folder, parent) = (entry.file_type().is_dir(), above.last());
            let written = parent.map(|(folder, _)| folder.join(entry.file_name()));
            let is_left_out = written
                .as_ref()
                .is_some_and(|it| is_hidden(&entry) || exclusions.name(it, is_folder));
            let real = written.filter(|_| !entry.path_is_symlink());
            let real = real.unwrap_or_else(|| canonical(entry.path()));
            let in_chart = parent.is_some_and(|(_, in_chart)| *in_chart);

            let is_wanted = !is_left_out && !self.add_to_chart(&real, entry.depth() == 0, in_chart);
            if !is_folder {
                if is_wanted {
                    self.add_file(&entry, real, in_chart);
                }
            } else if is_wanted && self.seen.insert(real.clone()) {
                let is_chart = helm::is_chart(&real);
                if is_chart {
                    Chart::include(&mut self.charts, &real, &real);
                }
                above.push((real, in_chart || is_chart));
            } else {
                walk.skip_current_dir();
            }
        }
    }

    /// Whether only Helm can read this path.
    fn add_to_chart(&mut self, real: &Path, is_named: bool, in_chart: bool) -> bool {
        let chart = (is_named || in_chart).then(|| helm::chart_of(real, is_named)).flatten();
        if let Some((chart, part)) = chart.as_ref().filter(|_| is_named) {
            Chart::include(&mut self.charts, chart, part);
        }
        chart.is_some()
    }

    fn add_file(&mut self, entry: &DirEntry, real: PathBuf, in_chart: bool) {
        let (path, is_named) = (entry.path(), entry.depth() == 0);
        let name = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
        if !entry.file_type().is_file() {
            if is_named && self.seen.insert(real) {
                let pipe = std::fs::File::open(path).map_err(|error| Error::of_file(&name, error));
                self.add_pipe(pipe.and_then(|pipe| Source::piped(&name, pipe)));
            }
        } else if kustomize::is_kustomization(path) {
            // Its paths start from its own folder, even if it is a link.
            self.kustomizations.push(canonical(&Path::new(".").join(path).with_file_name("")));
        } else if (is_named || is_manifest(path) && (!in_chart || helm::is_plain_manifest(path)))
            && self.seen.insert(real.clone())
        {
            self.files.push(Candidate { source: Source::file(&name, path), real, is_named });
        }
    }
}

/// Names the files that were reached through a kustomization or a chart, as the PATHs name theirs.
pub struct PathNames {
    here: PathBuf,
    /// Each PATH, canonical and as given.
    paths: Vec<(PathBuf, PathBuf)>,
}

impl PathNames {
    pub fn new(paths: &[PathBuf]) -> Self {
        let real = |path: &PathBuf| Some((path.canonicalize().ok()?, path.clone()));
        Self { here: canonical(Path::new(".")), paths: paths.iter().filter_map(real).collect() }
    }

    pub fn here(&self) -> &Path {
        &self.here
    }

    /// The PATHs that exist, canonical.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(|(real, _)| real.as_path())
    }

    pub fn of(&self, real: &Path) -> Arc<str> {
        let given =
            |(path, given): &(PathBuf, PathBuf)| Some(given.join(real.strip_prefix(path).ok()?));
        let path = self.paths.iter().find_map(given).unwrap_or_else(|| {
            if self.paths.iter().all(|(_, given)| given.is_absolute()) {
                return real.to_owned();
            }
            let shared = self.here.components().zip(real.components());
            let shared = shared.take_while(|(here, there)| here == there).count();
            let up = self.here.components().skip(shared).map(|_| Component::ParentDir);
            up.chain(real.components().skip(shared)).collect()
        });
        let parts = path.components().filter(|it| *it != Component::CurDir);
        parts.collect::<PathBuf>().to_string_lossy().into()
    }
}

/// Whether a folder is the top of a git repository.
pub fn is_top(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// The folders that hold a path, nearest first, as far as the top of its repository.
pub fn folders_above(path: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(path), |it| it.parent().filter(|_| !is_top(it))).skip(1)
}

/// Where to search for the kustomizations that use a path: its repository or, outside one, the
/// working folder or the folder above the path's kustomizations, whichever is wider.
pub fn top_of<'a>(path: &'a Path, here: &'a Path) -> Option<&'a Path> {
    if let Some(top) = path.ancestors().find(|it| is_top(it)) {
        return Some(top);
    }
    // These hold everybody's folders, and are no repository.
    let shared = [Some(std::env::temp_dir()), std::env::home_dir()];
    let is_shared =
        |it: &Path| it.parent().is_none() || shared.iter().flatten().any(|own| own == it);
    let own = path.ancestors().filter(|it| kustomize::has_kustomization(it)).last();
    let own = own.or_else(|| all_kustomizations(path).next().map(|_| path))?;
    let beside = own.parent().filter(|_| kustomize::has_kustomization(own));
    let wider = [Some(here).filter(|it| own.starts_with(it)), beside].into_iter().flatten();
    Some(wider.filter(|it| !is_shared(it)).min().unwrap_or(own))
}

/// The folders below `top` that hold a kustomization, excluded ones too.
pub fn all_kustomizations(top: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(top).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|it| it.depth() == 0 || !is_hidden(it)).flatten();
    entries
        .filter(|it| kustomize::is_kustomization(it.path()))
        .filter_map(|it| Some(it.path().parent()?.to_owned()))
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Nothing is missed behind a link that loops, one that dangles and names no manifest, or a path
/// that is excluded.
fn walk_error(root: &Path, error: &walkdir::Error, exclusions: &Exclusions) -> Option<Error> {
    let (path, cause) = (error.path().unwrap_or(root), error.io_error()?);
    let is_excluded = || {
        let (folder, name) = path.parent().zip(path.file_name())?;
        Some(exclusions.name(&canonical(folder).join(name), path.is_dir()))
    };
    let dangles = cause.kind() == io::ErrorKind::NotFound && !is_manifest(path);
    let harmless = error.depth() > 0 && (dangles || is_excluded() == Some(true));
    (!harmless).then(|| Error::of_file(&path.to_string_lossy(), cause))
}
