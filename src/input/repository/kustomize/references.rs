//! What a kustomization refers to, learnt from its files alone.
//!
//! Kustomize has no switch that keeps it from fetching. So every path that it would load is found
//! here first, and whatever is not plainly a local file keeps the root from being built.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::FILES;
use crate::input::manifest::{self, Embedding, Error, Layer, Object, Part, Quotable};
use crate::input::repository::walk::PathNames;
use crate::pod::descendant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Resource,
    Component,
    Patch,
    Replacements,
    /// Any other file, such as a ConfigMap's contents.
    Data,
    /// The configuration of a generator, transformer or validator.
    Plugin,
}

/// The keys that lead to a path or a patch, in a kustomization or in a built-in plugin's
/// configuration. A list on the way stands for each of its items.
const REFERENCES: &[(&str, Role)] = &[
    ("resources", Role::Resource),
    ("bases", Role::Resource),
    ("components", Role::Component),
    ("patchesstrategicmerge", Role::Patch),
    ("patches", Role::Patch),
    ("patches.path", Role::Patch),
    ("patches.patch", Role::Patch),
    ("patchesjson6902.path", Role::Patch),
    ("patchesjson6902.patch", Role::Patch),
    ("path", Role::Patch),
    ("paths", Role::Patch),
    ("patch", Role::Patch),
    ("jsonop", Role::Patch),
    ("crds", Role::Data),
    ("configurations", Role::Data),
    ("openapi.path", Role::Data),
    ("replacements.path", Role::Replacements),
    ("configmapgenerator.files", Role::Data),
    ("configmapgenerator.envs", Role::Data),
    ("configmapgenerator.env", Role::Data),
    ("secretgenerator.files", Role::Data),
    ("secretgenerator.envs", Role::Data),
    ("secretgenerator.env", Role::Data),
    ("files", Role::Data),
    ("envs", Role::Data),
    ("env", Role::Data),
    ("targetfilepath", Role::Data),
    ("generators", Role::Plugin),
    ("transformers", Role::Plugin),
    ("validators", Role::Plugin),
];

/// The key of annotations for every object, in a kustomization and in a built-in plugin's configuration.
const ANNOTATIONS: [&str; 2] = ["commonannotations", "annotations"];

/// Keys that change no object.
const PASSIVE: [&str; 5] = ["apiversion", "kind", "metadata", "resources", "bases"];

pub enum Hindrance {
    /// Building it would fetch, or run a plugin. The cause says which, and where.
    Unsafe(Error),
    Broken(Error),
}

pub struct TargetedPatch {
    /// Null, if the patch names its object itself or is for all.
    pub target: Value,
    pub documents: Vec<Layer>,
}

pub struct Kustomization {
    pub name: Arc<str>,
    /// Nothing, if it cannot be read.
    pub own: Option<Layer>,
    /// Canonical. A folder is another kustomization.
    pub uses: Vec<(PathBuf, Role)>,
    /// In the order applied.
    pub patches: Vec<TargetedPatch>,
    /// Annotations and replacements, which are applied once objects have their new names.
    pub late_patches: Vec<TargetedPatch>,
    pub obstacle: Option<Hindrance>,
}

impl Kustomization {
    pub fn read(folder: &Path, names: &PathNames) -> Self {
        let files: Vec<_> =
            FILES.iter().map(|it| folder.join(it)).filter(|it| it.exists()).collect();
        let name = names.of(files.first().map_or(folder, PathBuf::as_path));
        let (uses, patches, late_patches) = Default::default();
        let own = Self { name, own: None, uses, patches, late_patches, obstacle: None };
        let mut reader = Vetter { folder, names, seen: HashSet::new(), read: own };
        let documents = match &files[..] {
            [file] => reader.documents(file),
            [] => Err(Error::of_file(&reader.read.name, "the folder has no kustomization.yaml")),
            _ => Err(Error::of_file(&reader.read.name, "its folder has a second kustomization")),
        };
        match documents {
            Ok(documents) => {
                documents.iter().for_each(|it| reader.follow(it));
                reader.read.own = documents.into_iter().next();
            }
            Err(error) => reader.stop(Hindrance::Broken(error)),
        }
        reader.read
    }

    /// The value of a key at the top, which is given in lower case.
    pub fn setting(&self, key: &str) -> Option<&str> {
        strings(&self.own.as_ref()?.written.value, key).pop().map(|(_, text)| text)
    }

    /// Whether it only lists resources.
    pub fn is_passive(&self) -> bool {
        self.own.as_ref().is_some_and(|it| is_passive(&it.written.value))
    }
}

struct Vetter<'a> {
    folder: &'a Path,
    names: &'a PathNames,
    /// The plugin configurations, which may name each other.
    seen: HashSet<PathBuf>,
    read: Kustomization,
}

impl Vetter<'_> {
    /// What is unsafe outranks what is broken: it may well build where it can fetch.
    fn stop(&mut self, obstacle: Hindrance) {
        match (&self.read.obstacle, &obstacle) {
            (None, _) | (Some(Hindrance::Broken(_)), Hindrance::Unsafe(_)) => {
                self.read.obstacle = Some(obstacle);
            }
            _ => {}
        }
    }

    fn documents(&self, path: &Path) -> Result<Vec<Layer>, Error> {
        let page = Arc::new(Quotable::read(path, self.names.of(path))?);
        let documents = manifest::documents_in(&page.name, page.text()).into_iter();
        documents.map(|it| Ok(Layer::new(page.clone(), it?))).collect()
    }

    fn follow(&mut self, layer: &Layer) {
        let value = &layer.written.value;
        let charts = keys(value).find(|(folded, _, _)| folded.starts_with("helmchart"));
        if let Some((_, key, _)) = charts.filter(|(_, _, charts)| !is_empty(charts)) {
            let cause = "it needs Kustomize's Helm plugin, which is never run";
            self.stop(Hindrance::Unsafe(layer.place(std::slice::from_ref(key)).error(cause)));
        }
        for (keys, role) in REFERENCES {
            for (at, text) in strings(value, keys) {
                // A generator's file may be written `key=path`.
                let after_key = text.split_once('=').filter(|_| keys.ends_with("files"));
                self.refer(layer, &at, after_key.map_or(text, |(_, path)| path), *role);
            }
        }
        let annotations = keys(value).filter(|(folded, _, _)| ANNOTATIONS.contains(&&**folded));
        self.read.late_patches.extend(annotations.map(|(_, key, _)| TargetedPatch {
            target: Value::Null,
            documents: vec![layer.only(Part::Annotations([key.clone()].into()))],
        }));
        self.note_replacements(layer, "replacements.targets.fieldpaths");
    }

    fn note_replacements(&mut self, layer: &Layer, keys: &str) {
        for (at, _) in strings(&layer.written.value, keys) {
            let entry = descendant(&layer.written.value, &at[..at.len().saturating_sub(2)]);
            let documents = vec![layer.only(Part::FieldPath(at.into()))];
            self.read
                .late_patches
                .push(TargetedPatch { target: entry["select"].clone(), documents });
        }
    }

    fn refer(&mut self, layer: &Layer, at: &[String], text: &str, role: Role) {
        let is_inline = match role {
            Role::Patch if at.last().is_some_and(|key| key == "patch" || key == "jsonOp") => true,
            Role::Patch | Role::Plugin => is_yaml(text),
            _ => false,
        };
        let documents = if is_inline {
            inline(layer, at, text)
                .map_err(|error| self.stop(Hindrance::Broken(error)))
                .unwrap_or_default()
        } else if let Some(path) = self.resolve(self.folder, layer, at, text) {
            self.load(path, role)
        } else {
            return;
        };
        if role == Role::Plugin {
            documents.iter().for_each(|it| self.configure(it));
        } else if role == Role::Replacements {
            documents.iter().for_each(|it| self.note_replacements(it, "targets.fieldpaths"));
        } else if role == Role::Patch {
            let entry = descendant(&layer.written.value, &at[..at.len() - 1]);
            let target = entry["target"].clone();
            self.read.patches.push(TargetedPatch { target, documents });
        }
    }

    fn resolve(
        &mut self,
        from: &Path,
        layer: &Layer,
        at: &[String],
        text: &str,
    ) -> Option<PathBuf> {
        let path = joined(from, text).canonicalize();
        if is_remote(text) || path.is_err() && starts_with_host(text) {
            // The address itself may hold a password.
            let cause = "it uses a remote file or base, which is never fetched";
            self.stop(Hindrance::Unsafe(layer.place(at).error(cause)));
            return None;
        }
        let missing = |error| Hindrance::Broken(layer.place(at).error(format!("{text}: {error}")));
        path.map_err(|error| self.stop(missing(error))).ok()
    }

    /// The documents of a patch or of a plugin's configuration.
    fn load(&mut self, path: PathBuf, role: Role) -> Vec<Layer> {
        self.read.uses.push((path.clone(), role));
        let documents = match role {
            Role::Plugin if !self.seen.insert(path.clone()) => Ok(Vec::new()),
            Role::Plugin if path.is_dir() => self.configurations_in(&path),
            Role::Plugin | Role::Patch | Role::Replacements => self.documents(&path),
            _ if path.is_file() || path.is_dir() => Ok(Vec::new()),
            _ => Err(Error::of_file(&self.names.of(&path), "it is not a regular file")),
        };
        documents.map_err(|error| self.stop(Hindrance::Broken(error))).unwrap_or_default()
    }

    /// A kustomization that edits them could put an address into a configuration.
    fn configurations_in(&mut self, folder: &Path) -> Result<Vec<Layer>, Error> {
        let mut configurations = Vec::new();
        for file in FILES.iter().map(|it| folder.join(it)).filter(|it| it.exists()) {
            for layer in self.documents(&file)? {
                let value = &layer.written.value;
                if !is_passive(value) {
                    let cause = "it builds the configuration of a plugin, which is never run";
                    self.stop(Hindrance::Unsafe(layer.place(&[]).error(cause)));
                }
                for (at, text) in [strings(value, "resources"), strings(value, "bases")].concat() {
                    let path = self.resolve(folder, &layer, &at, text);
                    configurations
                        .extend(path.into_iter().flat_map(|it| self.load(it, Role::Plugin)));
                }
            }
        }
        Ok(configurations)
    }

    fn configure(&mut self, layer: &Layer) {
        let written = &layer.written;
        // Kustomize reads these with another parser, for which a merge key means something else.
        let is_plain = !written.shares_text() && written.value.get("items").is_none();
        if written.api_version() == "builtin" && !written.kind().starts_with("Helm") && is_plain {
            self.follow(layer);
        } else {
            let cause = format!("it needs the plugin {}, which is never run", written.kind());
            self.stop(Hindrance::Unsafe(layer.place(&[]).error(cause)));
        }
    }
}

/// Whether a string is a patch or a configuration, and not the path of one. Kustomize tries it as a
/// path too, so it must not start as an address does.
fn is_yaml(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    text.starts_with(['{', '[']) || text.contains('\n') && !is_remote(first_word)
}

fn inline(outer: &Layer, at: &[String], text: &str) -> Result<Vec<Layer>, Error> {
    let embedding = embedding(outer, at, text);
    let layer = |written: Object| Layer { embedding, ..Layer::new(outer.page.clone(), written) };
    let documents = manifest::documents_in(&outer.page.name, text).into_iter();
    documents.map(|it| it.map(layer).map_err(|error| outer.place(at).error(error.cause))).collect()
}

fn embedding(outer: &Layer, at: &[String], text: &str) -> Embedding {
    let (key, lines) = (outer.place(at).span, outer.page.lines());
    let block = |first: usize| {
        let mut own = text.lines().zip(first..).filter(|(it, _)| !it.trim().is_empty());
        let indent =
            |(own, line)| lines.line(line).strip_suffix(own).filter(|it| it.trim().is_empty());
        let right = indent(own.next()?)?.len();
        own.all(|it| indent(it).is_some()).then_some(Embedding::Shifted(first - 1, right))
    };
    block(key.start.line + 1).or_else(|| block(key.start.line)).unwrap_or(Embedding::Quoted(key))
}

/// A mapping's entries, each with its key as Go compares it: without regard to case.
fn keys(value: &Value) -> impl Iterator<Item = (String, &String, &Value)> {
    let entries = value.as_object().into_iter().flatten();
    entries.map(|(key, value)| (key.to_uppercase().to_lowercase(), key, value))
}

/// The strings that the dotted `path` leads to, each with its place.
fn strings<'a>(value: &'a Value, path: &str) -> Vec<(Vec<String>, &'a str)> {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    let below: Vec<(String, _)> = match value {
        Value::String(text) if path.is_empty() && !text.is_empty() => return vec![(vec![], text)],
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, it)| (index.to_string(), strings(it, path)))
            .collect(),
        _ => {
            let named = keys(value).filter(|(folded, _, _)| folded == first);
            named.map(|(_, key, it)| (key.clone(), strings(it, rest))).collect()
        }
    };
    let place = |(key, found): (String, Vec<(Vec<String>, &'a str)>)| {
        found.into_iter().map(move |(at, text)| ([vec![key.clone()], at].concat(), text))
    };
    below.into_iter().flat_map(place).collect()
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

fn is_passive(kustomization: &Value) -> bool {
    keys(kustomization).all(|(key, _, value)| PASSIVE.contains(&key.as_str()) || is_empty(value))
}

/// Kustomize fetches these even if a file of that name exists.
fn is_remote(text: &str) -> bool {
    let text = text.to_lowercase();
    let (first, is_nested) =
        text.split_once('/').map_or((&*text, false), |(first, _)| (first, true));
    text.contains("://")
        || text.contains("_git/")
        || ["git::", "gh:", "github.com"].iter().any(|prefix| text.starts_with(prefix))
        || first.contains('@') && first.contains(':')
        || first.contains(['@', ':']) && is_nested
}

fn starts_with_host(text: &str) -> bool {
    text.split_once('/').is_some_and(|(first, _)| first.trim_matches('.').contains('.'))
}

/// As Go joins paths: `..` undoes the step before it, even a symbolic link.
fn joined(folder: &Path, path: &str) -> PathBuf {
    let mut joined = folder.to_owned();
    for component in Path::new(path).components() {
        match component {
            Component::ParentDir => drop(joined.pop()),
            other => joined.push(other),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::is_remote;

    #[test]
    fn every_spelling_of_an_address_is_remote() {
        for remote in [
            "HTTPS://example.com/a.yaml",
            "ssh://git@example.com/a/b",
            "file:///srv/repository//base",
            "git@example.com:a/b",
            "user@example.com:b",
            "git@example.com/a/b",
            "git::example.com/a/b",
            "GitHub.com/a/b?ref=v1",
            "gh:a/b",
        ] {
            assert!(is_remote(remote), "{remote}");
        }
        for local in ["../base", "a.yaml", "system:reader.yaml", "app@v2.yaml", "./github.com/a"] {
            assert!(!is_remote(local), "{local}");
        }
    }
}
