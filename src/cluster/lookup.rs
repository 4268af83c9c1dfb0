//! All the reads that a review may wait for, bounded in time, in number and in size.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::AsyncReadExt;
use kube::Client;
use kube::api::GetParams;
use kube::client::retry::RetryPolicy;
use kube::config::AuthInfo;
use secrecy::ExposeSecret;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout_at};
use tower::{BoxError, ServiceBuilder};

use super::client::{get_json, refusal_code};
use super::pages::Pages;
use super::stored::{Manifests, Stored};
use crate::exemption::GROUP;
use crate::pod::{
    List, Map, Pod, Text, Unreadable, Workload, WorkloadKind, is_dns_subdomain, view,
};

const PODS_A_PAGE: u32 = 250;
/// Tenants choose the size of their pods. Each purpose holds one larger than this at a time,
const USUAL_BYTES: u64 = 64 << 10;
/// and neither an object nor a page may be larger than this.
const MOST_BYTES: u64 = 24 << 20;
/// Namespaces are hashed to this many queues, so that nothing is kept for each.
const QUEUES: usize = 256;

view! {
    pub struct User<'a> {
        "username" => name: Text<'a>,
        "uid" => uid: Text<'a>,
        "groups" => groups: List<Text<'a>>,
        "extra" => extra: Map<'a, List<Text<'a>>>,
    }
}

/// Each has turns of its own, so that a flood of one kind of review holds up no other.
#[derive(Clone, Copy)]
pub enum Purpose {
    Admission,
    Entering,
    Tokens,
    Lists,
}

struct Turns {
    /// For all of a review's reads. It ends inside the webhook's own timeout, so that the caller
    /// gets our reason.
    patience: Duration,
    shared: Semaphore,
    by_namespace: Vec<Semaphore>,
    large: Semaphore,
}

impl Turns {
    fn new(seconds: f64, at_once: usize) -> Self {
        Self {
            patience: Duration::from_secs_f64(seconds),
            shared: Semaphore::new(at_once),
            by_namespace: (0..QUEUES).map(|_| Semaphore::new(at_once.div_ceil(4))).collect(),
            large: Semaphore::new(1),
        }
    }
}

pub enum Lookup {
    Cluster(Box<Live>),
    Standalone(Manifests),
}

pub struct Live {
    client: Client,
    credential: AuthInfo,
    audiences: OnceCell<Vec<String>>,
    /// In the order of [`Purpose`].
    turns: [Turns; 4],
    hasher: RandomState,
}

impl Lookup {
    pub fn cluster(client: Client, credential: AuthInfo) -> anyhow::Result<Self> {
        // A busy API server is asked twice more, and soon.
        let retries =
            RetryPolicy::new(Duration::from_millis(50), Duration::from_millis(200), 2, false)?;
        let send = move |request| {
            let client = client.clone();
            async move { client.send(request).await.map_err(BoxError::from) }
        };
        Ok(Self::Cluster(Box::new(Live {
            client: Client::new(ServiceBuilder::new().retry(retries).service_fn(send), "default"),
            credential,
            audiences: OnceCell::new(),
            turns: [
                Turns::new(2.0, 32),
                Turns::new(4.0, 32),
                Turns::new(2.5, 32),
                Turns::new(2.0, 2),
            ],
            hasher: RandomState::new(),
        })))
    }

    /// For one review in the namespace. Its first read waits for a turn, and keeps it.
    pub fn reads(&self, purpose: Purpose, namespace: &str) -> Reads<'_> {
        match self {
            Self::Standalone(manifests) => Reads::Standalone(manifests),
            Self::Cluster(live) => {
                let turns = &live.turns[purpose as usize];
                let queue = &turns.by_namespace[live.hasher.hash_one(namespace) as usize % QUEUES];
                let deadline = Instant::now() + turns.patience;
                Reads::Cluster(Turn { live, turns, queue, deadline, held: None, large: None })
            }
        }
    }
}

pub enum Reads<'l> {
    Cluster(Turn<'l>),
    Standalone(&'l Manifests),
}

pub struct Turn<'l> {
    live: &'l Live,
    turns: &'l Turns,
    queue: &'l Semaphore,
    deadline: Instant,
    held: Option<[SemaphorePermit<'l>; 2]>,
    large: Option<SemaphorePermit<'l>>,
}

impl Reads<'_> {
    /// An object's JSON, or `None` if there is no such object. `namespace` is empty where it has none.
    pub async fn text(
        &mut self,
        kind: Stored,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Option<String>> {
        // Names come from the review and go into a URL. A CSI driver's may have capitals.
        let can_exist = is_dns_subdomain(&name.to_ascii_lowercase())
            && (namespace.is_empty() || is_dns_subdomain(namespace));
        match self {
            Self::Standalone(manifests) => Ok(manifests
                .objects(kind, namespace)
                .and_then(|objects| objects.get(name))
                .cloned()),
            Self::Cluster(_) if !can_exist => Ok(None),
            Self::Cluster(turn) => {
                let request = kind.collection(namespace).get(name, &GetParams::default())?;
                match in_time(turn.deadline, turn.send(request)).await {
                    Err(error) if refusal_code(&error) == Some(404) => Ok(None),
                    text => text.map(Some),
                }
            }
        }
    }

    /// Null if there is no such object.
    pub async fn value(
        &mut self,
        kind: Stored,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Value> {
        Ok(serde_json::from_str(
            self.text(kind, namespace, name).await?.as_deref().unwrap_or("null"),
        )?)
    }

    /// Works on what was read. A large object would hold up this thread's other connections.
    pub fn work<T>(&self, work: impl FnOnce() -> T) -> T {
        match self {
            Self::Cluster(Turn { large: Some(_), .. }) => block_in_place(work),
            _ => work(),
        }
    }

    /// Visits a namespace's pods, and returns how many there was no time for.
    pub async fn each_pod(
        &mut self,
        namespace: &str,
        mut visit: impl FnMut(Workload),
    ) -> anyhow::Result<usize> {
        let mut visit = |json: &str| {
            let read = Unreadable::read_text::<Pod>(json);
            if let Ok(pod) = read.and_then(|pod| Workload::new(WorkloadKind::Pod, pod)) {
                visit(Workload { is_stored: true, ..pod });
            }
        };
        let turn = match self {
            Self::Cluster(turn) => turn,
            Self::Standalone(manifests) => {
                let pods = manifests.objects(Stored::Pod, namespace).into_iter().flatten();
                pods.for_each(|(_, json)| visit(json));
                return Ok(0);
            }
        };
        ensure!(is_dns_subdomain(namespace), "{namespace:?} is not a namespace's name");
        let deadline = turn.deadline;
        in_time(deadline, turn.take()).await?;
        let mut pages =
            Pages::new(&turn.live.client, Stored::Pod.collection(namespace), PODS_A_PAGE);
        pages.most_bytes = MOST_BYTES;
        let mut unjudged = 0;
        while unjudged == 0 {
            let is_first = pages.metadata.is_none();
            match in_time(deadline, pages.next::<&RawValue>()).await {
                Ok(None) => return Ok(0),
                Ok(Some(pods)) => block_in_place(|| {
                    let in_time = pods.iter().take_while(|_| Instant::now() < deadline);
                    unjudged = pods.len() - in_time.inspect(|pod| visit(pod.get())).count();
                }),
                Err(error) if is_first => return Err(error),
                Err(_) => break,
            }
        }
        let unlisted = pages.metadata.and_then(|list| list.remaining_item_count).unwrap_or(0);
        Ok((unjudged + usize::try_from(unlisted)?).max(1))
    }

    /// Whether the user has a verb, cluster-wide, on one object of plimsoll's API group, or on all.
    pub async fn may(
        &mut self,
        user: &User<'_>,
        verb: &str,
        resource: &str,
        name: Option<&str>,
    ) -> anyhow::Result<bool> {
        let Self::Cluster(turn) = self else {
            // With no RBAC to ask, only the group that every cluster trusts can.
            return Ok(user.groups.has("system:masters"));
        };
        let texts = |list: &[Text]| Value::from_iter(list.iter().map(|text| &**text));
        let extra = user.extra.0.iter().map(|(key, values)| (&**key, texts(values)));
        let spec = json!({
            "user": *user.name, "uid": *user.uid, "groups": texts(&user.groups), "extra": Value::from_iter(extra),
            // No `namespace`: whoever owns one could bind the verb to themselves there.
            "resourceAttributes": {"verb": verb, "group": GROUP, "resource": resource, "name": name},
        });
        let asked = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        Ok(in_time(turn.deadline, turn.ask(asked, spec)).await?["allowed"] == true)
    }

    /// The audiences of a token that names none.
    pub async fn api_audiences(&mut self) -> anyhow::Result<Vec<String>> {
        let Self::Cluster(turn) = self else {
            let issuer = "https://kubernetes.default.svc";
            return Ok(vec![issuer.to_owned(), format!("{issuer}.cluster.local")]);
        };
        let Turn { live, deadline, .. } = *turn;
        let discovered =
            in_time(deadline, live.audiences.get_or_try_init(|| turn.discover_audiences()));
        discovered.await.cloned().context("cannot discover the API server's audiences")
    }
}

impl Turn<'_> {
    async fn take(&mut self) -> anyhow::Result<()> {
        if self.held.is_none() {
            self.held = Some([self.queue.acquire().await?, self.turns.shared.acquire().await?]);
        }
        Ok(())
    }

    async fn send(&mut self, request: hyper::Request<Vec<u8>>) -> anyhow::Result<String> {
        self.take().await?;
        let mut body = std::pin::pin!(self.live.client.request_stream(request).await?);
        let mut text = Vec::new();
        if (&mut body).take(USUAL_BYTES).read_to_end(&mut text).await? as u64 == USUAL_BYTES {
            if self.large.is_none() {
                self.large = Some(self.turns.large.acquire().await?);
            }
            let rest = body.take(MOST_BYTES).read_to_end(&mut text).await?;
            ensure!((rest as u64) < MOST_BYTES, "the object is over {} MiB", MOST_BYTES >> 20);
        }
        Ok(String::from_utf8(text)?)
    }

    /// Posts a review's `spec`, and gives its `status`.
    async fn ask(&mut self, path: &str, spec: Value) -> anyhow::Result<Value> {
        let question = serde_json::to_vec(&json!({"spec": spec}))?;
        let answer = self
            .send(kube::core::Request::new(path).create(&Default::default(), question)?)
            .await?;
        Ok(serde_json::from_str::<Value>(&answer)?["status"].take())
    }

    /// A review of our own token names them. Without a token, the issuer is their default.
    async fn discover_audiences(&mut self) -> anyhow::Result<Vec<String>> {
        let Live { client, credential, .. } = self.live;
        let token = match (&credential.token, &credential.token_file) {
            (_, Some(file)) => std::fs::read_to_string(file)?,
            (Some(token), None) => token.expose_secret().to_owned(),
            (None, None) => {
                let discovery = get_json(client, "/.well-known/openid-configuration").await?;
                return Ok(vec![
                    discovery["issuer"].as_str().context("it names no issuer")?.to_owned(),
                ]);
            }
        };
        let asked = "/apis/authentication.k8s.io/v1/tokenreviews";
        let mut status = self.ask(asked, json!({"token": token.trim()})).await?;
        serde_json::from_value(status["audiences"].take()).context("the TokenReview names none")
    }
}

async fn in_time<T>(
    deadline: Instant,
    read: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    timeout_at(deadline, read).await.ok().context("the API server did not answer in time")?
}
