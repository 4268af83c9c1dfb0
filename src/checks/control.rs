//! A control: the name under which findings are reported, explained and exempted.

use super::Risk;
use crate::standard::Level;

#[derive(Debug)]
pub struct Control {
    pub name: &'static str,
    /// The laxest level that has it. `None` for plimsoll's own controls, which hold at every level.
    pub level: Option<Level>,
    /// Where the CIS Kubernetes Benchmark 1.12 and the NSA and CISA guide ask for it, if they do.
    pub numbers: &'static str,
    /// What goes wrong without it.
    pub why: &'static str,
    /// The fields that it reads; `containers[*]` stands for init and ephemeral containers too.
    pub fields: &'static [&'static str],
    /// How it changed, by the minor policy version.
    pub history: &'static [(i64, &'static str)],
    /// What to change in the pod, as one imperative sentence.
    pub fix: &'static str,
    pub values: Values,
    /// The danger of exempting it, by value.
    pub risks: &'static [Risk],
}

/// What an exemption's `values` name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    /// The control cannot be exempted.
    Inexcusable,
    None,
    OneOf(&'static [&'static str]),
    /// A port or a range.
    Ports,
    HostPaths,
    /// Any name, described here: "a sysctl".
    Names(&'static str),
}

impl Control {
    /// What granting the value risks. No value stands for every value, and so for the worst.
    pub fn risk(&self, value: Option<&str>, read_only: bool) -> &'static Risk {
        Risk::among(self.risks, value, read_only)
    }
}

impl PartialEq for Control {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Control {}
