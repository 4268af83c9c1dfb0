//! Somebody else's webhook, served from the test process.

use std::sync::Arc;

use axum::body::Bytes;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use super::pki::Identity;

/// Serves until dropped.
pub struct StubWebhook {
    pub url: String,
    _runtime: Runtime,
}

impl StubWebhook {
    /// `respond` turns a review's `request` into its `response`; the uid is filled in.
    pub fn start(respond: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        let respond = Arc::new(respond);
        let app = axum::Router::new().fallback(async move |body: Bytes| {
            let review: Value = serde_json::from_slice(&body).unwrap();
            let mut response = respond(&review["request"]);
            response["uid"] = review["request"]["uid"].clone();
            let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
            ([("content-type", "application/json")], answer.to_string())
        });

        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("https://{}/", listener.local_addr().unwrap());
        let acceptor = TlsAcceptor::from(Identity::issue().server_config());
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (handshake, service) =
                    (acceptor.accept(stream), TowerToHyperService::new(app.clone()));
                tokio::spawn(async move {
                    if let Ok(stream) = handshake.await {
                        let http = hyper::server::conn::http1::Builder::new();
                        let _ = http.serve_connection(TokioIo::new(stream), service).await;
                    }
                });
            }
        });
        Self { url, _runtime: runtime }
    }
}
