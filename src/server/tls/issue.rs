//! Makes a CA and the one serving certificate that it will ever sign.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use time::OffsetDateTime;

/// Certificates are backdated by this much, for an API server whose clock is behind ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

/// All in PEM. The CA's key is dropped once it has signed, so it cannot be stolen.
pub(super) struct Issued {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

pub(super) fn issue(
    names: &BTreeSet<String>,
    now: Timestamp,
    lifetime: SignedDuration,
) -> anyhow::Result<Issued> {
    let date = |at: Timestamp| OffsetDateTime::from_unix_timestamp(at.as_second());
    let params = |subject: String, names: Vec<String>| {
        let mut params = CertificateParams::new(names)?;
        params.distinguished_name.push(DnType::CommonName, subject);
        params.not_before = date(now.checked_sub(CLOCK_SKEW)?)?;
        params.not_after = date(now.checked_add(lifetime)?)?;
        anyhow::Ok(params)
    };

    // CAs that overlap in a bundle get different subjects, as some clients try only the first match.
    let mut ca = params(format!("plimsoll CA {now:.3}"), Vec::new())?;
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

    let mut leaf = params("plimsoll".into(), names.iter().cloned().collect())?;
    leaf.is_ca = IsCa::ExplicitNoCa;
    leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    leaf.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;

    Ok(Issued {
        certificate: leaf.signed_by(&key, &ca)?.pem(),
        key: key.serialize_pem(),
        ca: ca.pem(),
    })
}
