//! kube's client, with errors that name their cause and no secret.

use std::error::Error;

use anyhow::{Context, anyhow, ensure};
use hyper::header::{AUTHORIZATION, HeaderValue, USER_AGENT};
use hyper::{Request, StatusCode};
use kube::client::{AuthError, Body, ConfigExt, RustlsTlsError};
use kube::{Client, Config};
use secrecy::ExposeSecret;
use serde_json::Value;
use tower::{BoxError, ServiceBuilder};

use super::kubeconfig::drop_credentials;
use crate::standard::Release;

const AGENT: &str = concat!("plimsoll/", env!("CARGO_PKG_VERSION"));
const STALE_OIDC: &str = "the kubeconfig has no OIDC token that the API server takes, and plimsoll \
                          refreshes none; run kubectl once, as in `kubectl version`";

pub fn connect(mut config: Config) -> anyhow::Result<Client> {
    config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
    if config.accept_invalid_certs || config.cluster_url.scheme_str() != Some("https") {
        // kube would demand the system's CAs, which the image lacks.
        config.root_cert.get_or_insert_default();
    }
    let user = &mut config.auth_info;
    let oidc = user.auth_provider.take_if(|provider| provider.name == "oidc");
    let id_token = oidc.as_ref().and_then(|provider| provider.config.get("id-token").cloned());
    if let Some(token) = user.token.as_ref().map(|it| it.expose_secret()).or(id_token.as_deref()) {
        // kube would panic.
        bearer(token)?;
        user.token = Some(token.trim().into());
    }
    // kube would send the file's last newline.
    let token_file = user.token_file.take();
    user.exec.take_if(|_| token_file.is_some());
    // Given a plugin, kube's client would run it three times. This layer runs it once.
    let login = config.auth_layer().map_err(in_words).context("cannot log in to the cluster")?;
    let has_login = login.is_some();
    if has_login {
        drop_credentials(&mut config.auth_info);
    }
    let proxy = config.proxy_url.as_ref().and_then(|url| url.host()).map(str::to_owned);
    let namespace = config.default_namespace.clone();
    let client =
        Client::try_from(config).map_err(in_words).context("cannot log in to the cluster")?;
    let is_oidc = oidc.is_some();
    let send = move |mut request: Request<Body>| {
        let (client, token_file) = (client.clone(), token_file.clone());
        async move {
            match token_file.map(|file| (std::fs::read_to_string(&file), file)) {
                Some((Ok(token), _)) => {
                    drop(request.headers_mut().insert(AUTHORIZATION, bearer(&token)?))
                }
                Some((Err(error), file)) if !has_login => {
                    return Err(format!("cannot read the token file {file}: {error}").into());
                }
                _ => {}
            }
            match client.send(request).await? {
                refusal if is_oidc && refusal.status() == StatusCode::UNAUTHORIZED => {
                    Err(STALE_OIDC.into())
                }
                response => Ok::<_, BoxError>(response),
            }
        }
    };
    let explain = move |error| unreached(error, proxy.as_deref());
    let service = ServiceBuilder::new().map_err(explain).option_layer(login).service_fn(send);
    Ok(Client::new(service, namespace))
}

fn bearer(token: &str) -> anyhow::Result<HeaderValue> {
    ensure!(!token.trim().contains(char::is_control), "the token holds a line break");
    let mut header = HeaderValue::try_from(format!("Bearer {}", token.trim()))?;
    header.set_sensitive(true);
    Ok(header)
}

/// Why a request got no answer.
fn unreached(error: BoxError, proxy: Option<&str>) -> BoxError {
    let error = match error.downcast::<AuthError>() {
        Ok(error) => return in_words(kube::Error::Auth(*error)).into(),
        Err(error) => error,
    };
    let cause = causes(&*error);
    match proxy {
        _ if cause.contains("CaUsedAsEndEntity") => {
            "the API server presents a CA's certificate as its own, which kubectl takes and plimsoll \
             does not; issue it a server certificate from that CA, or go through `kubectl proxy`".into()
        }
        // Otherwise a proxy that is down would read as a cluster that is.
        Some(proxy) => format!("through the proxy {proxy}: {cause}").into(),
        None => error,
    }
}

/// kube's own words for most of these would quote a key, a password or a plugin's output.
fn in_words(error: kube::Error) -> anyhow::Error {
    use RustlsTlsError::{InvalidIdentityPem, InvalidPrivateKey};
    use kube::Error::{Auth, ProxyProtocolUnsupported, RustlsTls};
    match error {
        RustlsTls(InvalidPrivateKey(rustls::Error::InvalidCertificate(_))) => anyhow!(
            "the client certificate is damaged or not of X.509 version 3; \
             `openssl x509 -req` makes version 1 unless it is given an extension"
        ),
        RustlsTls(InvalidPrivateKey(rustls::Error::InconsistentKeys(_))) => {
            anyhow!("the client key does not belong to the client certificate")
        }
        RustlsTls(InvalidPrivateKey(_)) => anyhow!(
            "the client key must be RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519; \
             P-521 is not supported"
        ),
        RustlsTls(InvalidIdentityPem(_)) => {
            anyhow!("the client certificate or its key is not valid PEM")
        }
        Auth(AuthError::AuthExecStart(cause)) => {
            anyhow!("cannot run the kubeconfig's credential plugin: {cause}")
        }
        Auth(AuthError::AuthExecRun { cmd, out }) => {
            anyhow!("the credential plugin {cmd} failed ({})", out.status)
        }
        Auth(AuthError::AuthExecParse(_) | AuthError::ExecPluginFailed) => {
            anyhow!("the credential plugin printed no credential")
        }
        ProxyProtocolUnsupported { .. } => anyhow!("the proxy is not an http, https or socks5 URL"),
        other => anyhow!(causes(&other)),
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

/// The HTTP status with which the API server refused, if that is the error.
pub fn refusal_code(error: &anyhow::Error) -> Option<u16> {
    match error.downcast_ref()? {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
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
    Ok(client.request(Request::get(path).body(Vec::new())?).await?)
}

#[test]
fn a_refusal_is_said_once_and_in_words() {
    let status = kube::core::Status::failure("pods \"p\" is forbidden", "Forbidden");
    let error = anyhow::Error::from(kube::Error::Api(status.into())).context("reading");
    assert_eq!(causes(&*error), "reading: pods \"p\" is forbidden");
}
