//! The exemption that lets someone run `kubectl debug`.

use siphasher::sip::SipHasher13;

use crate::checks::Control;
use crate::checks::baseline::{
    capabilities, host_namespaces, host_path_volumes, privileged, seccomp,
};
use crate::checks::hardened::{control_plane, default_token, read_only_root, root_group};
use crate::checks::restricted::{capabilities as drop, privilege_escalation, run_as_non_root};
use crate::exemption::spec::{Allow, Match};
use crate::exemption::{Exemption, Spec};
use crate::pod::Unreadable;

/// What kubectl calls the container of the pod that it makes to debug a node.
pub const NODE_CONTAINER: &str = "debugger";

/// A user or a group.
pub struct Debugger {
    pub name: String,
    pub is_group: bool,
}

impl Debugger {
    /// The same grant gets the same name, so applying it again prolongs it.
    pub fn exemption(
        &self,
        namespace: &str,
        profile: Profile,
        terms: Spec,
    ) -> Result<Exemption, Unreadable> {
        let names = |is_wanted: bool| is_wanted.then(|| vec![self.name.clone()]);
        let scope = Match {
            namespaces: Some(vec![namespace.to_owned()]),
            users: names(!self.is_group),
            groups: names(self.is_group),
            ..Match::default()
        };
        let name = format!("debug.{namespace}.{}.{}", profile.name(), self.slug());
        Exemption::new(name, Spec { scope, allow: profile.entries(), ..terms })
    }

    /// A part of an object's name. The digest keeps `a.b` from replacing the grant of `a-b`.
    fn slug(&self) -> String {
        let words =
            self.name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let words: String = words.flat_map(|it| it.chars().chain(['-'])).take(48).collect();
        // Stored grants have these names, so neither the bytes nor the function may change.
        let identity = [self.name.as_bytes(), &[0xff, self.is_group.into()]].concat();
        let digest = SipHasher13::new().hash(&identity) as u32;
        format!("{}{digest:08x}", words.to_ascii_lowercase())
    }
}

/// A value of kubectl's `--profile`. Its `restricted` is not here, as every level allows that one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    Legacy,
    Baseline,
    General,
    Netadmin,
    Sysadmin,
    /// Not one of kubectl's: it stands for `kubectl debug node/NAME`, with any of them.
    Node,
}

impl Profile {
    const ALL: [Self; 6] =
        [Self::Legacy, Self::Baseline, Self::General, Self::Netadmin, Self::Sysadmin, Self::Node];

    pub fn name(self) -> &'static str {
        ["legacy", "baseline", "general", "netadmin", "sysadmin", "node"][self as usize]
    }

    /// Enough at any level, for an image that the level allows. None of the profiles hardens its
    /// container, and a tool that is given a capability has it only as root.
    fn entries(self) -> Vec<Allow> {
        let is_node = self == Self::Node;
        let entry = |control: &Control, values: &[&str]| Allow {
            control: control.name.to_owned(),
            values: (!values.is_empty())
                .then(|| values.iter().map(|it| (*it).to_owned()).collect()),
            containers: is_node.then(|| vec![NODE_CONTAINER.to_owned()]),
            ephemeral_only: !is_node,
            ..Allow::default()
        };
        let network = entry(&capabilities::CONTROL, &["NET_ADMIN", "NET_RAW"]);
        let own = match self {
            Self::Legacy | Self::Baseline => vec![],
            Self::General => vec![entry(&capabilities::CONTROL, &["SYS_PTRACE"])],
            Self::Netadmin => vec![network],
            Self::Sysadmin => vec![entry(&privileged::CONTROL, &[])],
            Self::Node => vec![
                entry(&host_namespaces::CONTROL, &["hostIPC", "hostNetwork", "hostPID"]),
                entry(&host_path_volumes::CONTROL, &["/"]),
                entry(&privileged::CONTROL, &[]),
                network,
                entry(&control_plane::CONTROL, &[]),
                entry(&default_token::CONTROL, &[]),
                entry(&read_only_root::CONTROL, &[]),
                entry(&root_group::CONTROL, &[]),
            ],
        };
        let unhardened = [
            entry(&privilege_escalation::CONTROL, &[]),
            entry(&drop::CONTROL, &[]),
            entry(&run_as_non_root::CONTROL, &[]),
            entry(&seccomp::CONTROL, &["unset"]),
        ];
        own.into_iter().chain(unhardened).collect()
    }
}

impl std::str::FromStr for Profile {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|it| it.name() == name).ok_or_else(|| match name {
            "restricted" => "every level allows this profile, so it needs no exemption".to_owned(),
            _ => format!("must be one of {}", Self::ALL.map(Self::name).join(", ")),
        })
    }
}
