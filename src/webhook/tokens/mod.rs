//! Reviews of TokenRequests. The bound pod is read live: a cache could lack one that was just bound.

mod rules;

use serde_json::Value;
use tracing::warn;

use super::facts::Facts;
use super::reply::Reply;
use super::request::Request;
use crate::cluster::client::causes;
use crate::cluster::{Purpose, Reads, Stored};
use crate::config::{TokenMode, Tokens};
use crate::pod::{Pod, Unreadable, Volume};
use crate::standard::shortened;
pub use rules::RULES;
use rules::{Broken, Caller, TokenRequest, TokenSpec};

const NODE_NAME: &str = "authentication.kubernetes.io/node-name";

enum Refusal {
    Broken(Broken),
    /// The cluster could not be read, for this cause.
    Undecided(String),
}

impl From<Broken> for Refusal {
    fn from(broken: Broken) -> Self {
        Self::Broken(broken)
    }
}

pub async fn validate<'r>(facts: &Facts, request: &Request<'r>) -> Reply {
    let config = &facts.snapshot.config().tokens;
    let Some(caller) = caller(request, config) else {
        return Reply::allow();
    };
    let spec =
        |object: TokenRequest<'r>| object.spec.ok_or_else(|| Unreadable::at("spec", "is missing"));
    let spec = match request.object.read().and_then(spec) {
        Ok(spec) => spec,
        Err(error) => return Reply::unreadable("object", &error),
    };
    let mut reads = facts.lookup.reads(Purpose::Tokens, &request.namespace);
    match judge(&mut reads, config, request, &caller, &spec).await {
        // Anybody may have sent the review. The later rules answer only those who know the uid.
        Err(Refusal::Broken(broken @ (Broken::NoPod | Broken::OtherUid)))
            if !facts.trusts_callers =>
        {
            let mut reply = reply(request, config.mode, Err(Broken::NoSuchPod.into()));
            reply.outcome.token_rule = Some(broken.rule());
            reply
        }
        judged => reply(request, config.mode, judged),
    }
}

/// `None` where the rules do not apply.
fn caller<'r>(request: &'r Request, config: &Tokens) -> Option<Caller<'r>> {
    let user = &request.user;
    let node = match user.extra.get(NODE_NAME).map(|names| &names[..]) {
        Some([node]) => Some(&**node),
        _ => None,
    };
    Caller::identify(&user.name, &user.groups, node, config)
        .filter(|_| config.mode != TokenMode::Off)
}

/// A dry run is judged alike, since it returns a working token.
fn reply(request: &Request, mode: TokenMode, judged: Result<(), Refusal>) -> Reply {
    let mut reply = Reply::allow();
    let (rule, why) = match &judged {
        Ok(()) => ("ok", String::new()),
        Err(Refusal::Broken(it)) => (it.rule(), format!("token rule {}: {it}", it.rule())),
        Err(Refusal::Undecided(cause)) => {
            ("undecided", format!("the token rules could not be checked: {cause}"))
        }
    };
    let why = shortened(&why, 512);
    reply.outcome.token_rule = Some(rule);
    let Err(refusal) = judged else {
        return reply;
    };
    reply.audit.push(("token", why.to_owned()));
    if let Refusal::Undecided(_) = refusal {
        reply.outcome.error = Some("token_lookup");
    }
    match (mode, refusal) {
        (TokenMode::Enforce, Refusal::Broken(_)) => {
            reply.forbid("serviceaccounts", &request.name, why)
        }
        (TokenMode::Enforce, Refusal::Undecided(_)) => {
            reply.deny_for_now("serviceaccounts", &request.name, format!("{why}; try again"));
        }
        _ => reply.warnings.advise(format_args!("this would be refused in enforce mode: {why}")),
    }
    reply
}

async fn judge(
    reads: &mut Reads<'_>,
    config: &Tokens,
    request: &Request<'_>,
    caller: &Caller<'_>,
    spec: &TokenSpec<'_>,
) -> Result<(), Refusal> {
    let namespace = &*request.namespace;
    let binding = caller.binding(spec)?;
    let json =
        reads.text(Stored::Pod, namespace, &binding.name).await.map_err(unread("the bound pod"))?;
    let json = json.ok_or(Broken::NoPod)?;
    let pod: Pod = reads
        .work(|| Unreadable::read_text(&json))
        .map_err(|error| unread("the bound pod")(error.into()))?;
    caller.check_pod(binding, &request.name, &pod)?;

    if config.require_mounted && !rules::mounts_token(&pod) {
        let mounted: Vec<&Volume> = rules::used_volumes(&pod).collect();
        if csi_drivers(reads, namespace, &pod, mounted).await?.is_empty() {
            return Err(Broken::NotMounted.into());
        }
    }
    if !config.restrict_audiences {
        return Ok(());
    }
    // Each further source costs reads, so it is asked only about what is still unexplained.
    let mut unexplained = rules::unexplained_audiences(spec, &pod, config);
    if !unexplained.is_empty() {
        let own = reads.api_audiences().await.map_err(unread("the API server's audiences"))?;
        unexplained.retain(|audience| !audience.is_empty() && !own.iter().any(|it| it == audience));
    }
    if !unexplained.is_empty() {
        // As NodeRestriction, which counts a volume whether or not a container mounts it.
        for driver in csi_drivers(reads, namespace, &pod, pod.spec.volumes.iter().collect()).await?
        {
            let driver = read(reads, Stored::CsiDriver, "", &driver).await?;
            let requests =
                driver["spec"]["tokenRequests"].as_array().map_or(&[][..], Vec::as_slice);
            unexplained.retain(|audience| !requests.iter().any(|it| it["audience"] == *audience));
        }
    }
    unexplained
        .first()
        .map_or(Ok(()), |audience| Err(Broken::Audience((*audience).to_owned()).into()))
}

async fn csi_drivers(
    reads: &mut Reads<'_>,
    namespace: &str,
    pod: &Pod<'_>,
    volumes: Vec<&Volume<'_>>,
) -> Result<Vec<String>, Refusal> {
    let mut drivers = Vec::new();
    for volume in volumes {
        drivers.extend(volume.csi.as_ref().map(|csi| csi.driver.to_string()));
        let claim = match (&volume.claim, volume.ephemeral) {
            (Some(claim), _) => claim.name.to_string(),
            (None, Some(_)) => format!("{}-{}", pod.name(), volume.name),
            (None, None) => continue,
        };
        let claim = read(reads, Stored::Claim, namespace, &claim).await?;
        let bound = claim["spec"]["volumeName"].as_str().unwrap_or_default();
        let bound = read(reads, Stored::Volume, "", bound).await?;
        drivers.extend(bound["spec"]["csi"]["driver"].as_str().map(str::to_owned));
    }
    Ok(drivers)
}

/// An object that does not exist is null.
async fn read(
    reads: &mut Reads<'_>,
    kind: Stored,
    namespace: &str,
    name: &str,
) -> Result<Value, Refusal> {
    reads.value(kind, namespace, name).await.map_err(unread("the pod's storage"))
}

/// The cause goes to the log; the caller is not to learn of plimsoll's own access.
fn unread(what: &'static str) -> impl Fn(anyhow::Error) -> Refusal {
    move |error| {
        warn!("cannot read {what}: {}", causes(&*error));
        Refusal::Undecided(format!("{what} could not be read"))
    }
}
