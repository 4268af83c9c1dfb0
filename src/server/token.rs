//! Judges a TokenRequest against its pod, which is read live: a cache could lack a pod just bound.

use std::time::Duration;

use serde_json::Value;
use tracing::warn;

use super::App;
use crate::cluster::client::causes;
use crate::cluster::{Lookup, Stored};
use crate::pod::{Pod, Unreadable, Volume};
use crate::token::{self, Broken, Caller, TokenSpec};
use crate::webhook::tokens::{self, Refusal};
use crate::webhook::{Reply, Request};

/// For all of one request's reads together.
const DEADLINE: Duration = Duration::from_millis(2500);

pub async fn validate(app: &App, request: &Request<'_>) -> Reply {
    let config = &app.snapshot.config().tokens;
    let Some(caller) = tokens::caller(request, config) else {
        return Reply::allow();
    };
    let spec = match tokens::spec(request) {
        Ok(spec) => spec,
        Err(error) => return Reply::unreadable("object", &error),
    };
    let judged = tokio::time::timeout(DEADLINE, judge(app, request, &caller, &spec)).await;
    let too_slow = || Err(Refusal::Undecided("the API server did not answer in time".into()));
    match judged.unwrap_or_else(|_| too_slow()) {
        // Anybody may have sent the review. The later rules answer only those who know the uid.
        Err(Refusal::Broken(it @ (Broken::NoPod | Broken::OtherUid))) if !app.trusts_callers => {
            let mut reply = tokens::reply(request, config.mode, Err(Broken::NoSuchPod.into()));
            reply.outcome.token_rule = Some(it.rule());
            reply
        }
        judged => tokens::reply(request, config.mode, judged),
    }
}

async fn judge(
    app: &App,
    request: &Request<'_>,
    caller: &Caller<'_>,
    spec: &TokenSpec<'_>,
) -> Result<(), Refusal> {
    let (lookup, config, namespace) =
        (&app.lookup, &app.snapshot.config().tokens, &*request.namespace);
    let binding = caller.binding(spec)?;
    let json =
        lookup.get(Stored::Pod, namespace, &binding.name).await.map_err(unread("the bound pod"))?;
    let json = json.ok_or(Broken::NoPod)?;
    let pod: Pod =
        Unreadable::read_text(&json).map_err(|error| unread("the bound pod")(error.into()))?;
    caller.check_pod(binding, &request.name, &pod)?;

    if config.require_mounted && !token::mounts_token(&pod) {
        let mounted: Vec<&Volume> = token::used_volumes(&pod).collect();
        if csi_drivers(lookup, namespace, &pod, mounted).await?.is_empty() {
            return Err(Broken::NotMounted.into());
        }
    }
    if !config.restrict_audiences {
        return Ok(());
    }
    // Each further source costs reads, so it is asked only about what is still unexplained.
    let mut unexplained = token::unexplained_audiences(spec, &pod, config);
    if !unexplained.is_empty() {
        let own = lookup.api_audiences().await.map_err(unread("the API server's audiences"))?;
        unexplained.retain(|audience| !audience.is_empty() && !own.iter().any(|it| it == audience));
    }
    if !unexplained.is_empty() {
        // As NodeRestriction, which counts a volume whether or not a container mounts it.
        for driver in
            csi_drivers(lookup, namespace, &pod, pod.spec.volumes.iter().collect()).await?
        {
            let driver = read(lookup, Stored::CsiDriver, "", &driver).await?;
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
    lookup: &Lookup,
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
        let claim = read(lookup, Stored::Claim, namespace, &claim).await?;
        let bound = claim["spec"]["volumeName"].as_str().unwrap_or_default();
        let bound = read(lookup, Stored::Volume, "", bound).await?;
        drivers.extend(bound["spec"]["csi"]["driver"].as_str().map(str::to_owned));
    }
    Ok(drivers)
}

/// An object that does not exist is null.
async fn read(
    lookup: &Lookup,
    kind: Stored,
    namespace: &str,
    name: &str,
) -> Result<Value, Refusal> {
    let object = lookup.get_value(kind, namespace, name).await;
    Ok(object.map_err(unread("the pod's storage"))?.unwrap_or_default())
}

/// The cause goes to the log; the caller is not to learn of plimsoll's own access.
fn unread(what: &'static str) -> impl Fn(anyhow::Error) -> Refusal {
    move |error| {
        warn!("cannot read {what}: {}", causes(&*error));
        Refusal::Undecided(format!("{what} could not be read"))
    }
}
