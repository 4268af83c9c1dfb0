//! The exemption that lets someone run `kubectl debug`.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::checks::Control;
use crate::checks::baseline::{capabilities, privileged, seccomp};
use crate::checks::restricted::{capabilities as drop, privilege_escalation, run_as_non_root};
use crate::exemption::spec::{Allow, Match};
use crate::exemption::{Exemption, Spec};
use crate::pod::Unreadable;

/// A user or a group.
#[derive(Hash)]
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
        paperwork: Spec,
    ) -> Result<Exemption, Unreadable> {
        let names = |is_wanted: bool| is_wanted.then(|| vec![self.name.clone()]);
        let scope = Match {
            namespaces: Some(vec![namespace.to_owned()]),
            users: names(!self.is_group),
            groups: names(self.is_group),
            ..Match::default()
        };
        let name = format!("debug.{namespace}.{}.{}", profile.name(), self.slug());
        Exemption::new(name, Spec { scope, allow: profile.entries(), ..paperwork })
    }

    /// A part of an object's name. The digest keeps `a.b` from replacing the grant of `a-b`.
    fn slug(&self) -> String {
        let words =
            self.name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let words: String = words.flat_map(|it| it.chars().chain(['-'])).take(48).collect();
        let mut digest = DefaultHasher::new();
        self.hash(&mut digest);
        format!("{}{:08x}", words.to_ascii_lowercase(), digest.finish() as u32)
    }
}

/// A value of kubectl's `--profile`. Its `restricted` is not here, as every level allows that one.
#[derive(Clone, Copy, Debug)]
pub enum Profile {
    Legacy,
    Baseline,
    General,
    Netadmin,
    Sysadmin,
}

impl Profile {
    const ALL: [Self; 5] =
        [Self::Legacy, Self::Baseline, Self::General, Self::Netadmin, Self::Sysadmin];

    pub fn name(self) -> &'static str {
        ["legacy", "baseline", "general", "netadmin", "sysadmin"][self as usize]
    }

    /// Enough at any level. None of the profiles hardens its container, and a tool that is given a
    /// capability has it only as root.
    fn entries(self) -> Vec<Allow> {
        let entry = |control: &Control, values: &[&str]| Allow {
            control: control.name.to_owned(),
            values: (!values.is_empty())
                .then(|| values.iter().map(|it| (*it).to_owned()).collect()),
            ephemeral_only: true,
            ..Allow::default()
        };
        let own = match self {
            Self::Legacy | Self::Baseline => None,
            Self::General => Some(entry(&capabilities::CONTROL, &["SYS_PTRACE"])),
            Self::Netadmin => Some(entry(&capabilities::CONTROL, &["NET_ADMIN", "NET_RAW"])),
            Self::Sysadmin => Some(entry(&privileged::CONTROL, &[])),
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
