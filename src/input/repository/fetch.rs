//! `--fetch`: has Helm and Kustomize download charts and bases, each once, into a cache.
//!
//! What is pinned to a version or a commit is kept for later runs. What can move, such as a range
//! or a branch, is fetched again in each run.

use std::collections::HashMap;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use siphasher::sip128::{Hasher128, SipHasher};
use tempfile::TempDir;

use super::layout::KUSTOMIZATIONS;
use super::program::{Kustomize, Network, Program, TOO_SLOW, without_password};

#[derive(Clone, Hash)]
pub struct RemoteChart {
    /// With `http`, `https` or `oci` as its scheme.
    pub repository: String,
    pub name: String,
    /// A version, a range, a digest, or nothing for the newest.
    pub version: String,
    pub is_plain_http: bool,
}

#[derive(Default)]
pub struct Fetcher {
    by_address: Mutex<HashMap<String, Arc<Mutex<Downloads>>>>,
}

/// Those from one address.
#[derive(Default)]
struct Downloads {
    done: HashMap<u128, Result<PathBuf, String>>,
    /// Once an address has used up the time limit, nothing more is asked of it.
    timed_out: Option<String>,
    for_this_run: Vec<TempDir>,
}

impl Fetcher {
    /// The folder of the unpacked chart.
    pub fn chart(&self, chart: &RemoteChart, helm: &Program) -> Result<PathBuf, String> {
        let RemoteChart { repository, name, version, is_plain_http } = chart;
        let folder = self.cached(repository, digest(chart), is_exact(version), |folder| {
            let mut command = helm.command(Network::Open);
            command.args(["pull", "--untar", "--destination"]).arg(folder);
            let mut reference = name.clone();
            match repository.split_once("://") {
                Some(("http" | "https", _)) => drop(command.arg(format!("--repo={repository}"))),
                Some(("oci", host)) => {
                    // As for Docker, a registry on this machine needs no TLS.
                    let is_local =
                        ["localhost:", "127.0.0.1:"].iter().any(|local| host.starts_with(local));
                    command.args((*is_plain_http || is_local).then_some("--plain-http"));
                    reference = format!("{}/{name}", repository.trim_end_matches('/'));
                }
                _ => return Err("only http, https and oci addresses are fetched".into()),
            }
            if version.starts_with("sha256:") {
                reference = format!("{reference}@{version}");
            } else {
                command.arg(format!("--version={version}"));
            }
            helm.output(command.arg("--").arg(reference)).map(drop)
        })?;
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let unpacked =
            entries.map(|entry| entry.path()).find(|entry| entry.join("Chart.yaml").is_file());
        unpacked.ok_or_else(|| format!("{} holds no chart; delete it", folder.display()))
    }

    /// The file with the objects of a remote base or resource.
    pub fn base(&self, address: &str, kustomize: Kustomize) -> Result<PathBuf, String> {
        const FILE: &str = "objects.yaml";
        let is_pinned = address.split(['/', '=', '&']).any(is_exact);
        let folder = self.cached(address, digest(&address), is_pinned, |folder| {
            let wrapper = folder.join(KUSTOMIZATIONS[0]);
            let write =
                |file: &Path, text| fs::write(file, text).map_err(|error| error.to_string());
            write(&wrapper, json!({"resources": [address]}).to_string())?;
            let printed = kustomize.build(folder, Network::Open).map_err(|(_, cause)| cause)?;
            // The address may hold a password, so it is not kept.
            write(&wrapper, String::new())?;
            write(&folder.join(FILE), printed)
        })?;
        Ok(folder.join(FILE))
    }

    fn cached(
        &self,
        address: &str,
        key: u128,
        is_pinned: bool,
        download: impl FnOnce(&Path) -> Result<(), String>,
    ) -> Result<PathBuf, String> {
        let downloads = self.by_address.lock().entry(address.to_owned()).or_default().clone();
        let mut downloads = downloads.lock();
        if !downloads.done.contains_key(&key) {
            let fetched = downloads.fetch(key, is_pinned, download);
            let blame = |cause| format!("cannot fetch {}: {cause}", without_password(address));
            downloads.done.insert(key, fetched.map_err(blame));
        }
        downloads.done[&key].clone()
    }
}

impl Downloads {
    fn fetch(
        &mut self,
        key: u128,
        is_pinned: bool,
        download: impl FnOnce(&Path) -> Result<(), String>,
    ) -> Result<PathBuf, String> {
        let unusable = |error| format!("the cache cannot be used: {error}; set XDG_CACHE_HOME");
        let cache = cache().map_err(unusable)?;
        let kept = cache.join(format!("{key:032x}"));
        if kept.is_dir() {
            return Ok(kept);
        }
        self.timed_out.clone().map_or(Ok(()), Err)?;
        let fresh = TempDir::new_in(&cache).map_err(unusable)?;
        download(fresh.path()).inspect_err(|cause| {
            self.timed_out = cause.ends_with(TOO_SLOW).then(|| cause.clone());
        })?;
        // Another run may have been quicker.
        if is_pinned && fs::rename(fresh.path(), &kept).is_ok() {
            return Ok(kept);
        }
        let folder = fresh.path().to_owned();
        self.for_this_run.push(fresh);
        Ok(folder)
    }
}

fn cache() -> std::io::Result<PathBuf> {
    let given =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let home = given.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache = home.ok_or(std::io::ErrorKind::NotFound)?.join("plimsoll/sources");
    fs::create_dir_all(&cache)?;
    cache.canonicalize()
}

/// Whether this is one version, commit or digest, which will always mean the same.
fn is_exact(version: &str) -> bool {
    let hash = version.trim_start_matches("sha256:");
    let numbers = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    let numbers: Result<Vec<u64>, _> = numbers.split('.').map(str::parse).collect();
    hash.len() >= 40 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        || numbers.is_ok_and(|numbers| numbers.len() == 3) && !version.contains([' ', '|', ','])
}

pub fn digest(value: &impl Hash) -> u128 {
    let mut hasher = SipHasher::new();
    value.hash(&mut hasher);
    hasher.finish128().as_u128()
}
