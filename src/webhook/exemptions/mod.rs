//! Reviews of exemptions: one that cannot work, or is past the configured limits, is refused; one
//! that will not work is warned of; and whoever grants more is recorded.

mod granting;
mod withdrawal;

use std::ops::ControlFlow::Continue;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::facts::Facts;
use super::record::{CLOCK_SKEW, REINVOCATION, rewriting};
use super::reply::{Reply, Step, readable};
use super::request::{Object, Operation, Request};
use crate::exemption::{Exemption, GROUP, KIND, RESOURCE};
use crate::pod::Unreadable;
use crate::snapshot::Snapshot;
use crate::standard::LabelError;
use granting::GRANT_KEYS;
pub use granting::Granting;
use withdrawal::Withdrawal;

/// More than the API server stores in one object, and little enough to read whole.
const MOST_BYTES: usize = 3 << 20;

pub fn mutate(request: &Request) -> Step {
    let review = ExemptionReview::read(request, Timestamp::now());
    review.map_continue(|review| review.mutate()).map_break(|_| Reply::allow())
}

pub async fn validate(facts: &Facts, request: &Request<'_>) -> Step {
    let now = Timestamp::now();
    let review = ExemptionReview::read(request, now)?;
    let mut reply = review.validate(&facts.snapshot);
    if let Some(mut withdrawal) = review.into_withdrawal().filter(|_| reply.denial().is_none()) {
        withdrawal.look_at_pods(facts, now).await;
        withdrawal.warn(&mut reply, facts.trusts_callers);
    }
    Continue(reply)
}

struct ExemptionReview<'r> {
    request: &'r Request<'r>,
    now: Timestamp,
    /// Null where the request has none.
    object: Value,
    old_object: Value,
    new: Result<Exemption, Unreadable>,
    /// One that cannot be read grants nothing.
    old: Option<Exemption>,
    grants_more: bool,
}

impl<'r> ExemptionReview<'r> {
    fn read(request: &'r Request<'r>, now: Timestamp) -> Step<Self> {
        let object = match request.is(Operation::Delete) {
            true => Value::Null,
            false => readable("object", read(&request.object))?,
        };
        let old_object = read(&request.old_object).unwrap_or_default();
        let (new, old) = (Exemption::from_value(&object), Exemption::from_value(&old_object).ok());
        let grants_more =
            new.as_ref().is_ok_and(|new| !old.as_ref().is_some_and(|old| old.covers(new)));
        Continue(Self { request, now, object, old_object, new, old, grants_more })
    }

    /// Writes the record of a grant; otherwise puts back the record that was there.
    fn mutate(&self) -> Reply {
        if self.request.is(Operation::Delete) {
            return Reply::allow();
        }
        let (given, due) = (Granting::of(&self.object), self.due_record(REINVOCATION));
        let [given, due] = [&given, &due].map(|it| it.0.each_ref().map(Option::as_deref));
        rewriting(GRANT_KEYS, given, due, self.object["metadata"]["annotations"].is_object())
    }

    fn due_record(&self, tolerance: SignedDuration) -> Granting {
        let (old, new) = (&self.old_object, &self.object);
        match self.grants_more {
            true => Granting::fresh(old, new, &self.request.user.name, self.now, tolerance),
            false => Granting::carried_over(old, new),
        }
    }

    fn validate(&self, snapshot: &Snapshot) -> Reply {
        let mut reply = Reply::allow();
        if self.request.is(Operation::Delete) {
            return reply;
        }
        let record = Granting::of(&self.object);
        let is_recorded = record == self.due_record(CLOCK_SKEW);
        if !is_recorded && record != Granting::of(&self.old_object) {
            let keys = GRANT_KEYS.join(", ");
            let why = format!(
                "the annotations {keys} are plimsoll's record, and cannot be set, changed or removed"
            );
            reply.forbid(RESOURCE, &self.request.name, &why);
            return reply;
        }
        let exemption = match &self.new {
            Ok(exemption) => exemption,
            // A stored one that is broken must still be able to lose its finalizers.
            Err(_)
                if self.old.is_none()
                    && self.old_object.is_object()
                    && self.old_object["spec"] == self.object["spec"] =>
            {
                return reply;
            }
            Err(error) => return self.invalid([error]),
        };
        // What is stored may be narrowed, or applied again, though it is past a newer limit.
        let breaches = |it: &Exemption| it.breaches(&snapshot.config().exemption_limits, self.now);
        let excused = self.old.iter().filter(|_| !self.grants_more).flat_map(breaches);
        let excused: Vec<_> = excused.map(|it| it.path).collect();
        let mut breaches = breaches(exemption);
        breaches.retain(|it| !excused.contains(&it.path));
        if !breaches.is_empty() {
            return self.invalid(&breaches);
        }

        if self.grants_more && !is_recorded {
            reply.warnings.advise(
                "metadata.annotations: only the audit log records who granted this: plimsoll's \
                 mutating webhook was not called",
            );
        }
        if let Some(expires) = exemption.spec.expires.filter(|_| exemption.is_expired(self.now)) {
            reply
                .warnings
                .advise(format_args!("spec.expires: it expired at {expires}, and excuses nothing"));
        }
        for (path, warning) in exemption.misspellings() {
            reply.warnings.advise(format_args!("{path}: {warning}"));
        }
        let matched = snapshot
            .namespaces()
            .into_iter()
            .filter(|namespace| exemption.matches_namespace(namespace));
        let mut shadows: Vec<_> =
            matched.filter_map(|it| exemption.shadow_in(&it, snapshot.release())).collect();
        shadows.sort_by(|a, b| a.namespace.cmp(&b.namespace));
        for shadow in shadows {
            reply.warnings.advise(format_args!("spec.match: the exemption is Shadowed: {shadow}"));
        }
        reply
    }

    /// What the request takes away, if anything.
    fn into_withdrawal(self) -> Option<Withdrawal> {
        let (old, new) = (self.old?, self.new.ok());
        let takes_away =
            !old.is_expired(self.now) && !new.as_ref().is_some_and(|new| new.covers(&old));
        takes_away.then(|| Withdrawal::new(old, new, &self.old_object["status"], self.now))
    }

    fn invalid<'e>(&self, errors: impl IntoIterator<Item = &'e Unreadable>) -> Reply {
        let field =
            |it: &Unreadable| LabelError { field: it.path.clone(), message: it.cause.clone() };
        Reply::invalid(
            GROUP,
            KIND,
            &self.request.name,
            &Vec::from_iter(errors.into_iter().map(field)),
        )
    }
}

fn read(object: &Object) -> Result<Value, Unreadable> {
    let text: &serde_json::value::RawValue = object.read()?;
    if text.get().len() > MOST_BYTES {
        return Err(Unreadable::at("", "larger than the API server can store"));
    }
    object.read()
}
