//! What a verdict depends on besides the workload, and the flags that say so.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::flags::moment;
use crate::config::Config;
use crate::exemption::Requester;
use crate::input::manifest;
use crate::input::repository::Root;
use crate::judge::Judge;
use crate::pod::Text;
use crate::snapshot::Snapshot;
use crate::standard::{Release, Standard};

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

    /// The server's configuration, for its defaults, static exemptions, patches and custom kinds;
    /// or the API server's AdmissionConfiguration
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Judge expiry at this date or RFC 3339 time [default: the present]
    #[arg(long, value_name = "TIMESTAMP", value_parser = moment)]
    pub now: Option<Timestamp>,

    /// Judge bare pods as if this user sent them, for exemptions with `users`. It does not change
    /// who reads a cluster
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,

    /// Judge bare pods as if a member of this group sent them, for exemptions with `groups`; repeatable
    #[arg(long = "as-group", id = "as_group", value_name = "GROUP")]
    groups: Vec<String>,
}

pub struct Context {
    /// Namespaces, exemptions, Nodes and RuntimeClasses. It starts empty.
    pub snapshot: Snapshot,
    pub level: Option<Standard>,
    pub now: Timestamp,
    /// Who is taken to send bare pods.
    pub user: Option<String>,
    pub groups: Vec<Text<'static>>,
}

impl Context {
    pub fn new(args: &PolicyArgs) -> Result<Self, manifest::Error> {
        let config = Arc::new(read_config(args.config.as_deref())?);
        Ok(Self {
            snapshot: Snapshot::new(config, args.kube_version.unwrap_or(Release::NEWEST)),
            level: args.level,
            now: args.now.unwrap_or_else(Timestamp::now),
            user: args.user.clone(),
            groups: args.groups.iter().map(|it| Text(it.clone().into())).collect(),
        })
    }

    pub fn setting(&self) -> Setting<'_> {
        let name = self.user.as_deref().or((!self.groups.is_empty()).then_some(""));
        let requester = name.map(|name| Requester { name, groups: &self.groups });
        Setting { snapshot: &self.snapshot, level: self.level, now: self.now, requester }
    }
}

/// What a verdict depends on besides the workload.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub snapshot: &'a Snapshot,
    /// Overrides the namespaces' labels.
    pub level: Option<Standard>,
    pub now: Timestamp,
    /// Who is taken to send bare pods.
    pub requester: Option<Requester<'a>>,
}

impl<'a> Setting<'a> {
    /// Lends out the judge of a namespace's pods.
    pub fn judging<T>(self, namespace: &str, work: impl FnOnce(Judge) -> T) -> T {
        let Self { snapshot, level, now, requester } = self;
        let namespace = snapshot.namespace_or_default(namespace).with_level(level);
        work(snapshot.judge(&namespace, &snapshot.exemptions(), now).asked_by(requester))
    }

    /// For the objects that a kustomization or a chart builds.
    pub fn within(self, root: &'a Root) -> Self {
        Self { snapshot: root.snapshot.as_ref().unwrap_or(self.snapshot), ..self }
    }
}

pub fn read_config(path: Option<&Path>) -> Result<Config, manifest::Error> {
    path.map_or_else(|| Ok(Config::default()), manifest::configuration::read)
}
