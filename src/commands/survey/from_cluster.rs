//! A cluster as the surveying commands take it: as much as the user may read, and a word on the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use serde_json::Value;
use wildmatch::WildMatch;

use super::{Reading, Subject};
use crate::cluster::installation;
use crate::cluster::inventory::{Failure, Inventory, workload_resource};
use crate::input::manifest;
use crate::pod::{Workload, WorkloadKind, is_dns_label};
use crate::snapshot::{Kind, Snapshot};

/// Which namespaces to read. An empty one takes all.
pub struct NamespaceFilter<'a> {
    pub named: &'a [String],
    pub selector: Option<&'a str>,
    /// Names in which `*` matches any text.
    pub excluded: &'a [String],
}

pub struct ClusterReader {
    pub inventory: Inventory,
    namespaces: BTreeSet<String>,
    /// The namespaces were named, so each is asked for in turn.
    are_named: bool,
}

pub async fn find_installation(
    inventory: &Inventory,
    snapshot: &Snapshot,
    reading: &mut Reading,
) -> anyhow::Result<()> {
    match installation::find(inventory).await {
        Ok(installation) => snapshot.set_installation(installation),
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
    Ok(())
}

/// Replaces the snapshot, which must still be empty, by one with the server's configuration.
pub async fn adopt_config(
    inventory: &Inventory,
    snapshot: &mut Snapshot,
    reading: &mut Reading,
) -> anyhow::Result<()> {
    let installation = snapshot.installation();
    if !installation.is_present() {
        return Ok(());
    }
    match installation::config(&installation, inventory).await {
        Ok((name, text)) => {
            let config = manifest::configuration::of(manifest::single_in(&name, text.as_bytes())?)?;
            *snapshot = Snapshot::new(Arc::new(config), snapshot.release());
            snapshot.set_installation(installation);
        }
        Err(failure) => reading.warnings.push(format!(
            "cannot read plimsoll's ConfigMap ({failure}): the default configuration is \
             assumed; give the server's with --config"
        )),
    }
    Ok(())
}

impl ClusterReader {
    /// Fills the snapshot, with only the namespaces that were asked for, and reads no workload yet.
    pub async fn open(
        inventory: Inventory,
        filter: NamespaceFilter<'_>,
        snapshot: &Snapshot,
        reading: &mut Reading,
    ) -> anyhow::Result<Self> {
        reading.source.clone_from(&inventory.server);
        let mut reader = Self { inventory, namespaces: BTreeSet::new(), are_named: false };
        reader.select(filter, snapshot, reading).await?;
        reader.surroundings(snapshot, reading).await?;
        Ok(reader)
    }

    async fn select(
        &mut self,
        NamespaceFilter { named, selector, excluded }: NamespaceFilter<'_>,
        snapshot: &Snapshot,
        reading: &mut Reading,
    ) -> anyhow::Result<()> {
        let patterns: Vec<_> = excluded.iter().map(|it| WildMatch::new(it)).collect();
        let is_wanted = |name: &str| !patterns.iter().any(|it| it.matches(name));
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
            match listed.await {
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
            self.add_named(name, snapshot, reading).await?;
        }
        ensure!(!self.namespaces.is_empty(), "no namespace matches the filters");
        Ok(())
    }

    async fn add_named(
        &mut self,
        name: &str,
        snapshot: &Snapshot,
        reading: &mut Reading,
    ) -> anyhow::Result<()> {
        ensure!(is_dns_label(name), "{name:?} is not the name of a namespace");
        self.are_named = true;
        self.namespaces.insert(name.to_owned());
        match self.inventory.get(&Kind::Namespace.api_resource(), None, name).await {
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
    async fn surroundings(&self, snapshot: &Snapshot, reading: &mut Reading) -> anyhow::Result<()> {
        for (kind, loss) in [
            (Kind::Exemption, "pods are judged as if there were none"),
            (Kind::Node, "a pod's node is not taken as evidence of its OS"),
            (Kind::RuntimeClass, "a pod's RuntimeClass is not taken as evidence of its OS"),
        ] {
            let resource = kind.api_resource();
            let plural = &resource.plural;
            match self
                .inventory
                .list(&resource, None, None, |it| absorb(it, snapshot, reading))
                .await
            {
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

    pub async fn workloads(
        &self,
        reading: &mut Reading,
        visit: &mut impl FnMut(&Subject),
    ) -> anyhow::Result<()> {
        let mut refused = BTreeMap::<&str, Vec<&str>>::new();
        for kind in WorkloadKind::ALL {
            let mut list = async |namespace| {
                let take = |object: &Value| self.take(kind, object, reading, visit);
                match self.inventory.list(&workload_resource(kind), namespace, None, take).await {
                    Ok(()) => Ok(true),
                    Err(Failure::Forbidden) => Ok(false),
                    Err(failure) => bail!("cannot list {}: {failure}", kind.resource()),
                }
            };
            if !self.are_named && list(None).await? {
                continue;
            }
            for namespace in &self.namespaces {
                if !list(Some(namespace)).await? {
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
