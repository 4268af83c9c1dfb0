//! Connecting to an API server.

use std::error::Error;
use std::path::Path;

use anyhow::Context;
use kube::Client;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use crate::standard::Release;

/// As kubectl: the given file, else `KUBECONFIG` or `~/.kube/config`, else the pod's own account.
pub async fn configure(
    kubeconfig: Option<&Path>,
    context: Option<&str>,
) -> anyhow::Result<kube::Config> {
    let options =
        KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    match kubeconfig {
        Some(path) => {
            let read = async {
                kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await
            };
            let unusable = || format!("cannot use the kubeconfig {}", path.display());
            // For a file that is not there, the library's error says everything twice.
            std::fs::metadata(path).with_context(unusable)?;
            read.await.with_context(unusable)
        }
        None if context.is_some() => {
            kube::Config::from_kubeconfig(&options).await.context("cannot use the kubeconfig")
        }
        // The error's own text repeats each of its causes.
        None => kube::Config::infer().await.map_err(|error| {
            let cause = error.source().map_or(error.to_string(), ToString::to_string);
            anyhow::anyhow!("found no cluster ({cause}); name a kubeconfig with --kubeconfig")
        }),
    }
}

/// An error and its causes. The library's text for the API server's refusal is a dump of it.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = || std::iter::successors(Some(error), |it| (*it).source());
    let refusal = chain().find_map(|it| match it.downcast_ref() {
        Some(kube::Error::Api(status)) => Some(&status.message),
        _ => None,
    });
    let mut parts: Vec<String> = chain().map(ToString::to_string).collect();
    if let Some(message) = refusal {
        parts.retain(|part| !part.contains(message));
        parts.push(message.clone());
    }
    parts.dedup_by(|cause, outer| outer.ends_with(&**cause));
    parts.join(": ")
}

pub fn from_config(config: kube::Config) -> anyhow::Result<Client> {
    Client::try_from(config).context("cannot make a client from the kubeconfig")
}

/// The release whose checks the built-in runs: the emulated one, where the server emulates.
pub async fn release(client: &Client) -> anyhow::Result<Release> {
    let version =
        get_json(client, "/version").await.context("cannot read the cluster's version")?;
    let minor = |key: &str| version[key].as_str()?.trim_end_matches('+').parse().ok().map(Release);
    let from_git = || version["gitVersion"].as_str()?.parse().ok();
    let release = minor("emulationMinor").or_else(|| minor("minor")).or_else(from_git);
    release.context("the cluster's version is unreadable; give it with --kube-version")
}

pub(super) async fn get_json(client: &Client, path: &str) -> anyhow::Result<Value> {
    Ok(client.request(hyper::Request::get(path).body(Vec::new())?).await?)
}

#[test]
fn a_refusal_is_said_once_and_in_words() {
    let status = kube::core::Status::failure("pods \"p\" is forbidden", "Forbidden");
    let error = anyhow::Error::from(kube::Error::Api(status.into())).context("reading");
    assert_eq!(causes(&*error), "reading: pods \"p\" is forbidden");
}
