//! What a verdict depends on besides the workload, and the flags that say so.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::Offset;

use crate::cluster::Snapshot;
use crate::config::Config;
use crate::manifest::{self, Object};
use crate::pod::Unreadable;
use crate::standard::{Release, Standard};
use crate::verdict::Judge;

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// Judge at this level, such as baseline or restricted:v1.34, whatever the labels say
    /// [default: the namespace's, else restricted]
    #[arg(long, value_name = "LEVEL[:VERSION]")]
    pub level: Option<Standard>,

    /// The cluster's Kubernetes version, which is what `latest` means [default: the
    /// cluster's if one is read, else the newest known]
    #[arg(long, value_name = "v1.N")]
    pub kube_version: Option<Release>,

    /// The server's configuration, for its defaults, static exemptions and patches
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Judge expiry at this date or RFC 3339 time [default: the present]
    #[arg(long, value_name = "TIMESTAMP", value_parser = moment)]
    pub now: Option<Timestamp>,
}

/// An RFC 3339 time, or a date, which means its first moment in UTC.
pub fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let midnight = || {
        let date = jiff::civil::Date::strptime("%Y-%m-%d", text)?;
        Offset::UTC.to_timestamp(date.into())
    };
    text.parse()
        .or_else(|_| midnight())
        .map_err(|_| "must be like 2027-06-01 or 2027-06-01T12:00:00Z")
}

pub struct Context {
    /// Namespaces, exemptions, Nodes and RuntimeClasses. It starts empty.
    pub snapshot: Snapshot,
    pub level: Option<Standard>,
    pub now: Timestamp,
}

impl Context {
    pub fn new(args: &PolicyArgs) -> Result<Self, manifest::Error> {
        let config = Arc::new(read_config(args.config.as_deref())?);
        Ok(Self {
            snapshot: Snapshot::new(config, args.kube_version.unwrap_or(Release::NEWEST)),
            level: args.level,
            now: args.now.unwrap_or_else(Timestamp::now),
        })
    }

    /// Lends out the judge of a namespace's pods.
    pub fn judging<T>(&self, namespace: &str, work: impl FnOnce(&Judge) -> T) -> T {
        let snapshot = &self.snapshot;
        let namespace = snapshot.namespace_or_default(namespace).with_level(self.level);
        work(&Judge::new(
            &namespace,
            &snapshot.exemptions(),
            snapshot,
            snapshot.release(),
            self.now,
        ))
    }
}

pub fn read_config(path: Option<&Path>) -> Result<Config, manifest::Error> {
    config_of(path.map(manifest::read_single).transpose()?.flatten())
}

pub fn config_of(file: Option<Object>) -> Result<Config, manifest::Error> {
    match file {
        Some(file) => Config::from_value(&file.value).map_err(|error| located(&file, &error)),
        None => Ok(Config::default()),
    }
}

/// Puts the engine's complaint about an object at its line.
pub fn located(object: &Object, error: &Unreadable) -> manifest::Error {
    // Odd parts are in brackets, where a key may hold dots.
    let parts = error.path.split(['[', ']']).enumerate();
    let path = parts.flat_map(|(index, part)| part.split(move |c| c == '.' && index % 2 == 0));
    object.error_at(path.filter(|segment| !segment.is_empty()), error)
}
