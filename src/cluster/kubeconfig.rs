//! Finds kubeconfigs as kubectl does, and gives them to kube. No error quotes one: it holds secrets.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use kube::Config;
use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use secrecy::ExposeSecret;

const NO_ADDRESS: &str = "its server is not an address such as https://HOST:PORT";

/// The given file, else `KUBECONFIG` or `~/.kube/config`, else the pod's own account.
pub fn configure(file: Option<&Path>, context: Option<&str>) -> anyhow::Result<Config> {
    let files = find(file)?;
    if files.is_empty() {
        ensure!(context.is_none(), "--context needs a kubeconfig; name one with --kubeconfig");
        return Config::incluster().map_err(|error| {
            match std::env::var("KUBERNETES_SERVICE_HOST") {
                Ok(_) => anyhow!("cannot use the pod's service account: {error}"),
                Err(_) => anyhow!("found no cluster; name a kubeconfig with --kubeconfig"),
            }
        });
    }
    let mut merged = Kubeconfig::default();
    for file in &files {
        let with_file = Kubeconfig::read_from(file).and_then(|next| merged.merge(next));
        let unusable = || format!("cannot use the kubeconfig {}", file.display());
        merged = with_file.map_err(in_words).with_context(unusable)?;
        // kubectl writes an empty one into each file that does not choose.
        merged.current_context.take_if(|name| name.is_empty());
    }
    merged.current_context = context.map(str::to_owned).or(merged.current_context);
    let names: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    choose(merged).with_context(|| format!("cannot use the kubeconfig {}", names.join(" with ")))
}

fn find(file: Option<&Path>) -> anyhow::Result<Vec<PathBuf>> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    if let Some(file) = file {
        Ok(vec![file.to_owned()])
    } else if listed.is_empty() {
        let usual = std::env::home_dir().map(|home| home.join(".kube/config"));
        Ok(Vec::from_iter(usual.filter(|file| file.metadata().is_ok_and(|it| it.len() > 0))))
    } else {
        let found: Vec<_> = std::env::split_paths(&listed).filter(|file| file.exists()).collect();
        ensure!(!found.is_empty(), "KUBECONFIG names no file that exists: {}", listed.display());
        Ok(found)
    }
}

fn choose(mut all: Kubeconfig) -> anyhow::Result<Config> {
    all.clusters.iter_mut().flat_map(|named| &mut named.cluster).for_each(tidy_cluster);
    let own_proxy = own_proxy(&all);
    let mut config = Config::try_from(all).map_err(in_words)?;
    // A `Uri` takes any text for a port, such as the start of a password with a slash in it.
    let address =
        config.cluster_url.authority().filter(|it| it.port().is_some() || it.as_str() == it.host());
    let host = address.map(|it| it.host()).filter(|host| !host.is_empty()).context(NO_ADDRESS)?;
    ensure!(
        config.root_cert.as_ref().is_none_or(|roots| !roots.is_empty()),
        "its certificate authority holds no PEM certificate"
    );
    // As for kubectl, NO_PROXY has no say over `proxy-url`, and HTTPS_PROXY none over loopback.
    let is_loopback =
        host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback());
    let inherited = config.proxy_url.take().filter(|_| !is_loopback && host != "localhost");
    let proxy = own_proxy.or(inherited.map(|url| url.to_string()));
    config.proxy_url = proxy.map(|url| with_scheme(&url, "http").parse()).transpose()?;
    tidy_user(&mut config.auth_info);
    if config.cluster_url.scheme_str() != Some("https") {
        drop_credentials(&mut config.auth_info);
    }
    Ok(config)
}

fn own_proxy(all: &Kubeconfig) -> Option<String> {
    let context = all.contexts.iter().find(|it| Some(&it.name) == all.current_context.as_ref())?;
    let name = &context.context.as_ref()?.cluster;
    all.clusters.iter().find(|named| named.name == *name)?.cluster.as_ref()?.proxy_url.clone()
}

/// Leaves a client certificate, which only a TLS handshake can use.
pub(super) fn drop_credentials(user: &mut AuthInfo) {
    user.token = None;
    user.token_file = None;
    user.password = None;
    user.exec = None;
    user.auth_provider = None;
}

fn with_scheme(url: &str, scheme: &str) -> String {
    if url.contains("://") { url.to_owned() } else { format!("{scheme}://{url}") }
}

/// base64 may be wrapped over lines.
fn unwrapped(text: &str) -> Option<String> {
    Some(text.split_ascii_whitespace().collect::<String>()).filter(|data| !data.is_empty())
}

/// To kubectl an empty field is an absent one. kube has joined an empty path to its file's folder.
fn drop_empty<const N: usize>(fields: [&mut Option<String>; N]) {
    for field in fields {
        field.take_if(|text| text.is_empty() || Path::new(text).is_dir() && text.ends_with('/'));
    }
}

fn tidy_cluster(cluster: &mut Cluster) {
    let Cluster { certificate_authority, certificate_authority_data: data, .. } = cluster;
    *data = data.as_deref().and_then(unwrapped);
    drop_empty([certificate_authority, &mut cluster.proxy_url, &mut cluster.tls_server_name]);
    let uses_tls = certificate_authority.is_some()
        || data.is_some()
        || cluster.insecure_skip_tls_verify == Some(true);
    if let Some(server) = &mut cluster.server {
        *server = with_scheme(server.trim(), if uses_tls { "https" } else { "http" });
        // The address is printed in errors, so a password in it is left out.
        let login = server.split('/').nth(2).and_then(|address| address.rsplit_once('@'));
        if let Some((login, _)) = login {
            *server = server.replacen(&format!("://{login}@"), "://", 1);
        }
    }
}

fn tidy_user(user: &mut AuthInfo) {
    user.client_certificate_data = user.client_certificate_data.as_deref().and_then(unwrapped);
    let key = user.client_key_data.as_ref().and_then(|key| unwrapped(key.expose_secret()));
    user.client_key_data = key.map(Into::into);
    user.token.take_if(|token| token.expose_secret().is_empty());
    user.password.take_if(|password| password.expose_secret().is_empty());
    drop_empty([
        &mut user.client_certificate,
        &mut user.client_key,
        &mut user.token_file,
        &mut user.impersonate,
    ]);
}

fn in_words(error: KubeconfigError) -> anyhow::Error {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.into(),
        KubeconfigError::Parse(error) => match error.location() {
            Some(at) => anyhow!("it is malformed at line {}, column {}", at.line(), at.column()),
            None => anyhow!("it is malformed"),
        },
        KubeconfigError::CurrentContextNotSet => {
            anyhow!("it has no current-context; choose one with --context")
        }
        KubeconfigError::LoadContext(name) => anyhow!("it has no context {name:?}"),
        KubeconfigError::ParseClusterUrl(_) => anyhow!(NO_ADDRESS),
        KubeconfigError::ParseNoProxy(cause) => anyhow!("NO_PROXY is malformed: {cause}"),
        other => anyhow!("{other}"),
    }
}
