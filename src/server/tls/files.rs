//! A certificate that someone else issues, such as cert-manager, read from two files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::identity::{Identity, Pair};

/// The kubelet replaces a mounted Secret by swapping a symlink, which file watches miss.
const POLL: Duration = Duration::from_secs(1);

/// Loads the pair now, and returns the task that follows its changes.
pub fn from_files(
    identity: Arc<Identity>,
    certificate: PathBuf,
    key: PathBuf,
) -> anyhow::Result<impl Future<Output = ()> + Send + 'static> {
    let mut files = Files { identity, certificate, key, loaded: None };
    files.reload(Timestamp::now())?;
    Ok(async move {
        let mut reported = None;
        loop {
            tokio::time::sleep(POLL).await;
            let failure = files.reload(Timestamp::now()).err();
            let failure = failure.map(|error| format!("{error:#}"));
            if let Some(error) = &failure
                && failure != reported
            {
                tracing::warn!(error, "keeping the last good certificate");
            }
            reported = failure;
        }
    })
}

struct Files {
    identity: Arc<Identity>,
    certificate: PathBuf,
    key: PathBuf,
    /// The certificate file's contents when it was last good.
    loaded: Option<Vec<u8>>,
}

impl Files {
    fn reload(&mut self, now: Timestamp) -> anyhow::Result<()> {
        let certificate = read(&self.certificate)?;
        if self.loaded.as_ref() == Some(&certificate) {
            return Ok(());
        }
        let pair = self.usable(&certificate, &read(&self.key)?, now).with_context(|| {
            let (certificate, key) = (self.certificate.display(), self.key.display());
            format!("cannot serve {certificate} with the key {key}")
        })?;
        self.identity.set(pair);
        self.loaded = Some(certificate);
        Ok(())
    }

    fn usable(&self, certificate: &[u8], key: &[u8], now: Timestamp) -> anyhow::Result<Pair> {
        let pair = Pair::from_pem(certificate, key)?;
        let (from, until) = (pair.validity.from, pair.validity.until);
        ensure!(now <= until, "the certificate expired at {until}");
        // At start there is nothing better to serve while the clock catches up.
        ensure!(
            from <= now || !self.identity.is_ready(),
            "the certificate is not valid before {from}"
        );
        Ok(pair)
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::super::issue::{Issued, issue};
    use super::*;

    const DAY: SignedDuration = SignedDuration::from_hours(24);

    fn issued(at: Timestamp) -> Issued {
        issue(&["localhost".into()].into(), at, DAY).unwrap()
    }

    #[test]
    fn a_bad_pair_keeps_the_last_good_one() {
        let now: Timestamp = "2027-01-10T00:00:00Z".parse().unwrap();
        let folder = tempfile::tempdir().unwrap();
        let identity = Identity::new();
        let mut files = Files {
            identity: identity.clone(),
            certificate: folder.path().join("tls.crt"),
            key: folder.path().join("tls.key"),
            loaded: None,
        };
        let mut offer = |certificate: &str, key: &str| {
            std::fs::write(&files.certificate, certificate).unwrap();
            std::fs::write(&files.key, key).unwrap();
            files.reload(now)
        };

        let first = issued(now);
        offer(&first.certificate, &first.key).unwrap();

        let (next, old, early) = (issued(now + DAY / 24), issued(now - DAY * 2), issued(now + DAY));
        for (certificate, key, cause) in [
            ("", &*next.key, "there is no PEM certificate"),
            (&next.certificate[..200], &next.key, "damaged PEM"),
            (&next.certificate, "", "no unencrypted PEM private key"),
            (&next.certificate, &first.key, "does not belong"),
            (&old.certificate, &old.key, "expired at 2027-01-09T00:00"),
            (&early.certificate, &early.key, "not valid before"),
        ] {
            let error = format!("{:#}", offer(certificate, key).unwrap_err());
            assert!(error.contains(cause), "{error}");
            assert!(error.contains("tls.crt"), "{error}");
            assert_eq!(identity.expires(), Some(now + DAY), "{cause}");
        }

        offer(&next.certificate, &next.key).unwrap();
        assert_eq!(identity.expires(), Some(now + DAY + DAY / 24));
    }
}
