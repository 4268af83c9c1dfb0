//! The tokens that nodes and node agents may ask for: only those of pods on their own node.

use std::collections::HashSet;

use crate::config::Tokens;
use crate::pod::{List, Pod, Text, Volume, view};

view! {
    pub struct TokenRequest<'a> {
        "spec" => spec: Option<TokenSpec<'a>>,
    }

    pub struct TokenSpec<'a> {
        "audiences" => audiences: List<Text<'a>>,
        "boundObjectRef" => bound: Option<Binding<'a>>,
    }

    pub struct Binding<'a> {
        "apiVersion" => api_version: Text<'a>,
        "kind" => kind: Text<'a>,
        "name" => name: Text<'a>,
        "uid" => uid: Text<'a>,
    }
}

/// What [`Broken::rule`] can give.
pub const RULES: [&str; 8] = [
    "callerNode",
    "boundToPod",
    "podUID",
    "podExists",
    "sameNode",
    "sameServiceAccount",
    "requireMounted",
    "restrictAudiences",
];

/// A broken rule. None tells the caller anything about another node's pod.
#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("the caller's credential names no node; an agent must call with its pod-bound token")]
    CallerNode,
    #[error("the token is not bound to a pod")]
    Unbound,
    #[error("the token is bound to {0:?}, not to a v1 Pod")]
    BoundToOther(String),
    #[error("the binding has no pod name")]
    NoName,
    #[error("the binding has no pod uid")]
    NoUid,
    #[error("the bound pod does not exist")]
    NoPod,
    #[error("the uid in the binding is not the bound pod's")]
    OtherUid,
    /// Either of the last two, for a caller who must not learn which pods exist.
    #[error("no pod has both the name and the uid in the binding")]
    NoSuchPod,
    #[error("the bound pod is not on the caller's node")]
    OtherNode,
    #[error("the bound pod runs as another service account")]
    OtherAccount,
    #[error("the bound pod mounts no token and no CSI volume")]
    NotMounted,
    #[error("the bound pod has no use for audience {0:?}")]
    Audience(String),
}

impl Broken {
    pub fn rule(&self) -> &'static str {
        match self {
            Self::CallerNode => "callerNode",
            Self::Unbound | Self::BoundToOther(_) | Self::NoName => "boundToPod",
            Self::NoUid | Self::OtherUid => "podUID",
            Self::NoPod => "podExists",
            Self::NoSuchPod => "podExists or podUID",
            Self::OtherNode => "sameNode",
            Self::OtherAccount => "sameServiceAccount",
            Self::NotMounted => "requireMounted",
            Self::Audience(_) => "restrictAudiences",
        }
    }
}

/// A node or a listed agent.
pub struct Caller<'a> {
    node: Option<&'a str>,
}

impl<'a> Caller<'a> {
    /// `None` for everyone else: every pod's token names a node, and controllers ask for unbound ones.
    pub fn identify(
        username: &'a str,
        groups: &List<Text>,
        credential_node: Option<&'a str>,
        config: &Tokens,
    ) -> Option<Self> {
        let node = match username.strip_prefix("system:node:") {
            Some(node) if groups.has("system:nodes") => Some(node),
            _ if config.agents.iter().any(|agent| agent == username) => credential_node,
            _ => return None,
        };
        Some(Self { node: node.filter(|node| !node.is_empty()) })
    }

    /// The rules that need no pod.
    pub fn binding<'s>(&self, spec: &'s TokenSpec<'s>) -> Result<&'s Binding<'s>, Broken> {
        self.node.ok_or(Broken::CallerNode)?;
        match spec.bound.as_ref().ok_or(Broken::Unbound)? {
            bound if bound.api_version != "v1" || bound.kind != "Pod" => Err(Broken::BoundToOther(
                format!("{} {}", bound.api_version, bound.kind).trim().to_owned(),
            )),
            bound if bound.name.is_empty() => Err(Broken::NoName),
            bound if bound.uid.is_empty() => Err(Broken::NoUid),
            bound => Ok(bound),
        }
    }

    pub fn check_pod(&self, binding: &Binding, account: &str, pod: &Pod) -> Result<(), Broken> {
        if pod.metadata.as_ref().is_none_or(|metadata| metadata.uid != binding.uid) {
            Err(Broken::OtherUid)
        } else if self.node != Some(&pod.spec.node_name) {
            Err(Broken::OtherNode)
        } else if pod.service_account() != account {
            Err(Broken::OtherAccount)
        } else {
            Ok(())
        }
    }
}

/// The volumes that the kubelet sets up: those that some container uses.
pub fn used_volumes<'p>(pod: &'p Pod<'p>) -> impl Iterator<Item = &'p Volume<'p>> {
    let used = pod.containers().flat_map(|(_, it)| {
        it.mounts
            .iter()
            .map(|mount| &*mount.name)
            .chain(it.devices.iter().map(|device| &*device.name))
    });
    let used: HashSet<&str> = used.collect();
    pod.spec.volumes.iter().filter(move |volume| used.contains(&*volume.name))
}

pub fn mounts_token(pod: &Pod) -> bool {
    used_volumes(pod).any(|volume| volume.tokens().next().is_some())
}

/// The audiences that neither the configuration nor the pod's projected tokens name.
pub fn unexplained_audiences<'s>(spec: &'s TokenSpec, pod: &Pod, config: &Tokens) -> Vec<&'s str> {
    let projected = pod.spec.volumes.iter().flat_map(Volume::tokens).map(|token| &*token.audience);
    let known: HashSet<&str> =
        projected.chain(config.audiences.iter().map(String::as_str)).collect();
    spec.audiences.iter().map(|audience| &**audience).filter(|it| !known.contains(it)).collect()
}
