//! A cluster as the surveying commands take it: as much as the user may read, and a word on the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use indicatif::ProgressBar;
use serde_json::Value;
use wildmatch::WildMatch;

use super::context::{Context, PolicyArgs, config_of};
use crate::cluster::inventory::{Failure, Inventory, workload_resource};
use crate::cluster::{Installation, Kind, Snapshot};
use crate::manifest;
use crate::pod::{Workload, WorkloadKind, is_dns_label};
use crate::survey::{Reading, Subject};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// How to reach the cluster [default: $KUBECONFIG, else ~/.kube/config, else the pod's own account]
    #[arg(long, value_name = "FILE", conflicts_with = "paths")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME", conflicts_with = "paths")]
    pub context: Option<String>,

    /// Read only namespaces with these labels, such as team=shop,tier!=test
    #[arg(short = 'l', long, value_name = "LABELS", conflicts_with_all = ["paths", "namespace"])]
    selector: Option<String>,

    /// Leave out these namespaces; * matches any text
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', conflicts_with = "paths")]
    exclude_namespace: Vec<String>,

    /// How many objects to ask for at once
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    chunk_size: u32,
}

impl ClusterArgs {
    pub fn connect(&self) -> anyhow::Result<Inventory> {
        let (kubeconfig, context) = (self.kubeconfig.as_deref(), self.context.as_deref());
        Inventory::connect(kubeconfig, context, self.chunk_size)
    }
}

pub struct Live {
    inventory: Inventory,
    progress: ProgressBar,
    namespaces: BTreeSet<String>,
    /// The namespaces were named, so each is asked for in turn.
    are_named: bool,
}

impl Live {
    pub fn new(inventory: Inventory, progress: ProgressBar, reading: &mut Reading) -> Self {
        reading.source.clone_from(&inventory.server);
        Self { inventory, progress, namespaces: BTreeSet::new(), are_named: false }
    }

    /// Takes the version and the configuration from the cluster, where no flag gives them.
    pub fn configure(
        &self,
        flags: &PolicyArgs,
        context: &mut Context,
        reading: &mut Reading,
    ) -> anyhow::Result<()> {
        self.progress.set_message("the configuration");
        let release = flags.kube_version.unwrap_or(self.inventory.release);
        context.snapshot.set_release(release);
        match Installation::find(&self.inventory) {
            Ok(installation) => reading.installation = installation,
            Err(Failure::Forbidden) => {
                reading.lacks_installation = true;
                reading.warnings.push(
                    "not allowed to list validatingwebhookconfigurations: \
                     how plimsoll is installed, if it is, is not known"
                        .into(),
                );
            }
            Err(failure) => bail!("cannot list validatingwebhookconfigurations: {failure}"),
        }
        if flags.config.is_some() || !reading.installation.is_present() {
            return Ok(());
        }
        match reading.installation.config(&self.inventory) {
            Ok((name, text)) => {
                let config = config_of(manifest::single_in(&name, text.as_bytes())?)?;
                context.snapshot = Snapshot::new(Arc::new(config), release);
            }
            Err(failure) => reading.warnings.push(format!(
                "cannot read plimsoll's ConfigMap ({failure}): the default configuration is \
                 assumed; give the server's with --config"
            )),
        }
        Ok(())
    }

    /// Fills the snapshot, with only the namespaces that were asked for.
    pub fn select(
        &mut self,
        named: &[String],
        args: &ClusterArgs,
        snapshot: &Snapshot,
        reading: &mut Reading,
    ) -> anyhow::Result<()> {
        self.progress.set_message("namespaces");
        let patterns: Vec<_> = args.exclude_namespace.iter().map(|it| WildMatch::new(it)).collect();
        let is_wanted = |name: &str| !patterns.iter().any(|it| it.matches(name));
        let selector = args.selector.as_deref();
        reading.is_filtered = !named.is_empty() || selector.is_some() || !patterns.is_empty();

        let mut named = named.to_vec();
        if named.is_empty() {
            let resource = Kind::Namespace.api_resource();
            let listed = self.inventory.list(&resource, None, selector, |namespace| {
                if is_wanted(name_of(namespace)) {
                    self.namespaces.insert(name_of(namespace).to_owned());
                    absorb(namespace, snapshot, reading);
                }
            });
            match listed {
                Err(Failure::Forbidden) if selector.is_none() => {
                    let own = self.inventory.own_namespace();
                    reading.errors.push(format!(
                        "not allowed to list namespaces, so only {own} was tried; \
                         name those that you may read with --namespace"
                    ));
                    reading.is_filtered = true;
                    named.push(own.to_owned());
                }
                listed => listed.context("cannot list namespaces")?,
            }
        }
        for name in named.iter().filter(|it| is_wanted(it)) {
            self.add_named(name, snapshot, reading)?;
        }
        ensure!(!self.namespaces.is_empty(), "no namespace matches the filters");
        self.surroundings(snapshot, reading)
    }

    fn add_named(
        &mut self,
        name: &str,
        snapshot: &Snapshot,
        reading: &mut Reading,
    ) -> anyhow::Result<()> {
        ensure!(is_dns_label(name), "{name:?} is not the name of a namespace");
        self.are_named = true;
        self.namespaces.insert(name.to_owned());
        match self.inventory.get(&Kind::Namespace.api_resource(), None, name) {
            Ok(namespace) => absorb(&namespace, snapshot, reading),
            Err(Failure::Forbidden) => {
                reading.unlabelled.insert(name.to_owned());
                reading
                    .warnings
                    .push(format!("not allowed to read the labels of namespace {name}"));
            }
            Err(failure) => bail!("cannot read namespace {name}: {failure}"),
        }
        Ok(())
    }

    /// A verdict without these errs on the strict side, so it is still worth having.
    fn surroundings(&self, snapshot: &Snapshot, reading: &mut Reading) -> anyhow::Result<()> {
        for (kind, loss) in [
            (Kind::Exemption, "pods are judged as if there were none"),
            (Kind::Node, "a pod's node is not taken as evidence of its OS"),
            (Kind::RuntimeClass, "a pod's RuntimeClass is not taken as evidence of its OS"),
        ] {
            let resource = kind.api_resource();
            let plural = &resource.plural;
            self.progress.set_message(plural.clone());
            match self.inventory.list(&resource, None, None, |it| absorb(it, snapshot, reading)) {
                // With no CRD there are no exemptions.
                Ok(()) | Err(Failure::Missing) => {}
                Err(Failure::Forbidden) => {
                    reading.lacks_exemptions |= kind == Kind::Exemption;
                    reading.warnings.push(format!("not allowed to list {plural}: {loss}"));
                }
                Err(failure) => bail!("cannot list {plural}: {failure}"),
            }
        }
        Ok(())
    }

    pub fn workloads(
        &self,
        reading: &mut Reading,
        visit: &mut impl FnMut(&Subject),
    ) -> anyhow::Result<()> {
        let mut refused = BTreeMap::<&str, Vec<&str>>::new();
        for kind in WorkloadKind::ALL {
            self.progress.set_message(kind.resource());
            let mut list = |namespace| {
                let take = |object: &Value| self.take(kind, object, reading, visit);
                match self.inventory.list(&workload_resource(kind), namespace, None, take) {
                    Ok(()) => Ok(true),
                    Err(Failure::Forbidden) => Ok(false),
                    Err(failure) => bail!("cannot list {}: {failure}", kind.resource()),
                }
            };
            if !self.are_named && list(None)? {
                continue;
            }
            for namespace in &self.namespaces {
                if !list(Some(namespace))? {
                    refused.entry(namespace).or_default().push(kind.resource());
                }
            }
        }
        note_refusals(refused, reading);
        Ok(())
    }

    fn take(
        &self,
        kind: WorkloadKind,
        object: &Value,
        reading: &mut Reading,
        visit: &mut impl FnMut(&Subject),
    ) {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
        if !self.namespaces.contains(namespace) {
            return;
        }
        match Workload::from_value(kind, object) {
            Ok(Some(workload)) => visit(&Subject { namespace, object, workload }),
            Ok(None) => {}
            Err(error) => {
                let what = format!("{} {}", kind.name(), name_of(object));
                reading.errors.push(format!("{what} in namespace {namespace}: {error}"));
                reading.miss(namespace, what);
            }
        }
    }
}

/// One line for all the namespaces that refused the same resources.
fn note_refusals(refused: BTreeMap<&str, Vec<&str>>, reading: &mut Reading) {
    // The role `view` leaves these out, and nothing in Kubernetes makes pods of them.
    let templates = WorkloadKind::PodTemplate.resource();
    let mut alike = BTreeMap::<_, Vec<&str>>::new();
    for (namespace, resources) in refused {
        alike.entry(resources).or_default().push(namespace);
    }
    for (resources, namespaces) in alike {
        if resources == [templates] {
            reading.warnings.push(format!("not allowed to list {templates}: they are left out"));
            continue;
        }
        let is_all = resources.len() == WorkloadKind::ALL.len();
        let what = if is_all { "any workload".to_owned() } else { resources.join(", ") };
        let noun = if namespaces.len() == 1 { "namespace" } else { "namespaces" };
        reading
            .errors
            .push(format!("not allowed to list {what} in {noun} {}", namespaces.join(", ")));
        for namespace in namespaces {
            resources.iter().for_each(|resource| reading.miss(namespace, *resource));
        }
    }
}

/// As in the server, an unreadable exemption grants nothing and disturbs no other.
fn absorb(object: &Value, snapshot: &Snapshot, reading: &mut Reading) {
    reading.records.note(object);
    if let Err(error) = snapshot.absorb(object) {
        let kind = object["kind"].as_str().unwrap_or_default();
        reading.warnings.push(format!("ignoring {kind} {}: {error}", name_of(object)));
    }
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
