//! The least that an exemption can grant, and how such grants are written as entries.

use std::collections::{BTreeMap, BTreeSet};

use super::merge::sorted;
use crate::checks::{Control, Finding, Recipients, Risk, Values};
use crate::evaluation::Verdict;
use crate::exemption::can_name;
use crate::exemption::spec::{Allow, image, limits};
use crate::pod::Pod;

/// One value of one control, for one container.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Need {
    pub control: &'static str,
    /// Absent if the control has no values, or if no exemption can name this one.
    pub value: Option<String>,
    pub holder: Holder,
    pub read_only: bool,
    pub ephemeral: bool,
}

/// A container, as an entry can tell it from others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Holder {
    /// Empty if the finding reaches more containers than an entry should list.
    pub container: String,
    pub repository: String,
}

impl Holder {
    pub fn new(container: &str, image: &str) -> Self {
        Self { container: container.to_owned(), repository: image::split(image).0.to_owned() }
    }
}

impl Need {
    pub fn risk(&self) -> &'static Risk {
        let of = |control: &Control| control.risk(self.value.as_deref(), self.read_only);
        Risk::worst(Control::named(self.control).map(of))
    }

    /// What it takes to excuse the findings.
    pub fn of(pod: &Pod, findings: &[Finding]) -> Vec<Self> {
        if findings.is_empty() {
            return Vec::new();
        }
        let recipients = Recipients::new(pod);
        let mut needs = Vec::new();
        for finding in findings {
            let control = finding.control;
            let value = finding.value.as_deref().filter(|it| can_name(control, it));
            let reached = recipients.of(finding);
            // What reaches no container is excused by an entry for any of them.
            let reached = if reached.is_empty() { &recipients.all()[..1] } else { &reached };
            let holders = reached.iter().map(|at| pod.container(*at)).map(|container| {
                let name = if reached.len() > limits::LIST { "" } else { &container.name };
                Holder::new(name, &container.image)
            });
            needs.extend(sorted(holders).into_iter().map(|holder| Self {
                control: control.name,
                value: value.map(str::to_owned),
                holder,
                read_only: control.values == Values::HostPaths && recipients.only_read(finding),
                ephemeral: finding.container().is_some_and(|at| at.is_ephemeral()),
            }));
        }
        needs
    }

    /// For what the verdicts leave open, in order.
    pub fn open_in(verdicts: &[Verdict]) -> Vec<Self> {
        sorted(verdicts.iter().flat_map(|verdict| Self::of(verdict.pod, &verdict.enforce.open)))
    }
}

/// Entries that grant exactly the needs: values share one only if the same containers need them.
/// `narrowed` makes an entry that is for those containers.
pub fn entries<'a>(
    needs: impl IntoIterator<Item = &'a Need>,
    narrowed: impl Fn(&BTreeSet<&Holder>) -> Allow,
) -> Vec<Allow> {
    let mut holders = BTreeMap::<_, BTreeSet<&Holder>>::new();
    for need in needs {
        let key = (need.control, need.read_only, need.ephemeral, &need.value);
        holders.entry(key).or_default().insert(&need.holder);
    }
    let mut values = BTreeMap::<_, Vec<String>>::new();
    for ((control, read_only, ephemeral, value), holders) in holders {
        let key = (control, holders, read_only, ephemeral, value.is_some());
        values.entry(key).or_default().extend(value.clone());
    }
    let mut entries = Vec::new();
    for ((control, holders, read_only, ephemeral, _), values) in values {
        let entry = Allow { control: control.into(), read_only, ephemeral, ..narrowed(&holders) };
        let with = |values: &[String]| Allow { values: Some(values.to_vec()), ..entry.clone() };
        entries.extend(values.chunks(limits::LIST).map(with));
        if values.is_empty() {
            entries.push(entry);
        }
    }
    entries
}

/// An entry's `containers`.
pub fn containers(holders: &BTreeSet<&Holder>) -> Option<Vec<String>> {
    let names = sorted(holders.iter().map(|holder| holder.container.clone()));
    (!names.iter().any(String::is_empty)).then_some(names)
}
