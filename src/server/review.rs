//! Answers one review: fetches the little that the snapshot lacks, decides, and records.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context as _;
use jiff::Timestamp;
use tracing::{debug, info, warn};

use super::{App, entering, exemption, token};
use crate::cluster::Stored;
use crate::cluster::client::causes;
use crate::context::Context;
use crate::pod::{Pod, Unreadable, Workload, WorkloadKind};
use crate::snapshot::Kind;
use crate::standard::{GoQuoted, Namespace};
use crate::webhook::existing_pods::ExistingPods;
use crate::webhook::namespaces::NamespaceReview;
use crate::webhook::pods::PodReview;
use crate::webhook::{
    NotAReview, Reply, Request, Resource, custom_workloads, shortened, workloads,
};

/// A DaemonSet's pod names one node; this bounds the reads for a pod that names many.
const MOST_NODE_READS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Validate,
    Mutate,
    /// As `Mutate`, and marks a new pod for the standby policy.
    Mark,
}

#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error(transparent)]
    NotAReview(#[from] NotAReview),
    #[error("not ready: waiting for {0}")]
    NotReady(&'static str),
    #[error("cannot encode the reply: {0}")]
    Encoding(#[from] serde_json::Error),
}

/// The JSON of the AdmissionReview to send back.
pub async fn answer(app: &App, route: Route, body: &[u8]) -> Result<Vec<u8>, Unanswered> {
    let started = Instant::now();
    let mut request = Request::parse(body)?;
    if let Some(missing) = app.waiting_for() {
        return Err(Unanswered::NotReady(missing));
    }
    let mut reply = match app.is_stale(Kind::Exemption) {
        false => app.decide(route, &mut request).await,
        true => Box::pin(app.decide_on_live_exemptions(route, body)).await?,
    };
    if route == Route::Mark {
        reply.mark(&request);
    }
    reply.refer_to(&app.snapshot.config().contact);
    let json = reply.to_json(&request.uid)?;
    app.record(route, &request, &mut reply, started);
    Ok(json)
}

impl App {
    pub(super) async fn decide(&self, route: Route, request: &mut Request<'_>) -> Reply {
        let (Continue(reply) | Break(reply)) = match (route, request.resource()) {
            (Route::Validate, Resource::Pod) => self.validate_pod(request).await,
            (Route::Mutate | Route::Mark, Resource::Pod) => {
                Continue(self.mutate_pod(request).await.unwrap_or_default())
            }
            // Boxed, so that the rare reviews do not make every request's future large.
            (Route::Validate, Resource::Workload(kind)) => {
                Box::pin(self.validate_workload(kind, request)).await
            }
            (_, Resource::Namespace) => {
                Continue(Box::pin(self.review_namespace(route, request)).await)
            }
            (Route::Validate, Resource::Entering) => {
                Continue(Box::pin(entering::validate(self, request)).await)
            }
            (Route::Validate, Resource::Token) => {
                Continue(Box::pin(token::validate(self, request)).await)
            }
            (Route::Validate, Resource::Exemption) => {
                Continue(Box::pin(exemption::validate(self, request)).await)
            }
            (Route::Mutate, Resource::Exemption) => Continue(exemption::mutate(request)),
            (Route::Validate, Resource::Other) => {
                Continue(Box::pin(self.warn_of_custom_workload(request)).await)
            }
            (Route::Mutate | Route::Mark, _) => Continue(Reply::allow()),
        };
        reply
    }

    async fn validate_pod(&self, request: &mut Request<'_>) -> ControlFlow<Reply, Reply> {
        let review = PodReview::to_validate(request, self.snapshot.config())?;
        Continue(match self.surroundings(&request.namespace, &review.workload.pod).await {
            Some(namespace) => review.validate(request, self.context(namespace)),
            None => Reply::internal_error("namespace_lookup", lookup_failure(request)),
        })
    }

    async fn mutate_pod(&self, request: &mut Request<'_>) -> Option<Reply> {
        let config = self.snapshot.config();
        let review = PodReview::to_mutate(request, config)?;
        let namespace = self.surroundings(&request.namespace, &review.workload.pod).await?;
        Some(review.mutate(request, self.context(namespace)))
    }

    async fn validate_workload(
        &self,
        kind: WorkloadKind,
        request: &mut Request<'_>,
    ) -> ControlFlow<Reply, Reply> {
        let config = self.snapshot.config();
        let workload = workloads::read(kind, request, config)?;
        let Some(namespace) = self.surroundings(&request.namespace, &workload.pod).await else {
            // As upstream. Its pods will still be judged.
            let mut reply = Reply::allow();
            reply.note_error("namespace_lookup", lookup_failure(request));
            return Break(reply);
        };
        Continue(workloads::validate(workload, request, self.context(namespace)))
    }

    async fn warn_of_custom_workload(&self, request: &Request<'_>) -> Reply {
        let mut reply = Reply::allow();
        if custom_workloads::is_reviewed(request, self.snapshot.config()) {
            match self.surroundings(&request.namespace, &Pod::default()).await {
                Some(it) => reply = custom_workloads::validate(request, self.context(it)),
                None => reply.note_error("namespace_lookup", lookup_failure(request)),
            }
        }
        reply
    }

    async fn review_namespace(&self, route: Route, request: &Request<'_>) -> Reply {
        let (snapshot, now) = (&self.snapshot, Timestamp::now());
        let read = NamespaceReview::read(
            request,
            snapshot.config(),
            &snapshot.exemptions(),
            snapshot.release(),
            now,
        );
        let review = match (route, read) {
            (Route::Mutate | Route::Mark, read) => {
                return read.map(|review| review.mutate()).unwrap_or_default();
            }
            (Route::Validate, Err(denial)) => return *denial,
            (Route::Validate, Ok(review)) => review,
        };
        let may_lower = match review.needs_permission() {
            true => self.lookup.may(&request.user, "lower", "namespaces", &review.new.name).await,
            false => Ok(false),
        };
        let mut reply = match may_lower {
            Ok(may_lower) => review.validate(may_lower),
            Err(error) => {
                warn!("cannot review access: {}", causes(&*error));
                Reply::internal_error(
                    "access_review",
                    "failed to check who may lower the namespace".into(),
                )
            }
        };
        if reply.denial().is_none() && review.checks_existing_pods() {
            self.warn_of_existing_pods(&review.new, &mut reply).await;
        }
        reply
    }

    async fn warn_of_existing_pods(&self, namespace: &Namespace, reply: &mut Reply) {
        let mut existing = ExistingPods::default();
        let context = self.context(namespace.clone().into());
        let visit = |json: &str| {
            let pod =
                Unreadable::read_text(json).and_then(|it| Workload::new(WorkloadKind::Pod, it));
            if let Ok(pod) = pod {
                existing.add(pod, context.clone());
            }
        };
        match self.lookup.each_pod(&namespace.name, visit).await {
            Ok(unlisted) => existing.warn(reply, namespace, unlisted, self.trusts_callers),
            Err(error) => {
                warn!(namespace = namespace.name, "cannot list pods: {}", causes(&*error));
                ExistingPods::warn_of_failure(reply);
            }
        }
    }

    pub(super) fn context(&self, namespace: Arc<Namespace>) -> Context<'_> {
        Context::new(&self.snapshot, namespace, Timestamp::now())
    }

    /// The pod's namespace, once it and the nodes that the pod names are known.
    ///
    /// A pod can arrive before the watch event of either. An unknown namespace is never unlabelled.
    pub(super) async fn surroundings(&self, name: &str, pod: &Pod<'_>) -> Option<Arc<Namespace>> {
        if self.lookup.is_standalone() {
            return (!name.is_empty()).then(|| self.snapshot.namespace_or_default(name));
        }
        if self.is_stale(Kind::Namespace) && self.snapshot.namespace(name).is_some() {
            Box::pin(self.reread_namespace(name)).await;
        }
        let unknown: Vec<&str> = pod
            .named_nodes()
            .filter(|node| !self.snapshot.has_node(node))
            .take(MOST_NODE_READS)
            .collect();
        match self.snapshot.namespace(name) {
            Some(namespace) if unknown.is_empty() => Some(namespace),
            known => Box::pin(self.fetch_surroundings(name, known, unknown)).await,
        }
    }

    async fn fetch_surroundings(
        &self,
        name: &str,
        known: Option<Arc<Namespace>>,
        nodes: Vec<&str>,
    ) -> Option<Arc<Namespace>> {
        let node = async |name| {
            // A node that cannot be read is no evidence of anything.
            if let Ok(Some(node)) = self.lookup.get_value(Stored::Node, "", name).await
                && !self.snapshot.has_node(name)
            {
                let _ = self.snapshot.apply(Kind::Node, &node);
            }
        };
        let namespace = async {
            if let Some(known) = known {
                return Ok(known);
            }
            let object = self
                .lookup
                .get_value(Stored::Namespace, "", name)
                .await?
                .context("it does not exist")?;
            anyhow::Ok(Arc::new(self.snapshot.read_namespace(&object)?))
        };
        let nodes: Vec<_> = nodes.into_iter().map(node).collect();
        let (namespace, _) = tokio::join!(namespace, futures::future::join_all(nodes));
        namespace
            .inspect_err(|error| {
                warn!(
                    namespace = shortened(name, 63),
                    "cannot read the namespace: {}",
                    causes(&**error)
                )
            })
            .ok()
    }

    fn record(&self, route: Route, request: &Request, reply: &mut Reply, started: Instant) {
        let route = if route == Route::Validate { "validate" } else { "mutate" };
        self.metrics.review(route, request, reply, &self.snapshot, started.elapsed());
        let (resource, user) = (request.resource().name(), shortened(&request.user.name, 253));
        let (namespace, name) = (shortened(&request.namespace, 63), shortened(&request.name, 253));
        let outcome = &reply.outcome;
        match (reply.denial(), outcome.token_rule) {
            // An unreadable object's error can quote any part of it.
            (Some(_), _) if outcome.error.is_some() => {
                info!(resource, namespace, name, user, reason = outcome.error, "denied")
            }
            (Some(why), _) => {
                info!(resource, namespace, name, user, reason = shortened(why, 1024), "denied")
            }
            (None, Some(rule)) if rule != "ok" => {
                let reason = reply.audited("token");
                info!(resource, namespace, name, user, rule, reason, "would deny")
            }
            (None, _) if outcome.is_lowering => info!(resource, name, user, "lowered"),
            (None, _) => debug!(
                route,
                resource,
                namespace,
                name,
                user,
                patched = reply.has_patch(),
                "allowed"
            ),
        }
        if let Some(cluster) = &self.cluster {
            reply
                .outcome
                .uses
                .drain(..)
                .for_each(|used| cluster.usage.count(used, Timestamp::now()));
        }
    }
}

fn lookup_failure(request: &Request) -> String {
    format!("failed to lookup namespace {}", GoQuoted(shortened(&request.namespace, 253)))
}
