//! Reviews of `exec` and `attach`: a shell in a pod has all that the pod was granted.

use std::collections::HashMap;
use std::sync::Arc;

use memchr::memmem;
use tracing::warn;

use super::facts::Facts;
use super::reply::Reply;
use super::request::{Request, Resource};
use crate::cluster::client::causes;
use crate::cluster::{Purpose, Stored};
use crate::context::{Context, Occasion};
use crate::evaluation::evaluate;
use crate::exemption::{GROUP, RESOURCE, Reliance};
use crate::pod::{Pod, Unreadable, Workload, WorkloadKind};
use crate::standard::{GoQuoted, shortened};

/// The RBAC verb, on an exemption, that lets somebody into the pods that rely on it.
const VERB: &str = "enter";
const MOST_NAMED: usize = 3;
/// The API server names the operation within this many bytes.
const HEAD_BYTES: usize = 1024;

/// The review without its command, if `start` is the start of a review of `exec` or `attach`.
///
/// The command has no say in the verdict, and a tenant can make it megabytes long. The API server
/// writes it last, and only a key can hold these bare quotes.
pub fn abridged(start: &[u8]) -> Option<Vec<u8>> {
    memmem::find(&start[..start.len().min(HEAD_BYTES)], br#""operation":"CONNECT""#)?;
    let envelope = &start[..memmem::find(start, br#","object":{"#)?];
    memmem::find(envelope, br#""userInfo":"#).map(|_| [envelope, b"}}"].concat())
}

/// The answer, if the review is of `exec` or `attach`, for when it cannot wait any longer. Left
/// unanswered, it might fail open.
pub fn turned_away(body: &[u8]) -> Option<Vec<u8>> {
    let request = Request::parse(body).ok().filter(|it| it.resource() == Resource::Entering)?;
    let mut reply = Reply::allow();
    reply.deny_for_now("pods", &request.name, "too many requests are waiting; try again".into());
    reply.to_json(&request.uid).ok()
}

pub async fn validate(facts: &Facts, request: &Request<'_>) -> Reply {
    decide(facts, request).await.unwrap_or_else(|error| {
        warn!("cannot check who may enter a pod: {}", causes(&*error));
        Reply::internal_error("access_review", "failed to check who may enter the pod".into())
    })
}

async fn decide(facts: &Facts, request: &Request<'_>) -> anyhow::Result<Reply> {
    let context = facts.context(&request.namespace, &Pod::default(), Purpose::Entering).await;
    let context =
        Context { requester: request.requester(), ..context.map_err(anyhow::Error::msg)? };
    if context.namespace.enforced().is_privileged() {
        return Ok(Reply::allow());
    }
    let mut reads = facts.lookup.reads(Purpose::Entering, &request.namespace);
    // The API server has its own answer for a pod that does not exist.
    let Some(json) = reads.text(Stored::Pod, &request.namespace, &request.name).await? else {
        return Ok(Reply::allow());
    };
    let mut answers = HashMap::new();
    'findings: for reliance in reads.work(|| reliances(&json, context))? {
        let names = reliance.exemptions.iter().cloned().map(Some);
        for name in names.chain(reliance.exemptions.is_empty().then_some(None)) {
            if !answers.contains_key(&name) {
                let may = reads.may(&request.user, VERB, RESOURCE, name.as_deref()).await?;
                answers.insert(name.clone(), may);
            }
            if answers[&name] {
                continue 'findings;
            }
        }
        return Ok(refusal(request, &reliance));
    }
    Ok(Reply::allow())
}

fn reliances(json: &str, context: Context) -> Result<Vec<Reliance>, Unreadable> {
    let workload = Workload::new(WorkloadKind::Pod, Unreadable::read_text(json)?)?;
    if context.static_exemption(&workload.pod).is_some() {
        return Ok(Vec::new());
    }
    let unexcused =
        Context { exemptions: Arc::default(), occasion: Occasion::Running, ..context.as_written() };
    let evaluation = evaluate(workload, unexcused);
    let verdict = evaluation.verdict();
    Ok(context.matcher(verdict.pod).reliances(&verdict.enforce.open))
}

fn refusal(request: &Request, reliance: &Reliance) -> Reply {
    let named = reliance.exemptions.iter().take(MOST_NAMED);
    let named: Vec<_> = named.map(|name| format!("\"{name}\"")).collect();
    let (cause, objects) = match &named[..] {
        [] => (
            format!("it fails {} with no exemption that could let you in", reliance.control),
            "all",
        ),
        named => (format!("it relies on exemption {}", named.join(" or ")), "that object of"),
    };
    let why = format!(
        "{cause}, so {} needs the verb \"{VERB}\" on {objects} {RESOURCE}.{GROUP}, which user {} lacks",
        request.sub_resource,
        GoQuoted(shortened(&request.user.name, 253)),
    );
    let mut reply = Reply::allow();
    reply.forbid("pods", &request.name, &why);
    reply
}
