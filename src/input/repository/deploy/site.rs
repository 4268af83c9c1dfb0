//! A deployer, and what it can see as it is planned.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::catalog::{Catalog, Provenance};
use super::kinds::{first_text, holds_settings, text};
use super::remotes;
use crate::input::manifest::Object;
use crate::input::repository::boundary::{Repository, joined};

pub struct Site<'a> {
    pub deployer: &'a Object,
    pub provenance: &'a Provenance,
    /// The tops of the repository that holds it, the likeliest first.
    pub tops: Vec<&'a Path>,
    pub repository: &'a Repository,
    pub catalog: &'a Catalog,
    pub default_namespace: &'a str,
    /// The kinds that it refers to, and that no root of its cluster has given yet.
    pub awaited: Vec<String>,
    /// Where its values and variables come from.
    pub settings: Vec<&'a Provenance>,
    /// The source of its chart.
    pub source: Option<&'a Object>,
}

impl<'a> Site<'a> {
    /// What a reference of `from` names. It is in the same namespace, unless it says otherwise.
    pub fn find(&mut self, from: &Object, reference: &Value) -> Option<&'a Object> {
        let namespace =
            first_text(&[&reference["namespace"], &from.value["metadata"]["namespace"]]);
        let [kind, name] = ["kind", "name"].map(|key| text(&reference[key]));
        let found =
            self.catalog.find([&kind, &namespace.unwrap_or_default(), &name], self.provenance);
        let is_final =
            |own: &Provenance| own.root.is_some() && own.cluster == self.provenance.cluster;
        if !found.is_some_and(|(provenance, _)| is_final(provenance)) {
            self.awaited.push(kind);
        }
        let (provenance, object) = found?;
        self.settings.extend(holds_settings(object).then_some(provenance));
        Some(object)
    }

    /// The top of the repository, and the canonical form of a path in the Git source at `address`.
    pub fn locate(&self, address: &str, path: &str) -> Result<(PathBuf, PathBuf), String> {
        if !self.tops.iter().all(|top| remotes::is_this(top, address)) {
            return Err("its source is another Git repository".into());
        }
        let within = |top: &&Path| {
            let real = joined(top, path.trim_start_matches('/')).canonicalize().ok()?;
            real.starts_with(top).then(|| (top.to_path_buf(), real))
        };
        let found = self.tops.iter().find_map(within);
        found.ok_or_else(|| format!("its path {path:?} is not in this repository"))
    }
}

/// Says which object a reference names.
pub fn named(reference: &Value) -> String {
    format!("{} {:?}", text(&reference["kind"]), text(&reference["name"]))
}
