//! Leads from a field of an object that a program built, back to the text that set it.
//!
//! Neither Kustomize nor Helm says where a field came from. So the field is looked for in each
//! text that went into the object.

use std::sync::Arc;

use serde_json::Value;

use super::counterpart::{Descent, waypoints};
use super::object::{Layer, Origin};
use crate::pod::{child, group_of};

impl Origin {
    /// The layer that set a field, and the field's path there.
    pub(super) fn writer(&self, built: &Value, path: &[String]) -> Option<(&Layer, Vec<String>)> {
        let steps = waypoints(built, path);
        let present = steps.iter().take_while(|step| step.built.is_some()).count();
        if present == 0 {
            return None;
        }
        let layers = || std::iter::once(&self.base).chain(&self.patches);
        let reaching = |depth: usize, any_index: bool| {
            let steps = &steps[..depth.min(steps.len())];
            let reaches =
                layers().filter_map(move |layer| Some((layer, layer.reach(steps, any_index)?)));
            reaches.filter(move |(_, reach)| reach.depth == depth)
        };
        let removed = || reaching(present + 1, false).rfind(|(_, reach)| reach.value.is_null());
        let same = |any_index| {
            reaching(present, any_index)
                .rfind(|(_, reach)| Some(reach.value) == steps[present - 1].built)
        };
        // A merged value is its last writer's. A missing one is its first container's, unless a
        // later one took the place of that.
        let nearest = || {
            let last = reaching(present, false)
                .rfind(|(_, reach)| reach.supplants || present == steps.len());
            last.or_else(|| reaching(present, false).next())
        };
        let found = removed().or_else(|| same(false)).or_else(|| same(true)).or_else(nearest);
        let (layer, reach) =
            found.or_else(|| Some((&self.base, self.base.reach(&steps, false)?)))?;
        Some((layer, reach.path))
    }

    /// The same field in the base. Nothing, if it belongs to a list item that a patch added.
    pub fn path_in_base(&self, built: &Value, path: &[String]) -> Option<Vec<String>> {
        translate(built, path, &self.base.written.value)
    }

    /// The other way. Nothing, if the field belongs to a list item that a patch deleted.
    pub fn path_in_built(&self, built: &Value, path: &[String]) -> Option<Vec<String>> {
        translate(&self.base.written.value, path, built)
    }

    /// The file of a patch that would undo, or trip over, a change of this field in the base.
    pub fn overwriter(&self, built: &Value, path: &[String]) -> Option<&Arc<str>> {
        // An operation counts items before a merge has reordered them, or after.
        let in_base = self.path_in_base(built, path).unwrap_or_else(|| path.to_vec());
        let before = waypoints(&self.base.written.value, &in_base);
        let steps = waypoints(built, path);
        // Kustomize merges the items of a list only in the kinds whose schema it has.
        let is_replaced_list = |value: &Value| value.is_array() && group_of(built).contains('.');
        let overwrites = |layer: &&Layer| {
            let Some(reach) = layer.reach(&steps, false).or_else(|| layer.reach(&before, false))
            else {
                return false;
            };
            let mut on_the_way = reach.path.iter().scan(&layer.written.value, |value, key| {
                *value = child(value, key)?;
                Some(*value)
            });
            reach.supplants || reach.depth == steps.len() || on_the_way.any(is_replaced_list)
        };
        self.patches.iter().find(overwrites).map(|layer| &layer.page.name)
    }
}

fn translate(from: &Value, path: &[String], to: &Value) -> Option<Vec<String>> {
    let steps = waypoints(from, path);
    let Descent { depth, path: known, .. } = Descent::new(to).along(&steps);
    let is_whole = steps[depth..].iter().all(|step| !step.is_item);
    is_whole.then(|| known.into_iter().chain(path[depth..].iter().cloned()).collect())
}
