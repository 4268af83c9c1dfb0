//! Kustomizations: which use which, which are roots, and how a root is built.

mod references;
mod trace;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::build::{Builder, Root};
use super::walk::PathNames;
use crate::input::manifest::Error;
pub use references::Role;
use references::{Hindrance, Kustomization};
pub use trace::ResourceCache;

const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn is_kustomization(file: &Path) -> bool {
    FILES.iter().any(|name| file.ends_with(name))
}

pub fn has_kustomization(folder: &Path) -> bool {
    FILES.iter().any(|name| folder.join(name).is_file())
}

/// Kustomizations by their canonical folders, with all that they use.
#[derive(Default)]
pub struct Graph {
    folders: HashMap<PathBuf, Kustomization>,
    /// For each file and role, the first folder that uses it so.
    users: HashMap<(PathBuf, Role), PathBuf>,
}

impl Graph {
    pub fn add(&mut self, folder: &Path, names: &PathNames) {
        let mut waiting = vec![folder.to_owned()];
        while let Some(folder) = waiting.pop() {
            if self.folders.contains_key(&folder) {
                continue;
            }
            let read = Kustomization::read(&folder, names);
            for (path, role) in &read.uses {
                self.users.entry((path.clone(), *role)).or_insert_with(|| folder.clone());
                waiting.extend(path.is_dir().then(|| path.clone()));
            }
            self.folders.insert(folder, read);
        }
    }

    /// The folder of a kustomization that uses a file in this role.
    pub fn user(&self, file: &Path, role: Role) -> Option<&Path> {
        self.users.get(&(file.to_owned(), role)).map(PathBuf::as_path)
    }

    pub fn name(&self, folder: &Path) -> &str {
        &self.folders[folder].name
    }

    /// The folder of the nearest kustomization above a file.
    pub fn around<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        file.ancestors().skip(1).find(|folder| self.folders.contains_key(*folder))
    }

    /// The folders of the kustomizations that cannot be read, so that what they use is unknown.
    pub fn unreadable(&self) -> impl Iterator<Item = &Path> {
        let all = self
            .folders
            .iter()
            .filter(|(folder, it)| it.own.is_none() && has_kustomization(folder));
        all.map(|(folder, _)| folder.as_path())
    }

    /// Those of `folders` that no other of them uses. Of a cycle, the first stands for all.
    pub fn roots<'a>(&self, folders: &'a [PathBuf]) -> Vec<&'a Path> {
        let all = || folders.iter().map(PathBuf::as_path);
        let reached = self.closure(all()).into_iter();
        let used: HashSet<&Path> = reached.flat_map(|it| self.below(it)).collect();
        let mut listed = HashSet::new();
        let mut roots: Vec<_> =
            all().filter(|it| !used.contains(it) && listed.insert(*it)).collect();
        let mut covered: HashSet<&Path> = self.closure(roots.iter().copied()).into_iter().collect();
        for folder in all() {
            if !covered.contains(folder) {
                covered.extend(self.closure([folder]));
                roots.push(folder);
            }
        }
        roots
    }

    /// These kustomizations and all below them, each once.
    pub fn closure<'a>(&self, roots: impl IntoIterator<Item = &'a Path>) -> Vec<&Path> {
        let known = |it| self.folders.get_key_value(it).map(|(folder, _)| folder.as_path());
        let mut seen = HashSet::new();
        let mut all: Vec<_> =
            roots.into_iter().filter_map(known).filter(|it| seen.insert(*it)).collect();
        let mut next = 0;
        while let Some(&folder) = all.get(next) {
            all.extend(self.below(folder).filter(|it| seen.insert(*it)));
            next += 1;
        }
        all
    }

    fn below(&self, folder: &Path) -> impl Iterator<Item = &Path> {
        let paths = self.folders[folder].uses.iter().map(|(path, _)| path.as_path());
        paths.filter(|path| self.folders.contains_key(*path))
    }

    /// The files of resources that go into a root.
    pub fn resources(&self, root: &Path) -> impl Iterator<Item = &Path> {
        let uses = self.closure([root]).into_iter().flat_map(|it| &self.folders[it].uses);
        let files =
            uses.filter(|(path, role)| *role == Role::Resource && !self.folders.contains_key(path));
        files.map(|(path, _)| path.as_path())
    }

    /// Whether a root gives its resources as they are written.
    pub fn is_passive(&self, root: &Path) -> bool {
        let is_passive = |it: &Kustomization| it.is_passive() && it.obstacle.is_none();
        self.closure([root]).into_iter().all(|it| is_passive(&self.folders[it]))
    }

    pub fn build(&self, folder: &Path, builder: &Builder) -> Root {
        let own = &self.folders[folder];
        let mut root = Root::new(own.name.clone());
        let obstacles = self.closure([folder]).into_iter();
        let obstacles = obstacles.filter_map(|it| self.folders[it].obstacle.as_ref());
        let obstacle = obstacles.min_by_key(|it| matches!(it, Hindrance::Broken(_)));

        let reason = match (obstacle, builder.kustomize()) {
            (Some(Hindrance::Broken(error)), _) => {
                root.errors.push(error.clone());
                return root;
            }
            (Some(Hindrance::Unsafe(Error { file, position, cause })), _) => {
                format!("{cause} ({file}:{})", position.map_or(1, |at| at.line))
            }
            _ if own.setting("kind") == Some("Component") => {
                "it is a component, and no kustomization here uses it".into()
            }
            (None, None) => "neither kustomize nor kubectl is on the PATH".into(),
            (None, Some(program)) => {
                let mut command = program.command();
                command.arg(if program.name == "kubectl" { "kustomize" } else { "build" });
                command.arg(folder);
                match program.output(command, builder.selection.timeout) {
                    Ok(printed) => {
                        let built;
                        (built, root.errors) = builder.read(&own.name, &printed);
                        trace::attach(self, folder, built, builder, &mut root);
                    }
                    Err(cause) => root.errors.push(Error::of_file(&own.name, cause)),
                }
                return root;
            }
        };
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let namespace = own.setting("namespace").unwrap_or(&builder.selection.namespace);
        root.skip("Kustomization", &name, namespace, reason);
        root
    }
}
