//! A set of trusted CAs, as in a webhook's `caBundle`.

use std::sync::Arc;

use anyhow::Context;
use jiff::Timestamp;
use pem::{EncodeConfig, LineEnding, Pem};
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};

use super::identity::{Pair, Validity, provider};

/// Certificates in the order they were added, each once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Bundle(Vec<CertificateDer<'static>>);

impl Bundle {
    /// Skips whatever is not a certificate, as the API server does.
    pub fn from_pem(pem: &[u8]) -> Self {
        CertificateDer::pem_slice_iter(pem)
            .flatten()
            .filter(|ca| Validity::of(ca).is_some())
            .collect()
    }

    pub fn to_pem(&self) -> String {
        let unix = EncodeConfig::new().set_line_ending(LineEnding::LF);
        self.0
            .iter()
            .map(|ca| pem::encode_config(&Pem::new("CERTIFICATE", ca.to_vec()), unix))
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn unexpired(&self, now: Timestamp) -> impl Iterator<Item = CertificateDer<'static>> {
        self.0
            .iter()
            .filter(move |ca| Validity::of(ca).is_some_and(|validity| now <= validity.until))
            .cloned()
    }

    pub fn roots(&self) -> Arc<RootCertStore> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.0.iter().cloned());
        Arc::new(roots)
    }

    /// Whether a client that trusts this bundle would accept `pair` from the host `name`.
    pub fn verify(&self, pair: &Pair, name: &str, now: Timestamp) -> anyhow::Result<()> {
        // Go minds a root's expiry, and rustls does not.
        let roots = self.unexpired(now).collect::<Self>().roots();
        let verifier = WebPkiServerVerifier::builder_with_provider(roots, provider())
            .build()
            .context("there is no unexpired CA")?;
        let (leaf, intermediates) = pair.chain().split_first().context("the chain is empty")?;
        let now = UnixTime::since_unix_epoch(now.as_duration().unsigned_abs());
        verifier.verify_server_cert(leaf, intermediates, &ServerName::try_from(name)?, &[], now)?;
        Ok(())
    }
}

impl FromIterator<CertificateDer<'static>> for Bundle {
    fn from_iter<I: IntoIterator<Item = CertificateDer<'static>>>(cas: I) -> Self {
        let mut unique = Vec::new();
        for ca in cas {
            if !unique.contains(&ca) {
                unique.push(ca);
            }
        }
        Self(unique)
    }
}
