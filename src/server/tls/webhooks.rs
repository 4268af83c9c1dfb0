//! The webhook configurations that call this server: the names they dial and the CAs they trust.

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::WebhookClientConfig;
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde::Deserialize;
use serde_json::json;

use super::bundle::Bundle;
use super::identity::Pair;

pub(super) const FIELD_MANAGER: &str = "plimsoll";

/// A validating or mutating configuration, which need not exist.
pub(super) struct Target {
    pub api: Api<DynamicObject>,
    pub name: String,
}

impl Target {
    pub async fn read(&self) -> anyhow::Result<Option<Configuration<'_>>> {
        let object = self.api.get_opt(&self.name).await;
        let object = object
            .with_context(|| format!("cannot read the webhook configuration {}", self.name))?;
        let Some(object) = object else {
            return Ok(None);
        };
        Ok(Some(Configuration {
            target: self,
            version: object.resource_version(),
            webhooks: Option::deserialize(&object.data["webhooks"])?.unwrap_or_default(),
        }))
    }
}

/// A configuration as it was read.
pub(super) struct Configuration<'a> {
    target: &'a Target,
    version: Option<String>,
    pub webhooks: Vec<Webhook>,
}

impl Configuration<'_> {
    /// Sets every `caBundle`, and nothing else, unless the object has changed since it was read.
    pub async fn publish(&mut self, bundle: &Bundle) -> anyhow::Result<()> {
        let pem = Some(ByteString(bundle.to_pem().into_bytes()));
        let current = |hook: &Webhook| hook.client_config.ca_bundle == pem;
        if self.webhooks.iter().all(current) {
            return Ok(());
        }
        let entry = |hook: &Webhook| json!({"name": hook.name, "clientConfig": {"caBundle": pem}});
        let patch = Patch::Strategic(json!({
            "metadata": {"resourceVersion": self.version},
            "webhooks": self.webhooks.iter().map(entry).collect::<Vec<_>>(),
        }));
        let params =
            PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
        let Target { api, name } = self.target;
        api.patch(name, &params, &patch)
            .await
            .with_context(|| format!("cannot set caBundle in the webhook configuration {name}"))?;
        tracing::info!(configuration = name, "published the CA bundle");
        for hook in &mut self.webhooks {
            hook.client_config.ca_bundle.clone_from(&pem);
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Webhook {
    name: String,
    client_config: WebhookClientConfig,
}

impl Webhook {
    /// The name that the API server expects in the certificate.
    pub fn host(&self) -> Option<String> {
        if let Some(service) = &self.client_config.service {
            return Some(format!("{}.{}.svc", service.name, service.namespace));
        }
        let url: hyper::Uri = self.client_config.url.as_ref()?.parse().ok()?;
        let host = url.host()?.trim_matches(['[', ']']);
        // A name that no certificate can be verified for would have us issue for ever.
        rustls::pki_types::ServerName::try_from(host).ok()?;
        Some(host.trim_end_matches('.').to_owned())
    }

    pub fn bundle(&self) -> Bundle {
        let pem = self.client_config.ca_bundle.as_ref();
        pem.map(|pem| Bundle::from_pem(&pem.0)).unwrap_or_default()
    }

    pub fn accepts(&self, pair: &Pair, now: Timestamp) -> bool {
        self.host().is_none_or(|host| self.bundle().verify(pair, &host, now).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_the_one_the_api_server_verifies() {
        for (client, host) in [
            (json!({"service": {"name": "gate", "namespace": "ops"}}), Some("gate.ops.svc")),
            (json!({"url": "https://localhost/a"}), Some("localhost")),
            (json!({"url": "https://127.0.0.1:8443"}), Some("127.0.0.1")),
            (json!({"url": "https://[::1]:8443/a"}), Some("::1")),
            (json!({"url": "https://a..b/"}), None),
        ] {
            let hook = Webhook::deserialize(json!({"name": "a", "clientConfig": client})).unwrap();
            assert_eq!(hook.host().as_deref(), host);
        }
    }
}
