//! `.plimsollignore` and `--exclude`, both in gitignore syntax.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use crate::input::manifest::{Error, Quotable};

const FILE: &str = ".plimsollignore";

/// Every path that it takes is canonical.
pub struct Exclusions {
    /// `--exclude`, once for each folder that a pattern with a slash may start from.
    flags: Vec<Gitignore>,
    /// For each folder, the files of patterns that bear on it, nearest first.
    files: Mutex<HashMap<PathBuf, Arc<[Arc<Gitignore>]>>>,
    errors: Mutex<Vec<Error>>,
}

impl Exclusions {
    pub fn new(patterns: &[String], starts: &[PathBuf]) -> Result<Self, Error> {
        let starts = starts.iter().filter(|_| !patterns.is_empty());
        let flags = starts.map(|start| compile(start, patterns.iter().map(String::as_str)));
        let flags =
            flags.collect::<Result<_, _>>().map_err(|it| Error::of_file("--exclude", it))?;
        Ok(Self { flags, files: Mutex::default(), errors: Mutex::default() })
    }

    /// Whether a pattern names this very path. As for git, the nearest file decides.
    pub fn name(&self, path: &Path, is_folder: bool) -> bool {
        let files = self.files_of(path.parent().unwrap_or(path));
        let flags = self.flags.iter().filter(|it| path.starts_with(it.path()));
        let mut matches =
            flags.chain(files.iter().map(|it| &**it)).map(|it| it.matched(path, is_folder));
        matches!(matches.find(|it| !it.is_none()), Some(Match::Ignore(_)))
    }

    /// Whether a pattern names a file, or a folder that lies between it and `within`.
    pub fn cover(&self, file: &Path, within: &Path) -> bool {
        let mut below = file.ancestors().take_while(|it| it.starts_with(within) && *it != within);
        below.any(|path| self.name(path, path != file))
    }

    /// The files of patterns that could not be used.
    pub fn take_errors(&self) -> Vec<Error> {
        std::mem::take(&mut self.errors.lock())
    }

    fn files_of(&self, folder: &Path) -> Arc<[Arc<Gitignore>]> {
        if let Some(known) = self.files.lock().get(folder) {
            return known.clone();
        }
        let above = folder.parent().filter(|_| !super::walk::is_top(folder));
        let above = above.map(|parent| self.files_of(parent)).unwrap_or_default();
        let own = read(folder).unwrap_or_else(|error| {
            self.errors.lock().push(error);
            None
        });
        let all: Arc<[_]> = own.map(Arc::new).into_iter().chain(above.iter().cloned()).collect();
        self.files.lock().insert(folder.to_owned(), all.clone());
        all
    }
}

fn read(folder: &Path) -> Result<Option<Gitignore>, Error> {
    let path = folder.join(FILE);
    if !path.is_file() {
        return Ok(None);
    }
    let page = Quotable::read(&path, path.to_string_lossy().into())?;
    compile(folder, page.text().split(['\r', '\n']))
        .map(Some)
        .map_err(|it| Error::of_file(&page.name, it))
}

fn compile<'a>(
    folder: &Path,
    patterns: impl Iterator<Item = &'a str>,
) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns {
        // A shell completes `./vendor`, which git would never match.
        builder.add_line(
            None,
            pattern.strip_prefix('.').filter(|it| it.starts_with('/')).unwrap_or(pattern),
        )?;
    }
    builder.build()
}
