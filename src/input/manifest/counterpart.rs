//! Follows a path of a built object through a text that went into it. List items are matched as a
//! strategic merge matches them.

use serde_json::Value;

use crate::pod::child;

/// Stands for a template's actions, so that the rest of the template reads as YAML.
pub const ACTION: char = '¤';

/// The keys that tell the items of a pod's lists apart, by precedence.
const ITEM_KEYS: [&str; 4] = ["mountPath", "devicePath", "containerPort", "name"];

/// A step along a path, with what the built object holds there.
pub struct Waypoint<'a> {
    pub key: &'a str,
    pub built: Option<&'a Value>,
    pub is_item: bool,
}

pub fn waypoints<'a>(built: &'a Value, path: &'a [String]) -> Vec<Waypoint<'a>> {
    let mut parent = Some(built);
    let step = |key: &'a String| {
        let is_item = parent.is_some_and(Value::is_array);
        parent = parent.and_then(|value| child(value, key)).filter(|value| !value.is_null());
        Waypoint { key, built: parent, is_item }
    };
    path.iter().map(step).collect()
}

/// How far a text goes along a path.
pub struct Descent<'a> {
    pub depth: usize,
    /// Within the text.
    pub path: Vec<String>,
    pub value: &'a Value,
    /// Somewhere on the way, the text takes the place of what earlier ones wrote.
    pub supplants: bool,
}

impl<'a> Descent<'a> {
    pub fn new(value: &'a Value) -> Self {
        Self { depth: 0, path: Vec::new(), value, supplants: false }
    }

    pub fn along(mut self, steps: &[Waypoint]) -> Self {
        for step in &steps[self.depth..] {
            let key = match self.value {
                Value::Array(items) => counterpart(items, step).map(|index| index.to_string()),
                _ => Some(step.key.to_owned()),
            };
            let Some((value, key)) = key.and_then(|key| Some((child(self.value, &key)?, key)))
            else {
                break;
            };
            (self.depth, self.value) = (self.depth + 1, value);
            self.supplants |= value.is_null() || replaces(value);
            self.path.push(key);
        }
        self
    }
}

/// The index of the item that became the built one.
fn counterpart(items: &[Value], step: &Waypoint) -> Option<usize> {
    let built = step.built?;
    let index = step.key.parse::<usize>().ok()?;
    let same_place_first = || std::iter::once(index).chain(0..items.len());
    let find = |fits: &dyn Fn(&Value) -> bool| {
        same_place_first().find(|index| items.get(*index).is_some_and(fits))
    };
    let is_templated = |item: &Value| {
        let key = item_key(built).map_or(Some(item), |key| item.get(key));
        key.is_some_and(|name| {
            name.is_null() || name.as_str().is_some_and(|name| name.contains(ACTION))
        })
    };
    // The branches of a template can each write an item of the same name.
    let has_no_other_key = |item: &Value| {
        item.as_object().is_none_or(|fields| fields.keys().all(|key| built.get(key).is_some()))
    };
    find(&|item| is_same_item(item, built) && has_no_other_key(item))
        .or_else(|| find(&|item| is_same_item(item, built)))
        .or_else(|| find(&is_templated))
}

fn item_key(item: &Value) -> Option<&'static str> {
    ITEM_KEYS.into_iter().find(|key| item.get(key).is_some())
}

pub fn is_same_item(written: &Value, built: &Value) -> bool {
    item_key(built).map_or(written == built, |key| written[key] == built[key])
}

/// Whether a part of a strategic merge patch takes the place of what it would be merged with.
fn replaces(value: &Value) -> bool {
    let says_so = |part: &Value| part["$patch"] == "replace";
    value.get("$patch").is_some_and(|directive| directive != "merge")
        || value.as_array().is_some_and(|items| items.iter().any(says_so))
}
