//! From paths to the files, kustomizations and charts that they hold.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{DirEntry, WalkBuilder};

use super::boundary::{LEADS_OUT, Repository};
use super::exclusions::Exclusions;
use super::layout;
use super::workloads::Skipped;
use crate::input::manifest::{Error, Source};

/// A file that may hold manifests.
pub struct Candidate {
    pub source: Source,
    /// Canonical, or empty for a pipe.
    pub real: PathBuf,
    /// Where the walk met it, which differs for a link. Nothing, if it is one of the PATHs.
    pub met_at: Option<PathBuf>,
}

#[derive(Default)]
pub struct Found {
    /// In order, and each once.
    pub files: Vec<Candidate>,
    /// Canonical folders.
    pub kustomizations: Vec<PathBuf>,
    /// Each with the folders and templates of it that were asked for.
    pub charts: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// Programs, which only Argo CD takes for manifests.
    pub jsonnet: Vec<PathBuf>,
    pub errors: Vec<Error>,
    pub skipped: Vec<Skipped>,
    seen: HashSet<PathBuf>,
}

pub struct Walk<'a> {
    pub repository: &'a Repository,
    pub exclusions: Arc<Exclusions>,
    /// The start of the names that are passed over.
    pub hidden: &'static str,
    /// That of what is skipped.
    pub namespace: &'a str,
}

impl Walk<'_> {
    /// `-` is standard input. A folder gives what is below it, by name.
    pub fn paths(&self, paths: &[PathBuf], stdin_name: &str) -> Found {
        let mut found = Found::default();
        for path in paths {
            let name = path.to_string_lossy();
            if path == Path::new("-") {
                found.add_pipe(Source::piped(stdin_name, io::stdin().lock()));
            } else if path.is_file() || path.is_dir() {
                self.named(&mut found, path);
            } else if found.seen.insert(path.clone()) {
                let pipe = std::fs::File::open(path).map_err(|error| Error::of_file(&name, error));
                found.add_pipe(pipe.and_then(|pipe| Source::piped(&name, pipe)));
            }
        }
        found
    }

    fn named(&self, found: &mut Found, path: &Path) {
        let Some(real) = self.follow(found, path, &path.to_string_lossy()) else {
            return;
        };
        // A subchart that is one of the PATHs is a chart of its own.
        let part = std::iter::once(&*real)
            .chain(self.repository.folders_above(&real))
            .find(|step| layout::is_chart_part(step));
        if layout::is_package(&real) {
            found.charts.insert(real.clone(), vec![real]);
        } else if let Some(chart) = part.and_then(Path::parent).filter(|_| !layout::is_chart(&real))
        {
            let wanted = if real.ends_with(layout::CHART) { chart } else { &real };
            found.charts.entry(chart.to_owned()).or_default().push(wanted.to_owned());
        } else if real.is_dir() {
            self.folder(found, &real);
        } else {
            self.file(found, path, real, true);
        }
    }

    /// The canonical path, unless it lies outside the repository.
    fn follow(&self, found: &mut Found, path: &Path, name: &str) -> Option<PathBuf> {
        match path.canonicalize() {
            Ok(real) if self.repository.holds(&real) => return Some(real),
            Ok(_) => found.skipped.push(self.skipped("Link", name, LEADS_OUT)),
            Err(error) => found.errors.push(Error::of_file(name, error)),
        }
        None
    }

    pub fn folder(&self, found: &mut Found, folder: &Path) {
        if !found.seen.insert(folder.to_owned()) {
            return;
        }
        let (exclusions, hidden) = (self.exclusions.clone(), self.hidden);
        let is_wanted = move |entry: &DirEntry| {
            !(entry.file_name().as_encoded_bytes().starts_with(hidden.as_bytes())
                || exclusions.name(entry.path(), is_folder(entry))
                || layout::is_chart_part(entry.path()))
        };
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(is_wanted);
        for entry in walk.build() {
            match entry {
                Ok(entry) => self.entry(found, &entry),
                Err(error) => {
                    found.errors.push(Error::of_file(&self.repository.name(folder), error))
                }
            }
        }
    }

    fn entry(&self, found: &mut Found, entry: &DirEntry) {
        let path = entry.path();
        let may_matter = is_folder(entry)
            || layout::is_manifest(path)
            || layout::is_kustomization(path)
            || layout::is_helmfile(path);
        if !may_matter {
            found.jsonnet.extend(layout::has_extension(path, &["jsonnet"]).then(|| path.into()));
            return;
        }
        if entry.path_is_symlink() {
            match self.follow(found, path, &self.repository.name(path)) {
                Some(real) if real.is_dir() => self.folder(found, &real),
                Some(real) if real.is_file() => self.file(found, path, real, false),
                _ => {}
            }
        } else if entry.file_type().is_some_and(|kind| kind.is_file()) {
            self.file(found, path, path.to_owned(), false);
        } else if layout::is_chart(path) {
            found.charts.entry(path.to_owned()).or_default().push(path.to_owned());
        }
    }

    fn file(&self, found: &mut Found, path: &Path, real: PathBuf, is_named: bool) {
        let name = self.repository.name(&real);
        let is_in_chart = path.ancestors().any(|folder| found.charts.contains_key(folder));
        if layout::is_kustomization(path) {
            // Its paths start from its own folder, even if it is a link.
            found
                .kustomizations
                .extend(Path::new(".").join(path).with_file_name("").canonicalize());
        } else if layout::is_helmfile(path) {
            let reason = "helmfile is never run; pipe in what `helmfile template` prints";
            found.skipped.push(self.skipped("Helmfile", &name, reason));
        } else if (is_named || !is_in_chart || self.is_plain_manifest(&real))
            && found.seen.insert(real.clone())
        {
            let met_at = (!is_named).then(|| path.to_owned());
            found.files.push(Candidate { source: Source::file(&name, &real), real, met_at });
        }
    }

    /// Beside its templates a chart keeps values and data, which need not be YAML until rendered.
    fn is_plain_manifest(&self, file: &Path) -> bool {
        let is_values =
            file.file_stem().is_some_and(|stem| stem.to_string_lossy().contains("values"));
        let is_plain = |text: &str| text.contains("apiVersion") && !text.contains("{{");
        !is_values && self.repository.read(file).map_or(true, |page| is_plain(page.text()))
    }

    fn skipped(&self, kind: &str, file: &str, reason: &str) -> Skipped {
        Skipped { reason: reason.into(), ..whole_file(kind, file, self.namespace) }
    }
}

/// Stands for a file that is skipped, and has no reason yet.
pub fn whole_file(kind: &str, file: &str, namespace: &str) -> Skipped {
    let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy().into();
    let [kind, file, namespace] = [kind, file, namespace].map(str::to_owned);
    Skipped { file, line: 1, kind, name, namespace, reason: String::new() }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry
        .file_type()
        .is_some_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir())
}

impl Found {
    fn add_pipe(&mut self, pipe: Result<Source, Error>) {
        match pipe {
            Ok(source) => self.files.push(Candidate { source, real: PathBuf::new(), met_at: None }),
            Err(error) => self.errors.push(error),
        }
    }
}
