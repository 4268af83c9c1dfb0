//! The roots that use the files of the inputs, wherever in the repository they are.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::build::{Builder, Counter};
use super::deployers::Deployer;
use super::kustomize::{Graph, Role};
use super::purpose::lone_patch;
use super::walk::{self, Found};
use super::{Inputs, Progress, Purpose, Root, STDIN, Selection, surroundings};
use crate::input::manifest::Error;
use crate::snapshot::Snapshot;

pub struct Dependents {
    /// First those of the inputs, in their order.
    roots: Vec<Dependent>,
    /// A kustomization that cannot be read, and so may use any resource.
    pub unreadable: Option<String>,
    /// The files that Flux or Argo CD may patch as it deploys them, each with the file that says so.
    pub patched_on_deploy: HashMap<PathBuf, Arc<str>>,
}

pub struct Dependent {
    outside: Option<Root>,
    /// Canonical.
    pub resources: Vec<PathBuf>,
    /// It gives its resources as they are written.
    pub is_passive: bool,
}

impl Dependents {
    pub fn roots<'a>(
        &'a self,
        inputs: &'a Inputs,
    ) -> impl Iterator<Item = (&'a Root, &'a Dependent)> {
        let dependents = self.roots.iter().enumerate();
        dependents
            .map(|(index, it)| (it.outside.as_ref().unwrap_or_else(|| &inputs.roots[index]), it))
    }
}

impl Inputs {
    /// Searches the whole repository, since an overlay lies beside its base and not below it. A file
    /// that turns out to be a patch is marked as one.
    pub fn dependents(
        &mut self,
        selection: &Selection,
        snapshot: &Snapshot,
        progress: Progress,
    ) -> Result<Dependents, Error> {
        let builder = Builder::new(selection, snapshot)?;
        let tops = builder.names.paths().filter_map(|it| walk::top_of(it, builder.names.here()));
        let mut tops: Vec<_> = tops.collect();
        tops.sort();
        tops.dedup_by(|inner, outer| inner.starts_with(outer));
        let mut all: Vec<_> = tops.iter().flat_map(|top| walk::all_kustomizations(top)).collect();
        all.extend(self.folders.iter().cloned());
        let mut graph = Graph::default();
        all.iter().for_each(|folder| graph.add(folder, &builder.names));

        for file in &mut self.files {
            if let Some(user) =
                graph.user(&file.real, Role::Patch).filter(|_| file.purpose.is_read())
            {
                file.purpose = Purpose::Patch;
                self.skipped.push(lone_patch(file, graph.name(user), selection));
            }
        }
        let patched_on_deploy = self.patched_on_deploy(&tops, &all, &graph, &builder);
        let inputs: HashSet<&Path> = self.files.iter().map(|it| it.real.as_path()).collect();
        let mut others = graph.roots(&all);
        others.retain(|it| !self.folders.iter().any(|own| own == it));
        others.retain(|it| graph.resources(it).any(|file| inputs.contains(file)));
        let count = Counter::new(others.len(), progress);
        let user = |folder: &Path, outside| Dependent {
            outside,
            resources: graph.resources(folder).map(Path::to_owned).collect(),
            is_passive: graph.is_passive(folder),
        };
        let build = |folder: &&Path| {
            let mut root = graph.build(folder, &builder);
            surroundings::isolate(&mut root, snapshot);
            count.add_one();
            user(folder, Some(root))
        };
        let mut roots: Vec<_> = self.folders.iter().map(|it| user(it, None)).collect();
        roots.par_extend(others.par_iter().with_max_len(1).map(build));
        let is_excluded = |it: &Path| {
            tops.iter().any(|top| builder.exclusions.cover(&it.join("kustomization.yaml"), top))
        };
        let unreadable = graph.unreadable().filter(|it| !is_excluded(it)).min();
        let unreadable = unreadable.map(|it| graph.name(it).to_owned());
        Ok(Dependents { roots, unreadable, patched_on_deploy })
    }

    fn patched_on_deploy(
        &mut self,
        tops: &[&Path],
        kustomizations: &[PathBuf],
        graph: &Graph,
        builder: &Builder,
    ) -> HashMap<PathBuf, Arc<str>> {
        let tops: Vec<_> = tops.iter().map(PathBuf::from).collect();
        let mut around = Found::under(&tops, STDIN, &builder.exclusions).files;
        let own = self.files.par_iter_mut().map(|it| &mut it.source);
        let sources = around.par_iter_mut().map(|it| &mut it.source).chain(own);
        let deployers: Vec<_> = sources.flat_map(Deployer::all_in).collect();

        let mut patched = HashMap::new();
        for deployer in deployers {
            let folders = kustomizations.iter().filter(|it| deployer.may_deploy(it));
            let plain = self.files.iter().map(|it| it.real.as_path());
            let plain = plain.filter(|it| deployer.may_deploy(it));
            let files = folders.flat_map(|it| graph.resources(it)).chain(plain);
            patched.extend(files.map(|it| (it.to_owned(), deployer.file.clone())));
        }
        patched
    }
}
