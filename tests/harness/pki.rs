//! One throwaway authority for every server and client of a test run.

use std::sync::{Arc, LazyLock};

use base64::prelude::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::wait::PATIENCE;

static AUTHORITY: LazyLock<CertifiedIssuer<'static, KeyPair>> = LazyLock::new(|| {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "plimsoll test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
});

#[expect(
    deprecated,
    reason = "the server is built on ring, and a second provider would be linked into it too"
)]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn ca_pem() -> String {
    AUTHORITY.pem()
}

/// The authority as `caBundle` and kubeconfig files want it.
pub fn ca_bundle() -> String {
    BASE64_STANDARD.encode(ca_pem())
}

/// A certificate for loopback and its key, as PEM.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Identity {
    pub fn issue() -> Self {
        let key = KeyPair::generate().unwrap();
        let params =
            CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()]).unwrap();
        let certificate = params.signed_by(&key, &AUTHORITY).unwrap().pem();
        Self { certificate, key: key.serialize_pem() }
    }

    pub fn server_config(&self) -> Arc<rustls::ServerConfig> {
        let chain = vec![CertificateDer::from_pem_slice(self.certificate.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).unwrap();
        let builder = rustls::ServerConfig::builder_with_provider(provider());
        Arc::new(
            builder
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(chain, key)
                .unwrap(),
        )
    }
}

/// For tests that speak TLS by hand.
pub fn client_config() -> Arc<rustls::ClientConfig> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(AUTHORITY.der().clone()).unwrap();
    let builder = rustls::ClientConfig::builder_with_provider(provider());
    Arc::new(
        builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth(),
    )
}

/// An HTTP client that trusts the authority, uses no proxy and takes any status as an answer.
pub fn agent(identity: Option<&Identity>) -> ureq::Agent {
    let client_cert = identity.map(|identity| {
        let certificate = Certificate::from_pem(identity.certificate.as_bytes()).unwrap();
        ClientCert::new_with_certs(
            &[certificate],
            PrivateKey::from_pem(identity.key.as_bytes()).unwrap(),
        )
    });
    let roots = RootCerts::new_with_certs(&[Certificate::from_pem(ca_pem().as_bytes()).unwrap()]);
    ureq::Agent::config_builder()
        .tls_config(
            TlsConfig::builder()
                .unversioned_rustls_crypto_provider(provider())
                .root_certs(roots)
                .client_cert(client_cert)
                .build(),
        )
        .proxy(None)
        .http_status_as_error(false)
        .max_idle_connections_per_host(8)
        .timeout_global(Some(PATIENCE))
        .build()
        .new_agent()
}
