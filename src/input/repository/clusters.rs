//! Overlays for different clusters often give one Namespace different labels. Each root is then
//! judged by its own version, or else by that of the roots that are deployed with it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::root::Root;
use super::surroundings::{absorb, includes};
use super::workloads::about;
use crate::input::manifest::{Error, Object};
use crate::snapshot::Snapshot;

/// The folder from which a root's first deployer starts, or the destination that Argo CD is given.
pub type Cluster = Arc<Path>;

/// A root, and how it was reached.
pub struct Placed {
    pub root: Root,
    pub cluster: Cluster,
    /// A changed file feeds it.
    pub is_changed: bool,
}

/// For each disputed kind and name, the versions that count, in order, by their numbers.
type View<'a> = HashMap<(&'a str, &'a str), Vec<usize>>;

/// Fills the snapshot, and gives a root in a dispute a fork of it. Roots that do not contradict each
/// other share one, so there are about as many forks as clusters.
pub fn absorb_roots(roots: &mut [Placed], snapshot: &Snapshot) -> Vec<Error> {
    let all = || roots.iter().flat_map(held);
    let last: HashMap<_, _> = all().map(|object| (identity(object), &object.value)).collect();
    let is_outvoted = |object: &&Object| *last[&identity(object)] != object.value;
    let disputed: HashSet<_> = all().filter(is_outvoted).map(identity).collect();

    let mut numbers: HashMap<&Value, usize> = HashMap::new();
    let mut versions = Vec::new();
    for object in all() {
        numbers.entry(&object.value).or_insert_with(|| {
            versions.push(object);
            versions.len() - 1
        });
    }
    let note = |view: &mut _, placed| {
        for object in held(placed).filter(|object| disputed.contains(&identity(object))) {
            put_last(view, object, numbers[&object.value]);
        }
    };
    let mut clusters: HashMap<&Cluster, View> = HashMap::new();
    roots.iter().for_each(|placed| note(clusters.entry(&placed.cluster).or_default(), placed));

    let mut views = Vec::new();
    let seat = |placed| {
        let Placed { cluster, .. }: &Placed = placed;
        let mut view = clusters[cluster].clone();
        note(&mut view, placed);
        (!view.is_empty()).then(|| join(&mut views, view))
    };
    let seats: Vec<_> = roots.iter().map(seat).collect();
    let fork = |view: &View| {
        let fork = snapshot.fork();
        let others = versions.iter().filter(|object| !view.contains_key(&identity(object)));
        let own = view.values().flatten().map(|number| &versions[*number]);
        others.chain(own).for_each(|object| drop(absorb(object, &fork)));
        Arc::new(fork)
    };
    let forks: Vec<_> = views.iter().map(fork).collect();
    let error = |object| absorb(object, snapshot).err().map(|error| about(object, error));
    let errors = all().filter_map(error).collect();
    for (placed, seat) in roots.iter_mut().zip(seats) {
        placed.root.snapshot = seat.map(|seat| forks[seat].clone());
    }
    errors
}

fn put_last<'a>(view: &mut View<'a>, object: &'a Object, number: usize) {
    let versions = view.entry(identity(object)).or_default();
    versions.retain(|earlier| *earlier != number);
    versions.push(number);
}

/// Adds a view to the first that it does not contradict, and says which that is.
fn join<'a>(views: &mut Vec<View<'a>>, view: View<'a>) -> usize {
    let agrees = |other: &View| {
        view.iter().all(|(key, own)| other.get(key).is_none_or(|theirs| theirs == own))
    };
    let seat = views.iter().position(agrees).unwrap_or(views.len());
    views.resize_with(views.len().max(seat + 1), View::new);
    views[seat].extend(view);
    seat
}

fn held(placed: &Placed) -> impl Iterator<Item = &Object> {
    placed.root.objects.iter().filter(|object| includes(object))
}

fn identity(object: &Object) -> (&str, &str) {
    (object.kind(), object.name())
}
