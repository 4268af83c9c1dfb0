//! Finds and reads kubeconfigs as kubectl does. No error quotes one, as it holds secrets.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use hyper::Uri;
use kube::Config;
use kube::config::{AuthInfo, Cluster, ExecAuthCluster, Kubeconfig, KubeconfigError};
use secrecy::{ExposeSecret, SecretString};

use super::oidc::Oidc;
use super::{Access, proxy};
use crate::input::manifest::{Decoded, Source};

/// The given file, else `KUBECONFIG` or `~/.kube/config`, else the pod's own account.
pub fn configure(file: Option<&Path>, context: Option<&str>) -> anyhow::Result<Access> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let files: Vec<PathBuf> = match file {
        Some(file) => vec![file.to_owned()],
        None if !listed.is_empty() => {
            let found: Vec<_> = std::env::split_paths(&listed).filter(|it| it.exists()).collect();
            ensure!(
                !found.is_empty(),
                "KUBECONFIG names no file that exists: {}",
                listed.display()
            );
            found
        }
        None => {
            let usual = std::env::home_dir().map(|home| home.join(".kube/config"));
            usual.into_iter().filter(|it| it.metadata().is_ok_and(|it| it.len() > 0)).collect()
        }
    };
    if files.is_empty() {
        ensure!(context.is_none(), "--context needs a kubeconfig; name one with --kubeconfig");
        return Config::incluster().map(Access::from).map_err(|error| {
            match std::env::var("KUBERNETES_SERVICE_HOST") {
                Ok(_) => anyhow!("cannot use the pod's service account: {error}"),
                Err(_) => anyhow!("found no cluster; name a kubeconfig with --kubeconfig"),
            }
        });
    }
    let unusable = |files: &[PathBuf]| {
        let names: Vec<_> = files.iter().map(|it| it.display().to_string()).collect();
        format!("cannot use the kubeconfig {}", names.join(" with "))
    };
    let (mut merged, mut homes) = (Kubeconfig::default(), HashMap::new());
    for file in &files {
        let with_file = read(file).and_then(|next| {
            for user in &next.auth_infos {
                homes.entry(user.name.clone()).or_insert(file.as_path());
            }
            Ok(merged.merge(next)?)
        });
        merged = with_file.with_context(|| unusable(std::slice::from_ref(file)))?;
    }
    choose(merged, context, &homes).with_context(|| unusable(&files))
}

fn read(file: &Path) -> anyhow::Result<Kubeconfig> {
    let mut config = Kubeconfig::read_from(file).map_err(without_quotes)?;
    // kubectl writes an empty one into each file that does not choose.
    config.current_context.take_if(|it| it.is_empty());
    Ok(config)
}

fn without_quotes(error: KubeconfigError) -> anyhow::Error {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.into(),
        KubeconfigError::Parse(error) => match error.location() {
            Some(at) => anyhow!("it is malformed at line {}, column {}", at.line(), at.column()),
            None => anyhow!("it is malformed"),
        },
        other => anyhow!("{other}"),
    }
}

/// Sets some of a user's `auth-provider` settings. The file is read anew, as it may have changed.
pub fn store_tokens(
    file: &Path,
    user: &str,
    tokens: HashMap<String, String>,
) -> anyhow::Result<()> {
    let mut source = Source::file(&file.to_string_lossy(), file);
    // Unlike `read`, this leaves relative paths as they are.
    let text = Decoded::new(&source.contents()?).content;
    let mut all = Kubeconfig::from_yaml(&text).map_err(without_quotes)?;
    let found = all.auth_infos.iter_mut().find(|it| it.name == user);
    let provider = found.and_then(|it| it.auth_info.as_mut()?.auth_provider.as_mut());
    provider.context("the user has left the kubeconfig")?.config.extend(tokens);
    Ok(source.replace(serde_saphyr::to_string(&all)?.as_bytes())?)
}

/// `homes` gives the file that each user comes from.
fn choose(
    all: Kubeconfig,
    context: Option<&str>,
    homes: &HashMap<String, &Path>,
) -> anyhow::Result<Access> {
    let name = context.or(all.current_context.as_deref());
    let name = name.context("it has no current-context; choose one with --context")?;
    let context = all.contexts.into_iter().find(|it| it.name == name).and_then(|it| it.context);
    let context = context.with_context(|| format!("it has no context {name:?}"))?;
    let cluster = all.clusters.into_iter().find(|it| it.name == context.cluster);
    let cluster = cluster.and_then(|it| it.cluster);
    let mut cluster =
        cluster.with_context(|| format!("it has no cluster {:?}", context.cluster))?;
    let user = all.auth_infos.into_iter().find(|it| Some(&it.name) == context.user.as_ref());
    let mut user = user.and_then(|it| it.auth_info).unwrap_or_default();
    tidy(&mut cluster, &mut user);

    let mut config = Config::new(address(&cluster, &mut user)?);
    let described = ExecAuthCluster::try_from(&cluster).map_err(|error| anyhow!("{error}"))?;
    let bundle = described.certificate_authority_data.as_deref();
    config.root_cert = bundle.map(authorities).transpose()?;
    if let Some(plugin) = user.exec.as_mut().filter(|it| it.provide_cluster_info) {
        plugin.cluster = Some(described);
    }
    // As in kubectl, a token or a password comes before the provider.
    let has_secret = user.token.is_some() || user.token_file.is_some() || user.password.is_some();
    let provider = user.auth_provider.take_if(|it| it.name == "oidc").filter(|_| !has_secret);
    let oidc = provider.zip(context.user).and_then(|(provider, user)| {
        Some(Oidc { settings: provider.config, file: homes.get(&user)?.into(), user })
    });
    config.auth_info = user;
    config.proxy_url = proxy::choose(cluster.proxy_url, &config.cluster_url)?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.disable_compression = cluster.disable_compression.unwrap_or_default();
    config.tls_server_name = cluster.tls_server_name;
    if let Some(namespace) = context.namespace.filter(|it| !it.is_empty()) {
        config.default_namespace = namespace;
    }
    Ok(Access { config, oidc })
}

pub fn authorities(bundle: &[u8]) -> anyhow::Result<Vec<Vec<u8>>> {
    let blocks = pem::parse_many(bundle).unwrap_or_default().into_iter();
    let certificates = blocks.filter(|it| it.tag() == "CERTIFICATE");
    let roots: Vec<_> = certificates.map(pem::Pem::into_contents).collect();
    ensure!(!roots.is_empty(), "its certificate authority holds no PEM certificate");
    Ok(roots)
}

/// base64 may be wrapped over lines.
pub fn unwrapped(text: &str) -> String {
    text.split_ascii_whitespace().collect()
}

/// To kubectl an empty field is an absent one.
fn tidy(cluster: &mut Cluster, user: &mut AuthInfo) {
    for data in [&mut cluster.certificate_authority_data, &mut user.client_certificate_data] {
        *data = data.as_deref().map(unwrapped).filter(|it| !it.is_empty());
    }
    let key = user.client_key_data.take();
    user.client_key_data = key.map(|key| SecretString::from(unwrapped(key.expose_secret())));
    for secret in [&mut user.client_key_data, &mut user.token, &mut user.password] {
        secret.take_if(|it| it.expose_secret().is_empty());
    }
    for text in [&mut cluster.proxy_url, &mut cluster.tls_server_name, &mut user.impersonate] {
        text.take_if(|it| it.is_empty());
    }
    // An empty path has by now been joined to the kubeconfig's folder.
    let paths = [&mut user.client_certificate, &mut user.client_key, &mut user.token_file];
    for path in paths.into_iter().chain([&mut cluster.certificate_authority]) {
        path.take_if(|it| it.is_empty() || it.ends_with('/'));
    }
}

/// No scheme means HTTPS if anything about TLS is set. Else, as in kubectl, HTTP with no credential.
fn address(cluster: &Cluster, user: &mut AuthInfo) -> anyhow::Result<Uri> {
    let server = cluster.server.as_deref().unwrap_or_default().trim();
    ensure!(!server.is_empty(), "its cluster has no server");
    let authorities = [&cluster.certificate_authority, &cluster.certificate_authority_data];
    let certificates = [&user.client_certificate, &user.client_certificate_data];
    let uses_tls = cluster.insecure_skip_tls_verify == Some(true)
        || authorities.into_iter().chain(certificates).any(Option::is_some);
    let (scheme, rest) = match server.split_once("://") {
        Some(parts) => parts,
        None if uses_tls => ("https", server),
        None => {
            *user = AuthInfo::default();
            ("http", server)
        }
    };
    // The address is printed in errors, so a password in it is left out.
    let host = rest.split('/').next().unwrap_or_default();
    let rest = &rest[host.rfind('@').map_or(0, |at| at + 1)..];
    match format!("{scheme}://{rest}").parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) && proxy::has_host(&url) => {
            Ok(url)
        }
        _ => bail!("its server is not an address such as https://HOST:PORT"),
    }
}
