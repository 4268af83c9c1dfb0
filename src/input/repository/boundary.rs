//! Where the repository ends, and what its files are called.
//!
//! The repository is the Git work tree that holds an input, or else the working folder and the
//! folder that was named. No file or link in it may lead plimsoll out of it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::input::manifest::{Error, Quotable};

/// All of its paths are canonical.
pub struct Repository {
    pub here: PathBuf,
    /// Each PATH that exists, and how it was given.
    named: HashMap<PathBuf, PathBuf>,
    is_named_absolutely: bool,
    tops: BTreeSet<PathBuf>,
}

impl Repository {
    pub fn new(paths: &[PathBuf]) -> Self {
        let here = Path::new(".").canonicalize().unwrap_or_default();
        let (mut named, mut tops) = (HashMap::new(), BTreeSet::new());
        for path in paths {
            let real = path.canonicalize().ok();
            // As it is written first, since the path itself may be a link out of its work tree.
            match work_tree(&joined(&here, path)).or_else(|| work_tree(real.as_ref()?)) {
                Some(top) => tops.extend([top]),
                None => tops.extend([here.clone(), folder_of(real.as_ref().unwrap_or(&here))]),
            }
            named.extend(real.map(|real| (real, path.clone())));
        }
        let is_named_absolutely = named.values().all(|given| given.is_absolute());
        Self { here, named, is_named_absolutely, tops }
    }

    pub fn named(&self) -> impl Iterator<Item = &Path> {
        self.named.keys().map(PathBuf::as_path)
    }

    pub fn is_named(&self, real: &Path) -> bool {
        self.named.contains_key(real)
    }

    /// Git's own folder is no part of it. In CI, that often holds a token.
    pub fn holds(&self, real: &Path) -> bool {
        real.ancestors()
            .take_while(|step| !step.ends_with(".git"))
            .any(|folder| self.tops.contains(folder))
    }

    /// The tops of the repository that a path is in, the likeliest first.
    pub fn tops_of<'a>(&self, real: &'a Path) -> Vec<&'a Path> {
        let mut tops: Vec<_> = real.ancestors().filter(|top| self.tops.contains(*top)).collect();
        tops.reverse();
        tops.iter().rfind(|top| is_work_tree(top)).map_or(tops.clone(), |top| vec![top])
    }

    /// The folders that hold a path, nearest first, as far as the top.
    pub fn folders_above<'a>(&self, real: &'a Path) -> impl Iterator<Item = &'a Path> {
        let top = self.tops_of(real).first().copied().unwrap_or(real);
        real.ancestors().skip(1).take_while(move |folder| folder.starts_with(top))
    }

    /// Where to search for what uses the PATHs.
    pub fn around(&self) -> Vec<PathBuf> {
        // These hold everybody's folders, and are no repository.
        let shared = [Some(std::env::temp_dir()), std::env::home_dir(), Some("/".into())];
        let is_own = |top: &&Path| is_work_tree(top) || !shared.contains(&Some(top.into()));
        let top = |real| self.tops_of(real).into_iter().find(is_own).unwrap_or(real).to_owned();
        Vec::from_iter(self.named().map(top).collect::<BTreeSet<_>>())
    }

    /// A file's text, unless it is a link to the outside.
    pub fn read(&self, path: &Path) -> Result<Arc<Quotable>, Error> {
        let name = self.name(path);
        match path.canonicalize() {
            Ok(real) if !self.holds(&real) => Err(Error::of_file(&name, LEADS_OUT)),
            _ => Quotable::read(path, name).map(Arc::new),
        }
    }

    /// Names a file as the PATHs name theirs.
    pub fn name(&self, real: &Path) -> Arc<str> {
        let given = |path| Some(self.named.get(path)?.join(real.strip_prefix(path).ok()?));
        let path = real.ancestors().find_map(given).unwrap_or_else(|| {
            if self.is_named_absolutely { real.to_owned() } else { relative(&self.here, real) }
        });
        let parts = path.components().filter(|part| *part != Component::CurDir);
        parts.collect::<PathBuf>().to_string_lossy().into()
    }
}

pub const LEADS_OUT: &str = "it leads out of the repository, where nothing is read";

fn is_work_tree(folder: &Path) -> bool {
    folder.join(".git").exists()
}

fn work_tree(path: &Path) -> Option<PathBuf> {
    path.ancestors().find(|folder| is_work_tree(folder))?.canonicalize().ok()
}

pub fn folder_of(path: &Path) -> PathBuf {
    path.parent().filter(|_| !path.is_dir()).unwrap_or(path).to_owned()
}

/// As Go joins paths: `..` undoes the step before it, even a symbolic link.
pub fn joined(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut joined = folder.to_owned();
    for component in path.as_ref().components() {
        match component {
            Component::ParentDir => drop(joined.pop()),
            Component::CurDir => {}
            other => joined.push(other),
        }
    }
    joined
}

pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(from, to)| from == to).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}
