//! The HTTP routes of both listeners.

use std::fmt::Display;
use std::pin::pin;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::{CONNECTION, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use tracing::debug;

use super::app::App;
use super::body;
use super::connections::Place;
use super::lanes::{self, Lanes};
use super::review::{Route, Unanswered, answer};
use super::room::Share;
use crate::standard::shortened;
use crate::webhook;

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

/// For the connection that has this place.
pub fn webhook(shared: Shared, place: Place) -> Router {
    let to = |route| {
        post(move |State(caller): State<Arc<(Shared, Place)>>, body: Body| async move {
            let (shared, place) = &*caller;
            let mut response = respond(shared, place, route, body).await;
            if shared.app.is_stopping() {
                // Sends the API server to another replica while this one still answers.
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            response
        })
    };
    Router::new()
        .route("/validate", to(Route::Validate))
        .route("/mutate", to(Route::Mutate))
        .route("/mutate/mark", to(Route::Mark))
        .fallback(async || (StatusCode::NOT_FOUND, "post reviews to /validate or /mutate\n"))
        .with_state(Arc::new((shared, place)))
}

async fn respond(shared: &Shared, place: &Place, route: Route, body: Body) -> Response {
    let refuse = |(status, reason), why: &dyn Display| {
        shared.app.metrics.error(reason);
        debug!(reason, "refused a request");
        (status, format!("{}\n", shortened(&why.to_string(), 512))).into_response()
    };
    place.note_activity();
    let answered = match body::read(body, &shared.lanes, place).await {
        Ok((bytes, share)) => in_turn(shared, place, route, bytes, share).await,
        Err(error) => return refuse(error.kind(), &error),
    };
    let error = match answered {
        Ok(json) => {
            let mut response = Response::new(place.reply(json).into());
            let json = const { HeaderValue::from_static("application/json") };
            response.headers_mut().insert(CONTENT_TYPE, json);
            return response;
        }
        Err(error) => error,
    };
    let kind = match error {
        Unanswered::NotAReview(_) => (StatusCode::BAD_REQUEST, "not_a_review"),
        Unanswered::NotReady(_) => (StatusCode::SERVICE_UNAVAILABLE, "not_ready"),
        Unanswered::TurnedAway => (StatusCode::SERVICE_UNAVAILABLE, "too_many_waiting"),
        Unanswered::Encoding(_) => (StatusCode::INTERNAL_SERVER_ERROR, "encoding"),
        Unanswered::Panicked => return StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    };
    refuse(kind, &error)
}

/// An ordinary review is answered on this thread, and a costly one in its lane.
async fn in_turn(
    Shared { app, lanes }: &Shared,
    place: &Place,
    route: Route,
    bytes: Bytes,
    share: Share,
) -> Result<Vec<u8>, Unanswered> {
    let bytes = webhook::abridged(&bytes).map_or(bytes, Bytes::from);
    let queue = || lanes.queue(&bytes);
    if lanes::is_ordinary(&bytes) {
        let answered = place.wait_for(pin!(answer(app, route, &bytes)), queue).await;
        return answered.unwrap_or_else(|| {
            let denial = webhook::turned_away(&bytes).ok_or(Unanswered::TurnedAway)?;
            app.metrics.error("too_many_waiting");
            Ok(denial)
        });
    }
    let (app, body) = (app.clone(), bytes.clone());
    let work = Box::pin(async move {
        let _share = share;
        answer(&app, route, &body).await
    });
    let answered = place.wait_for(pin!(lanes.run(&bytes, work)), queue).await;
    answered.ok_or(Unanswered::TurnedAway)?.ok_or(Unanswered::Panicked)?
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
        app.metrics.page(&app.facts, app.identity.expires(), readiness(&app).0.is_success())
    };
    match lanes.run(&[], page).await {
        Some(Ok(page)) => ([(CONTENT_TYPE, OPEN_METRICS)], page).into_response(),
        _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
