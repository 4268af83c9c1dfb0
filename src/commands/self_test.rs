//! `plimsoll self-test`, which `helm test` runs: has the API server ask plimsoll about a bad pod.

use std::time::Duration;

use anyhow::{Context, bail};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, PostParams};
use serde_json::json;

use super::exit::Exit;
use super::output;
use crate::cluster::{client, kubeconfig};

/// A new namespace takes a moment to get its service account and its role bindings.
const ATTEMPTS: u32 = 30;
const PAUSE: Duration = Duration::from_secs(1);

/// Check that the API server has plimsoll deny a root pod, sent as a dry run
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// A namespace in which plimsoll enforces restricted, and the built-in does not.
    /// Without one, nothing is done: `helm test` needs a pod whose log is empty
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let Some(namespace) = args.namespace else {
        return Ok(Exit::Fine);
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let denial = runtime.block_on(async {
        let client = client::connect(kubeconfig::configure(None, None)?)?;
        // Untyped, since a typed Pod adds a megabyte to the image.
        let resource = ApiResource::erase::<Pod>(&());
        let pods = Api::namespaced_with(client, &namespace, &resource);
        for _ in 1..ATTEMPTS {
            match denial(&pods).await {
                Ok(message) => return Ok(message),
                Err(_) => tokio::time::sleep(PAUSE).await,
            }
        }
        denial(&pods).await
    })?;
    output::data(|out| writeln!(out, "plimsoll denied a root pod, as it should: {denial}"))?;
    Ok(Exit::Fine)
}

/// The message with which plimsoll denied the pod. Any other outcome is an error.
async fn denial(pods: &Api<DynamicObject>) -> anyhow::Result<String> {
    let pod = serde_json::from_value(json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "root"},
        "spec": {"containers": [{"name": "root", "image": "none", "securityContext": {"runAsUser": 0}}]},
    }))?;
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    match pods.create(&dry_run, &pod).await {
        Ok(_) => bail!("a root pod was admitted: the API server is not asking plimsoll"),
        Err(kube::Error::Api(status)) => {
            let by_plimsoll = status.message.contains(".plimsoll.dev\" denied the request");
            if by_plimsoll && status.message.contains("runAsUser=0") {
                return Ok(status.message);
            }
            bail!("the pod was refused for another reason: {}", status.message)
        }
        Err(error) => Err(error).context("cannot reach the API server"),
    }
}
