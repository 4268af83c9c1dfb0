//! Ties each object that Kustomize printed to its resource and its patches, by following the names
//! that the kustomizations give it.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use super::references::{Kustomization, Role, TargetedPatch};
use crate::input::manifest::{Layer, Object, Part, may_match};
use crate::input::repository::build::Builder;

/// Far more bases within bases than anybody writes, and few enough for recursion.
const DEEPEST: usize = 100;

/// A resource on its way through the kustomizations.
pub struct Traced {
    pub base: Layer,
    pub patches: Vec<Layer>,
    pub file: Option<PathBuf>,
    /// Its file is excluded, though the kustomization that lists it is not.
    pub is_excluded: bool,
    kind: String,
    /// A patch may use any of the names that it has had. The last is the current one.
    names: Vec<String>,
    namespaces: Vec<String>,
}

/// For each object that was built, the resource that it came from, if that can be told.
pub fn pair(traced: Vec<Traced>, built: &[&Object]) -> Vec<Option<Traced>> {
    let mut by_name: HashMap<(String, String), Vec<Traced>> = HashMap::new();
    for resource in traced {
        let key = (resource.kind.clone(), resource.name().to_owned());
        by_name.entry(key).or_default().push(resource);
    }
    let take = |object: &&Object| {
        let alike = by_name.get_mut(&(object.kind().to_owned(), object.name().to_owned()))?;
        let namespace = object.namespace().unwrap_or_default();
        let same =
            alike.iter().position(|it| it.namespaces.last().is_some_and(|it| it == namespace));
        Some(alike.remove(same.or((alike.len() == 1).then_some(0))?))
    };
    let mut pairs: Vec<_> = built.iter().map(take).collect();

    // What a replacement or a transformer renamed is known only if nothing else is like it.
    let mut left: Vec<Traced> = by_name.into_values().flatten().collect();
    for (traced, object) in pairs.iter_mut().zip(built).filter(|(traced, _)| traced.is_none()) {
        let only = |fits: &dyn Fn(&Traced) -> bool| {
            let mut alike =
                (0..left.len()).filter(|at| left[*at].kind == object.kind() && fits(&left[*at]));
            alike.next().filter(|_| alike.next().is_none())
        };
        let index = only(&|_| true).or_else(|| only(&|it| object.name().contains(&it.names[0])));
        *traced = index.map(|index| left.swap_remove(index));
    }
    pairs
}

/// Adds a kustomization's resources to `all`, and applies it. Only a component finds any there.
pub fn gather(own: &Kustomization, builder: &Builder, all: &mut Vec<Traced>, depth: usize) {
    for (path, role) in own.uses.iter().filter(|_| depth < DEEPEST) {
        match role {
            Role::Component => gather(&builder.graph.get(path), builder, all, depth + 1),
            Role::Base => {
                let mut base = Vec::new();
                gather(&builder.graph.get(path), builder, &mut base, depth + 1);
                all.append(&mut base);
            }
            Role::Resource => {
                let is_excluded = builder.is_left_out(path, &own.folder);
                all.extend(builder.graph.objects_in(path).into_iter().map(|base| Traced {
                    file: Some(path.clone()),
                    is_excluded,
                    ..Traced::new(&base.written, base.clone())
                }));
            }
            _ => {}
        }
    }
    let renaming = Renaming::of(own);
    for traced in all {
        own.patches.iter().for_each(|patch| traced.patch(patch));
        traced.rename(&renaming);
        for TargetedPatch { target, documents } in &own.late_patches {
            if traced.may_be(target) {
                traced.patches.extend_from_slice(documents);
            }
        }
    }
}

struct Renaming<'a> {
    namespace: Option<&'a str>,
    prefix: &'a str,
    suffix: &'a str,
}

impl<'a> Renaming<'a> {
    fn of(kustomization: &'a Kustomization) -> Self {
        let [namespace, prefix, suffix] =
            ["namespace", "nameprefix", "namesuffix"].map(|key| kustomization.setting(key));
        Self { namespace, prefix: prefix.unwrap_or_default(), suffix: suffix.unwrap_or_default() }
    }
}

impl Traced {
    pub fn new(object: &Object, base: Layer) -> Self {
        Self {
            base,
            patches: Vec::new(),
            file: None,
            is_excluded: false,
            kind: object.kind().to_owned(),
            names: vec![object.name().to_owned()],
            namespaces: vec![object.namespace().unwrap_or_default().to_owned()],
        }
    }

    fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }

    fn rename(&mut self, Renaming { namespace, prefix, suffix }: &Renaming) {
        if self.kind == "Namespace" {
            self.names.extend(namespace.map(str::to_owned));
        } else {
            self.namespaces.extend(namespace.map(str::to_owned));
            self.names.push(format!("{prefix}{}{suffix}", self.name()));
        }
    }

    fn patch(&mut self, TargetedPatch { target, documents }: &TargetedPatch) {
        if !target.is_null() && !self.may_be(target) {
            return;
        }
        for document in documents {
            let written = &document.written;
            if let Value::Array(operations) = &written.value {
                for (index, operation) in operations.iter().enumerate() {
                    self.patches.push(document.only(Part::Operation(index)));
                    match (operation["path"].as_str(), operation["value"].as_str()) {
                        (Some("/kind"), Some(kind)) => self.kind = kind.to_owned(),
                        (Some("/metadata/name"), Some(name)) => self.names.push(name.to_owned()),
                        _ => {}
                    }
                }
            } else if !target.is_null() || self.is_named_by(written) {
                self.patches.push(document.clone());
            }
        }
    }

    fn is_named_by(&self, patch: &Object) -> bool {
        patch.kind() == self.kind
            && self.names.iter().any(|name| name == patch.name())
            && patch
                .namespace()
                .is_none_or(|its| self.namespaces.iter().any(|it| it == its || it.is_empty()))
    }

    /// Errs towards yes. A patch is blamed for a field only if it holds the value that was built.
    fn may_be(&self, target: &Value) -> bool {
        let fits = |key: &str, values: &[String]| {
            let pattern = target[key].as_str().filter(|it| !it.is_empty());
            pattern.is_none_or(|it| {
                values.iter().any(|value| value.is_empty() || may_match(it, value))
            })
        };
        let labels = &self.base.written.value["metadata"]["labels"];
        let mut terms = target["labelSelector"].as_str().unwrap_or_default().split(',');
        let contradicts = |term: &str| {
            let pair = term
                .split_once('=')
                .map(|(key, value)| (&labels[key.trim()], value.trim_matches(['=', ' '])));
            pair.is_some_and(|(label, value)| label.is_string() && label != value)
        };
        fits("kind", std::slice::from_ref(&self.kind))
            && fits("name", &self.names)
            && fits("namespace", &self.namespaces)
            && !terms.any(contradicts)
    }
}
