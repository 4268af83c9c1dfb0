//! Narrow exemptions: which findings they excuse, and why one nearly did.

mod entry;
mod index;
mod miss;
mod shadow;
pub mod spec;
mod validate;
mod value;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

pub use entry::Entry;
pub use index::Exemptions;
pub use miss::near_misses;
pub use shadow::Shadow;
pub use spec::Spec;
pub use value::can_name;

use crate::checks::{Control, Finding};
use crate::pod::{Pod, Unreadable};
use crate::standard::Namespace;
use miss::Miss;

pub const GROUP: &str = "plimsoll.dev";
pub const VERSION: &str = "v1";
pub const KIND: &str = "PodSecurityExemption";
pub const RESOURCE: &str = "podsecurityexemptions";
pub const CRD: &str = include_str!("crd.yaml");

/// How long before its expiry each use of an exemption warns.
const NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);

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
        let Object { spec } = Unreadable::read(object)?;
        let metadata = |key| object["metadata"][key].as_str().unwrap_or_default().to_owned();
        Ok(Self { uid: metadata("uid"), ..Self::new(metadata("name"), spec)? })
    }

    pub fn new(name: String, spec: Spec) -> Result<Self, Unreadable> {
        let controls = validate::validate(&spec)?;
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

    /// Whether it is in force for this pod of a namespace that it matches.
    pub fn applies_to(&self, pod: &Pod, now: Timestamp) -> bool {
        self.misses(pod, now).next().is_none()
    }

    /// Whether some entry allows the finding, given that the exemption applies to the pod.
    pub fn allows(&self, pod: &Pod, finding: &Finding) -> bool {
        self.entries().any(|entry| entry.allows(pod, finding))
    }

    fn misses<'a>(&self, pod: &'a Pod, now: Timestamp) -> impl Iterator<Item = Miss<'a>> {
        let (scope, account) = (&self.spec.scope, pod.service_account());
        let selector = scope.pod_selector.as_ref();
        let misses = [
            self.spec.expires.filter(|_| self.is_expired(now)).map(Miss::Expired),
            (!is_listed(&scope.service_accounts, account)).then_some(Miss::ServiceAccount(account)),
            selector.filter(|it| !it.matches(|key| pod.label(key))).map(|_| Miss::PodSelector),
        ];
        misses.into_iter().flatten()
    }
}

/// A list that is left out holds everything.
fn is_listed(list: &Option<Vec<String>>, name: &str) -> bool {
    list.as_ref().is_none_or(|list| list.iter().any(|it| it == name))
}
