//! Flux and Argo CD can patch a folder as they deploy it, which no kustomization shows.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::input::manifest::Source;
use crate::pod::{group_of, select};

/// A group, where its objects name a folder, and where the settings for Kustomize are beside that.
const PLACES: [(&str, &str, &str); 5] = [
    ("kustomize.toolkit.fluxcd.io", "spec", ""),
    ("argoproj.io", "spec.source", "kustomize"),
    ("argoproj.io", "spec.sources[]", "kustomize"),
    ("argoproj.io", "spec.template.spec.source", "kustomize"),
    ("argoproj.io", "spec.template.spec.sources[]", "kustomize"),
];
const CHANGES: [&str; 4] = ["patches", "patchesStrategicMerge", "patchesJson6902", "components"];

/// An object that deploys a folder with patches of its own.
pub struct Deployer {
    pub file: Arc<str>,
    /// From the top of a repository, which may be another one.
    folder: PathBuf,
}

impl Deployer {
    pub fn all_in(source: &mut Source) -> Vec<Self> {
        let mut found = Vec::new();
        let may_hold_one = |text: &str| PLACES.iter().any(|(group, ..)| text.contains(group));
        source.skim(may_hold_one, |read| {
            for object in read.iter() {
                let file = || object.file.clone();
                found.extend(folders(&object.value).map(|folder| Self { file: file(), folder }));
            }
        });
        found
    }

    /// Errs towards yes: the path is or lies in a folder of that name.
    pub fn may_deploy(&self, path: &Path) -> bool {
        path.ancestors().any(|it| it.ends_with(&self.folder))
    }
}

fn folders(object: &Value) -> impl Iterator<Item = PathBuf> {
    let places = PLACES.into_iter().filter(|(group, ..)| *group == group_of(object));
    places.flat_map(|(_, place, settings)| {
        let has_changes = move |source: &&Value| {
            CHANGES.iter().any(|list| !select(source, &format!("{settings}.{list}[]")).is_empty())
        };
        select(object, place).into_iter().map(|(_, it)| it).filter(has_changes).map(|source| {
            // What follows a variable is unknown.
            let path = source["path"].as_str().unwrap_or_default();
            let steps =
                Path::new(path).components().filter(|it| matches!(it, Component::Normal(_)));
            steps.take_while(|it| !it.as_os_str().as_encoded_bytes().contains(&b'{')).collect()
        })
    })
}
