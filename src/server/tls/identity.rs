//! The certificate being served.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

pub(super) fn provider() -> Arc<CryptoProvider> {
    #[expect(
        deprecated,
        reason = "kube and rcgen link ring, and one provider keeps the image small"
    )]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Holds the pair that new connections get. It starts empty, and handshakes fail until it is set.
#[derive(Debug)]
pub struct Identity(ArcSwapOption<Pair>);

impl Identity {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(ArcSwapOption::empty()))
    }

    pub fn is_ready(&self) -> bool {
        self.0.load().is_some()
    }

    pub fn expires(&self) -> Option<Timestamp> {
        self.current().map(|pair| pair.validity.until)
    }

    pub(super) fn current(&self) -> Option<Arc<Pair>> {
        self.0.load_full()
    }

    pub(super) fn serves(&self, pair: &Pair) -> bool {
        self.current().is_some_and(|current| *current == *pair)
    }

    pub(super) fn set(&self, pair: Pair) {
        tracing::info!(expires = %pair.validity.until, "serving a new certificate");
        self.0.store(Some(Arc::new(pair)));
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.load().as_ref().map(|pair| pair.certified.clone())
    }
}

/// A certificate chain, leaf first, with the leaf's key.
#[derive(Clone, Debug)]
pub(super) struct Pair {
    certified: Arc<CertifiedKey>,
    pub validity: Validity,
}

impl Pair {
    pub fn from_pem(certificate: &[u8], key: &[u8]) -> anyhow::Result<Self> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(certificate)
            .collect::<Result<_, _>>()
            .map_err(|_| anyhow!("the certificate is damaged PEM"))?;
        let leaf = chain.first().context("there is no PEM certificate")?;
        let validity = Validity::of(leaf).context("the certificate is not valid X.509")?;
        // The parser's error can quote its input, which must not reach a log.
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| anyhow!("there is no unencrypted PEM private key"))?;
        let certified =
            CertifiedKey::from_der(chain, key, &provider()).map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => {
                    anyhow!("the key does not belong to the certificate")
                }
                other => other.into(),
            })?;
        Ok(Self { certified: Arc::new(certified), validity })
    }

    pub fn chain(&self) -> &[CertificateDer<'static>] {
        &self.certified.cert
    }
}

impl PartialEq for Pair {
    fn eq(&self, other: &Self) -> bool {
        self.chain() == other.chain()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Validity {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Validity {
    pub fn of(certificate: &[u8]) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
        let validity = parsed.validity();
        Some(Self {
            from: Timestamp::from_second(validity.not_before.timestamp()).ok()?,
            // RFC 5280 writes "never" as the last second of 9999, which is past jiff's range.
            until: Timestamp::from_second(validity.not_after.timestamp()).unwrap_or(Timestamp::MAX),
        })
    }
}
