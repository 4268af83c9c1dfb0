//! Reads the pod that somebody wants to enter, and asks RBAC whether they may.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Context as _;
use tracing::warn;

use super::App;
use crate::cluster::Stored;
use crate::cluster::client::causes;
use crate::context::Context;
use crate::exemption::{Exemption, RESOURCE};
use crate::pod::{Pod, Unreadable};
use crate::webhook::entering::{VERB, refusal};
use crate::webhook::{Reply, Request};

/// Inside the webhook's timeout, after which the API server would let the requester in.
const DEADLINE: Duration = Duration::from_secs(4);

pub async fn validate(app: &App, request: &Request<'_>) -> Reply {
    let reply = tokio::time::timeout(DEADLINE, decide(app, request)).await;
    reply.context("the API server did not answer in time").flatten().unwrap_or_else(|error| {
        warn!("cannot check who may enter a pod: {}", causes(&*error));
        Reply::internal_error("access_review", "failed to check who may enter the pod".into())
    })
}

async fn decide(app: &App, request: &Request<'_>) -> anyhow::Result<Reply> {
    let namespace = app.surroundings(&request.namespace, &Pod::default()).await;
    let namespace = namespace.context("its namespace is unknown")?;
    if !app.snapshot.exemptions().in_namespace(&namespace).into_iter().any(Exemption::is_guarded) {
        return Ok(Reply::allow());
    }
    // The API server has its own answer for a pod that does not exist.
    let Some(json) = app.lookup.get(Stored::Pod, &request.namespace, &request.name).await? else {
        return Ok(Reply::allow());
    };
    // A review of a few bytes can name a pod of megabytes.
    let relied_on = tokio::task::block_in_place(|| {
        let pod: Pod = Unreadable::read_text(&json)?;
        let context = Context { requester: request.requester(), ..app.context(namespace) };
        anyhow::Ok(context.reliance(&pod))
    })?;
    let mut answers = HashMap::new();
    'findings: for alternatives in &relied_on {
        for name in alternatives {
            if !answers.contains_key(name) {
                answers.insert(name, app.lookup.may(&request.user, VERB, RESOURCE, name).await?);
            }
            if answers[name] {
                continue 'findings;
            }
        }
        return Ok(refusal(request, alternatives));
    }
    Ok(Reply::allow())
}
