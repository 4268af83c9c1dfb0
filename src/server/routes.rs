//! The HTTP routes of both listeners.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::{ALLOW, CONNECTION, CONTENT_TYPE};
use axum::http::{HeaderValue, Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hyper::body::Incoming;
use tracing::debug;

use super::App;
use super::review::{Route, Unanswered, answer};
use crate::admission::shortened;

pub fn admin(app: Arc<App>) -> Router {
    Router::new()
        .route("/livez", get(|| async { "ok\n" }))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(app)
}

/// Routed by hand: a `Router` costs more than judging a pod does.
pub async fn webhook(app: Arc<App>, request: Request<Incoming>) -> Result<Response, Infallible> {
    let route = match request.uri().path() {
        "/validate" => Route::Validate,
        "/mutate" => Route::Mutate,
        _ => {
            return Ok(
                (StatusCode::NOT_FOUND, "post reviews to /validate or /mutate\n").into_response()
            );
        }
    };
    if request.method() != Method::POST {
        return Ok(
            (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")], "post a review\n").into_response()
        );
    }
    let mut response = respond(&app, route, request.into_body()).await;
    if app.is_stopping() {
        // Sends the API server to another replica while this one still answers.
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    Ok(response)
}

async fn respond(app: &Arc<App>, route: Route, body: Incoming) -> Response {
    let refuse = |(status, reason), why: &dyn Display| {
        app.metrics.error(reason);
        debug!(reason, "refused a request");
        (status, format!("{}\n", shortened(&why.to_string(), 512))).into_response()
    };
    let (bytes, room) = match app.bodies.read(body).await {
        Ok(read) => read,
        Err(error) => return refuse(error.kind(), &error),
    };
    let answered = match room {
        None => answer(app, route, &bytes).await,
        // Parsing megabytes takes long enough to hold up the other connections of this thread.
        Some(_) => tokio::task::block_in_place(|| {
            tokio::runtime::Handle::current().block_on(answer(app, route, &bytes))
        }),
    };
    drop((bytes, room));
    match answered {
        Ok(json) => {
            let mut response = Response::new(json.into());
            response
                .headers_mut()
                .insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
            response
        }
        Err(error @ Unanswered::NotAReview(_)) => {
            refuse((StatusCode::BAD_REQUEST, "not_a_review"), &error)
        }
        Err(error @ Unanswered::NotReady(_)) => {
            refuse((StatusCode::SERVICE_UNAVAILABLE, "not_ready"), &error)
        }
        Err(error @ Unanswered::Encoding(_)) => {
            refuse((StatusCode::INTERNAL_SERVER_ERROR, "encoding"), &error)
        }
    }
}

async fn ready(State(app): State<Arc<App>>) -> (StatusCode, String) {
    let certificate = (!app.identity.is_ready()).then_some("a certificate");
    match app.waiting_for().or(certificate) {
        _ if app.is_stopping() => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n".to_owned()),
        Some(missing) => (StatusCode::SERVICE_UNAVAILABLE, format!("waiting for {missing}\n")),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

async fn metrics(State(app): State<Arc<App>>) -> Response {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let watches = app.cluster.as_ref().map(|cluster| &*cluster.watches);
    match app.metrics.page(&app.snapshot, watches, app.identity.expires()) {
        Ok(page) => ([(CONTENT_TYPE, OPEN_METRICS)], page).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
