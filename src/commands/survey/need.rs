//! The least that an exemption can grant, and how such grants are written as entries.

use std::collections::BTreeMap;

use crate::checks::{Control, Finding, Recipients, Risk, Values};
use crate::exemption::can_name;
use crate::exemption::spec::{Allow, limits};
use crate::pod::Pod;

/// The CRD's limit on the values of an entry, and on the entries of an exemption.
pub const LONGEST_LIST: usize = limits::LIST;

/// One value of one control, for one container.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Need {
    pub control: &'static str,
    /// Absent if the control has no values, or if no exemption can name this one.
    pub value: Option<String>,
    /// Empty if the finding reaches more containers than an entry should list.
    pub container: String,
    pub read_only: bool,
    pub ephemeral: bool,
    /// The finding reaches no container, so an entry for any other of the pod's would do too.
    pub is_anyones: bool,
}

impl Need {
    pub fn risk(&self) -> &'static Risk {
        let of = |control: &Control| control.risk(self.value.as_deref(), self.read_only);
        Risk::worst(Control::named(self.control).map(of))
    }

    /// What it takes to excuse the findings.
    pub fn of(pod: &Pod, findings: &[Finding]) -> Vec<Self> {
        let (mut needs, recipients) = (Vec::new(), Recipients::new(pod));
        for finding in findings {
            let control = finding.control;
            let value = finding.value.as_deref().filter(|it| can_name(control, it));
            let reached = recipients.of(finding);
            let is_anyones = reached.is_empty();
            let names: Vec<&str> = match reached.len() {
                0 => pod.spec.containers.iter().take(1).map(|it| &*it.name).collect(),
                1..=LONGEST_LIST => reached.iter().map(|at| &*pod.container(*at).name).collect(),
                _ => vec![""],
            };
            needs.extend(names.into_iter().map(|container| Self {
                control: control.name,
                value: value.map(str::to_owned),
                container: container.to_owned(),
                read_only: control.values == Values::HostPaths && recipients.only_read(finding),
                ephemeral: finding.container().is_some_and(|at| at.is_ephemeral()),
                is_anyones,
            }));
        }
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
            containers: (!containers.contains(&""))
                .then(|| containers.iter().map(|it| (*it).to_owned()).collect()),
            read_only,
            ephemeral,
            ..Allow::default()
        };
        if values.is_empty() {
            entries.push(entry(None));
        }
        entries.extend(values.chunks(LONGEST_LIST).map(Some).map(entry));
    }
    entries
}
