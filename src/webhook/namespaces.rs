//! Reviews of namespaces: valid labels, and a record of who lowered what.

use jiff::Timestamp;

use super::lowering::{Lowering, RECORD_KEYS, Record, record_of};
use super::record::{CLOCK_SKEW, REINVOCATION, rewriting};
use super::reply::Reply;
use super::request::{Object, Operation, Request};
use crate::config::Config;
use crate::exemption::Exemptions;
use crate::pod::{Metadata, Unreadable, view};
use crate::standard::{Mode, Namespace, Release};

const REASON_KEY: &str = "plimsoll.dev/reason";

view! {
    pub struct NamespaceObject<'a> {
        "metadata" => metadata: Option<Metadata<'a>>,
    }
}

pub struct NamespaceReview<'r> {
    request: &'r Request<'r>,
    config: &'r Config,
    now: Timestamp,
    metadata: Metadata<'r>,
    old_metadata: Metadata<'r>,
    old: Namespace,
    pub new: Namespace,
    lowering: Option<Lowering>,
}

impl<'r> NamespaceReview<'r> {
    /// Fails with the denial of an unreadable object.
    pub fn read(
        request: &'r Request<'r>,
        config: &'r Config,
        exemptions: &Exemptions,
        release: Release,
        now: Timestamp,
    ) -> Result<Self, Box<Reply>> {
        let metadata_of = |which, object: &'r Object<'r>| {
            let missing = || Unreadable::at("metadata", "is missing");
            let metadata =
                object.read().and_then(|it: NamespaceObject| it.metadata.ok_or_else(missing));
            metadata.map_err(|error| Box::new(Reply::unreadable(which, &error)))
        };
        let metadata = metadata_of("object", &request.object)?;
        let old_metadata = match request.is(Operation::Update) {
            true => metadata_of("old object", &request.old_object)?,
            false => Metadata::default(),
        };
        let new = config.namespace(&metadata.name, metadata.labels.pairs());
        let old = config.namespace(&metadata.name, old_metadata.labels.pairs());
        let lowering = Lowering::between(&old, &new, exemptions, release, now);
        Ok(Self { request, config, now, metadata, old_metadata, old, new, lowering })
    }

    /// Writes the record of a lowering; otherwise puts back the record that was there.
    pub fn mutate(&self) -> Reply {
        let (given, user) = (record_of(&self.metadata), &*self.request.user.name);
        let at = self.now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let wanted: Record = match &self.lowering {
            Some(lowering) if lowering.is_told_by(given, user, self.now, REINVOCATION) => given,
            Some(lowering) => [Some(user), Some(&at), Some(&lowering.from)],
            None => record_of(&self.old_metadata),
        };
        rewriting(RECORD_KEYS, given, wanted, self.metadata.annotations.is_some())
    }

    /// Whether [`Self::validate`] must be told if the caller may lower the namespace.
    pub fn needs_permission(&self) -> bool {
        self.config.namespaces.guard && self.lowering.is_some()
    }

    pub fn validate(&self, may_lower: bool) -> Reply {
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

    /// Whether the namespace's pods are to be held against its new level.
    pub fn checks_existing_pods(&self) -> bool {
        self.request.is(Operation::Update) && self.tightens() && !self.new.is_exempt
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
