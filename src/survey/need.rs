//! The least that an exemption can grant, and how such grants are written as entries.

use std::collections::BTreeMap;

use crate::checks::{Finding, Values};
use crate::exemption::can_name;
use crate::exemption::spec::Allow;
use crate::pod::Pod;

/// The CRD's limit on the values of an entry, and on the entries of an exemption.
pub const LONGEST_LIST: usize = 64;

/// One value of one control, for one container.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Need {
    pub control: &'static str,
    /// Absent if the control has no values, or if no exemption can name this one.
    pub value: Option<String>,
    pub container: String,
    pub read_only: bool,
    pub ephemeral: bool,
    /// The finding reaches no container, so an entry for any other of the pod's would do too.
    pub is_anyones: bool,
}

impl Need {
    /// What it takes to excuse the findings, in order.
    pub fn of(pod: &Pod, findings: &[Finding]) -> Vec<Self> {
        let mut needs = Vec::new();
        for finding in findings {
            let control = finding.control;
            let value = finding.value.as_deref().filter(|it| can_name(control, it));
            let mut reached = finding.reached(pod);
            let is_anyones = reached.is_empty();
            if is_anyones {
                reached.extend(pod.spec.containers.first());
            }
            needs.extend(reached.into_iter().map(|container| Self {
                control: control.name,
                value: value.map(str::to_owned),
                container: container.name.to_string(),
                read_only: control.values == Values::HostPaths && finding.is_read_only(pod),
                ephemeral: finding.container().is_some_and(|at| at.is_ephemeral()),
                is_anyones,
            }));
        }
        needs.sort_unstable();
        needs.dedup();
        needs
    }
}

/// Entries that grant exactly the needs: values share one only if the same containers need them.
pub fn entries<'a>(needs: impl IntoIterator<Item = &'a Need>) -> Vec<Allow> {
    let mut containers = BTreeMap::<_, Vec<&str>>::new();
    for need in needs {
        let key = (need.control, need.read_only, need.ephemeral, &need.value);
        containers.entry(key).or_default().push(&need.container);
    }
    let mut values = BTreeMap::<_, Vec<String>>::new();
    for ((control, read_only, ephemeral, value), mut containers) in containers {
        containers.dedup();
        let key = (control, containers, read_only, ephemeral, value.is_some());
        values.entry(key).or_default().extend(value.clone());
    }
    let mut entries = Vec::new();
    for ((control, containers, read_only, ephemeral, _), values) in values {
        let entry = |values: Option<&[String]>| Allow {
            control: control.to_owned(),
            values: values.map(<[_]>::to_vec),
            containers: Some(containers.iter().map(|it| (*it).to_owned()).collect()),
            images: None,
            read_only,
            ephemeral,
        };
        if values.is_empty() {
            entries.push(entry(None));
        }
        entries.extend(values.chunks(LONGEST_LIST).map(Some).map(entry));
    }
    entries
}
