//! The cluster before a change, and after it.

use std::collections::HashSet;

use anyhow::ensure;

use crate::commands::survey::Reading;
use crate::snapshot::{Kind, Snapshot};

/// The snapshot with the namespaces and exemptions of `applied`, and without the exemptions
/// `deleted`. A namespace that the change brings is added to `before`, with no labels.
pub fn after(
    before: &Snapshot,
    applied: &Snapshot,
    deleted: &[String],
    reading: &mut Reading,
) -> anyhow::Result<Snapshot> {
    let names: HashSet<String> = before.exemption_names().into_iter().collect();
    for name in deleted {
        ensure!(names.contains(name), "there is no exemption {name:?} to delete");
    }
    for new in applied.namespaces() {
        let name = &new.name;
        let Some(old) = before.namespace(name) else {
            if reading.is_filtered {
                let warning =
                    format!("namespace {name} was not read, so its workloads are left out");
                reading.warnings.push(warning);
            }
            before.relabel(before.namespace_with(name, []));
            continue;
        };
        let keys = old.labels.pairs().map(|(key, _)| key);
        let unnamed: Vec<_> = keys.filter(|key| new.labels.get(key).is_none()).collect();
        if !unnamed.is_empty() {
            reading.warnings.push(format!(
                "namespace {name} is taken to keep the labels that the change does not name: {}",
                unnamed.join(", ")
            ));
        }
    }
    let after = before.fork();
    after.retain(Kind::Exemption, |name| !deleted.iter().any(|it| it == name));
    after.overlay(applied);
    Ok(after)
}
