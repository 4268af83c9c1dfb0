//! What the Secret holds, and when that must change. `docs/operations.md` gives users the format.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::ByteString;

use super::bundle::Bundle;
use super::identity::Pair;
use super::issue::issue;

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const BUNDLE: &str = "ca.crt";

/// Bounds the bundle if something keeps spoiling the Secret.
const MOST_CAS: usize = 8;

pub(super) type Data = BTreeMap<String, ByteString>;

/// What a certificate has to be good for.
pub(super) struct Needs {
    pub names: BTreeSet<String>,
    pub lifetime: SignedDuration,
    pub now: Timestamp,
}

impl Needs {
    fn verify(&self, bundle: &Bundle, pair: &Pair, at: Timestamp) -> anyhow::Result<()> {
        self.names.iter().try_for_each(|name| bundle.verify(pair, name, at))
    }

    /// A certificate is replaced once less than this is left of it.
    fn margin(&self) -> SignedDuration {
        self.lifetime / 3
    }
}

/// The contents of a Secret that needs no renewal yet.
pub(super) struct Stored {
    pub pair: Pair,
    pub bundle: Bundle,
}

impl Stored {
    /// The error says why a new certificate is due.
    pub fn read(data: &Data, needs: &Needs) -> anyhow::Result<Self> {
        let entry = |key| {
            let value = data.get(key).with_context(|| format!("there is no {key}"));
            value.map(|value| value.0.as_slice())
        };
        let pair = Pair::from_pem(entry(CERTIFICATE)?, entry(KEY)?)?;
        let bundle = Bundle::from_pem(entry(BUNDLE)?);
        let (horizon, until) = (needs.now.checked_add(needs.margin())?, pair.validity.until);
        ensure!(horizon < until, "the certificate is valid until {until}");
        needs.verify(&bundle, &pair, needs.now)?;
        needs.verify(&bundle, &pair, horizon).context("the CA expires soon")?;
        Ok(Self { pair, bundle })
    }

    pub fn until_renewal(&self, needs: &Needs) -> SignedDuration {
        self.pair.validity.until.duration_since(needs.now) - needs.margin()
    }

    /// Drops from `data` the CAs of earlier certificates, and says whether there were any.
    pub fn retire_old_cas(&self, data: &mut Data, needs: &Needs) -> bool {
        let own: Bundle = self
            .bundle
            .unexpired(needs.now)
            .filter(|ca| {
                let alone = Bundle::from_iter([ca.clone()]);
                needs.verify(&alone, &self.pair, needs.now).is_ok()
            })
            .collect();
        let retire = own != self.bundle;
        if retire {
            put(data, BUNDLE, own.to_pem());
        }
        retire
    }
}

/// Puts a new CA and certificate in `data`. Replicas still serve the old certificate, so the bundle
/// keeps the CAs that are stored and, as the Secret may have been lost, those that are `published`.
pub(super) fn renew(data: &mut Data, published: &Bundle, needs: &Needs) -> anyhow::Result<()> {
    let issued = issue(&needs.names, needs.now, needs.lifetime)?;
    let new = Bundle::from_pem(issued.ca.as_bytes());
    let stored = data.get(BUNDLE).map(|pem| Bundle::from_pem(&pem.0));
    let all: Bundle = [&new, published, &stored.unwrap_or_default()]
        .into_iter()
        .flat_map(|bundle| bundle.unexpired(needs.now))
        .collect();
    let bundle: Bundle = all.unexpired(needs.now).take(MOST_CAS).collect();
    put(data, CERTIFICATE, issued.certificate);
    put(data, KEY, issued.key);
    put(data, BUNDLE, bundle.to_pem());
    Ok(())
}

fn put(data: &mut Data, key: &str, pem: String) {
    data.insert(key.into(), ByteString(pem.into_bytes()));
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "plimsoll.plimsoll.svc";

    fn on_day(day: i64) -> Needs {
        let start: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
        Needs {
            names: [NAME.into()].into(),
            lifetime: SignedDuration::from_hours(90 * 24),
            now: start + SignedDuration::from_hours(day * 24),
        }
    }

    fn renewed(mut data: Data, published: &Bundle, needs: &Needs) -> (Data, Stored) {
        renew(&mut data, published, needs).unwrap();
        let stored = Stored::read(&data, needs).unwrap();
        (data, stored)
    }

    fn first() -> (Data, Stored) {
        renewed(Data::new(), &Bundle::default(), &on_day(0))
    }

    #[test]
    fn renewal_is_due_with_a_third_of_the_lifetime_left() {
        let (data, stored) = first();
        assert_eq!(stored.until_renewal(&on_day(59)).as_hours(), 24);
        for (day, good) in [(-1, false), (59, true), (60, false), (91, false)] {
            assert_eq!(Stored::read(&data, &on_day(day)).is_ok(), good, "day {day}");
        }
    }

    #[test]
    fn old_and_new_ca_overlap_until_the_old_is_retired() {
        let (data, old) = first();
        let needs = on_day(60);
        let trusts = |bundle: &Bundle, pair| bundle.verify(pair, NAME, needs.now).is_ok();

        let (mut data, new) = renewed(data, &Bundle::default(), &needs);
        assert!(!trusts(&old.bundle, &new.pair));
        assert!(trusts(&new.bundle, &old.pair));

        assert!(new.retire_old_cas(&mut data, &needs));
        let retired = Stored::read(&data, &needs).unwrap();
        assert!(!trusts(&retired.bundle, &old.pair));
        assert!(!retired.retire_old_cas(&mut data, &needs));
    }

    #[test]
    fn a_lost_secret_takes_the_old_ca_from_the_webhooks() {
        let (_, old) = first();
        let needs = on_day(1);
        let (_, new) = renewed(Data::new(), &old.bundle, &needs);
        new.bundle.verify(&old.pair, NAME, needs.now).unwrap();
    }

    #[test]
    fn any_spoilt_entry_is_healed_and_other_entries_are_kept() {
        let (needs, (other, _)) = (on_day(1), first());
        for key in [CERTIFICATE, KEY, BUNDLE] {
            for spoilt in [None, Some(ByteString(vec![0xff])), other.get(key).cloned()] {
                let (mut data, _) = first();
                put(&mut data, "note", "mine".into());
                data.remove(key);
                data.extend(spoilt.map(|value| (key.into(), value)));
                assert!(Stored::read(&data, &needs).is_err(), "{key}");

                let (data, _) = renewed(data, &Bundle::default(), &needs);
                assert_eq!(data["note"].0, b"mine");
            }
        }
    }

    #[test]
    fn a_new_name_needs_a_new_certificate() {
        let (data, _) = first();
        let mut needs = on_day(1);
        needs.names.insert("127.0.0.1".into());
        assert!(Stored::read(&data, &needs).is_err());
    }

    #[test]
    fn the_bundle_stays_small_and_loses_expired_cas() {
        let count = |data: &Data| pem::parse_many(&data[BUNDLE].0).unwrap().len();
        let (mut data, _) = first();
        for day in 1..20 {
            (data, _) = renewed(data, &Bundle::default(), &on_day(day));
        }
        assert_eq!(count(&data), MOST_CAS);
        let (data, _) = renewed(data, &Bundle::default(), &on_day(200));
        assert_eq!(count(&data), 1);
    }
}
