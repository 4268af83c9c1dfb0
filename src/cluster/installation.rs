//! Reads how plimsoll is installed in a cluster, and how it is configured there.

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::core::ApiResource;

use super::inventory::{Failure, Inventory};
use crate::snapshot::Installation;

pub async fn find(inventory: &Inventory) -> Result<Installation, Failure> {
    let mut found = Installation::default();
    let resource = ApiResource::erase::<ValidatingWebhookConfiguration>(&());
    inventory.list(&resource, None, None, |object| found.note(object)).await?;
    Ok(found)
}

/// The name and the text of the server's configuration. It is found by way of the webhooks,
/// which only an administrator can write: a ConfigMap with the right labels could be anyone's.
pub async fn config(
    installation: &Installation,
    inventory: &Inventory,
) -> Result<(String, String), Failure> {
    let mut failure = Failure::Missing;
    for (namespace, name) in &installation.homes {
        match inventory.get(&ApiResource::erase::<ConfigMap>(&()), Some(namespace), name).await {
            Ok(map) => {
                let text = map["data"]["config.yaml"].as_str().ok_or(Failure::Missing)?;
                return Ok((format!("ConfigMap {namespace}/{name}"), text.to_owned()));
            }
            Err(Failure::Missing) => {}
            Err(other) => failure = other,
        }
    }
    Err(failure)
}
