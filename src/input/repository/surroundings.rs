//! The first reading: the Namespaces, exemptions, Nodes and so on that verdicts depend on.

use std::collections::{HashMap, HashSet};

use memchr::memmem;
use rayon::prelude::*;

use super::workloads::about;
use super::{InputFile, Root};
use crate::input::manifest::{Error, Object, schema};
use crate::pod::Unreadable;
use crate::snapshot::{Installation, Kind, Snapshot};

pub fn includes(object: &Object) -> bool {
    Kind::of(&object.value).is_some() || object.kind() == Installation::KIND
}

/// Broken documents are left for the second reading to report.
pub fn absorb_files(files: &mut [InputFile], snapshot: &Snapshot, errors: &mut Vec<Error>) {
    // The files are searched side by side, and then read in order, since the last Namespace wins.
    let holders = files.par_iter_mut().filter(|it| it.purpose.is_read()).filter_map(|file| {
        let mut holds_any = false;
        file.source.skim(may_hold_any, |read| holds_any |= read.is_ok_and(|it| includes(&it)));
        holds_any.then_some(file)
    });
    for file in holders.collect::<Vec<_>>() {
        file.source.skim(may_hold_any, |read| {
            errors.extend(read.ok().and_then(|it| absorb(&it, snapshot).err()));
        });
    }
}

/// Parsing is most of the work, and a document that names none of the kinds holds none. An escape
/// or a tag could spell one in another way.
fn may_hold_any(document: &str) -> bool {
    let places = |word: &'static str| memmem::find_iter(document.as_bytes(), word);
    let names = |kind: &Kind| {
        let (_, name, _) = kind.names();
        let mut after = places(name).map(|at| &document[at + name.len()..]);
        after.any(|rest| rest.starts_with("List") || !rest.starts_with(char::is_alphabetic))
    };
    Kind::ALL.iter().any(names)
        || [Installation::KIND, "\\", "binary"].into_iter().any(|it| places(it).next().is_some())
}

/// Overlays for different clusters often give one Namespace different labels. Such a root gets a
/// snapshot of its own, in which its version counts.
pub fn absorb_roots(roots: &mut [Root], snapshot: &Snapshot, errors: &mut Vec<Error>) {
    let all = || roots.iter().flat_map(held);
    let last: HashMap<_, _> = all().map(|it| (identity(it), &it.value)).collect();
    let disputed: HashSet<_> =
        all().filter(|it| *last[&identity(it)] != it.value).map(identity).collect();
    let forks = roots.iter().map(|root| {
        let own: HashSet<_> = held(root).map(identity).collect();
        (!own.is_disjoint(&disputed)).then(|| {
            let fork = snapshot.fork();
            let others = all().filter(|it| !own.contains(&identity(it)));
            others.chain(held(root)).for_each(|it| drop(absorb(it, &fork)));
            fork
        })
    });
    let forks: Vec<_> = forks.collect();
    errors.extend(all().filter_map(|it| absorb(it, snapshot).err()));
    roots.iter_mut().zip(forks).for_each(|(root, fork)| root.snapshot = fork);
}

/// For a root that lies outside the inputs, and so has no say in their verdicts.
pub fn isolate(root: &mut Root, snapshot: &Snapshot) {
    let fork = snapshot.fork();
    held(root).for_each(|it| drop(absorb(it, &fork)));
    root.snapshot = Some(fork);
}

fn held(root: &Root) -> impl Iterator<Item = &Object> {
    root.objects.iter().filter(|it| includes(it))
}

fn identity(object: &Object) -> (&str, &str) {
    (object.kind(), object.name())
}

fn absorb(object: &Object, snapshot: &Snapshot) -> Result<(), Error> {
    let Some(kind) = Kind::of(&object.value) else {
        return snapshot.absorb(&object.value).map_err(|error| object.error_from(&error));
    };
    let located = |error: &Unreadable| about(object, object.error_from(error));
    schema::inspect(object).map_err(|error| about(object, error))?;
    snapshot.absorb(&object.value).map_err(|error| located(&error))?;
    let namespace = (kind == Kind::Namespace).then(|| snapshot.namespace(object.name())).flatten();
    match namespace.as_ref().and_then(|namespace| namespace.errors.first()) {
        Some(error) => Err(located(&Unreadable::at(&error.field, &error.message))),
        None => Ok(()),
    }
}
