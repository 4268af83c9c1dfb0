//! Findings as people and programs read them.

pub mod check;
pub mod explain;
pub mod terminal;

/// `1 workload`, `2 workloads`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
