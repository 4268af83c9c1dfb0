//! `make bench`: measures the figures of docs/performance.md, and holds them against their targets.
//!
//! Arguments choose sections. Contenders take turns in short rounds, so that a busy machine slows
//! all of them alike and the ratios hold.

#[path = "../../tests/harness/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod harness;

mod cpu;
mod day_two;
mod fairness;
mod growth;
mod latency;
mod load;
mod manifests;
mod pins;
mod pods;
mod repository;
mod rivals;
mod scale;
mod scan;
mod standby;
mod table;

use std::process::ExitCode;

use harness::control_plane::{ControlPlane, Options};

type Section = (&'static str, fn(&ControlPlane));

const SECTIONS: &[Section] = &[
    ("cpu", cpu::run),
    ("latency", latency::run),
    ("standby", standby::run),
    ("scale", scale::run),
    ("pins", pins::run),
    ("scan", scan::run),
    ("day-two", day_two::run),
    ("manifests", manifests::run),
    ("repository", repository::run),
    ("fairness", fairness::run),
    ("growth", growth::run),
];

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    if let [role, rest @ ..] = &words[..]
        && role == rivals::ROLE
    {
        rivals::serve(rest);
    }
    if let Some(word) = words.iter().find(|word| SECTIONS.iter().all(|(name, _)| name != word)) {
        let names: Vec<_> = SECTIONS.iter().map(|(name, _)| name).collect();
        eprintln!("no section {word:?}; choose among {names:?}");
        return ExitCode::FAILURE;
    }
    for (name, run) in SECTIONS {
        if words.is_empty() || words.iter().any(|word| word == name) {
            run(&control_plane());
        }
    }
    ExitCode::SUCCESS
}

fn control_plane() -> ControlPlane {
    let cluster = ControlPlane::start(Options::default());
    cluster.install_crd();
    cluster
}
