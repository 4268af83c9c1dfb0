//! Findings as people and programs read them.

pub mod check;
pub mod explain;
pub mod ledger;
pub mod recommend;
pub mod scan;
mod table;
pub mod terminal;

use crate::exemption::spec::Allow;

/// `1 workload`, `2 workloads`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An entry on one line: `hostPathVolumes /proc, /sys (read-only) for agent`.
fn granted(entry: &Allow) -> String {
    let listed =
        |lead, list: &Option<Vec<String>>| Some(format!("{lead}{}", list.as_ref()?.join(", ")));
    let parts = [
        Some(entry.control.clone()),
        listed("", &entry.values),
        entry.read_only.then(|| "(read-only)".into()),
        listed("for ", &entry.containers),
        listed("in images ", &entry.images),
        entry.ephemeral.then(|| "(ephemeral too)".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
