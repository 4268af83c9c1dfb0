//! The entries of a kustomization, read as Go reads them.

use serde_json::Value;

use crate::input::manifest::{self, Embedding, Error, Layer, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Resource,
    /// A resource that is the folder of another kustomization.
    Base,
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
pub const REFERENCES: &[(&str, Role)] = &[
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

/// Keys that change no object.
const PASSIVE: [&str; 6] =
    ["apiversion", "kind", "metadata", "buildmetadata", "resources", "bases"];

/// Whether an entry is a patch or a configuration, and not the path of one.
pub fn is_inline(role: Role, at: &[String], text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    let is_yaml = text.starts_with(['{', '[']) || text.contains('\n') && !is_remote(first_word);
    let is_item = at.last().is_some_and(|key| key.parse::<usize>().is_ok());
    matches!(role, Role::Patch | Role::Plugin) && is_item && is_yaml || is_never_a_path(at)
}

pub fn is_never_a_path(at: &[String]) -> bool {
    at.last().is_some_and(|key| ["patch", "patches", "jsonop"].contains(&&*folded(key)))
}

/// The documents of a string that is itself YAML.
pub fn inline(outer: &Layer, at: &[String], text: &str) -> Result<Vec<Layer>, Error> {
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
pub fn keys(value: &Value) -> impl Iterator<Item = (String, &String, &Value)> {
    let entries = value.as_object().into_iter().flatten();
    entries.map(|(key, value)| (folded(key), key, value))
}

fn folded(key: &str) -> String {
    key.to_uppercase().to_lowercase()
}

/// The strings that the dotted `path` leads to, each with its place.
pub fn strings<'a>(value: &'a Value, path: &str) -> Vec<(Vec<String>, &'a str)> {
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

pub fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

pub fn is_passive(kustomization: &Value) -> bool {
    keys(kustomization).all(|(key, _, value)| PASSIVE.contains(&key.as_str()) || is_empty(value))
}

pub fn set(value: &mut Value, at: &[String], new: Value) {
    let slot = at.iter().try_fold(value, |value, key| match value {
        Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
        other => other.get_mut(key),
    });
    if let Some(slot) = slot {
        *slot = new;
    }
}

/// Takes out the items at these places, or the whole key where it is no list.
pub fn remove(value: &mut Value, places: &[Vec<String>]) {
    fn close_gaps(value: &mut Value) {
        match value {
            Value::Array(items) => {
                items.retain(|item| !item.is_null());
                items.iter_mut().for_each(close_gaps);
            }
            Value::Object(fields) => fields.values_mut().for_each(close_gaps),
            _ => {}
        }
    }
    for at in places {
        let item = at.iter().rposition(|key| key.parse::<usize>().is_ok());
        set(value, &at[..=item.unwrap_or(0)], Value::Null);
    }
    if !places.is_empty() {
        close_gaps(value);
    }
}

/// As Flux and Argo CD edit a kustomization: a list gains items, and any other setting is replaced,
/// as is an image of the same name.
pub fn amend(kustomization: &mut Value, settings: &Value) {
    for (folded, key, new) in keys(settings).filter(|(_, _, new)| !is_empty(new)) {
        let own = keys(kustomization).find(|(own, _, _)| *own == folded);
        let key = own.map_or(key, |(_, key, _)| key).clone();
        match (&mut kustomization[key], new) {
            (Value::Array(items), Value::Array(added)) => {
                let is_replaced = |old: &Value| added.iter().any(|new| new["name"] == old["name"]);
                items.retain(|old| folded != "images" || !is_replaced(old));
                items.extend_from_slice(added);
            }
            (Value::Object(fields), Value::Object(added)) => fields.extend(added.clone()),
            (old, _) => *old = new.clone(),
        }
    }
}

/// Kustomize fetches these even if a file of that name exists.
pub fn is_remote(text: &str) -> bool {
    let text = text.to_lowercase();
    let (first, is_nested) =
        text.split_once('/').map_or((&*text, false), |(first, _)| (first, true));
    text.contains("://")
        || text.contains("_git/")
        || ["git::", "gh:", "github.com"].iter().any(|prefix| text.starts_with(prefix))
        || first.contains('@') && first.contains(':')
        || first.contains(['@', ':']) && is_nested
}

pub fn starts_with_host(text: &str) -> bool {
    text.split_once('/').is_some_and(|(first, _)| first.trim_matches('.').contains('.'))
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
