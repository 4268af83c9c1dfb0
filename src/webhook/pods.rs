//! Reviews of pods: the built-in's steps, with exemptions, patches and plimsoll's own controls.

use std::ops::ControlFlow::{Break, Continue};

use super::facts::Facts;
use super::modes::{audit_and_warn, note_exemptions, take_os_errors};
use super::reply::{Reply, Step, readable};
use super::request::{Operation, Request};
use crate::checks::hardened::control_plane;
use crate::cluster::Purpose;
use crate::cluster::status::Use;
use crate::config::Config;
use crate::context::{Context, Occasion, Stage};
use crate::evaluation::evaluate;
use crate::patch;
use crate::pod::{Container, Pod, Workload};
use crate::standard::{Level, Mode, Standard};

/// `None` if there is nothing to patch. The pod is not validated yet, and may be unreadable.
pub async fn mutate(facts: &Facts, request: &mut Request<'_>) -> Option<Reply> {
    let mut workload = request.object.take_pod().ok()?;
    let occasion = match &*request.sub_resource {
        "" if request.is(Operation::Create) => Occasion::Create,
        "ephemeralcontainers" => {
            // The API server will discard whatever else the caller changed.
            let mut stored = request.old_object.take_pod().ok()?;
            let added = workload.pod.added_since(&stored.pod).into();
            stored.pod.spec.ephemeral_containers = workload.pod.spec.ephemeral_containers;
            workload = stored;
            Occasion::Update { added }
        }
        _ => return None,
    };
    unless_exempt(request, facts.snapshot.config(), &workload.pod.spec.runtime_class)
        .continue_value()?;
    let context =
        facts.context(&request.namespace, &workload.pod, Purpose::Admission).await.ok()?;
    // The annotation alone could have been copied from another pod.
    let is_reinvoked =
        workload.pod.annotation(patch::ANNOTATION).is_some() && !request.was_sent_with_fs_group();
    let stage = if is_reinvoked { Stage::Resent } else { Stage::Sent };
    Some(patched(workload, Context { requester: request.requester(), occasion, stage, ..context }))
}

fn patched(workload: Workload, context: Context) -> Reply {
    let is_new = context.occasion == Occasion::Create;
    let (pod, mut patch) = evaluate(workload, context).into_patched();
    let mut reply = Reply::allow();
    reply.warnings.is_mutating = true;
    if is_new {
        patch.annotate(&pod);
    } else {
        // This subresource cannot change annotations.
        for (at, done) in patch.labels_by_container() {
            let (path, name) = (at.field("securityContext"), &pod.container(at).name);
            reply.warnings.advise(format_args!(
                "{path}: plimsoll patched container \"{name}\": {}",
                done.join(", ")
            ));
        }
    }
    reply.warnings.patch("", &pod, &patch);
    reply.outcome.patches = patch.changes.iter().map(|change| change.kind).collect();
    reply.patch = patch.operations;
    reply
}

pub async fn validate(facts: &Facts, request: &mut Request<'_>) -> Step {
    let config = facts.snapshot.config();
    let workload = readable("object", request.object.take_pod())?;
    unless_exempt(request, config, "")?;
    let mut occasion = Occasion::Create;
    if request.is(Operation::Update) {
        let old = readable("old object", request.old_object.take_pod())?.pod;
        occasion = if is_significant(&workload.pod, &old) {
            Occasion::Update { added: workload.pod.added_since(&old).into() }
        } else if control_plane::gains_toleration(&workload.pod, &old) {
            Occasion::Toleration
        } else {
            return Break(Reply::allow());
        };
    }
    unless_exempt(request, config, &workload.pod.spec.runtime_class)?;
    let context = match facts.context(&request.namespace, &workload.pod, Purpose::Admission).await {
        Ok(context) => {
            Context { requester: request.requester(), occasion, stage: Stage::Final, ..context }
        }
        Err(failure) => return Break(Reply::internal_error("namespace_lookup", failure)),
    };
    let is_hardened = || context.namespace.applied.0.iter().any(|it| it.level == Level::Hardened);
    if context.occasion == Occasion::Toleration && !is_hardened() {
        return Break(Reply::allow());
    }
    Continue(judged(workload, request, context))
}

fn judged(workload: Workload, request: &Request, context: Context) -> Reply {
    let evaluation = evaluate(workload, context);
    let mut verdict = evaluation.verdict();
    let (pod, namespace) = (verdict.pod, &verdict.context.namespace);
    let name = if request.name.is_empty() { pod.name() } else { &request.name };
    let mut reply = Reply::allow();
    let enforce = match namespace.applied.is_privileged() {
        true => Standard::default(),
        false => namespace.applied[Mode::Enforce],
    };
    if namespace.applied[Mode::Enforce] == namespace.enforced() {
        reply.audit.push(("enforce-policy", enforce.to_string()));
    }
    // The built-in has had its say already.
    let violation = verdict.own_violation();
    reply.evaluated(Mode::Enforce, enforce, violation.is_none());
    if let Some(violation) = violation {
        let mut why = format!("violates PodSecurity \"{enforce}\": {}", violation.words);
        for hint in &violation.hints {
            why.extend(["; ", &hint.sentence]);
            if hint.is_about_spelling {
                reply.warnings.advise(&hint.sentence);
            }
        }
        reply.forbid("pods", name, &why);
    }
    let quieted = audit_and_warn(&verdict, &mut reply);
    if reply.denial.is_none()
        && let Some(why) = take_os_errors("", pod, &mut verdict.advisories.open)
    {
        reply.forbid("pods", name, &why);
    }
    if reply.denial.is_none() {
        note_exemptions(&verdict, quieted, &mut reply);
        if !request.dry_run {
            let needed = verdict.under(Mode::Enforce).exemptions().into_iter();
            reply.outcome.uses =
                needed.map(|it| Use::new(it, &namespace.name, pod, verdict.context.now)).collect();
        }
    }
    reply.warnings.findings("", pod, &verdict.advisories.open);
    reply
}

/// Asked before the namespace is looked up, as the built-in does: that can fail.
pub(super) fn unless_exempt(request: &Request, config: &Config, runtime_class: &str) -> Step<()> {
    let reason = config.exemptions.reason(&request.namespace, &request.user.name, runtime_class);
    reason.map_or(Continue(()), |reason| Break(Reply::statically_exempt(reason)))
}

/// As upstream: only other images or more containers have a running pod judged again.
fn is_significant(new: &Pod, old: &Pod) -> bool {
    let same_images = |new: &[Container], old: &[Container]| {
        new.len() == old.len() && new.iter().zip(old).all(|(new, old)| new.image == old.image)
    };
    let known = old.spec.ephemeral_containers.iter();
    let known: std::collections::HashSet<_> = known.map(|it| (&*it.name, &*it.image)).collect();
    !same_images(&new.spec.containers, &old.spec.containers)
        || !same_images(&new.spec.init_containers, &old.spec.init_containers)
        || new.spec.ephemeral_containers.iter().any(|it| !known.contains(&(&*it.name, &*it.image)))
}
