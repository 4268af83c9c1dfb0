//! The pod itself.

use super::affinity::{Affinity, Toleration};
use super::{
    Container, ContainerKind, ContainerRef, List, Map, Named, Os, Present, Scope, SecurityContext,
    Text, Unreadable, Volume, view,
};

view! {
    pub struct Pod<'a> {
        "metadata" => metadata: Option<Metadata<'a>>,
        "spec" => spec: PodSpec<'a>,
    }

    pub struct Metadata<'a> {
        "name" => name: Text<'a>,
        "generateName" => generate_name: Text<'a>,
        "namespace" => namespace: Text<'a>,
        "uid" => uid: Text<'a>,
        "labels" => labels: Map<'a>,
        "annotations" => annotations: Option<Map<'a>>,
        "ownerReferences" => owners: List<Owner<'a>>,
    }

    pub struct Owner<'a> {
        "kind" => kind: Text<'a>,
        "name" => name: Text<'a>,
        "uid" => uid: Text<'a>,
        "controller" => controller: bool,
    }

    pub struct PodSpec<'a> {
        "initContainers" => init_containers: List<Container<'a>>,
        "containers" => containers: List<Container<'a>>,
        "ephemeralContainers" => ephemeral_containers: List<Container<'a>>,
        "volumes" => volumes: List<Volume<'a>>,
        "securityContext" => security_context: Option<Box<SecurityContext<'a>>>,
        "hostNetwork" => host_network: bool,
        "hostPID" => host_pid: bool,
        "hostIPC" => host_ipc: bool,
        "hostUsers" => host_users: Option<bool>,
        "shareProcessNamespace" => share_process_namespace: Option<bool>,
        "resources" => resources: Present,
        "dnsPolicy" => dns_policy: Text<'a>,
        "os" => os: Option<Named<'a>>,
        "nodeName" => node_name: Text<'a>,
        "nodeSelector" => node_selector: Option<Map<'a>>,
        "affinity" => affinity: Affinity<'a>,
        "tolerations" => tolerations: List<Toleration<'a>>,
        "runtimeClassName" => runtime_class: Text<'a>,
        "automountServiceAccountToken" => automount_token: Option<bool>,
        "serviceAccountName" => service_account_name: Text<'a>,
        "serviceAccount" => deprecated_service_account: Text<'a>,
    }
}

pub const APPARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";
pub const SECCOMP_POD_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub const SECCOMP_CONTAINER_ANNOTATION: &str = "container.seccomp.security.alpha.kubernetes.io/";

impl<'a> Metadata<'a> {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.text(key)
    }

    pub fn controller(&self) -> Option<&Owner<'a>> {
        self.owners.iter().find(|owner| owner.controller)
    }
}

impl<'a> Pod<'a> {
    pub fn name(&self) -> &str {
        self.metadata.as_ref().map_or("", |metadata| &metadata.name)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata.as_ref()?.labels.text(key)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.as_ref()?.annotation(key)
    }

    pub fn annotations(&self) -> impl Iterator<Item = (&str, &str)> {
        let metadata = self.metadata.iter();
        metadata.flat_map(|it| &it.annotations).flat_map(Map::pairs)
    }

    pub fn service_account(&self) -> &str {
        let spec = &self.spec;
        let names = [&spec.service_account_name, &spec.deprecated_service_account];
        let given = names.into_iter().find(|name| !name.is_empty());
        given.map_or("default", |name| name)
    }

    /// Init, regular, then ephemeral containers: the order of the built-in's messages.
    pub fn containers(&self) -> impl Iterator<Item = (ContainerRef, &Container<'a>)> {
        ContainerKind::ALL.into_iter().flat_map(move |kind| {
            let containers = self.containers_of(kind).iter().enumerate();
            containers.map(move |(index, container)| (ContainerRef { kind, index }, container))
        })
    }

    pub fn containers_of(&self, kind: ContainerKind) -> &[Container<'a>] {
        match kind {
            ContainerKind::Init => &self.spec.init_containers,
            ContainerKind::Regular => &self.spec.containers,
            ContainerKind::Ephemeral => &self.spec.ephemeral_containers,
        }
    }

    pub fn container(&self, at: ContainerRef) -> &Container<'a> {
        &self.containers_of(at.kind)[at.index]
    }

    pub fn container_mut(&mut self, at: ContainerRef) -> &mut Container<'a> {
        let containers = match at.kind {
            ContainerKind::Init => &mut self.spec.init_containers,
            ContainerKind::Regular => &mut self.spec.containers,
            ContainerKind::Ephemeral => &mut self.spec.ephemeral_containers,
        };
        &mut containers[at.index]
    }

    /// The ephemeral containers that `old` lacks. A new one is not always last, so go by name.
    pub fn added_since(&self, old: &Pod) -> Vec<ContainerRef> {
        let known = old.spec.ephemeral_containers.iter();
        let known: std::collections::HashSet<&str> = known.map(|it| &*it.name).collect();
        self.containers()
            .filter(|(at, container)| at.is_ephemeral() && !known.contains(&*container.name))
            .map(|(at, _)| at)
            .collect()
    }

    pub fn security(&self) -> &SecurityContext<'a> {
        SecurityContext::or_unset(&self.spec.security_context)
    }

    /// Where the security context of a container, or else of the pod, is kept.
    pub fn security_slot(&mut self, scope: Scope) -> &mut Option<Box<SecurityContext<'a>>> {
        match scope {
            Scope::Container(at) => &mut self.container_mut(at).security_context,
            _ => &mut self.spec.security_context,
        }
    }

    /// The pod's security context, then each container's.
    pub fn security_contexts(&self) -> impl Iterator<Item = (Scope, &SecurityContext<'a>)> {
        let containers = self.containers();
        let containers = containers.map(|(at, it)| (Scope::Container(at), it.security()));
        std::iter::once((Scope::Spec, self.security())).chain(containers)
    }

    /// A setting as a container gets it: its own, else the pod's.
    pub fn effective<'s, T>(
        &'s self,
        container: &'s Container<'a>,
        setting: impl Fn(&'s SecurityContext<'a>) -> Option<T>,
    ) -> Option<T> {
        setting(container.security()).or_else(|| setting(self.security()))
    }

    pub fn uid_of(&self, container: &Container<'a>) -> Option<i64> {
        self.effective(container, |security| security.run_as_user)
    }

    pub fn demands_non_root(&self, container: &Container<'a>) -> bool {
        self.effective(container, |security| security.run_as_non_root) == Some(true)
    }

    /// Whether the container cannot be root, whatever its image says.
    pub fn is_non_root(&self, container: &Container<'a>) -> bool {
        match self.uid_of(container) {
            Some(uid) => uid != 0,
            None => self.demands_non_root(container),
        }
    }

    /// The UID that all containers had when the pod started; the kubelet gives it the tokens.
    pub fn common_uid(&self) -> Option<i64> {
        let containers = self.containers().filter(|(at, _)| !at.is_ephemeral());
        let mut uids = containers.map(|(_, container)| self.uid_of(container));
        let first = uids.next()??;
        uids.all(|uid| uid == Some(first)).then_some(first)
    }

    pub fn declared_os(&self) -> Option<Os> {
        Os::parse(&self.spec.os.as_ref()?.name)
    }

    pub fn has_user_namespace(&self) -> bool {
        self.spec.host_users == Some(false)
    }

    pub fn is_host_process(&self) -> bool {
        self.security_contexts().any(|(_, it)| it.is_host_process())
    }

    /// Refuses what cannot be a pod, so that an empty object never passes for a harmless one.
    pub fn require_containers(&self) -> Result<(), Unreadable> {
        if self.spec.containers.is_empty() {
            return Err(Unreadable::at(Scope::Spec.field("containers"), "a pod needs a container"));
        }
        // Findings repeat their container's name. A file's may be longer for a placeholder in it.
        match self.containers().find(|(_, it)| !(1..=253).contains(&it.name.len())) {
            Some((at, it)) if it.name.is_empty() => {
                Err(Unreadable::at(at.field("name"), "a container needs a name"))
            }
            Some((at, _)) => {
                Err(Unreadable::at(at.field("name"), "must be no more than 63 characters"))
            }
            None => Ok(()),
        }
    }
}
