//! Takes a review to the module of its resource, and logs what was decided.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tracing::{debug, info};

use super::facts::Facts;
use super::reply::Reply;
use super::request::{NotAReview, Request, Resource, Route};
use super::{entering, exemptions, namespaces, pods, tokens, workloads};
use crate::cluster::{Purpose, Stored, Watches};
use crate::snapshot::Kind;
use crate::standard::shortened;

/// From the review's start, so well inside the webhook's timeout.
const LIVE_DEADLINE: Duration = Duration::from_millis(2500);

pub async fn review(
    facts: &Facts,
    route: Route,
    request: &mut Request<'_>,
) -> Result<Reply, NotAReview> {
    let mut reply = match facts.stale(Kind::Exemption) {
        None => decide(facts, route, request).await,
        Some(watches) => {
            Box::pin(decide_on_live_exemptions(facts, watches, route, request)).await?
        }
    };
    if route == Route::Mark {
        reply.mark(request);
    }
    reply.refer_to(&facts.snapshot.config().contact);
    log(route, request, &reply);
    Ok(reply)
}

/// The rare reviews are boxed, so that they do not make every request's future large.
async fn decide(facts: &Facts, route: Route, request: &mut Request<'_>) -> Reply {
    use Route::{Mark, Mutate, Validate};
    let (Continue(reply) | Break(reply)) = match (route, request.resource()) {
        (Validate, Resource::Pod) => pods::validate(facts, request).await,
        (Mutate | Mark, Resource::Pod) => {
            Continue(pods::mutate(facts, request).await.unwrap_or_default())
        }
        (Validate, Resource::Workload(kind)) => {
            Box::pin(workloads::validate(facts, kind, request)).await
        }
        (Validate, Resource::Other) => Box::pin(workloads::custom::validate(facts, request)).await,
        (Validate, Resource::Namespace) => Box::pin(namespaces::validate(facts, request)).await,
        (Mutate | Mark, Resource::Namespace) => namespaces::mutate(facts, request),
        (Validate, Resource::Exemption) => Box::pin(exemptions::validate(facts, request)).await,
        (Mutate, Resource::Exemption) => exemptions::mutate(request),
        (Validate, Resource::Entering) => {
            Continue(Box::pin(entering::validate(facts, request)).await)
        }
        (Validate, Resource::Token) => Continue(Box::pin(tokens::validate(facts, request)).await),
        (Mutate | Mark, _) => Continue(Reply::allow()),
    };
    reply
}

/// Reads live each exemption in the verdict, and decides again if one has changed, as another may
/// then stand in. If a read fails, the snapshot serves.
async fn decide_on_live_exemptions(
    facts: &Facts,
    watches: &Watches,
    route: Route,
    request: &Request<'_>,
) -> Result<Reply, NotAReview> {
    let deadline = Instant::now() + LIVE_DEADLINE;
    let mut read = HashSet::new();
    loop {
        let known = facts.snapshot.exemptions();
        let reply = decide(facts, route, &mut request.afresh()?).await;
        let mut reads = facts.lookup.reads(Purpose::Admission, &request.namespace);
        let read_before = read.len();
        for name in &reply.outcome.relied_on {
            if read.insert(name.clone()) {
                let live = reads.text(Stored::Exemption, "", name);
                let _ = timeout_at(deadline, watches.catch_up(Kind::Exemption, name, live)).await;
            }
        }
        if read.len() == read_before || Arc::ptr_eq(&known, &facts.snapshot.exemptions()) {
            return Ok(reply);
        }
    }
}

fn log(route: Route, request: &Request, reply: &Reply) {
    let resource = request.resource().name();
    let user = shortened(&request.user.name, 253);
    let namespace = shortened(&request.namespace, 63);
    let name = shortened(&request.name, 253);
    let outcome = &reply.outcome;
    match (reply.denial(), outcome.token_rule) {
        (Some(why), _) => {
            // An unreadable object's error can quote any part of it.
            let reason = outcome.error.unwrap_or_else(|| shortened(why, 1024));
            info!(resource, namespace, name, user, reason, "denied")
        }
        (None, Some(rule)) if rule != "ok" => {
            let reason = reply.audited("token");
            info!(resource, namespace, name, user, rule, reason, "would deny")
        }
        (None, _) if outcome.is_lowering => info!(resource, name, user, "lowered"),
        (None, _) => {
            let patched = reply.has_patch();
            debug!(route = route.name(), resource, namespace, name, user, patched, "allowed")
        }
    }
}
