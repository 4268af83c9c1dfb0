//! Reviews of custom resources that hold pod templates. They only ever warn: a controller may change
//! its template on the way to a pod, and the pod is judged in its turn.

use std::ops::ControlFlow::{Break, Continue};

use serde_json::Value;

use crate::context::Context;
use crate::pod::{CustomKind, Pod, Pods, dotted};
use crate::webhook::facts::Facts;
use crate::webhook::reply::{Reply, Step};
use crate::webhook::request::{Object, Operation, Request};

/// An object is read whole here, which can take far more memory than its text.
const MOST_KIB: usize = 256;
const MOST_TEMPLATES: usize = 32;

pub async fn validate(facts: &Facts, request: &Request<'_>) -> Step {
    let known = &facts.snapshot.config().workload_kinds;
    let is_reviewed = (request.is(Operation::Create) || request.is(Operation::Update))
        && request.sub_resource.is_empty()
        && CustomKind::paths(&request.kind.group, &request.kind.kind, known).is_some();
    if !is_reviewed {
        return Break(Reply::allow());
    }
    Continue(warnings(request, super::context(facts, request, &Pod::default()).await?))
}

fn warnings(request: &Request, context: Context) -> Reply {
    let mut reply = Reply::allow();
    if matches!(request.object, Object::Text(text) if text.get().len() > MOST_KIB << 10) {
        reply
            .warnings
            .advise(format_args!("no pod template was judged: it is over {MOST_KIB} KiB"));
        return reply;
    }
    let object: Value = request.object.read().unwrap_or_default();
    let Pods::Templates(templates) = Pods::of(&object, &context.config().workload_kinds) else {
        return reply;
    };
    let is_exempt = |runtime_class: &str| {
        let exemptions = &context.config().exemptions;
        exemptions.reason(&request.namespace, &request.user.name, runtime_class).is_some()
    };
    for template in templates.iter().take(MOST_TEMPLATES) {
        match template.workload() {
            Ok(Some(workload)) if !is_exempt(&workload.pod.spec.runtime_class) => {
                let prefix = match (&template.at[..], template.is_bare) {
                    ([], _) => String::new(),
                    (at, false) => dotted(at) + ".",
                    (at, true) => dotted(at) + ": ",
                };
                let own = super::review(workload, &prefix, None, context.clone());
                // An audit annotation has one value, which is that of the first template.
                let unsaid =
                    own.audit.into_iter().filter(|new| reply.audit.iter().all(|it| it.0 != new.0));
                let unsaid: Vec<_> = unsaid.collect();
                reply.audit.extend(unsaid);
                reply.warnings.append(own.warnings);
            }
            Ok(_) => {}
            Err(error) => {
                reply.warnings.advise(format_args!("a pod template was not judged: {error}"))
            }
        }
    }
    if templates.len() > MOST_TEMPLATES {
        reply
            .warnings
            .advise(format_args!("only its first {MOST_TEMPLATES} pod templates were judged"));
    }
    reply
}
