//! The API server dies, things change unseen, and it comes back with the watches expired.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::harness::api::path_of;
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::harness::wait::until;
use crate::support::objects::*;

const SNAPSHOT_AGE: &str = "plimsoll_snapshot_age_seconds";

fn admits(server: &Plimsoll, namespace: &str) -> bool {
    server.review("/validate", &pod_review(namespace, &host_pid_pod()))["allowed"] == true
}

fn token_review() -> Value {
    let reference = json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"});
    let request = json!({
        "kind": {"group": "authentication.k8s.io", "kind": "TokenRequest"},
        "resource": {"resource": "serviceaccounts"}, "subResource": "token", "name": "default",
        "userInfo": {"username": "system:node:n", "groups": ["system:nodes"]},
    });
    merged(
        pod_review("steady", &json!({"spec": {"boundObjectRef": reference}})),
        json!({"request": request}),
    )
}

/// Ends the load even if the test fails, since the scope waits for its threads.
struct Lower<'a>(&'a AtomicBool);

impl Drop for Lower<'_> {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

#[test]
fn verdicts_stay_right_through_an_outage_and_changes_made_meanwhile_arrive() {
    let mut cluster = ControlPlane::start(Options::default());
    cluster.install_crd();
    let api = cluster.api.clone();
    for name in ["steady", "excused", "granted", "revoked"] {
        api.namespace(name, json!({"plimsoll.dev/enforce": "baseline"}));
    }
    api.namespace("tightened", json!({}));
    let steady = api.create(&exemption("excused", "excused", allow_host_pid())).ok();
    let revoked = api.create(&exemption("revoked", "revoked", allow_host_pid())).ok();
    let server = Serve::cluster(&cluster).config("tokens: {mode: enforce}").start();
    let lenient = Serve::cluster(&cluster).start();
    let verdicts =
        || ["tightened", "granted", "revoked"].map(|namespace| admits(&server, namespace));

    let loading = AtomicBool::new(true);
    let uses = std::thread::scope(|scope| {
        let lower = Lower(&loading);
        let load = scope.spawn(|| {
            let mut uses = 0;
            while loading.load(Ordering::Relaxed) {
                assert!(!admits(&server, "steady") && admits(&server, "excused"));
                uses += 1;
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            uses
        });

        cluster.kill_api_server();
        let latecomer = Serve::cluster(&cluster).start_unready();
        cluster.behind_the_scenes(|api| {
            let labels = json!({"metadata": {"labels": {"plimsoll.dev/enforce": "baseline"}}});
            api.patch("/api/v1/namespaces/tightened", &labels).ok();
            api.create(&exemption("granted", "granted", allow_host_pid())).ok();
            api.delete(&path_of(&revoked)).ok();
        });
        assert_eq!(verdicts(), [true, false, true]);
        assert!(!admits(&server, "unknown"));
        assert_eq!(server.admin_get("/readyz").0, 200);
        assert_eq!((latecomer.admin_get("/livez").0, latecomer.admin_get("/readyz").0), (200, 503));
        let age = || server.samples(SNAPSHOT_AGE, &[]).into_iter().fold(0.0, f64::max);
        let stale = until("the snapshot to age", age, |age| *age >= 5.0);

        // A token's pod cannot be read now.
        let refusal = server.review("/validate", &token_review());
        assert!(refusal["status"]["code"].as_u64() >= Some(429), "{refusal}");
        assert_eq!(server.samples("plimsoll_errors_total", &["token_lookup"]), [1.0]);
        assert_eq!(lenient.review("/validate", &token_review())["allowed"], true);

        cluster.start_api_server();
        let version = steady["metadata"]["resourceVersion"].as_str().unwrap();
        let watch =
            format!("/api/v1/namespaces?watch=1&timeoutSeconds=5&resourceVersion={version}");
        assert_eq!(api.get(&watch).body["object"]["code"], 410, "old watches are expired");
        until("the changes", verdicts, |verdicts| *verdicts == [false, true, false]);
        until("a fresh snapshot", age, |age| *age < stale);
        until("the latecomer", || latecomer.admin_get("/readyz").0, |status| *status == 200);
        drop(lower);
        load.join().unwrap()
    });
    let counted = || api.get(&path_of(&steady)).ok()["status"]["uses"].take();
    until(&format!("{uses} uses"), counted, |counted| *counted == uses);
}
