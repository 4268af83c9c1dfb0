//! A cluster as the commands that survey it reach it: lists come a page at a time, and once.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use kube::Client;
use kube::core::{ApiResource, GroupVersionKind, Status};
use serde_json::Value;
use serde_json::value::RawValue;

use super::pages::{Pages, collection};
use super::{client, kubeconfig};
use crate::pod::WorkloadKind;
use crate::standard::Release;

/// The API server gives up on a request after one minute.
const PATIENCE: Duration = Duration::from_secs(75);
const FIRST_PATIENCE: Duration = Duration::from_secs(20);
/// How often in a row a list may expire without having got any further.
const MOST_EXPIRIES: usize = 5;

#[derive(Clone)]
pub struct Inventory {
    client: Client,
    page: u32,
    pub server: String,
    pub release: Release,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("not allowed")]
    Forbidden,
    #[error("not found")]
    Missing,
    /// With the token that continues from the same place in a newer list, if there is one.
    #[error("the list keeps expiring; try a larger --chunk-size")]
    Expired(Option<String>),
    #[error("{0}")]
    Other(String),
}

pub enum Write {
    Create(Value),
    Update(Value),
    Delete,
}

impl Write {
    /// As RBAC calls it.
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Create(_) => "create",
            Self::Update(_) => "update",
            Self::Delete => "delete",
        }
    }
}

impl Inventory {
    pub async fn connect(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
        page: u32,
    ) -> anyhow::Result<Self> {
        let config = kubeconfig::configure(kubeconfig, context)?;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = client::connect(config)?;
        let release = tokio::time::timeout(FIRST_PATIENCE, client::release(&client)).await;
        let release = release.context("no answer in time").flatten().map_err(|error| {
            anyhow::anyhow!("cannot read the cluster at {server}: {}", error.root_cause())
        })?;
        Ok(Self { client, page, server, release })
    }

    /// The namespace of the kubeconfig's context.
    pub fn own_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub async fn get(
        &self,
        resource: &ApiResource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Value, Failure> {
        let request = collection(resource, namespace).get(name, &Default::default());
        serde_json::from_str(&self.send(request).await?).map_err(other)
    }

    /// Visits each object once, and keeps none.
    pub async fn list(
        &self,
        resource: &ApiResource,
        namespace: Option<&str>,
        selector: Option<&str>,
        mut visit: impl FnMut(&Value),
    ) -> Result<(), Failure> {
        let mut pages = Pages::new(&self.client, collection(resource, namespace), self.page);
        pages.params.label_selector = selector.map(str::to_owned);
        let (mut last, mut expiries) = (String::new(), 0);
        loop {
            // Items are parsed one by one: a tree takes ten times the room of its text.
            let items = match patiently(pages.next::<&RawValue>()).await {
                Ok(Some(items)) => items,
                Ok(None) => return Ok(()),
                Err(Failure::Expired(token)) if expiries < MOST_EXPIRIES => {
                    pages.resume(token);
                    expiries += 1;
                    continue;
                }
                Err(failure) => return Err(failure),
            };
            for item in items {
                let object = typed(resource, item)?;
                // Lists come in order of key, so one that starts over can skip what was seen.
                let key = key_of(&object);
                if expiries == 0 || key > last {
                    (last, expiries) = (key, 0);
                    visit(&object);
                }
            }
        }
    }

    pub async fn write(
        &self,
        resource: &ApiResource,
        namespace: &str,
        name: &str,
        write: &Write,
    ) -> Result<(), Failure> {
        let collection = collection(resource, Some(namespace));
        let request = match write {
            Write::Create(it) => collection.create(&Default::default(), it.to_string().into()),
            Write::Update(it) => {
                collection.replace(name, &Default::default(), it.to_string().into())
            }
            Write::Delete => collection.delete(name, &Default::default()),
        };
        self.send(request).await.map(drop)
    }

    async fn send(
        &self,
        request: Result<hyper::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<String, Failure> {
        patiently(async { Ok(self.client.request_text(request?).await?) }).await
    }
}

async fn patiently<T>(answer: impl Future<Output = anyhow::Result<T>>) -> Result<T, Failure> {
    let answer = tokio::time::timeout(PATIENCE, answer).await;
    let answer = answer.map_err(|_| other("the API server gave no answer in time"))?;
    answer.map_err(|error| match error.downcast_ref() {
        Some(kube::Error::Api(status)) => refusal(status),
        _ => other(error.root_cause()),
    })
}

fn refusal(status: &Status) -> Failure {
    let mut causes = status.details.iter().flat_map(|it| &it.causes);
    match status.code {
        403 if causes.any(|it| it.reason == "NamespaceTerminating") => Failure::Missing,
        403 => Failure::Forbidden,
        404 => Failure::Missing,
        410 => Failure::Expired(status.metadata.clone().and_then(|it| it.continue_)),
        _ => Failure::Other(status.message.clone()),
    }
}

fn other(cause: impl std::fmt::Display) -> Failure {
    Failure::Other(cause.to_string())
}

/// The items of a list do not name their kind.
fn typed(resource: &ApiResource, item: &RawValue) -> Result<Value, Failure> {
    let mut object: serde_json::Map<_, _> = serde_json::from_str(item.get()).map_err(other)?;
    object.insert("apiVersion".into(), resource.api_version.as_str().into());
    object.insert("kind".into(), resource.kind.as_str().into());
    Ok(object.into())
}

fn key_of(object: &Value) -> String {
    let part = |key| object["metadata"][key].as_str().unwrap_or_default();
    format!("{}/{}", part("namespace"), part("name"))
}

pub fn workload_resource(kind: WorkloadKind) -> ApiResource {
    let typed = GroupVersionKind::gvk(kind.group(), "v1", kind.name());
    ApiResource::from_gvk_with_plural(&typed, kind.resource())
}
