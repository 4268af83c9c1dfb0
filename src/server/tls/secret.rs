//! Certificates that plimsoll issues for itself, shared between replicas through one Secret.
//!
//! There is no leader. Every replica runs the same pass whenever something changes, and
//! `resourceVersion` preconditions pick one winner for each write. A rotation has four steps:
//!
//! 1. The Secret gets a new certificate, and a bundle of the new CA and the old.
//! 2. The bundle is copied to every `caBundle`.
//! 3. Each replica changes over, once the API servers have had time to see that.
//! 4. The old CA leaves the bundle, once the replicas have had time to change over.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, DynamicObject, ObjectMeta, PostParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout};

use super::bundle::Bundle;
use super::identity::{Identity, Pair};
use super::stored::{self, Needs, Stored};
use super::webhooks::{Configuration, FIELD_MANAGER, Target, Webhook};
use crate::cluster::client::{causes, refusal_code};

/// How long API servers get to see a new `caBundle`, while the old certificate still works.
const SETTLE: Duration = Duration::from_secs(5);
/// The same at start, when waiting delays readiness.
const SETTLE_AT_START: Duration = Duration::from_secs(1);
/// How long the old CA stays trusted after this replica has changed over.
const OVERLAP: Duration = Duration::from_secs(10 * 60);
/// The longest time between passes, in case a watch has silently stalled.
const RESYNC: Duration = Duration::from_secs(60);
const PASS_DEADLINE: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_secs(2);
/// The shortest time between passes, in case another controller keeps undoing them.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, clap::Args)]
pub struct SecretOptions {
    /// Issue and renew a certificate in this Secret, and keep the webhooks' caBundle current
    #[arg(long, value_name = "NAME")]
    tls_secret: Option<String>,

    /// Service to issue the certificate for, besides the hosts that the webhooks name
    #[arg(long, value_name = "NAME", default_value = "plimsoll", requires = "tls_secret")]
    tls_service: String,

    /// Lifetime of an issued certificate and its CA; both are renewed after two thirds of it
    #[arg(long, value_name = "DURATION", default_value = "8760h", value_parser = lifetime, requires = "tls_secret")]
    tls_lifetime: SignedDuration,

    /// ValidatingWebhookConfiguration whose caBundle to keep current; may be repeated
    #[arg(long, value_name = "NAME", default_value = "plimsoll", requires = "tls_secret")]
    validating_configuration: Vec<String>,

    /// MutatingWebhookConfiguration whose caBundle to keep current; may be repeated
    #[arg(long, value_name = "NAME", default_values = ["plimsoll", "zzz-plimsoll"], requires = "tls_secret")]
    mutating_configuration: Vec<String>,
}

impl SecretOptions {
    pub fn enabled(&self) -> bool {
        self.tls_secret.is_some()
    }
}

fn lifetime(text: &str) -> Result<SignedDuration, &'static str> {
    // Any shorter, and a certificate would expire before the steps of its rotation were done.
    let range = SignedDuration::from_mins(1)..=SignedDuration::from_hours(87_600);
    let lifetime = text.parse().ok().filter(|value| range.contains(value));
    lifetime.ok_or("expected a duration from 1m to 87600h, such as 2160h")
}

/// Keeps `identity`, the Secret and the webhooks' `caBundle` in step, for as long as it is polled.
pub async fn from_secret(identity: Arc<Identity>, client: Client, options: SecretOptions) {
    let Some(mut keeper) = Keeper::new(identity, client, options) else {
        return;
    };
    let mut changes = keeper.changes();
    loop {
        let outcome = timeout(PASS_DEADLINE, keeper.pass()).await;
        let wait = match outcome.context("the API server did not answer").flatten() {
            Ok(wait) => wait.min(RESYNC),
            // Another replica wrote first.
            Err(error) if refusal_code(&error) == Some(409) => Duration::ZERO,
            Err(error) => {
                tracing::warn!(
                    error = causes(&*error),
                    "cannot maintain the certificate; will retry"
                );
                RETRY
            }
        };
        sleep(PAUSE).await;
        tokio::select! {
            () = sleep(wait) => {}
            _ = changes.next() => {}
        }
        // The next pass reads everything afresh, so it answers all the changes so far.
        while let Some(Some(())) = changes.next().now_or_never() {}
    }
}

struct Keeper {
    identity: Arc<Identity>,
    client: Client,
    secret: String,
    service_host: String,
    lifetime: SignedDuration,
    targets: Vec<Target>,
    /// The Secret's certificate, and since when every webhook has been seen to accept it.
    accepted: Option<(Pair, Instant)>,
}

impl Keeper {
    fn new(identity: Arc<Identity>, client: Client, options: SecretOptions) -> Option<Self> {
        let targets = |resource: ApiResource, names: Vec<String>| {
            let api = Api::all_with(client.clone(), &resource);
            names.into_iter().map(move |name| Target { api: api.clone(), name })
        };
        let validating = ApiResource::erase::<ValidatingWebhookConfiguration>(&());
        let mutating = ApiResource::erase::<MutatingWebhookConfiguration>(&());
        Some(Self {
            identity,
            secret: options.tls_secret?,
            service_host: format!("{}.{}.svc", options.tls_service, client.default_namespace()),
            lifetime: options.tls_lifetime,
            targets: targets(validating, options.validating_configuration)
                .chain(targets(mutating, options.mutating_configuration))
                .collect(),
            accepted: None,
            client,
        })
    }

    /// Yields when the Secret or a configuration may have changed.
    fn changes(&self) -> BoxStream<'static, ()> {
        let watch = |api: Api<DynamicObject>, name: &str| {
            // Selecting by name is what lets RBAC grant the watch by `resourceNames`.
            let only = watcher::Config::default().fields(&format!("metadata.name={name}"));
            watcher(api, only).default_backoff().map(drop).boxed()
        };
        let secret = ApiResource::erase::<Secret>(&());
        let secrets = Api::default_namespaced_with(self.client.clone(), &secret);
        let targets = self.targets.iter();
        let configurations = targets.map(|target| watch(target.api.clone(), &target.name));
        stream::select_all(configurations.chain([watch(secrets, &self.secret)])).boxed()
    }

    /// Takes whichever steps are due, and returns the time until the next one.
    async fn pass(&mut self) -> anyhow::Result<Duration> {
        // Configurations are read before the Secret. So if our bundle turns out to be stale, whoever
        // published the newer one did it after this read, and our write fails its precondition.
        let mut configurations = Vec::new();
        for target in &self.targets {
            configurations.extend(target.read().await?);
        }
        let hosts = webhooks(&configurations).filter_map(Webhook::host);
        let needs = Needs {
            names: hosts.chain([self.service_host.clone()]).collect(),
            lifetime: self.lifetime,
            now: Timestamp::now(),
        };
        let stored = self.update_secret(&configurations, &needs).await?;

        let mut published = Ok(());
        for configuration in &mut configurations {
            published = published.and(configuration.publish(&stored.bundle).await);
        }

        let accepts = |pair: &Pair| {
            needs.now <= pair.validity.until
                && webhooks(&configurations).all(|hook| hook.accepts(pair, needs.now))
        };
        let mut wait = Duration::try_from(stored.until_renewal(&needs)).unwrap_or_default();
        if accepts(&stored.pair) {
            let since = self.accepted_since(&stored.pair);
            let since = since.unwrap_or_else(Instant::now);
            let elapsed = since.elapsed();
            let settle = match self.identity.current() {
                Some(served) if accepts(&served) => SETTLE,
                Some(_) => Duration::ZERO,
                None => SETTLE_AT_START,
            };
            if !self.identity.serves(&stored.pair) && elapsed >= settle {
                self.identity.set(stored.pair.clone());
            }
            let steps = [settle, SETTLE + self.overlap()].into_iter();
            let ahead = steps.filter_map(|step| step.checked_sub(elapsed));
            wait = ahead.fold(wait, Duration::min);
            self.accepted = Some((stored.pair, since));
        } else {
            self.accepted = None;
        }
        published.map(|()| wait)
    }

    async fn update_secret(
        &self,
        configurations: &[Configuration<'_>],
        needs: &Needs,
    ) -> anyhow::Result<Stored> {
        let name = &self.secret;
        let api = Api::<Secret>::default_namespaced(self.client.clone());
        let found = api.get_opt(name).await;
        let found = found.with_context(|| format!("cannot read the Secret {name}"))?;
        let exists = found.is_some();
        let mut secret = found.unwrap_or_else(|| empty_secret(name));
        let data = secret.data.get_or_insert_default();

        let change = match Stored::read(data, needs) {
            Ok(stored) if self.overlap_is_over(&stored) && stored.retire_old_cas(data, needs) => {
                "retired the old CA".to_owned()
            }
            Ok(stored) => return Ok(stored),
            Err(reason) => {
                let bundles: Vec<_> = webhooks(configurations).map(Webhook::bundle).collect();
                let published = bundles.iter().flat_map(|cas| cas.unexpired(needs.now));
                stored::renew(data, &published.collect::<Bundle>(), needs)?;
                format!("issued a certificate and CA: {reason:#}")
            }
        };
        let stored = Stored::read(data, needs).context("the new certificate is unusable")?;

        let params =
            PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() };
        let written = if exists {
            api.replace(name, &params, &secret).await
        } else {
            api.create(&params, &secret).await
        };
        written.with_context(|| format!("cannot write the Secret {name}"))?;
        tracing::info!(secret = name, change, "updated the Secret");
        Ok(stored)
    }

    fn accepted_since(&self, pair: &Pair) -> Option<Instant> {
        let (accepted, since) = self.accepted.as_ref()?;
        (accepted == pair).then_some(*since)
    }

    fn overlap(&self) -> Duration {
        OVERLAP.min(self.lifetime.unsigned_abs() / 6)
    }

    fn overlap_is_over(&self, stored: &Stored) -> bool {
        let since = self.accepted_since(&stored.pair);
        self.identity.serves(&stored.pair)
            && since.is_some_and(|since| since.elapsed() >= SETTLE + self.overlap())
    }
}

fn webhooks<'a>(configurations: &'a [Configuration<'_>]) -> impl Iterator<Item = &'a Webhook> {
    configurations.iter().flat_map(|found| &found.webhooks)
}

fn empty_secret(name: &str) -> Secret {
    let label = ("app.kubernetes.io/managed-by".into(), FIELD_MANAGER.into());
    Secret {
        metadata: ObjectMeta {
            name: Some(name.into()),
            labels: Some([label].into()),
            ..ObjectMeta::default()
        },
        type_: Some("kubernetes.io/tls".into()),
        ..Secret::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lifetime_leaves_room_for_a_rotation() {
        assert_eq!(lifetime("1m"), Ok(SignedDuration::from_secs(60)));
        assert_eq!(lifetime("2160h"), Ok(SignedDuration::from_hours(2160)));
        for bad in ["59s", "-5h", "87601h", "a year", "90", ""] {
            assert!(lifetime(bad).is_err(), "{bad}");
        }
    }
}
