//! Ties each object that Kustomize printed to its resource and its patches, by following the names
//! that the kustomizations give it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::Value;

use super::references::{Kustomization, TargetedPatch};
use super::{Graph, Role};
use crate::input::manifest::{self, Layer, Object, Origin, Part, Quotable, may_match};
use crate::input::repository::build::{Builder, Root};

/// Far more bases within bases than anybody writes, and few enough for recursion.
const DEEPEST: usize = 100;

/// The objects of resource files. Many roots share a base, which is read once.
#[derive(Default)]
pub struct ResourceCache(Mutex<HashMap<PathBuf, Arc<OnceLock<Vec<Layer>>>>>);

impl ResourceCache {
    fn of(&self, file: &Path, builder: &Builder) -> Vec<Layer> {
        let slot = self.0.lock().entry(file.to_owned()).or_default().clone();
        let read = || {
            let mut layers = Vec::new();
            if let Ok(page) = Quotable::read(file, builder.names.of(file)).map(Arc::new) {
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

/// A resource on its way through the kustomizations.
struct Traced {
    base: Layer,
    file: PathBuf,
    /// Its file is excluded, though the kustomization that lists it is not.
    is_excluded: bool,
    kind: String,
    /// A patch may use any of the names that it has had. The last is the current one.
    names: Vec<String>,
    namespaces: Vec<String>,
    patches: Vec<Layer>,
}

/// Puts the built objects into `root`, each with its origin.
pub fn attach(
    graph: &Graph,
    folder: &Path,
    built: Vec<Object>,
    builder: &Builder,
    root: &mut Root,
) {
    let mut traced = Vec::new();
    gather(graph, folder, builder, &mut traced, 0);
    let mut by_name: HashMap<(String, String), Vec<Traced>> = HashMap::new();
    for it in traced {
        by_name.entry((it.kind.clone(), it.name().to_owned())).or_default().push(it);
    }
    let mut take = |object: &Object| {
        let alike = by_name.get_mut(&(object.kind().to_owned(), object.name().to_owned()))?;
        let namespace = object.namespace().unwrap_or_default();
        let same =
            alike.iter().position(|it| it.namespaces.last().is_some_and(|it| it == namespace));
        Some(alike.remove(same.or((alike.len() == 1).then_some(0))?))
    };
    let mut pairs: Vec<_> = built.into_iter().map(|object| (take(&object), object)).collect();

    // What a replacement or a transformer renamed is known only if nothing else is like it.
    let mut left: Vec<Traced> = by_name.into_values().flatten().collect();
    for (traced, object) in pairs.iter_mut().filter(|(traced, _)| traced.is_none()) {
        let only = |fits: &dyn Fn(&Traced) -> bool| {
            let mut alike =
                (0..left.len()).filter(|at| left[*at].kind == object.kind() && fits(&left[*at]));
            alike.next().filter(|_| alike.next().is_none())
        };
        let index = only(&|_| true).or_else(|| only(&|it| object.name().contains(&it.names[0])));
        *traced = index.map(|index| left.swap_remove(index));
    }

    for (traced, object) in pairs {
        let (base, patches, file) = match (traced, &graph.folders[folder].own) {
            (Some(traced), _) if traced.is_excluded => continue,
            (Some(Traced { base, patches, file, .. }), _) => (base, patches, Some(file)),
            (None, Some(own)) => {
                (Layer::new(own.page.clone(), Object::blank(own.page.name.clone())), vec![], None)
            }
            (None, None) => continue,
        };
        root.sources.push(file);
        root.objects.push(object.built_from(Origin {
            root: root.file.clone(),
            is_rendered: false,
            base,
            patches,
        }));
    }
}

/// Adds a kustomization's resources to `all`, and applies it. Only a component finds any there.
fn gather(graph: &Graph, folder: &Path, builder: &Builder, all: &mut Vec<Traced>, depth: usize) {
    let Some(own) = graph.folders.get(folder).filter(|_| depth < DEEPEST) else {
        return;
    };
    for (path, role) in &own.uses {
        match role {
            Role::Component => gather(graph, path, builder, all, depth + 1),
            Role::Resource if graph.folders.contains_key(path) => {
                let mut base = Vec::new();
                gather(graph, path, builder, &mut base, depth + 1);
                all.append(&mut base);
            }
            Role::Resource => {
                let is_excluded = builder.is_left_out(path, folder);
                all.extend(builder.resources.of(path, builder).into_iter().map(|base| Traced {
                    file: path.clone(),
                    is_excluded,
                    kind: base.written.kind().to_owned(),
                    names: vec![base.written.name().to_owned()],
                    namespaces: vec![base.written.namespace().unwrap_or_default().to_owned()],
                    patches: Vec::new(),
                    base,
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
