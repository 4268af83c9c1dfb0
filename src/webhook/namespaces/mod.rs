//! Reviews of namespaces: valid labels, and a record of who lowered what.

mod existing_pods;
mod lowering;

use std::ops::ControlFlow::{Break, Continue};

use jiff::Timestamp;
use tracing::warn;

use super::facts::Facts;
use super::record::{CLOCK_SKEW, REINVOCATION, rewriting};
use super::reply::{Reply, Step, readable};
use super::request::{Object, Operation, Request};
use crate::cluster::Purpose;
use crate::cluster::client::causes;
use crate::config::Config;
use crate::context::Context;
use crate::pod::{Metadata, Unreadable, view};
use crate::snapshot::Snapshot;
use crate::standard::{Mode, Namespace};
use existing_pods::ExistingPods;
use lowering::{Lowering, RECORD_KEYS, Record, record_of};

const REASON_KEY: &str = "plimsoll.dev/reason";

view! {
    pub struct NamespaceObject<'a> {
        "metadata" => metadata: Option<Metadata<'a>>,
    }
}

pub fn mutate(facts: &Facts, request: &Request) -> Step {
    let review = NamespaceReview::read(request, &facts.snapshot);
    review.map_continue(|review| review.mutate()).map_break(|_| Reply::allow())
}

pub async fn validate(facts: &Facts, request: &Request<'_>) -> Step {
    let review = NamespaceReview::read(request, &facts.snapshot)?;
    let name = &*review.new.name;
    let mut may_lower = false;
    if review.config.namespaces.guard && review.lowering.is_some() {
        let mut reads = facts.lookup.reads(Purpose::Admission, name);
        match reads.may(&request.user, "lower", "namespaces", Some(name)).await {
            Ok(answer) => may_lower = answer,
            Err(error) => {
                warn!("cannot review access: {}", causes(&*error));
                let failure = "failed to check who may lower the namespace";
                return Break(Reply::internal_error("access_review", failure.into()));
            }
        }
    }
    let mut reply = review.validate(may_lower);
    if reply.denial().is_none()
        && request.is(Operation::Update)
        && review.tightens()
        && !review.new.is_exempt
    {
        warn_of_existing_pods(facts, &review.new, &mut reply).await;
    }
    Continue(reply)
}

async fn warn_of_existing_pods(facts: &Facts, namespace: &Namespace, reply: &mut Reply) {
    let context = Context::new(&facts.snapshot, namespace.clone().into(), Timestamp::now());
    let mut existing = ExistingPods::default();
    let mut reads = facts.lookup.reads(Purpose::Lists, &namespace.name);
    match reads.each_pod(&namespace.name, |pod| existing.add(pod, context.clone())).await {
        Ok(unlisted) => existing.warn(reply, namespace, unlisted, facts.trusts_callers),
        Err(error) => {
            warn!(namespace = namespace.name, "cannot list pods: {}", causes(&*error));
            let failure = "failed to list pods while checking new PodSecurity enforce level";
            reply.warnings.verbatim(failure.to_owned());
            reply.outcome.error = Some("pod_list");
        }
    }
}

struct NamespaceReview<'r> {
    request: &'r Request<'r>,
    config: &'r Config,
    now: Timestamp,
    metadata: Metadata<'r>,
    old_metadata: Metadata<'r>,
    old: Namespace,
    new: Namespace,
    lowering: Option<Lowering>,
}

impl<'r> NamespaceReview<'r> {
    fn read(request: &'r Request<'r>, snapshot: &'r Snapshot) -> Step<Self> {
        let config = snapshot.config();
        let now = Timestamp::now();
        let metadata_of = |which, object: &'r Object<'r>| {
            let missing = || Unreadable::at("metadata", "is missing");
            let metadata =
                object.read().and_then(|it: NamespaceObject| it.metadata.ok_or_else(missing));
            readable(which, metadata)
        };
        let metadata = metadata_of("object", &request.object)?;
        let old_metadata = match request.is(Operation::Update) {
            true => metadata_of("old object", &request.old_object)?,
            false => Metadata::default(),
        };
        let new = config.namespace(&metadata.name, metadata.labels.pairs());
        let old = config.namespace(&metadata.name, old_metadata.labels.pairs());
        let lowering =
            Lowering::between(&old, &new, &snapshot.exemptions(), snapshot.release(), now);
        Continue(Self { request, config, now, metadata, old_metadata, old, new, lowering })
    }

    /// Writes the record of a lowering; otherwise puts back the record that was there.
    fn mutate(&self) -> Reply {
        let (given, user) = (record_of(&self.metadata), &*self.request.user.name);
        let at = self.now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let wanted: Record = match &self.lowering {
            Some(lowering) if lowering.is_told_by(given, user, self.now, REINVOCATION) => given,
            Some(lowering) => [Some(user), Some(&at), Some(&lowering.from)],
            None => record_of(&self.old_metadata),
        };
        rewriting(RECORD_KEYS, given, wanted, self.metadata.annotations.is_some())
    }

    fn validate(&self, may_lower: bool) -> Reply {
        // As upstream, an old mistake does not block an unrelated change.
        if self.is_whole() && !self.new.errors.is_empty() && self.new.errors != self.old.errors {
            return Reply::invalid("", "Namespace", &self.new.name, &self.new.errors);
        }
        let mut reply = Reply::allow();
        if let Some(why) = self.objection(may_lower) {
            reply.forbid("namespaces", &self.new.name, &why);
            return reply;
        }
        if let Some(lowering) = &self.lowering {
            reply.audit.push(("lowered", lowering.what.clone()));
            reply.outcome.is_lowering = !self.request.dry_run;
            if !self.is_recorded(lowering) {
                reply.warnings.advise(format_args!(
                    "metadata.labels: this {}, but only the audit log records it: plimsoll's mutating \
                     webhook was not called",
                    lowering.what
                ));
            }
        }
        if self.new.is_exempt && (self.request.is(Operation::Create) || self.tightens()) {
            self.exempt_warning().into_iter().for_each(|text| reply.warnings.verbatim(text));
        }
        reply
    }

    fn objection(&self, may_lower: bool) -> Option<String> {
        let is_untouched = record_of(&self.metadata) == record_of(&self.old_metadata);
        if !is_untouched && !self.lowering.as_ref().is_some_and(|it| self.is_recorded(it)) {
            return Some("the annotations plimsoll.dev/lowered-by, -at and -from are plimsoll's record, and cannot be set, changed or removed".into());
        }
        let what = &self.lowering.as_ref()?.what;
        if self.config.namespaces.guard && !may_lower {
            let user = &self.request.user.name;
            return Some(format!(
                "this {what}, which needs the verb \"lower\" on namespaces.plimsoll.dev; user \"{user}\" does not have it"
            ));
        }
        let has_reason =
            self.metadata.annotation(REASON_KEY).is_some_and(|it| !it.trim().is_empty());
        (self.config.namespaces.require_reason && !has_reason)
            .then(|| format!("this {what}, which needs a reason in the annotation {REASON_KEY}"))
    }

    fn is_recorded(&self, lowering: &Lowering) -> bool {
        lowering.is_told_by(
            record_of(&self.metadata),
            &self.request.user.name,
            self.now,
            CLOCK_SKEW,
        )
    }

    /// The built-in looks at no subresource.
    fn is_whole(&self) -> bool {
        self.request.sub_resource.is_empty()
    }

    /// As upstream, any change of version counts.
    fn tightens(&self) -> bool {
        let (old, new) = (self.old.enforced(), self.new.applied[Mode::Enforce]);
        self.is_whole()
            && !new.is_privileged()
            && (new.version != old.version || new.level > old.level)
    }

    fn exempt_warning(&self) -> Option<String> {
        let (policy, defaults) = (self.new.applied, self.config.defaults());
        let is_default = |mode: &Mode| {
            policy[*mode] == defaults[*mode]
                || (policy[*mode].is_privileged() && defaults[*mode].is_privileged())
        };
        let is_labelled =
            |mode: &Mode| self.new.has_label(mode.name()) || self.new.has_label(mode.version_key());
        let ignored = Mode::ALL
            .into_iter()
            .filter(|mode| !policy[*mode].is_privileged() && is_labelled(mode));
        let ignored: Vec<String> =
            ignored.map(|mode| format!("{}={}", mode.name(), policy[mode])).collect();
        (!ignored.is_empty() && !Mode::ALL.iter().all(is_default)).then(|| {
            let (name, ignored) = (&self.new.name, ignored.join(", "));
            format!("namespace \"{name}\" is exempt from Pod Security, and the policy ({ignored}) will be ignored")
        })
    }
}
