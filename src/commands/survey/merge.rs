//! Joining what is known of a workload's several pods and templates.

use std::hash::Hash;

pub trait Merge: Clone + Eq + Hash {
    fn merge(&mut self, other: &Self);
}

/// Merges two sorted lists. They are short and mostly alike, and a set would take far more room.
pub fn unite<T: Ord + Clone>(into: &mut Vec<T>, from: &[T]) {
    for item in from {
        if let Err(position) = into.binary_search(item) {
            into.insert(position, item.clone());
        }
    }
}

/// A list that [`unite`] takes.
pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}
