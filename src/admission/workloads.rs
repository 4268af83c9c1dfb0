//! Reviews of controllers, which are judged as the pod that they will produce.

use std::collections::HashMap;
use std::ops::ControlFlow::{self, Break, Continue};

use serde_json::value::RawValue;

use super::assess::{advisories, assess, produce};
use super::levels::{Levels, take_os_errors};
use super::pods::{readable, unless_exempt};
use super::reply::Reply;
use super::request::{Object, Operation, Request};
use super::warnings::line;
use crate::checks::Severity;
use crate::config::{Config, Workloads};
use crate::pod::{Os, Platform, Workload, WorkloadKind};
use crate::standard::Mode;
use crate::verdict::Judge;

/// Breaks with the reply where the namespace has no say in it.
pub fn read<'a>(
    kind: WorkloadKind,
    request: &mut Request<'a>,
    config: &Config,
) -> ControlFlow<Reply, Workload<'a>> {
    let Some(workload) = readable("object", request.object.take_workload(kind))? else {
        return Break(Reply::allow());
    };
    unless_exempt(request, config, &workload.pod.spec.runtime_class)?;
    Continue(workload)
}

pub fn validate(
    mut workload: Workload,
    request: &Request,
    config: &Config,
    judge: &Judge,
) -> Reply {
    let on_windows = refusal_on_windows(&workload, config, judge);
    let patch = produce(&mut workload, judge.namespace.managed, config, judge);
    let (kind, pod) = (workload.kind, &workload.pod);
    let prefix = kind.path_prefix();
    let mut reply = Reply::allow();
    let mut levels = Levels::new(pod, judge);
    let mut own = advisories(&workload, judge);
    let violation = levels.would_violate(Mode::Enforce).or_else(|| levels.would_violate_floor());
    let has_errors = own.open.iter().any(|it| it.severity == Severity::Error);
    let is_refused = violation.is_some() || has_errors;
    if is_refused && config.workloads == Workloads::Deny && changes_template(kind, request) {
        let why = violation.or_else(|| take_os_errors(&prefix, pod, &mut own.open));
        let why: Vec<String> = why.into_iter().chain(levels.near_misses.drain(..)).collect();
        reply.forbid(
            kind.resource(),
            &request.name,
            &format!("its pods would be refused: {}", why.join("; ")),
        );
    } else if let Some(violation) = violation {
        reply.warnings.verbatim(violation);
    }
    levels.audit_and_warn(&mut reply);
    on_windows.into_iter().filter(|_| !is_refused).for_each(|it| reply.warnings.advise(it));
    levels.near_misses.iter().for_each(|hint| reply.warnings.advise(hint));
    levels.note_exemptions(&own, &mut reply);
    reply.warnings.findings(&prefix, pod, &own.open);
    reply.warnings.patch(&prefix, pod, &patch);
    reply
}

/// A DaemonSet's pod for a Windows node is patched otherwise than its others, and can fail alone.
fn refusal_on_windows(workload: &Workload, config: &Config, judge: &Judge) -> Option<String> {
    if workload.kind != WorkloadKind::DaemonSet || !judge.namespace.managed {
        return None;
    }
    let node = judge.topology.windows_node_for(&workload.pod)?;
    let refusal = |why: &str| {
        format!("spec.template: the pod for Windows node \"{node}\" would be refused: {why}")
    };
    if Platform::of(&workload.pod, judge.topology).os() == Some(Os::Linux) {
        return Some(refusal("it is for Linux; add nodeSelector kubernetes.io/os: linux"));
    }
    let mut workload = workload.clone();
    workload.pod.spec.node_name = node.as_str().into();
    produce(&mut workload, true, config, judge);
    let assessment = assess(&workload, config, judge);
    let mut errors = assessment.verdict.open.iter().filter(|it| it.severity == Severity::Error);
    let os_error = errors.find(|it| it.control.level.is_none());
    let why = os_error.map(|it| line("", &workload.pod, it).to_string()).or(assessment.violation)?;
    Some(refusal(&why))
}

/// Scaling, relabelling and removing finalizers leave the template's text as it was.
fn changes_template(kind: WorkloadKind, request: &Request) -> bool {
    fn template<'a>(kind: WorkloadKind, object: &Object<'a>) -> Option<&'a str> {
        let child = |parent: &'a RawValue, key: &&str| {
            let mut fields: HashMap<String, &RawValue> = serde_json::from_str(parent.get()).ok()?;
            fields.remove(*key)
        };
        kind.template_path().iter().try_fold(object.read().ok()?, child).map(RawValue::get)
    }
    let is_same = |it: Request| template(kind, &it.object) == template(kind, &it.old_object);
    request.is(Operation::Create) || !request.reread().is_ok_and(is_same)
}
