//! Paths into an object, as lists of keys and indexes.

use serde_json::Value;

use crate::pod::{FieldPath, Segment};

/// The steps from the pod's root.
pub fn keys(path: FieldPath<'_>) -> impl Iterator<Item = String> {
    path.segments().map(|segment| match segment {
        Segment::Key(key) => key.to_owned(),
        Segment::Index(index) => index.to_string(),
    })
}

/// A path as Kubernetes writes it: `spec.containers[0].name`.
pub fn dotted(path: &[String]) -> String {
    let mut text = String::new();
    for segment in path {
        if segment.parse::<usize>().is_ok() {
            text += &format!("[{segment}]");
        } else {
            text += if text.is_empty() { "" } else { "." };
            text += segment;
        }
    }
    text
}

/// The values that a pattern such as `spec.tasks[].template` or `spec.roles.*.pod` picks, each
/// with its path.
pub fn select<'a>(object: &'a Value, pattern: &str) -> Vec<(Vec<String>, &'a Value)> {
    let mut found = vec![(Vec::new(), object)];
    for step in pattern.replace("[]", ".[]").split('.').filter(|step| !step.is_empty()) {
        let below = |(path, value): &(Vec<String>, &'a Value)| {
            let children: Vec<(String, &Value)> = match (step, value) {
                ("[]", Value::Array(items)) => items
                    .iter()
                    .enumerate()
                    .map(|(index, child)| (index.to_string(), child))
                    .collect(),
                ("*", Value::Object(map)) => {
                    map.iter().map(|(key, child)| (key.clone(), child)).collect()
                }
                _ => value.get(step).map(|child| (step.to_owned(), child)).into_iter().collect(),
            };
            let set = children.into_iter().filter(|(_, child)| !child.is_null());
            set.map(|(key, child)| ([&path[..], &[key]].concat(), child)).collect::<Vec<_>>()
        };
        found = found.iter().flat_map(below).collect();
    }
    found
}

/// A mapping's value, or the item of a list whose index `key` is.
pub fn child<'a>(parent: &'a Value, key: &str) -> Option<&'a Value> {
    match parent {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => parent.get(key),
    }
}

/// The value at a path, or null.
pub fn descendant(root: &Value, path: impl IntoIterator<Item = impl AsRef<str>>) -> &Value {
    path.into_iter().try_fold(root, |value, key| child(value, key.as_ref())).unwrap_or(&Value::Null)
}
