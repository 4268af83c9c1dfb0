//! The few reads that a review may wait for. Each has a deadline, and a bound on how many run at once.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Context;
use futures::AsyncReadExt;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::api::{GetParams, ListParams, PostParams};
use kube::{Api, Client};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::client::{get_json, with_brief_retries};
use crate::exemption::{GROUP, RESOURCE, VERSION};
use crate::pod::is_dns_subdomain;
use crate::webhook::User;

/// Well inside the webhook's own timeout, so that the caller gets our reason and not a timeout.
const DEADLINE: Duration = Duration::from_secs(2);
const PODS_A_PAGE: u32 = 250;
/// Tenants choose the size of their pods, and a page is held whole.
const MOST_PAGE_BYTES: u64 = 24 << 20;

/// The kinds of object that are read on demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stored {
    Namespace,
    Node,
    Pod,
    Claim,
    Volume,
    CsiDriver,
    Exemption,
}

impl Stored {
    fn collection(self, namespace: &str) -> kube::core::Request {
        kube::core::Request::new(match self {
            Self::Namespace => "/api/v1/namespaces".to_owned(),
            Self::Node => "/api/v1/nodes".to_owned(),
            Self::Pod => format!("/api/v1/namespaces/{namespace}/pods"),
            Self::Claim => format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims"),
            Self::Volume => "/api/v1/persistentvolumes".to_owned(),
            Self::CsiDriver => "/apis/storage.k8s.io/v1/csidrivers".to_owned(),
            Self::Exemption => format!("/apis/{GROUP}/{VERSION}/{RESOURCE}"),
        })
    }
}

/// What stands in for those reads under `--standalone`: JSON text by kind, namespace and name.
#[derive(Default)]
pub struct Manifests(HashMap<(Stored, String), HashMap<String, String>>);

impl Manifests {
    /// Passes over kinds that the snapshot holds, or that nothing reads.
    pub fn absorb(&mut self, object: &Value) {
        let metadata = |key| object["metadata"][key].as_str().filter(|it| !it.is_empty());
        let namespace = metadata("namespace").unwrap_or("default");
        let (kind, namespace) = match object["kind"].as_str() {
            Some("Pod") => (Stored::Pod, namespace),
            Some("PersistentVolumeClaim") => (Stored::Claim, namespace),
            Some("PersistentVolume") => (Stored::Volume, ""),
            Some("CSIDriver") => (Stored::CsiDriver, ""),
            _ => return,
        };
        let objects = self.0.entry((kind, namespace.to_owned())).or_default();
        objects.insert(metadata("name").unwrap_or_default().to_owned(), object.to_string());
    }

    fn objects(&self, kind: Stored, namespace: &str) -> Option<&HashMap<String, String>> {
        self.0.get(&(kind, namespace.to_owned()))
    }
}

pub enum Lookup {
    Cluster(Box<Live>),
    Standalone(Manifests),
}

pub struct Live {
    client: Client,
    credential: kube::config::AuthInfo,
    audiences: OnceCell<Vec<String>>,
    /// Apart, so that a flood of token requests cannot hold up a new namespace's first pod.
    for_pods: Semaphore,
    for_tokens: Semaphore,
    for_lists: Semaphore,
}

impl Lookup {
    pub fn cluster(client: Client, credential: kube::config::AuthInfo) -> Self {
        Self::Cluster(Box::new(Live {
            client: with_brief_retries(client),
            credential,
            audiences: OnceCell::new(),
            for_pods: Semaphore::new(16),
            for_tokens: Semaphore::new(32),
            for_lists: Semaphore::new(2),
        }))
    }

    pub fn is_standalone(&self) -> bool {
        matches!(self, Self::Standalone(_))
    }

    /// An object's JSON, or `None` if there is no such object. `namespace` is empty where it has none.
    pub async fn get(
        &self,
        kind: Stored,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Option<String>> {
        let live = match self {
            Self::Cluster(live) => live,
            Self::Standalone(manifests) => {
                return Ok(manifests.objects(kind, namespace).and_then(|it| it.get(name)).cloned());
            }
        };
        // Names come from the review and go into a URL. A CSI driver's may have capitals.
        if !is_dns_subdomain(&name.to_ascii_lowercase())
            || !(namespace.is_empty() || is_dns_subdomain(namespace))
        {
            return Ok(None);
        }
        let request = kind.collection(namespace).get(name, &GetParams::default())?;
        let turns = match kind {
            Stored::Namespace | Stored::Node | Stored::Exemption => &live.for_pods,
            _ => &live.for_tokens,
        };
        match bounded(turns, Instant::now() + DEADLINE, live.client.request_text(request)).await? {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(None),
            text => Ok(Some(text?)),
        }
    }

    pub async fn get_value(
        &self,
        kind: Stored,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Option<Value>> {
        let text = self.get(kind, namespace, name).await?;
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    /// Visits the JSON of a namespace's pods, and returns how many there was no time for.
    pub async fn each_pod(
        &self,
        namespace: &str,
        mut visit: impl FnMut(&str),
    ) -> anyhow::Result<usize> {
        #[derive(Deserialize)]
        struct Page<'a> {
            metadata: kube::core::ListMeta,
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
        }

        let live = match self {
            Self::Cluster(live) => live,
            Self::Standalone(manifests) => {
                let pods = manifests.objects(Stored::Pod, namespace);
                pods.into_iter().flat_map(HashMap::values).for_each(|pod| visit(pod));
                return Ok(0);
            }
        };
        anyhow::ensure!(is_dns_subdomain(namespace), "{namespace:?} is not a namespace's name");
        let deadline = Instant::now() + DEADLINE;
        let mut params = ListParams::default().limit(PODS_A_PAGE);
        let mut unlisted = None;
        let _turn = timeout_at(deadline, live.for_lists.acquire()).await.ok().context(TOO_SLOW)?;
        loop {
            let page = live.page(Stored::Pod.collection(namespace).list(&params)?);
            let page = timeout_at(deadline, page).await.ok().context(TOO_SLOW).flatten();
            let text = match (page, unlisted) {
                (Err(_), Some(unlisted)) => return Ok(unlisted),
                (text, _) => text?,
            };
            // Judging a page can take seconds, which would hold up this thread's other connections.
            let (metadata, skipped) = tokio::task::block_in_place(|| {
                let Page { metadata, items } = serde_json::from_slice(&text)?;
                let in_time = items.iter().take_while(|_| Instant::now() < deadline);
                anyhow::Ok((
                    metadata,
                    items.len() - in_time.inspect(|pod| visit(pod.get())).count(),
                ))
            })?;
            if skipped > 0 {
                return Ok(skipped + usize::try_from(metadata.remaining_item_count.unwrap_or(0))?);
            }
            let Some(token) = metadata.continue_.filter(|token| !token.is_empty()) else {
                return Ok(0);
            };
            params = params.continue_token(&token);
            unlisted = Some(metadata.remaining_item_count.unwrap_or(1).try_into()?);
        }
    }

    /// Whether the user has a verb, cluster-wide, on a named resource of plimsoll's API group.
    pub async fn may(
        &self,
        user: &User<'_>,
        verb: &str,
        resource: &str,
        name: &str,
    ) -> anyhow::Result<bool> {
        let Self::Cluster(live) = self else {
            // With no RBAC to ask, only the group that every cluster trusts can.
            return Ok(user.groups.has("system:masters"));
        };
        let texts =
            |list: &[crate::pod::Text]| list.iter().map(ToString::to_string).collect::<Vec<_>>();
        let spec = SubjectAccessReviewSpec {
            user: Some(user.name.to_string()),
            uid: Some(user.uid.to_string()),
            groups: Some(texts(&user.groups)),
            extra: Some(
                user.extra.0.iter().map(|(key, values)| (key.to_string(), texts(values))).collect(),
            ),
            // No `namespace`: whoever owns one could bind the verb to themselves there.
            resource_attributes: Some(ResourceAttributes {
                verb: Some(verb.into()),
                group: Some(GROUP.into()),
                resource: Some(resource.into()),
                name: Some(name.into()),
                ..ResourceAttributes::default()
            }),
            ..SubjectAccessReviewSpec::default()
        };
        let answer =
            live.ask(SubjectAccessReview { spec, ..SubjectAccessReview::default() }).await?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }

    /// The audiences of a token that names none.
    pub async fn api_audiences(&self) -> anyhow::Result<Vec<String>> {
        let Self::Cluster(live) = self else {
            return Ok(["", ".cluster.local"]
                .map(|it| format!("https://kubernetes.default.svc{it}"))
                .into());
        };
        let discovered = live.audiences.get_or_try_init(|| live.discover_audiences());
        let discovered =
            timeout_at(Instant::now() + DEADLINE, discovered).await.context(TOO_SLOW)?;
        discovered.cloned().context("cannot discover the API server's audiences")
    }
}

impl Live {
    async fn page(&self, request: hyper::Request<Vec<u8>>) -> anyhow::Result<Vec<u8>> {
        let (body, mut page) = (self.client.request_stream(request).await?, Vec::new());
        let read = std::pin::pin!(body).take(MOST_PAGE_BYTES).read_to_end(&mut page).await?;
        anyhow::ensure!((read as u64) < MOST_PAGE_BYTES, "a page of pods is over 24 MiB");
        Ok(page)
    }

    async fn ask<K>(&self, question: K) -> anyhow::Result<K>
    where
        K: kube::Resource<DynamicType = ()>
            + Clone
            + std::fmt::Debug
            + serde::Serialize
            + serde::de::DeserializeOwned,
    {
        let (api, params) = (Api::all(self.client.clone()), PostParams::default());
        Ok(bounded(&self.for_pods, Instant::now() + DEADLINE, api.create(&params, &question))
            .await??)
    }

    /// A review of our own token names them. Without a token, the issuer is their default.
    async fn discover_audiences(&self) -> anyhow::Result<Vec<String>> {
        let token = match (&self.credential.token, &self.credential.token_file) {
            (_, Some(file)) => std::fs::read_to_string(file)?.trim().to_owned(),
            (Some(token), None) => token.expose_secret().to_owned(),
            (None, None) => {
                let discovery = get_json(&self.client, "/.well-known/openid-configuration").await?;
                return Ok(vec![
                    discovery["issuer"].as_str().context("it names no issuer")?.to_owned(),
                ]);
            }
        };
        let spec = TokenReviewSpec { token: token.into(), audiences: None };
        let answer = self.ask(TokenReview { spec, ..TokenReview::default() }).await?;
        answer.status.and_then(|status| status.audiences).context("the TokenReview names none")
    }
}

const TOO_SLOW: &str = "the API server did not answer in time";

async fn bounded<T>(
    turns: &Semaphore,
    deadline: Instant,
    read: impl Future<Output = T>,
) -> anyhow::Result<T> {
    let in_turn = async {
        let _turn = turns.acquire().await;
        read.await
    };
    timeout_at(deadline, in_turn).await.ok().context(TOO_SLOW)
}
