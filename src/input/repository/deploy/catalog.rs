//! The sources, ConfigMaps and Secrets that deployers refer to.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::input::manifest::Object;
use crate::input::repository::clusters::Cluster;

/// Where an object was found.
#[derive(Clone)]
pub struct Provenance {
    pub cluster: Cluster,
    /// The key of the root that gave it. Nothing, if it is as a file has it.
    pub root: Option<u128>,
    /// The file or the chart at which the search for it began.
    pub seed: Arc<Path>,
    /// A changed file feeds that root.
    pub is_changed: bool,
}

impl Provenance {
    pub fn of_file(file: &Path) -> Self {
        let cluster = file.parent().unwrap_or(file).into();
        Self { cluster, root: None, seed: file.into(), is_changed: false }
    }
}

/// By kind and name.
#[derive(Clone, Default)]
pub struct Catalog(HashMap<(String, String), Vec<(Provenance, Object)>>);

impl Catalog {
    pub fn add(&mut self, object: &Object, provenance: &Provenance) {
        let alike = self.0.entry((object.kind().into(), object.name().into())).or_default();
        alike.push((provenance.clone(), object.clone()));
    }

    /// The one that was found nearest to the deployer, unless two as near differ. A file may leave
    /// its namespace to whatever applies it.
    pub fn find(
        &self,
        [kind, namespace, name]: [&str; 3],
        near: &Provenance,
    ) -> Option<&(Provenance, Object)> {
        let alike = self.0.get(&(kind.into(), name.into()))?.iter();
        let alike = alike.filter(|(_, object)| {
            namespace.is_empty() || object.namespace().is_none_or(|own| own == namespace)
        });
        let nearness = |(found, _): &&(Provenance, Object)| {
            let is_built = found.root.is_some();
            (found.cluster == near.cluster, found.root == near.root, is_built)
        };
        let best = alike.clone().max_by_key(nearness)?;
        let content = |object: &'_ Object| {
            ["spec", "data", "stringData"].map(|key| object.value[key].clone())
        };
        let mut rivals = alike.filter(|other| nearness(other) == nearness(&best));
        rivals.all(|(_, other)| content(other) == content(&best.1)).then_some(best)
    }
}
