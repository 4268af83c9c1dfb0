//! Reviews of pods: the built-in's steps, with exemptions, patches and plimsoll's own controls.

use std::ops::ControlFlow::{self, Break, Continue};

use super::assess::advisories;
use super::levels::{Levels, take_os_errors};
use super::reply::{Reply, Use, shortened};
use super::request::{Operation, Request};
use crate::checks::Finding;
use crate::config::Config;
use crate::exemption::Exemption;
use crate::patch;
use crate::pod::{Container, ContainerRef, Pod, Unreadable, Workload};
use crate::standard::{Mode, Standard};
use crate::verdict::{Judge, Verdict};

/// A pod request that needs a verdict.
pub struct PodReview<'a> {
    pub workload: Workload<'a>,
    /// For an update, the ephemeral containers that it adds.
    added: Option<Vec<ContainerRef>>,
}

impl<'a> PodReview<'a> {
    /// Breaks with the reply where the namespace has no say in it.
    pub fn to_validate(request: &mut Request<'a>, config: &Config) -> ControlFlow<Reply, Self> {
        let mut workload = readable("object", request.object.take_pod())?;
        unless_exempt(request, config, "")?;
        let mut added = None;
        if request.is(Operation::Update) {
            let old = readable("old object", request.old_object.take_pod())?.pod;
            if !is_significant(&workload.pod, &old) {
                return Break(Reply::allow());
            }
            added = Some(workload.pod.added_since(&old));
        } else {
            workload.prepare();
        }
        unless_exempt(request, config, &workload.pod.spec.runtime_class)?;
        Continue(Self { workload, added })
    }

    /// `None` if there is nothing to patch. The pod is not validated yet, and may be unreadable.
    pub fn to_mutate(request: &mut Request<'a>, config: &Config) -> Option<Self> {
        let mut workload = request.object.take_pod().ok()?;
        let added = match &*request.sub_resource {
            "" if request.is(Operation::Create) => None,
            "ephemeralcontainers" => {
                // The API server will discard whatever else the caller changed.
                let mut stored = request.old_object.take_pod().ok()?;
                let added = workload.pod.added_since(&stored.pod);
                stored.pod.spec.ephemeral_containers = workload.pod.spec.ephemeral_containers;
                workload = stored;
                Some(added)
            }
            _ => return None,
        };
        unless_exempt(request, config, &workload.pod.spec.runtime_class).continue_value()?;
        Some(Self { workload, added })
    }

    pub fn mutate(mut self, request: &Request, config: &Config, judge: &Judge) -> Reply {
        let mut reply = Reply::allow();
        if !judge.namespace.managed {
            return reply;
        }
        reply.warnings.is_mutating = true;
        let mut patch = match &self.added {
            None => {
                // The annotation alone could have been copied from another pod.
                let is_reinvoked = self.workload.pod.annotation(patch::ANNOTATION).is_some()
                    && !request.was_sent_with_fs_group();
                patch::new_pod(&mut self.workload, is_reinvoked, &config.patches, judge)
            }
            Some(added) => {
                patch::debug_containers(&mut self.workload.pod, added, &config.patches, judge)
            }
        };
        let pod = &self.workload.pod;
        match &self.added {
            None => patch.annotate(pod),
            // This subresource cannot change annotations.
            Some(added) => {
                for (at, done) in added.iter().map(|at| (*at, patch.labels_in(*at).join(", "))) {
                    if !done.is_empty() {
                        let (path, name) = (at.field("securityContext"), &pod.container(at).name);
                        reply.warnings.advise(format_args!(
                            "{path}: plimsoll patched container \"{name}\": {done}"
                        ));
                    }
                }
            }
        }
        reply.warnings.patch("", pod, &patch);
        reply.outcome.patches = patch.changes.iter().map(|change| change.kind).collect();
        reply.patch = patch.operations;
        reply
    }

    pub fn validate(&self, request: &Request, judge: &Judge) -> Reply {
        let (pod, namespace) = (&self.workload.pod, judge.namespace);
        let name = if request.name.is_empty() { pod.name() } else { &request.name };
        let mut reply = Reply::allow();
        let enforce = match namespace.applied.is_privileged() {
            true => Standard::default(),
            false => namespace.applied[Mode::Enforce],
        };
        if namespace.applied[Mode::Enforce] == namespace.enforced() {
            reply.audit.push(("enforce-policy", enforce.to_string()));
        }
        let mut levels = Levels::new(pod, judge);
        let violation = levels.violation(Mode::Enforce);
        reply.evaluated(Mode::Enforce, enforce, violation.is_none());
        if let Some(violation) = &violation {
            let mut why = format!("violates PodSecurity \"{enforce}\": {violation}");
            levels.near_misses.iter().for_each(|hint| why.extend(["; ", hint]));
            reply.forbid("pods", name, &why);
        }
        levels.audit_and_warn(&mut reply);

        let mut own = self.own_findings(judge);
        if reply.denial.is_none()
            && let Some(why) = take_os_errors("", pod, &mut own.open)
        {
            reply.forbid("pods", name, &why);
        }
        if reply.denial.is_none() {
            let used = levels.note_exemptions(&own, &mut reply);
            if !request.dry_run {
                reply.outcome.uses =
                    used.iter().map(|it| use_of(it, &namespace.name, pod)).collect();
            }
        }
        reply.warnings.findings("", pod, &own.open);
        reply
    }

    /// A running pod's fields are fixed, so only a new debug container answers for its own.
    fn own_findings<'j>(&'j self, judge: &'j Judge) -> Verdict<'j> {
        let mut verdict = advisories(&self.workload, judge);
        if let Some(added) = &self.added {
            let is_new =
                |it: &Finding| it.container().is_some_and(|at| added.binary_search(&at).is_ok());
            verdict.open.retain(is_new);
            verdict.excused.retain(|(finding, _)| is_new(finding));
        }
        verdict
    }
}

pub(super) fn readable<T>(which: &str, read: Result<T, Unreadable>) -> ControlFlow<Reply, T> {
    read.map_or_else(|error| Break(Reply::unreadable(which, &error)), Continue)
}

pub(super) fn unless_exempt(
    request: &Request,
    config: &Config,
    runtime_class: &str,
) -> ControlFlow<Reply> {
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

fn use_of(exemption: &Exemption, namespace: &str, pod: &Pod) -> Use {
    let owner = pod.metadata.as_ref().and_then(|metadata| metadata.controller());
    let (mut kind, mut name) =
        owner.map_or(("Pod", pod.name()), |owner| (&owner.kind, &owner.name));
    // Every rollout has a new ReplicaSet, named after its Deployment.
    let hash = pod.label("pod-template-hash").filter(|_| kind == "ReplicaSet");
    if let Some(deployment) = hash.and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-')) {
        (kind, name) = ("Deployment", deployment);
    }
    Use {
        exemption: exemption.name.clone(),
        exemption_uid: exemption.uid.clone(),
        namespace: namespace.to_owned(),
        kind: shortened(kind, 63).to_owned(),
        name: shortened(name, 253).to_owned(),
    }
}
