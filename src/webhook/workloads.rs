//! Reviews of controllers, which are judged as the pod that they will produce.

use std::collections::HashMap;
use std::ops::ControlFlow::{self, Break, Continue};

use serde_json::value::RawValue;

use super::modes::{audit_and_warn, note_exemptions, take_os_errors, would_violate};
use super::pods::{readable, unless_exempt};
use super::reply::Reply;
use super::request::{Object, Operation, Request};
use super::warnings::line;
use crate::config::{Config, Workloads};
use crate::context::Context;
use crate::evaluation::{Verdict, evaluate};
use crate::pod::{Os, Workload, WorkloadKind};

/// Breaks with the reply where the namespace has no say in it.
pub fn read<'a>(
    kind: WorkloadKind,
    request: &mut Request<'a>,
    config: &Config,
) -> ControlFlow<Reply, Workload<'a>> {
    let read =
        request.object.read().and_then(|controller| Workload::from_controller(kind, controller));
    let Some(workload) = readable("object", read)? else {
        return Break(Reply::allow());
    };
    unless_exempt(request, config, &workload.pod.spec.runtime_class)?;
    Continue(workload)
}

pub fn validate(workload: Workload, request: &Request, context: Context) -> Reply {
    let (prefix, may_deny) =
        (workload.kind.path_prefix(), context.config().workloads == Workloads::Deny);
    review(workload, &prefix, may_deny.then_some(request), context)
}

/// `prefix` leads to the template. Only a request that is given can be denied.
pub(super) fn review(
    workload: Workload,
    prefix: &str,
    deniable: Option<&Request>,
    context: Context,
) -> Reply {
    let (kind, is_managed) = (workload.kind, context.namespace.managed);
    let evaluation = evaluate(workload, context);
    let mut verdict = evaluation.verdict();
    let pod = verdict.pod;
    // Where a namespace is not managed, the built-in speaks for itself.
    let violation = if is_managed { verdict.violation() } else { verdict.own_violation() };
    let (violation, mut hints) = violation
        .map(|it| {
            (
                Some(would_violate(it.standard, &it.words)),
                Vec::from_iter(it.hints.into_iter().map(|hint| hint.sentence)),
            )
        })
        .unwrap_or_default();
    let is_refused = violation.is_some() || verdict.errors().next().is_some();
    let mut on_windows =
        evaluation.on_windows().filter(|_| !is_refused).and_then(refusal_on_windows);

    let mut reply = Reply::allow();
    if let Some(request) = deniable
        && (is_refused || on_windows.is_some())
        && changes_template(kind, request)
    {
        let why = on_windows.take().unwrap_or_else(|| {
            let why =
                violation.or_else(|| take_os_errors(prefix, pod, &mut verdict.advisories.open));
            let why: Vec<String> = why.into_iter().chain(hints.drain(..)).collect();
            format!("its pods would be refused: {}", why.join("; "))
        });
        reply.forbid(kind.resource(), &request.name, &why);
    } else if let Some(violation) = violation {
        reply.warnings.verbatim(violation);
    }
    let quieted = audit_and_warn(&verdict, &mut reply);
    on_windows.iter().chain(&hints).for_each(|line| reply.warnings.advise(line));
    note_exemptions(&verdict, quieted, &mut reply);
    reply.warnings.findings(prefix, pod, &verdict.advisories.open);
    reply.warnings.patch(prefix, pod, verdict.patch);
    reply
}

fn refusal_on_windows(verdict: Verdict) -> Option<String> {
    let (pod, node) = (verdict.pod, verdict.windows_node?);
    let why = match verdict.errors().next() {
        Some(_) if pod.declared_os() == Some(Os::Linux) => {
            "it is for Linux; add nodeSelector kubernetes.io/os: linux".to_owned()
        }
        Some(error) => line("", pod, error).to_string(),
        None => verdict.violation()?.words,
    };
    Some(format!("spec.template: the pod for Windows node \"{node}\" would be refused: {why}"))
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
    request.is(Operation::Create)
        || template(kind, &request.object) != template(kind, &request.old_object)
}
