//! One `allow` entry, held against one finding.

use super::miss::Miss;
use super::spec::Allow;
use super::{is_listed, value};
use crate::checks::{Control, Finding, Severity, Values};
use crate::pod::{Container, Os, Pod};

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub control: &'static Control,
    pub allow: &'a Allow,
}

impl Entry<'_> {
    pub fn allows(self, pod: &Pod, finding: &Finding) -> bool {
        self.is_about(finding) && self.miss(pod, finding).is_none()
    }

    /// Whether `containers` and `images` leave it any container of the pod.
    pub fn reaches(self, pod: &Pod) -> bool {
        pod.containers().any(|(_, container)| self.miss_of(container).is_none())
    }

    /// Our own errors mean that the kubelet would refuse the pod, which nobody can excuse.
    pub(super) fn is_about(self, finding: &Finding) -> bool {
        let is_fatal = finding.control.level.is_none() && finding.severity == Severity::Error;
        self.control == finding.control && !is_fatal
    }

    /// Whether one of this entry's `values` names the finding's.
    pub fn value_matches(self, allowed: &str, pod: &Pod, finding: &Finding) -> bool {
        let given = finding.value.as_deref().unwrap_or_default();
        match self.control.values {
            Values::Ports => value::port_matches(allowed, given),
            Values::HostPaths => {
                // Below a writable path, a symlink could be planted to lead anywhere.
                let is_windows = pod.declared_os() == Some(Os::Windows);
                value::path_matches(allowed, given, self.allow.read_only, is_windows)
            }
            _ => allowed == given,
        }
    }

    /// Why the entry does not allow a finding of its control.
    pub(super) fn miss<'a>(self, pod: &'a Pod<'a>, finding: &'a Finding<'a>) -> Option<Miss<'a>> {
        let (allow, control) = (self.allow, self.control.name);
        let values = allow.values.as_ref();
        if values.is_some_and(|all| !all.iter().any(|it| self.value_matches(it, pod, finding))) {
            return Some(Miss::Value(control, finding.value.as_deref().unwrap_or_default()));
        }
        if allow.read_only && !finding.is_read_only(pod) {
            return Some(Miss::Writable(finding.value.as_deref().unwrap_or_default()));
        }
        if !allow.ephemeral && finding.container().is_some_and(|at| at.is_ephemeral()) {
            return Some(Miss::Ephemeral(control));
        }
        if allow.containers.is_none() && allow.images.is_none() {
            return None;
        }
        let reached = finding.reached(pod);
        if reached.is_empty() {
            // It gives nothing to any container, but a narrowed entry is still not for every pod.
            let misses = pod.containers().map(|(_, container)| self.miss_of(container));
            return misses.collect::<Option<Vec<_>>>()?.pop();
        }
        reached.into_iter().find_map(|container| self.miss_of(container))
    }

    fn miss_of<'a>(self, container: &'a Container<'a>) -> Option<Miss<'a>> {
        let is_allowed = |images: &Vec<String>| {
            images.iter().any(|allowed| value::image_matches(allowed, &container.image))
        };
        if !is_listed(&self.allow.containers, &container.name) {
            Some(Miss::Container(self.control.name, &container.name))
        } else if !self.allow.images.as_ref().is_none_or(is_allowed) {
            Some(Miss::Image(self.control.name, &container.image))
        } else {
            None
        }
    }
}
