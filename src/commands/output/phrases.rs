//! Findings as people and programs read them.

use std::fmt::Display;

use crate::checks::Risk;
use crate::exemption::spec::Allow;

const MOST_NAMED: usize = 10;

/// `1 workload`, `2 workloads`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b and 7 more`.
pub fn some_of(all: &[impl Display]) -> String {
    first_of(all.len(), all)
}

/// The same, where only the first of `count` are at hand.
pub fn first_of(count: usize, first: &[impl Display]) -> String {
    let named = Vec::from_iter(first.iter().take(MOST_NAMED).map(ToString::to_string));
    match count - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// `node: the pod is root on the node`.
pub fn endangering(risk: &Risk) -> String {
    format!("{}: the pod {}", risk.danger, risk.why)
}

/// An entry on one line: `hostPathVolumes /proc, /sys (read-only) for agent`.
pub fn granted(entry: &Allow) -> String {
    let listed =
        |lead, list: &Option<Vec<String>>| Some(format!("{lead}{}", list.as_ref()?.join(", ")));
    let parts = [
        Some(entry.control.clone()),
        listed("", &entry.values),
        entry.read_only.then(|| "(read-only)".into()),
        listed("for ", &entry.containers),
        listed("in images ", &entry.images),
        (entry.ephemeral && !entry.ephemeral_only).then(|| "(ephemeral too)".into()),
        entry.ephemeral_only.then(|| "(ephemeral only)".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
