//! What verdicts need to know of a cluster, in memory. Watches or manifests fill it.

mod installation;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use arc_swap::ArcSwapOption;
use parking_lot::{Mutex, RwLock};
use serde_json::Value;

pub use installation::Installation;

use crate::cel::Table;
use crate::config::Config;
use crate::exemption::{self, Exemption, Exemptions};
use crate::pod::{List, Map, Metadata, Node, Os, Pod, Taint, Topology, Unreadable, view};
use crate::standard::{Namespace, Release};

/// The kinds of object that a snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Namespace,
    Node,
    RuntimeClass,
    Exemption,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Namespace, Self::Node, Self::RuntimeClass, Self::Exemption];

    /// API group, kind and resource. All are at version `v1`.
    pub fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Namespace => ("", "Namespace", "namespaces"),
            Self::Node => ("", "Node", "nodes"),
            Self::RuntimeClass => ("node.k8s.io", "RuntimeClass", "runtimeclasses"),
            Self::Exemption => (exemption::GROUP, exemption::KIND, exemption::RESOURCE),
        }
    }

    pub fn of(object: &Value) -> Option<Self> {
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        Self::ALL
            .into_iter()
            .find(|kind| kind.names().0 == group && object["kind"] == kind.names().1)
    }
}

view! {
    pub struct Labelled<'a> {
        "metadata" => metadata: Metadata<'a>,
        "spec" => spec: NodeSpec,
        "scheduling" => scheduling: Scheduling<'a>,
    }

    pub struct NodeSpec {
        "taints" => taints: List<Taint>,
    }

    pub struct Scheduling<'a> {
        "nodeSelector" => node_selector: Map<'a>,
    }
}

pub struct Snapshot {
    config: Arc<Config>,
    release: AtomicI64,
    revision: AtomicU64,
    installation: RwLock<Installation>,
    namespaces: RwLock<HashMap<String, Arc<Namespace>>>,
    nodes: RwLock<HashMap<String, Option<Os>>>,
    /// Only these need their labels and taints kept.
    windows_nodes: RwLock<BTreeMap<String, Arc<Node>>>,
    runtime_classes: RwLock<HashMap<String, Os>>,
    /// `None` for one that cannot be read.
    exemptions: RwLock<HashMap<String, Option<Arc<Exemption>>>>,
    /// Built on first use after a change, so that loading many exemptions stays linear.
    index: ArcSwapOption<Exemptions>,
    /// With the index that it was made from.
    table: Mutex<Option<(Arc<Exemptions>, Arc<Table>)>>,
}

impl Snapshot {
    pub fn new(config: Arc<Config>, release: Release) -> Self {
        Self {
            config,
            release: AtomicI64::new(release.0),
            revision: AtomicU64::new(0),
            installation: RwLock::default(),
            namespaces: RwLock::default(),
            nodes: RwLock::default(),
            windows_nodes: RwLock::default(),
            runtime_classes: RwLock::default(),
            exemptions: RwLock::default(),
            index: ArcSwapOption::empty(),
            table: Mutex::default(),
        }
    }

    /// A copy that can be added to by itself.
    pub fn fork(&self) -> Self {
        Self {
            installation: self.installation().into(),
            namespaces: self.namespaces.read().clone().into(),
            nodes: self.nodes.read().clone().into(),
            windows_nodes: self.windows_nodes.read().clone().into(),
            runtime_classes: self.runtime_classes.read().clone().into(),
            exemptions: self.exemptions.read().clone().into(),
            ..Self::new(self.config.clone(), self.release())
        }
    }

    pub fn shared_config(&self) -> Arc<Config> {
        self.config.clone()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn release(&self) -> Release {
        Release(self.release.load(Ordering::Relaxed))
    }

    pub fn set_release(&self, release: Release) {
        self.release.store(release.0, Ordering::Relaxed);
    }

    /// Changes when a watch brings other exemptions, or other labels of a namespace.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    fn revise(&self) {
        self.revision.fetch_add(1, Ordering::Release);
    }

    pub fn installation(&self) -> Installation {
        self.installation.read().clone()
    }

    pub fn set_installation(&self, installation: Installation) {
        for namespace in self.namespaces.write().values_mut() {
            Arc::make_mut(namespace).is_excluded = installation.excludes(namespace);
        }
        *self.installation.write() = installation;
    }

    /// The one place that says whether plimsoll reviews a namespace.
    pub fn namespace_with<'a>(
        &self,
        name: &'a str,
        labels: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Namespace {
        let namespace = self.config.namespace(name, labels);
        Namespace { is_excluded: self.installation.read().excludes(&namespace), ..namespace }
    }

    /// Takes in a Namespace, Node, RuntimeClass, exemption or webhook configuration, and passes
    /// over anything else.
    pub fn absorb(&self, object: &Value) -> Result<(), Unreadable> {
        let Some(kind) = Kind::of(object) else {
            if object["kind"] == Installation::KIND {
                let mut installation = self.installation();
                installation.note(object);
                self.set_installation(installation);
            }
            return Ok(());
        };
        match kind {
            Kind::Namespace => self.relabel(self.read_namespace(object)?),
            _ => self.apply(kind, object)?,
        }
        Ok(())
    }

    /// As in a cluster, a second manifest of a Namespace leaves it the labels that it does not name.
    pub fn relabel(&self, later: Namespace) {
        let earlier = self.namespace_or_default(&later.name);
        let kept = earlier.labels.pairs().filter(|(key, _)| later.labels.get(key).is_none());
        let both = self.namespace_with(&later.name, kept.chain(later.labels.pairs()));
        self.namespaces.write().insert(later.name.clone(), Arc::new(both));
    }

    /// Takes in the other's namespaces and exemptions, as if they were applied here.
    pub fn overlay(&self, other: &Self) {
        for namespace in other.namespaces() {
            self.relabel(Arc::unwrap_or_clone(namespace));
        }
        let mut exemptions = self.exemptions.write();
        exemptions.extend(other.exemptions.read().clone());
        self.index.store(None);
    }

    pub fn apply(&self, kind: Kind, object: &Value) -> Result<(), Unreadable> {
        let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        match kind {
            Kind::Namespace => {
                let namespace = Arc::new(self.read_namespace(object)?);
                let old = self.namespaces.write().insert(name, namespace.clone());
                if old.is_none_or(|old| old.labels != namespace.labels) {
                    self.revise();
                }
            }
            Kind::Node => {
                let Labelled { metadata, spec, .. } = Unreadable::read(object)?;
                let os = Os::from_labels(|key| metadata.labels.text(key));
                if os == Some(Os::Windows) {
                    let node =
                        Node { labels: metadata.labels.pairs().collect(), taints: spec.taints.0 };
                    self.windows_nodes.write().insert(name.clone(), node.into());
                } else {
                    self.windows_nodes.write().remove(&name);
                }
                self.nodes.write().insert(name, os);
            }
            Kind::RuntimeClass => {
                let Labelled { scheduling, .. } = Unreadable::read(object)?;
                match Os::from_labels(|key| scheduling.node_selector.text(key)) {
                    Some(os) => self.runtime_classes.write().insert(name, os),
                    None => self.runtime_classes.write().remove(&name),
                };
            }
            Kind::Exemption => {
                // One that has become unreadable must stop granting what it did.
                let read = Exemption::from_value(object).map(Arc::new);
                let mut exemptions = self.exemptions.write();
                exemptions.insert(name, read.as_ref().ok().cloned());
                self.index.store(None);
                self.revise();
                read?;
            }
        }
        Ok(())
    }

    /// Forgets the objects of a kind that `keep` rejects.
    pub fn retain(&self, kind: Kind, keep: impl Fn(&str) -> bool) {
        match kind {
            Kind::Namespace => {
                self.namespaces.write().retain(|name, _| keep(name));
                self.revise();
            }
            Kind::RuntimeClass => self.runtime_classes.write().retain(|name, _| keep(name)),
            Kind::Node => {
                self.nodes.write().retain(|name, _| keep(name));
                self.windows_nodes.write().retain(|name, _| keep(name));
            }
            Kind::Exemption => {
                let mut exemptions = self.exemptions.write();
                if exemptions.extract_if(|name, _| !keep(name)).count() > 0 {
                    self.index.store(None);
                    self.revise();
                }
            }
        }
    }

    pub fn read_namespace(&self, object: &Value) -> Result<Namespace, Unreadable> {
        let Labelled { metadata, .. } = Unreadable::read(object)?;
        Ok(self.namespace_with(&metadata.name, metadata.labels.pairs()))
    }

    /// In a live cluster, `None` may only mean that the watch has not caught up.
    pub fn namespace(&self, name: &str) -> Option<Arc<Namespace>> {
        self.namespaces.read().get(name).cloned()
    }

    /// For manifests, among which a missing namespace takes the configured defaults.
    pub fn namespace_or_default(&self, name: &str) -> Arc<Namespace> {
        self.namespace(name).unwrap_or_else(|| Arc::new(self.namespace_with(name, [])))
    }

    /// In no order.
    pub fn namespaces(&self) -> Vec<Arc<Namespace>> {
        self.namespaces.read().values().cloned().collect()
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.read().contains_key(name)
    }

    pub fn exemptions(&self) -> Arc<Exemptions> {
        self.index.load_full().unwrap_or_else(|| {
            // Stored under the lock, so that no change can slip in between.
            let exemptions = self.exemptions.read();
            let index: Arc<Exemptions> = Arc::new(exemptions.values().flatten().cloned().collect());
            self.index.store(Some(index.clone()));
            index
        })
    }

    /// The exemptions as the standby policy has them.
    pub fn standby_table(&self) -> Arc<Table> {
        let (index, mut made) = (self.exemptions(), self.table.lock());
        made.take_if(|(source, _)| !Arc::ptr_eq(source, &index));
        made.get_or_insert_with(|| (index.clone(), Arc::new(Table::of(index.iter())))).1.clone()
    }

    /// Unreadable ones too.
    pub fn exemption_names(&self) -> Vec<String> {
        self.exemptions.read().keys().cloned().collect()
    }

    pub fn unreadable_exemptions(&self) -> usize {
        self.exemptions.read().values().filter(|it| it.is_none()).count()
    }
}

impl Topology for Snapshot {
    fn node_os(&self, node: &str) -> Option<Os> {
        *self.nodes.read().get(node)?
    }

    fn runtime_class_os(&self, class: &str) -> Option<Os> {
        self.runtime_classes.read().get(class).copied()
    }

    fn has_node_with(&self, os: Os) -> bool {
        let windows = self.windows_nodes.read().len();
        match os {
            Os::Windows => windows > 0,
            Os::Linux => self.nodes.read().len() > windows,
        }
    }

    fn windows_node_for(&self, pod: &Pod) -> Option<String> {
        pod.first_fit(self.windows_nodes.read().iter().map(|(name, node)| (name, &**node))).cloned()
    }
}
