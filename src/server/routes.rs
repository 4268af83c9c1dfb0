//! The HTTP routes of both listeners.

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

use super::connections::Place;
use super::lanes::{self, Lanes};
use super::review::{Route, Unanswered, answer};
use super::{App, body, log};
use crate::webhook::shortened;

#[derive(Clone)]
pub struct Shared {
    pub app: Arc<App>,
    pub lanes: Arc<Lanes>,
}

pub fn admin(shared: Shared) -> Router {
    Router::new()
        .route("/livez", get(|| async { "ok\n" }))
        .route("/readyz", get(async |State(shared): State<Shared>| readiness(&shared.app)))
        .route("/metrics", get(metrics))
        .with_state(shared)
}

/// Routed by hand: a `Router` costs more than judging a pod does.
pub async fn webhook(shared: &Shared, place: &Place, request: Request<Incoming>) -> Response {
    let route = match request.uri().path() {
        "/validate" => Route::Validate,
        "/mutate" => Route::Mutate,
        "/mutate/mark" => Route::Mark,
        _ => {
            return (StatusCode::NOT_FOUND, "post reviews to /validate or /mutate\n")
                .into_response();
        }
    };
    if request.method() != Method::POST {
        return (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")], "post a review\n")
            .into_response();
    }
    place.note_request();
    let mut response = respond(shared, place, route, request.into_body()).await;
    if shared.app.is_stopping() {
        // Sends the API server to another replica while this one still answers.
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn respond(shared: &Shared, place: &Place, route: Route, body: Incoming) -> Response {
    let Shared { app, lanes } = shared;
    let refuse = |(status, reason), why: &dyn Display| {
        app.metrics.error(reason);
        debug!(reason, "refused a request");
        (status, format!("{}\n", shortened(&why.to_string(), 512))).into_response()
    };
    let (bytes, share) = match body::read(body, lanes).await {
        Ok(read) => read,
        Err(error) => return refuse(error.kind(), &error),
    };
    let answered = if lanes::is_ordinary(&bytes) {
        answer(app, route, &bytes).await
    } else {
        let (app, body) = (app.clone(), bytes.clone());
        let work = async move {
            let _share = share;
            answer(&app, route, &body).await
        };
        match lanes.run(&bytes, Box::pin(work)).await {
            Some(answered) => answered,
            None => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    };
    match answered {
        Ok(json) => {
            let mut response = Response::new(place.reply(json).into());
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

fn readiness(app: &App) -> (StatusCode, String) {
    let certificate = (!app.identity.is_ready()).then_some("a certificate");
    match app.waiting_for().or(certificate) {
        _ if app.is_stopping() => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n".to_owned()),
        Some(missing) => (StatusCode::SERVICE_UNAVAILABLE, format!("waiting for {missing}\n")),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

/// The page grows with the exemptions, so it is costly work too.
async fn metrics(State(Shared { app, lanes }): State<Shared>) -> Response {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let page = async move {
        let watches = app.cluster.as_ref().map(|cluster| &*cluster.watches);
        let (expiry, is_ready) = (app.identity.expires(), readiness(&app).0.is_success());
        app.metrics.page(&app.snapshot, watches, expiry, is_ready, log::dropped_lines())
    };
    match lanes.run(&[], page).await {
        Some(Ok(page)) => ([(CONTENT_TYPE, OPEN_METRICS)], page).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
