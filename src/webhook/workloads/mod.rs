//! Reviews of controllers, which are judged as the pod that they will produce.

pub mod custom;

use std::collections::HashMap;
use std::ops::ControlFlow::{Break, Continue};

use serde_json::value::RawValue;

use super::facts::Facts;
use super::modes::{audit_and_warn, note_exemptions, take_os_errors, would_violate};
use super::pods::unless_exempt;
use super::reply::{Reply, Step, readable};
use super::request::{Object, Operation, Request};
use super::warnings::line;
use crate::cluster::Purpose;
use crate::config::Workloads;
use crate::context::Context;
use crate::evaluation::{Verdict, evaluate};
use crate::pod::{Os, Pod, Workload, WorkloadKind};

pub async fn validate(facts: &Facts, kind: WorkloadKind, request: &Request<'_>) -> Step {
    let config = facts.snapshot.config();
    let read =
        request.object.read().and_then(|controller| Workload::from_controller(kind, controller));
    let Some(workload) = readable("object", read)? else {
        return Break(Reply::allow());
    };
    unless_exempt(request, config, &workload.pod.spec.runtime_class)?;
    let context = context(facts, request, &workload.pod).await?;
    let deniable = (config.workloads == Workloads::Deny).then_some(request);
    Continue(review(workload, &kind.path_prefix(), deniable, context))
}

/// As upstream, an unknown namespace lets a workload pass. Its pods will still be judged.
async fn context<'f>(facts: &'f Facts, request: &Request<'_>, pod: &Pod<'_>) -> Step<Context<'f>> {
    let failure = match facts.context(&request.namespace, pod, Purpose::Admission).await {
        Ok(context) => return Continue(context),
        Err(failure) => failure,
    };
    let mut reply = Reply::allow();
    reply.note_error("namespace_lookup", failure);
    Break(reply)
}

/// `prefix` leads to the template. Only a request that is given can be denied.
fn review(workload: Workload, prefix: &str, deniable: Option<&Request>, context: Context) -> Reply {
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
    let is_refused = if is_managed { !verdict.is_allowed() } else { violation.is_some() };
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
