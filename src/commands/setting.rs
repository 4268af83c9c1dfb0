//! The flags that every judging command shares, and the contexts that they lead to.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::flags::moment;
use crate::config::Config;
use crate::context::Context;
use crate::exemption::Requester;
use crate::input::manifest;
use crate::input::repository::Root;
use crate::pod::Text;
use crate::snapshot::Snapshot;
use crate::standard::{Level, Release, Standard};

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
    #[arg(long = "as-group", id = "as_group", value_name = "GROUP", value_parser = text)]
    groups: Vec<Text<'static>>,
}

fn text(value: &str) -> Result<Text<'static>, Infallible> {
    Ok(Text(value.to_owned().into()))
}

impl PolicyArgs {
    /// It has the configuration, and no object yet.
    pub fn snapshot(&self) -> Result<Snapshot, manifest::Error> {
        let config = Arc::new(read_config(self.config.as_deref())?);
        Ok(Snapshot::new(config, self.kube_version.unwrap_or(Release::NEWEST)))
    }

    pub fn setting<'a>(&'a self, snapshot: &'a Snapshot) -> Setting<'a> {
        let requester = match (self.user.as_deref(), &self.groups[..]) {
            (None, []) => Requester::Controller,
            (name, groups) => Requester::User { name: name.unwrap_or_default(), groups },
        };
        let now = self.now.unwrap_or_else(Timestamp::now);
        Setting { snapshot, level: self.level, now, requester }
    }
}

/// The flags and what was read, from which a command makes the context of each namespace.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub snapshot: &'a Snapshot,
    /// Overrides the namespaces' labels.
    pub level: Option<Standard>,
    pub now: Timestamp,
    /// Who is taken to send bare pods.
    pub requester: Requester<'a>,
}

impl<'a> Setting<'a> {
    /// The context as the cluster stands, where a namespace may enforce nothing.
    pub fn today(self, namespace: &str) -> Context<'a> {
        let namespace = self.snapshot.namespace_or_default(namespace);
        Context { requester: self.requester, ..Context::new(self.snapshot, namespace, self.now) }
    }

    /// The context that holds a namespace to `--level`, else to its labels and the configured
    /// defaults, else to restricted.
    pub fn context(self, namespace: &str) -> Context<'a> {
        let today = self.today(namespace);
        let enforced = today.namespace.enforced();
        match self.level {
            Some(standard) => today.enforcing(standard),
            None if enforced.is_privileged() && !today.namespace.has_label("enforce") => {
                today.enforcing(Standard { level: Level::Restricted, ..enforced })
            }
            None => today,
        }
    }

    /// For the objects that a kustomization or a chart builds.
    pub fn within(self, root: &'a Root) -> Self {
        Self { snapshot: root.own_snapshot().unwrap_or(self.snapshot), ..self }
    }
}

pub fn read_config(path: Option<&Path>) -> Result<Config, manifest::Error> {
    path.map_or_else(|| Ok(Config::default()), manifest::configuration::read)
}
