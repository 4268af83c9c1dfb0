//! What a check may ask besides the pod.

use crate::config::Hardened;
use crate::pod::{Os, Pod};
use crate::standard::{Level, Release, Standard};

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub level: Level,
    /// The minor policy version whose revision of the checks applies.
    pub version: i64,
    pub release: Release,
    pub hardened: &'a Hardened,
    /// The pod's author, and not the scheduler, has chosen its node.
    pub is_prebound: bool,
}

impl<'a> Rules<'a> {
    pub fn new(standard: Standard, release: Release, hardened: &'a Hardened) -> Self {
        let version = standard.version.on(release);
        Self { level: standard.level, version, release, hardened, is_prebound: false }
    }

    /// Windows pods cannot set the Linux fields, so from v1.25 they are not asked to.
    pub fn spare_windows(self, pod: &Pod) -> bool {
        self.version >= 25 && pod.declared_os() == Some(Os::Windows)
    }

    /// Root in a user namespace is nobody on the node.
    pub fn spare_user_namespace(self, pod: &Pod) -> bool {
        self.version >= 35 && pod.has_user_namespace()
    }
}
