//! Has the webhook answer one review, and counts it.

use std::time::Instant;

use super::app::App;
pub use crate::webhook::Route;
use crate::webhook::{self, NotAReview, Request};

#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error(transparent)]
    NotAReview(#[from] NotAReview),
    #[error("not ready: waiting for {0}")]
    NotReady(&'static str),
    #[error("too many reviews are waiting, and most are of this namespace")]
    TurnedAway,
    #[error("cannot encode the reply: {0}")]
    Encoding(#[from] serde_json::Error),
    #[error("the review failed for a fault in plimsoll")]
    Panicked,
}

/// The JSON of the AdmissionReview to send back.
pub async fn answer(app: &App, route: Route, body: &[u8]) -> Result<Vec<u8>, Unanswered> {
    let started = Instant::now();
    let mut request = Request::parse(body)?;
    if let Some(missing) = app.waiting_for() {
        return Err(Unanswered::NotReady(missing));
    }
    let reply = webhook::review(&app.facts, route, &mut request).await?;
    let json = reply.to_json(&request.uid)?;
    app.metrics.review(route.name(), &request, &reply, &app.facts.snapshot, started.elapsed());
    if let Some(usage) = &app.usage {
        reply.outcome.uses.into_iter().for_each(|used| usage.count(used));
    }
    Ok(json)
}
