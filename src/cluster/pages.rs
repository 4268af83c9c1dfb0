//! Lists come a page at a time, so that none is ever held whole.

use futures::AsyncReadExt;
use kube::Client;
use kube::api::ListParams;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, ListMeta, Request, Resource};
use serde::Deserialize;

use crate::snapshot::Kind;

impl Kind {
    pub fn api_resource(self) -> ApiResource {
        let (group, kind, resource) = self.names();
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, "v1", kind), resource)
    }
}

pub fn collection(resource: &ApiResource, namespace: Option<&str>) -> Request {
    Request::new(DynamicObject::url_path(resource, namespace))
}

pub struct Pages<'c> {
    client: &'c Client,
    collection: Request,
    /// Its `continue_token` says where the next page starts.
    pub params: ListParams,
    /// A longer page is an error.
    pub most_bytes: u64,
    /// Of the last page that was read.
    pub metadata: Option<ListMeta>,
    text: Vec<u8>,
}

impl<'c> Pages<'c> {
    pub fn new(client: &'c Client, collection: Request, size: u32) -> Self {
        let params = ListParams::default().limit(size);
        Self { client, collection, params, most_bytes: u64::MAX, metadata: None, text: Vec::new() }
    }

    /// The items of the next page, which may borrow from its text.
    pub async fn next<'p, T: Deserialize<'p>>(&'p mut self) -> anyhow::Result<Option<Vec<T>>> {
        #[derive(Deserialize)]
        struct Page<T> {
            metadata: ListMeta,
            items: Option<Vec<T>>,
        }

        if self.metadata.is_some() && self.params.continue_token.is_none() {
            return Ok(None);
        }
        let body = self.client.request_stream(self.collection.list(&self.params)?).await?;
        self.text.clear();
        let read = std::pin::pin!(body).take(self.most_bytes).read_to_end(&mut self.text).await?;
        anyhow::ensure!(
            (read as u64) < self.most_bytes,
            "a page is over {} MiB",
            self.most_bytes >> 20
        );
        let Page { metadata, items } = serde_json::from_slice(&self.text)?;
        self.params.continue_token = metadata.continue_.clone().filter(|token| !token.is_empty());
        self.metadata = Some(metadata);
        Ok(Some(items.unwrap_or_default()))
    }

    /// Goes on from `token`, or else from the start, after the list has expired.
    pub fn resume(&mut self, token: Option<String>) {
        self.params.continue_token = token;
        self.metadata = None;
    }
}
