//! Lists in pages, whose continue tokens can expire.

use std::sync::Arc;

use axum::http::{StatusCode, Uri};
use base64::prelude::*;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{column, kubeconfig_of, run};
use crate::harness::api::Api;
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::process::Scratch;
use crate::support::objects::*;

/// Relays to the API server, and makes the token of one page of pods older than etcd's history.
/// That saves waiting five minutes; the refusal is the API server's own.
struct Relay {
    url: String,
    /// Of each answer about pods.
    statuses: Arc<Mutex<Vec<u16>>>,
    _runtime: Runtime,
}

impl Relay {
    fn start(api: Api, offers_new_token: bool) -> Self {
        let statuses = Arc::<Mutex<Vec<u16>>>::default();
        let log = statuses.clone();
        let app = axum::Router::new().fallback(async move |uri: Uri| {
            let mut reply = api.get(&uri.to_string());
            if uri.path().ends_with("/pods") {
                let mut log = log.lock();
                log.push(reply.status);
                let token = &mut reply.body["metadata"]["continue"];
                if log.len() == 2 {
                    *token = aged(token);
                } else if reply.status == 410 && !offers_new_token {
                    *token = Value::Null;
                }
            }
            (StatusCode::from_u16(reply.status).unwrap(), reply.body.to_string())
        });
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, app).into_future());
        Self { url, statuses, _runtime: runtime }
    }
}

fn aged(token: &Value) -> Value {
    let token = BASE64_URL_SAFE_NO_PAD.decode(token.as_str().unwrap()).unwrap();
    let token = merged(serde_json::from_slice(&token).unwrap(), json!({"rv": 2}));
    BASE64_URL_SAFE_NO_PAD.encode(token.to_string()).into()
}

#[test]
fn every_pod_is_counted_once_even_if_a_token_expires() {
    let (mut cluster, scratch) = (ControlPlane::start(Options::default()), Scratch::default());
    // As keys, `a-b/` comes before `a/`.
    for namespace in ["a", "a-b"] {
        cluster.api.namespace(namespace, json!({}));
        for index in 0..11 {
            let pod = named(&format!("p{index}"), pod(json!({})));
            cluster.api.create_in(namespace, &pod).ok();
        }
    }
    cluster.compact();
    // The API server keeps a history of its own.
    cluster.kill_api_server();
    cluster.start_api_server();
    let whole = run(&cluster.kubeconfig, "scan --format json").json();
    assert_eq!(column(&whole["namespaces"][0]["workloads"], "pods"), [1; 11]);

    for (offers_new_token, requests) in [(true, 5), (false, 7)] {
        let relay = Relay::start(cluster.api.clone(), offers_new_token);
        let mut config = kubeconfig_of(&cluster);
        config["clusters"][0]["cluster"]["server"] = json!(relay.url);
        let kubeconfig = scratch.write("relayed", config.to_string());
        assert_eq!(run(&kubeconfig, "scan --format json --chunk-size 6").json(), whole);
        let statuses = relay.statuses.lock();
        assert_eq!((&statuses[..3], statuses.len()), (&[200, 200, 410][..], requests));
    }
}
