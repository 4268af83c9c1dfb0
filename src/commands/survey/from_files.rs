//! Manifests in place of a cluster.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Reading, Subject};
use crate::config::Config;
use crate::input::manifest::Object;
use crate::input::repository::{
    Inputs, MADE_UP_NAME, Readable, Root, Selection, Skipped, each_pod,
};
use crate::pod::dotted;
use crate::snapshot::Snapshot;

/// A dump of a cluster can repeat one mistake in every pod.
const MOST_STRAYS: usize = 20;

pub struct FileReader {
    inputs: Inputs,
    config: Arc<Config>,
    /// That of objects that name none.
    namespace: String,
}

impl FileReader {
    /// Reads no workload yet.
    pub fn new(
        inputs: Inputs,
        selection: &Selection,
        snapshot: &Snapshot,
        reading: &mut Reading,
    ) -> Self {
        let paths = selection.paths.iter().map(|it| it.to_string_lossy());
        let names =
            paths.map(|it| if it == "-" { selection.stdin_name.as_str().into() } else { it });
        reading.source = names.collect::<Vec<_>>().join(", ");
        // A root that was not built could put workloads into any namespace. A deployer names its own.
        let is_unbuilt = |root: &Root| {
            !root.errors.is_empty() || !root.skipped.is_empty() && root.deployer().is_none()
        };
        reading.has_blind_spot = inputs.errors.iter().any(|it| it.position.is_none())
            || inputs.roots.iter().any(is_unbuilt);
        if selection.release_name.is_none() {
            reading.warnings.extend(inputs.roots.iter().filter_map(made_up_name));
        }
        reading.errors.extend(inputs.errors.iter().map(ToString::to_string));
        let exemptions = snapshot.exemptions();
        let specs: HashMap<_, _> = exemptions.iter().map(|it| (&it.name, &it.spec)).collect();
        let mut seen = HashSet::new();
        let forks = inputs.roots.iter().filter_map(Root::own_snapshot);
        for own in
            forks.filter(|fork| seen.insert(std::ptr::from_ref(*fork))).map(Snapshot::exemptions)
        {
            let differing = own.iter().filter(|it| specs.get(&it.name) != Some(&&it.spec));
            reading.disputed.extend(differing.map(|it| it.name.clone()));
        }
        Self { inputs, config: snapshot.shared_config(), namespace: selection.namespace.clone() }
    }

    pub fn workloads(self, reading: &mut Reading, visit: &mut impl FnMut(&Subject)) {
        let Self { mut inputs, config, namespace } = self;
        let (mut skipped, mut owners) = (Vec::new(), HashSet::new());
        let mut visit = |subject: &Subject| {
            owners.extend(
                subject.controller().map(|it| (subject.namespace.to_owned(), it.kind, it.name)),
            );
            visit(subject);
        };
        let mut strays = 0;
        inputs.read(&namespace, |read| match read {
            Ok(object) => {
                skipped.extend(take(object, &config, &namespace, reading, &mut strays, &mut visit));
            }
            Err(error) => {
                reading.has_blind_spot = true;
                reading.errors.push(error.to_string());
            }
        });
        if strays > MOST_STRAYS {
            let rest = strays - MOST_STRAYS;
            reading
                .warnings
                .push(format!("unknown fields not named here: {rest}; `check` names all"));
        }
        // What an object owns shows what it makes.
        skipped.retain(|it| {
            !owners.contains(&(it.namespace.clone(), it.kind.clone(), it.name.clone()))
        });
        skipped.append(&mut inputs.skipped);
        skipped.sort();
        skipped.dedup();
        for it in &skipped {
            reading.miss(&it.namespace, format!("{} {}", it.kind, it.name));
            reading.warnings.push(it.to_string());
        }
        reading.skipped = skipped;
    }
}

/// An exemption for such a workload would name an account or a label that no cluster has.
fn made_up_name(root: &Root) -> Option<String> {
    let is_rendered = |it: &&Object| it.origin.as_ref().is_some_and(|origin| origin.is_rendered);
    let mut rendered = root.objects.iter().filter(is_rendered);
    let has_it =
        root.deployer().is_none() && rendered.any(|it| it.value.to_string().contains(MADE_UP_NAME));
    has_it.then(|| {
        format!(
            "{}: its workloads hold the made-up release name {MADE_UP_NAME:?}, so an exemption for \
             them may not fit the real release; give --release-name",
            root.file
        )
    })
}

fn take(
    object: &Object,
    config: &Config,
    default_namespace: &str,
    reading: &mut Reading,
    strays_so_far: &mut usize,
    visit: &mut impl FnMut(&Subject),
) -> Option<Skipped> {
    let namespace = object.namespace().unwrap_or(default_namespace);
    let mut is_workload = false;
    let read = each_pod(object, config, |Readable { template, workload, strays }| {
        for stray in strays.iter().take(MOST_STRAYS.saturating_sub(*strays_so_far)) {
            let cause = format!("{} is unknown: {}", dotted(&stray.path), stray.advice);
            reading.warnings.push(object.error_at(&stray.path, cause).to_string());
        }
        *strays_so_far += strays.len();
        is_workload = true;
        visit(&Subject { namespace, object: &template.object, workload });
    });
    match read {
        Ok(Some(reason)) => return Some(Skipped::object(object, default_namespace, reason)),
        Ok(None) if is_workload => {}
        Ok(None) => {
            reading.records.note(&object.value);
        }
        Err(error) => {
            reading.miss(namespace, format!("{} {}", object.kind(), object.name()));
            reading.errors.push(error.to_string());
        }
    }
    None
}
