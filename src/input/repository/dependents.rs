//! The roots that use the files of the inputs, wherever in the repository they are.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::build::{Builder, Selection};
use super::deploy::plan::{Job, Plan};
use super::exclusions::Exclusions;
use super::inputs::{Changes, Inputs, STDIN};
use super::purpose::{Purpose, Purposes};
use super::root::Root;
use super::roots::{Progress, Search};
use super::seeds::{Seeds, Start};
use super::{clusters, kustomize};
use crate::input::manifest::Error;
use crate::snapshot::Snapshot;

pub struct Dependents {
    /// Those that are not among the inputs.
    pub outside: Vec<Root>,
    /// A kustomization that cannot be read, and so may use any resource.
    pub unreadable: Option<Arc<str>>,
}

impl Inputs {
    /// For `fix`. Searches the whole repository, excluded folders too, since an overlay lies beside
    /// its base and not below it. A file that turns out to be a patch is marked as one, and a file
    /// that was not asked for is dropped.
    pub fn dependents(
        &mut self,
        selection: &Selection,
        snapshot: &Snapshot,
        progress: Progress,
    ) -> Result<Dependents, Error> {
        let mut builder = Builder::new(selection, snapshot)?;
        if selection.changed {
            let changes = Changes::of(&builder)?;
            self.files.retain(|file| changes.touch(&file.real));
        }
        let inputs: HashSet<PathBuf> = self.files.iter().map(|file| file.real.clone()).collect();
        let none = Exclusions::new(&builder.repository, None).into();
        let exclusions = std::mem::replace(&mut builder.exclusions, none);
        let mut found = builder.walk().paths(&builder.repository.around(), STDIN);
        let mut seeds = Seeds::new(&mut found, &builder);

        // Any folder may give a deployer, if there are any. Of charts, only Argo CD's often do.
        let has_deployers = !seeds.deployers.is_empty();
        let is_wanted = &|plan: &Plan| match &plan.job {
            Job::Helm(release) => release.is_never_upgraded && release.remote.is_none(),
            Job::Kustomize(overlay) if !has_deployers => {
                let all = builder.graph.closure(vec![builder.graph.get(&overlay.folder)]);
                kustomize::ingredients(&all).resources.iter().any(|file| inputs.contains(file))
            }
            _ => true,
        };
        seeds.all.retain(|seed| !matches!(&seed.start, Start::Bare(plan, _) if !is_wanted(plan)));
        let built = self.roots.iter().map(|root| (root.key, root.clone().into())).collect();
        let search =
            Search { builder: &builder, progress, is_wanted, is_changed: &|_| true, built };
        let mut roots = search.run(&seeds);

        let purposes = Purposes::new(&builder, []);
        for file in self.files.iter_mut().filter(|file| file.purpose.is_read()) {
            if let Some(skipped) = purposes.lone_patch(file) {
                file.purpose = Purpose::Patch;
                self.skipped.push(skipped);
            }
        }
        // They have no say in the verdicts of the inputs.
        let fork = Arc::new(snapshot.fork());
        clusters::absorb_roots(&mut roots, &fork);
        let own: HashSet<_> = self.roots.iter().map(|root| root.key).collect();
        let mut outside: Vec<_> = roots.into_iter().map(|placed| placed.root).collect();
        outside.retain(|root| {
            !own.contains(&root.key)
                && root.ingredients.resources.iter().any(|file| inputs.contains(file))
        });
        outside.iter_mut().for_each(|root| _ = root.snapshot.get_or_insert_with(|| fork.clone()));
        let unreadable = purposes.unreadable().filter(|file| !exclusions.hide(file)).min();
        Ok(Dependents { outside, unreadable: unreadable.map(|file| builder.repository.name(file)) })
    }
}
