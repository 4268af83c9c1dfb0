//! A proxy before the real API server, which can refuse or ignore each kind of call.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::harness::process::Scratch;
use crate::support::site::CLUSTER;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Watch,
    List,
    Version,
    /// The read of one object, or a write.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Refuse(u16),
    /// The request is accepted and never answered.
    Ignore,
    /// The answer's head is sent, and nothing after it.
    FallSilent,
    /// The answer is 200, with this body.
    Say(&'static str),
    /// The next PUT is made and its answer lost. Every call after it is refused.
    LoseAnswer,
}

#[derive(Default)]
struct State {
    faults: Vec<(Call, Fault)>,
    /// For the calls whose path holds the text.
    by_path: Vec<(String, Fault)>,
    headers: Vec<(Call, HeaderMap)>,
}

pub struct Relay {
    pub url: String,
    pub kubeconfig: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
    _scratch: Scratch,
}

/// The administrator's kubeconfig, to be changed.
pub fn kubeconfig() -> Value {
    serde_json::from_slice(&std::fs::read(&CLUSTER.kubeconfig).unwrap()).unwrap()
}

impl Relay {
    pub fn start() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let real = kube::config::Kubeconfig::read_from(&CLUSTER.kubeconfig).unwrap();
        let mut real = kube::Config::try_from(real).unwrap();
        real.proxy_url = None;
        let client = runtime.block_on(async { kube::Client::try_from(real).unwrap() });
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let app = axum::Router::new().fallback(async move |request: Request| {
            let call = Call::of(request.uri());
            let fault = shared.lock().note(call, &request);
            match fault {
                Some(Fault::LoseAnswer) => {
                    forward(&client, request).await;
                    Fault::LoseAnswer.answer().await
                }
                Some(fault) => fault.answer().await,
                None => forward(&client, request).await,
            }
        });
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (mut config, scratch) = (kubeconfig(), Scratch::default());
        let url = format!("http://{}", listener.local_addr().unwrap());
        config["clusters"][0]["cluster"] = json!({"server": url});
        runtime.spawn(axum::serve(listener, app).into_future());
        let kubeconfig = scratch.write("kubeconfig", config.to_string());
        Self { url, kubeconfig, state, _runtime: runtime, _scratch: scratch }
    }

    /// Applies to the calls that come from now on.
    pub fn set(&self, faults: &[(Call, Fault)]) {
        self.state.lock().faults = faults.to_vec();
    }

    pub fn set_by_path(&self, faults: &[(&str, Fault)]) {
        self.state.lock().by_path =
            faults.iter().map(|(text, fault)| ((*text).into(), *fault)).collect();
    }

    /// The headers of each such call so far.
    pub fn seen(&self, call: Call) -> Vec<HeaderMap> {
        let state = self.state.lock();
        state.headers.iter().filter(|it| it.0 == call).map(|it| it.1.clone()).collect()
    }
}

impl State {
    fn note(&mut self, call: Call, request: &Request) -> Option<Fault> {
        self.headers.push((call, request.headers().clone()));
        match self.by_path.iter_mut().find(|(text, _)| request.uri().path().contains(text)) {
            Some((_, Fault::LoseAnswer)) if request.method() != Method::PUT => None,
            Some((_, fault @ Fault::LoseAnswer)) => {
                Some(std::mem::replace(fault, Fault::Refuse(503)))
            }
            Some((_, fault)) => Some(*fault),
            None => self.faults.iter().find(|it| it.0 == call).map(|it| it.1),
        }
    }
}

impl Call {
    fn of(uri: &Uri) -> Self {
        match uri.query().unwrap_or_default() {
            query if query.contains("watch=true") => Self::Watch,
            query if query.contains("limit=") => Self::List,
            _ if uri.path() == "/version" => Self::Version,
            _ => Self::Other,
        }
    }
}

impl Fault {
    async fn answer(self) -> Response {
        match self {
            Self::Refuse(code) => {
                (StatusCode::from_u16(code).unwrap(), [("retry-after", "1")], "busy")
                    .into_response()
            }
            Self::Ignore => std::future::pending().await,
            Self::FallSilent => {
                let nothing = futures::stream::pending::<std::io::Result<Vec<u8>>>();
                Body::from_stream(nothing).into_response()
            }
            Self::LoseAnswer => StatusCode::BAD_GATEWAY.into_response(),
            Self::Say(body) => body.into_response(),
        }
    }
}

async fn forward(client: &kube::Client, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    match client.send(Request::from_parts(head, body.into())).await {
        Ok(response) => response.map(Body::new),
        Err(error) => (StatusCode::BAD_GATEWAY, error.to_string()).into_response(),
    }
}
