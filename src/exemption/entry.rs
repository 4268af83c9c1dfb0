//! One `allow` entry, held against a finding and its value.

use super::spec::Allow;
use super::spec::value::Given;
use crate::checks::{Control, Finding, Severity};
use crate::pod::Pod;

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub control: &'static Control,
    pub allow: &'a Allow,
}

impl<'a> Entry<'a> {
    /// Our own errors mean that the kubelet would refuse the pod, which nobody can excuse.
    pub(super) fn is_about(self, finding: &Finding) -> bool {
        let is_fatal = finding.control.level.is_none() && finding.severity == Severity::Error;
        self.control == finding.control && !is_fatal && !finding.is_overflow
    }

    /// Its values that name the given one; or one `None`, if it allows every value.
    pub(super) fn naming(self, given: &Given) -> impl Iterator<Item = Option<&'a str>> {
        let Allow { values, read_only, .. } = self.allow;
        // Below a writable path, a symlink could be planted to lead anywhere.
        let naming = values.iter().flatten().filter(|it| given.is_named_by(it, *read_only));
        naming.map(|it| Some(&**it)).chain(values.is_none().then_some(None))
    }

    pub fn names(self, finding: &Finding, pod: &Pod) -> bool {
        self.naming(&Given::of(finding, pod)).next().is_some()
    }

    pub(super) fn is_narrowed(self) -> bool {
        self.allow.containers.is_some() || self.allow.images.is_some()
    }
}
