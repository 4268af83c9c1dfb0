//! What the targets in `fuzz/` run. Besides not panicking, each has properties to keep.

mod manifests;
mod reviews;

use std::sync::Arc;

use serde_json::json;

pub use manifests::{fix, manifest};
pub use reviews::review;

use crate::config::Config;
use crate::snapshot::Snapshot;
use crate::standard::Release;

/// With every patch and rule switched on, and one exemption.
fn snapshot() -> Snapshot {
    let config = json!({
        "manage": "all", "workloads": "deny", "defaults": {"enforce": "restricted"},
        "patches": {"runAsUser": 1000, "defaultOS": "linux"},
        "tokens": {"mode": "enforce", "requireMounted": true, "restrictAudiences": true},
    });
    let snapshot = Snapshot::new(Arc::new(Config::from_value(&config).unwrap()), Release::NEWEST);
    let exemption = json!({
        "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": "e"},
        "spec": {"reason": "r", "owner": "o", "match": {"namespaces": ["shop"]}, "allow": [
            {"control": "hostPorts", "values": ["80-90"], "images": ["*.test/a"]},
            {"control": "hostPathVolumes", "values": ["/var/log"], "readOnly": true},
        ]},
    });
    snapshot.absorb(&exemption).unwrap();
    snapshot
}

/// An input that once failed joins the seeds.
#[test]
fn the_seeds_keep_the_properties() {
    let seeds = |folder| {
        let files = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        files.map(|file| std::fs::read(file.unwrap().path()).unwrap())
    };
    seeds("fuzz/seeds/review").for_each(|seed| review(&seed));
    for seed in seeds("fuzz/seeds/manifest").chain(seeds("examples")) {
        manifest(&seed);
        fix(&seed);
    }
}
