//! Narrow exemptions: which findings they excuse, and why one nearly did.

mod breaches;
mod breadth;
mod entry;
mod matching;
mod pins;
mod requester;
mod shadow;
pub mod spec;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

pub use entry::Entry;
pub use matching::fit::needing_pins;
pub use matching::hint::{Cause, Hint};
pub use matching::index::Exemptions;
pub use matching::matcher::{Grant, Matcher, Ruling, distinct};
pub use matching::reliance::Reliance;
pub use pins::credentials::find_uuid;
pub use pins::departure::{READ_ONLY_VOLUMES, Volumes};
pub use pins::pinning::Unpinnable;
pub use pins::program::Program;
pub use requester::Requester;
pub use shadow::Shadow;
pub use spec::Spec;
pub use spec::value::can_name;

use crate::checks::Control;
use crate::pod::{Unreadable, is_dns_subdomain};
use crate::standard::Namespace;

pub const GROUP: &str = "plimsoll.dev";
pub const VERSION: &str = "v1";
pub const KIND: &str = "PodSecurityExemption";
pub const RESOURCE: &str = "podsecurityexemptions";

const ROOT_KEYS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];

/// How long before its expiry each use of an exemption warns.
pub const NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);

/// An exemption that is known to be able to work.
#[derive(Debug)]
pub struct Exemption {
    pub name: String,
    /// Empty for one that was read from a file.
    pub uid: String,
    pub spec: Spec,
    /// The control of each `allow` entry.
    controls: Vec<&'static Control>,
}

impl Exemption {
    pub fn from_value(object: &Value) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Object {
            spec: Spec,
        }
        let mut keys = object.as_object().into_iter().flat_map(|it| it.keys());
        // It may be a key of `spec` that lost its indentation.
        if let Some(key) = keys.find(|key| !ROOT_KEYS.contains(&key.as_str())) {
            return Err(Unreadable::at(key, "unknown field; does it belong under spec?"));
        }
        let Object { spec } = Unreadable::read(object)?;
        let metadata = |key| object["metadata"][key].as_str().unwrap_or_default().to_owned();
        let name = metadata("name");
        if name.is_empty() {
            return Err(Unreadable::at("metadata.name", "is missing; an exemption needs a name"));
        }
        if !is_dns_subdomain(&name) {
            let cause = "takes at most 253 lower-case letters, digits, `-` and `.`";
            return Err(Unreadable::at("metadata.name", cause));
        }
        Ok(Self { uid: metadata("uid"), ..Self::new(name, spec)? })
    }

    pub fn new(name: String, spec: Spec) -> Result<Self, Unreadable> {
        let controls = spec::validate::validate(&spec)?;
        Ok(Self { name, uid: String::new(), spec, controls })
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let entries = self.spec.allow.iter().zip(&self.controls);
        entries.map(|(allow, control)| Entry { control, allow })
    }

    pub fn is_expired(&self, now: Timestamp) -> bool {
        self.spec.expires.is_some_and(|expires| now >= expires)
    }

    /// The expiry, if it is less than 14 days ahead.
    pub fn expires_soon(&self, now: Timestamp) -> Option<Timestamp> {
        self.spec.expires.filter(|expires| now < *expires && expires.duration_since(now) <= NOTICE)
    }

    pub fn matches_namespace(&self, namespace: &Namespace) -> bool {
        let scope = &self.spec.scope;
        let selector = scope.namespace_selector.as_ref();
        is_listed(&scope.namespaces, &namespace.name)
            && selector.is_none_or(|it| it.matches(|key| namespace.labels.get(key)))
    }

    fn is_for_account(&self, account: &str) -> bool {
        is_listed(&self.spec.scope.service_accounts, account)
    }

    /// Whether it is only for the requests of some users or groups.
    pub fn is_personal(&self) -> bool {
        self.spec.scope.users.is_some() || self.spec.scope.groups.is_some()
    }

    pub fn is_for(&self, requester: Requester) -> bool {
        let has = |list: &Option<Vec<String>>, name: &str| list.is_some() && is_listed(list, name);
        let spec::Match { users, groups, .. } = &self.spec.scope;
        match requester {
            _ if !self.is_personal() => true,
            Requester::User { name, groups: own } => {
                has(users, name) || own.iter().any(|group| has(groups, group))
            }
            Requester::Controller => false,
            Requester::Forgotten => true,
        }
    }
}

/// A list that is left out holds everything.
fn is_listed(list: &Option<Vec<String>>, name: &str) -> bool {
    list.as_ref().is_none_or(|list| list.iter().any(|it| it == name))
}
