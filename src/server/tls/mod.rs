//! The serving certificate: where it comes from, and how it is replaced while serving.
//!
//! The listener asks one [`Identity`] at every handshake. One of three sources keeps it filled:
//! [`from_files`], [`from_secret`] or [`self_signed`].

mod bundle;
mod files;
mod identity;
mod issue;
mod secret;
mod stored;
mod webhooks;

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use rustls::ServerConfig;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;

use bundle::Bundle;
pub use files::from_files;
pub use identity::Identity;
use identity::{Pair, provider};
pub use secret::{SecretOptions, from_secret};

/// The listener's settings. With `client_ca`, callers must present a certificate that it signed.
pub fn server_config(
    identity: Arc<Identity>,
    client_ca: Option<&Path>,
) -> anyhow::Result<Arc<ServerConfig>> {
    let clients = match client_ca {
        Some(path) => client_verifier(path)
            .with_context(|| format!("cannot use the client CA {}", path.display()))?,
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_cert_resolver(identity);
    // The API server speaks only HTTP/1.1 to a Service.
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config))
}

/// Makes a certificate for the loopback addresses, and returns its CA as PEM.
pub fn self_signed(identity: Arc<Identity>) -> anyhow::Result<String> {
    let names = ["localhost", "127.0.0.1", "::1"].map(String::from).into();
    let year = SignedDuration::from_hours(365 * 24);
    let issued = issue::issue(&names, Timestamp::now(), year)?;
    identity.set(Pair::from_pem(issued.certificate.as_bytes(), issued.key.as_bytes())?);
    Ok(issued.ca)
}

fn client_verifier(path: &Path) -> anyhow::Result<Arc<dyn ClientCertVerifier>> {
    let bundle = Bundle::from_pem(&std::fs::read(path)?);
    anyhow::ensure!(!bundle.is_empty(), "it holds no PEM certificate");
    Ok(WebPkiClientVerifier::builder_with_provider(bundle.roots(), provider()).build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standalone_certificate_is_good_for_loopback_alone() {
        let identity = Identity::new();
        assert!(!identity.is_ready());
        let ca = Bundle::from_pem(self_signed(identity.clone()).unwrap().as_bytes());
        let pair = identity.current().unwrap();
        for (name, good) in [
            ("localhost", true),
            ("127.0.0.1", true),
            ("::1", true),
            ("plimsoll.plimsoll.svc", false),
        ] {
            let verdict = ca.verify(&pair, name, Timestamp::now());
            assert_eq!(verdict.is_ok(), good, "{name}");
        }
    }

    #[test]
    fn a_client_ca_without_certificates_is_refused_by_name() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = server_config(Identity::new(), Some(file.path())).unwrap_err();
        assert_eq!(
            format!("{error:#}"),
            format!(
                "cannot use the client CA {}: it holds no PEM certificate",
                file.path().display()
            )
        );
    }
}
