//! What a walk leaves out, in gitignore syntax: `.plimsollignore` and `--exclude`, or what Flux
//! keeps out of a source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use super::boundary::Repository;
use crate::input::manifest::Error;

/// Every path that it takes is canonical.
pub struct Exclusions {
    repository: Arc<Repository>,
    /// The name of the files that hold patterns.
    file: Option<&'static str>,
    /// The other patterns, once for each folder that one with a slash may start from.
    given: Vec<Gitignore>,
    /// For each folder, the files of patterns that bear on it, nearest first.
    files: Mutex<HashMap<PathBuf, Arc<[Arc<Gitignore>]>>>,
    /// Of the files of patterns that could not be used.
    pub errors: Mutex<Vec<Error>>,
}

impl Exclusions {
    pub fn new(repository: &Arc<Repository>, file: Option<&'static str>) -> Self {
        let (given, files, errors) = Default::default();
        Self { repository: repository.clone(), file, given, files, errors }
    }

    pub fn add(&mut self, start: &Path, patterns: &str) -> Result<(), ignore::Error> {
        self.given.push(compile(start, patterns)?);
        Ok(())
    }

    /// Whether a pattern names this very path. As for git, the nearest file decides.
    pub fn name(&self, path: &Path, is_folder: bool) -> bool {
        let files = self.files_of(path.parent().unwrap_or(path));
        let given = self.given.iter().filter(|patterns| path.starts_with(patterns.path()));
        let all = given.chain(files.iter().map(Arc::as_ref));
        let mut matches = all.map(|patterns| patterns.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }

    /// Whether a pattern names a path, or a folder that lies between it and `within`.
    pub fn cover(&self, path: &Path, within: &Path) -> bool {
        let mut below =
            path.ancestors().take_while(|step| step.starts_with(within) && *step != within);
        below.any(|step| self.name(step, step != path || path.is_dir()))
    }

    /// As [`Self::cover`], as far as the top of the repository.
    pub fn hide(&self, path: &Path) -> bool {
        self.repository.tops_of(path).first().is_some_and(|top| self.cover(path, top))
    }

    fn files_of(&self, folder: &Path) -> Arc<[Arc<Gitignore>]> {
        if let Some(known) = self.files.lock().get(folder) {
            return known.clone();
        }
        let parent = self.repository.folders_above(folder).next();
        let above = parent.map(|parent| self.files_of(parent)).unwrap_or_default();
        let file = self.file.map(|name| folder.join(name)).filter(|file| file.is_file());
        let own = file.and_then(|file| {
            let patterns = self.repository.read(&file).and_then(|page| {
                compile(folder, page.text()).map_err(|error| Error::of_file(&page.name, error))
            });
            patterns.map_err(|error| self.errors.lock().push(error)).ok()
        });
        let all: Arc<[_]> = own.map(Arc::new).into_iter().chain(above.iter().cloned()).collect();
        self.files.lock().insert(folder.to_owned(), all.clone());
        all
    }
}

fn compile(folder: &Path, patterns: &str) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns.split(['\r', '\n']) {
        // A shell completes `./vendor`, which git would never match.
        let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
        builder.add_line(None, anchored.unwrap_or(pattern))?;
    }
    builder.build()
}
