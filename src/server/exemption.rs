//! Answers a review of an exemption, after a look at the pods that rely on what it takes away.

use std::time::Duration;

use jiff::Timestamp;

use super::App;
use crate::context::Context;
use crate::pod::{Unreadable, Workload, WorkloadKind};
use crate::webhook::exemptions::ExemptionReview;
use crate::webhook::withdrawal::Withdrawal;
use crate::webhook::{Reply, Request};

/// For all namespaces together. The warning is worth less than an answer in time.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn mutate(request: &Request) -> Reply {
    ExemptionReview::read(request, Timestamp::now()).map(|it| it.mutate()).unwrap_or_default()
}

pub async fn validate(app: &App, request: &Request<'_>) -> Reply {
    let (snapshot, now) = (&app.snapshot, Timestamp::now());
    let review = match ExemptionReview::read(request, now) {
        Ok(review) => review,
        Err(denial) => return *denial,
    };
    let mut reply = review.validate(snapshot.config(), &snapshot.namespaces(), snapshot.release());
    if let Some(mut withdrawal) = review.into_withdrawal().filter(|_| reply.denial().is_none()) {
        let _ = tokio::time::timeout(PATIENCE, look_at_pods(app, &mut withdrawal, now)).await;
        withdrawal.warn(&mut reply, app.trusts_callers);
    }
    reply
}

async fn look_at_pods(app: &App, withdrawal: &mut Withdrawal, now: Timestamp) {
    let snapshot = &*app.snapshot;
    for namespace in withdrawal.namespaces(snapshot.namespaces()) {
        let contexts = withdrawal.contexts(Context::new(snapshot, namespace.clone(), now));
        let visit = |json: &str| {
            if let Ok(pod) =
                Unreadable::read_text(json).and_then(|it| Workload::new(WorkloadKind::Pod, it))
            {
                withdrawal.add(pod, contexts.clone());
            }
        };
        if let Ok(0) = app.lookup.each_pod(&namespace.name, visit).await {
            withdrawal.has_seen_all_of(&namespace.name);
        }
    }
}
