//! Which kustomizations use which, and the objects of their resources. Each file is read once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::references::{Kustomization, Role, Settings};
use crate::input::manifest::{self, Layer, Object};
use crate::input::repository::boundary::Repository;

/// By canonical folders and files.
pub struct Graph {
    repository: Arc<Repository>,
    may_fetch: bool,
    folders: Mutex<HashMap<PathBuf, Arc<Kustomization>>>,
    objects: Mutex<HashMap<PathBuf, Arc<OnceLock<Vec<Layer>>>>>,
}

impl Graph {
    pub fn new(repository: Arc<Repository>, may_fetch: bool) -> Self {
        Self { repository, may_fetch, folders: Mutex::default(), objects: Mutex::default() }
    }

    pub fn get(&self, folder: &Path) -> Arc<Kustomization> {
        let read = || Kustomization::read(folder, None, &self.repository, self.may_fetch).into();
        self.folders.lock().entry(folder.to_owned()).or_insert_with(read).clone()
    }

    /// A folder's kustomization as a deployer changes it.
    pub fn deployed(&self, folder: &Path, settings: Settings) -> Kustomization {
        Kustomization::read(folder, Some(settings), &self.repository, self.may_fetch)
    }

    /// All that have been read so far, by folder.
    pub fn known(&self) -> Vec<Arc<Kustomization>> {
        let mut all: Vec<_> = self.folders.lock().values().cloned().collect();
        all.sort_by(|a, b| a.folder.cmp(&b.folder));
        all
    }

    /// These kustomizations and all below them, each once.
    pub fn closure(&self, mut all: Vec<Arc<Kustomization>>) -> Vec<Arc<Kustomization>> {
        let mut seen = HashSet::new();
        all.retain(|kustomization| seen.insert(kustomization.folder.clone()));
        let mut next = 0;
        while let Some(kustomization) = all.get(next).cloned() {
            let below = kustomization.used_as(&[Role::Base, Role::Component]);
            all.extend(
                below
                    .filter(|folder| seen.insert(folder.to_path_buf()))
                    .map(|folder| self.get(folder)),
            );
            next += 1;
        }
        all
    }

    /// Those of `folders` that no other of them uses. Of a cycle, the first stands for all.
    pub fn roots(&self, folders: &[PathBuf]) -> Vec<Arc<Kustomization>> {
        let all: Vec<_> = folders.iter().map(|folder| self.get(folder)).collect();
        let reached = self.closure(all.clone());
        let used: HashSet<_> =
            reached.iter().flat_map(|own| &own.uses).map(|(path, _)| path).collect();
        let (unused, rest): (Vec<_>, _) = all.iter().partition(|own| !used.contains(&own.folder));
        let (mut roots, mut covered) = (Vec::new(), HashSet::new());
        for root in unused.into_iter().chain(rest) {
            if covered.insert(root.folder.clone()) {
                let below = self.closure(vec![root.clone()]);
                covered
                    .extend(below.iter().flat_map(|own| &own.uses).map(|(path, _)| path.clone()));
                roots.push(root.clone());
            }
        }
        roots
    }

    pub fn objects_in(&self, resource: &Path) -> Vec<Layer> {
        let slot = self.objects.lock().entry(resource.to_owned()).or_default().clone();
        let read = || {
            let mut layers = Vec::new();
            if let Ok(page) = self.repository.read(resource) {
                manifest::objects_in(&page.name, page.text(), |object| {
                    layers.extend(may_matter(&object).then(|| Layer::new(page.clone(), object)));
                });
            }
            layers
        };
        slot.get_or_init(read).clone()
    }
}

/// A patch can turn almost anything into a workload, but not these, which are large.
fn may_matter(object: &Object) -> bool {
    !matches!(object.kind(), "CustomResourceDefinition" | "ConfigMap" | "Secret")
}
