//! The surroundings in which every input is judged.

use std::sync::Arc;

use serde_json::json;

use crate::config::Config;
use crate::snapshot::Snapshot;
use crate::standard::Release;

/// With every patch and rule switched on, and one exemption.
pub fn snapshot() -> Snapshot {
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
