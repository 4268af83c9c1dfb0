//! Which containers get what a finding is about. Each list of the pod is walked once at most.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use super::Finding;
use super::finding::Reach;
use crate::pod::{ContainerRef, Pod, Scope};

pub struct Recipients<'p> {
    pod: &'p Pod<'p>,
    /// In the pod's order.
    all: Vec<ContainerRef>,
    by_volume: OnceCell<HashMap<&'p str, Mounters>>,
    by_name: OnceCell<HashMap<&'p str, Vec<ContainerRef>>>,
}

#[derive(Default)]
struct Mounters {
    containers: Vec<ContainerRef>,
    /// Those with a writable mount or a device.
    writers: Vec<ContainerRef>,
}

impl<'p> Recipients<'p> {
    pub fn new(pod: &'p Pod<'p>) -> Self {
        Self::among(pod, |_| true)
    }

    /// As if the pod had only the containers that count.
    pub fn among(pod: &'p Pod<'p>, counts: impl Fn(ContainerRef) -> bool) -> Self {
        let all = pod.containers().map(|(at, _)| at).filter(|at| counts(*at)).collect();
        Self { pod, all, by_volume: OnceCell::new(), by_name: OnceCell::new() }
    }

    pub fn all(&self) -> &[ContainerRef] {
        &self.all
    }

    pub fn of(&self, finding: &Finding) -> Cow<'_, [ContainerRef]> {
        let mut reached = self.reached_by(finding);
        if finding.spares_debuggers {
            reached.to_mut().retain(|at| !at.is_ephemeral());
        }
        reached
    }

    fn reached_by(&self, finding: &Finding) -> Cow<'_, [ContainerRef]> {
        Cow::Borrowed(match (finding.path.scope, finding.reach) {
            (Scope::Container(at), _) => {
                self.all.binary_search(&at).map_or(&[], |position| &self.all[position..=position])
            }
            (Scope::Volume(index), _) => self.mounters(index).map_or(&[], |it| &it.containers),
            (_, Reach::Scope) => &self.all,
            (_, Reach::Container(name)) => self.named(name),
            (_, Reach::UnlessOverridden(overrides)) => {
                let inherits = |at: &ContainerRef| !overrides(self.pod.container(*at).security());
                return self.all.iter().copied().filter(inherits).collect();
            }
        })
    }

    /// Whether the finding is a volume that every container mounts read-only.
    pub fn only_read(&self, finding: &Finding) -> bool {
        let Scope::Volume(index) = finding.path.scope else {
            return false;
        };
        self.mounters(index).is_none_or(|it| it.writers.is_empty())
    }

    pub fn writers_of(&self, volume: &str) -> &[ContainerRef] {
        self.by_volume().get(volume).map_or(&[], |it| &it.writers)
    }

    fn named(&self, name: &str) -> &[ContainerRef] {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for at in &self.all {
                by_name.entry(&*self.pod.container(*at).name).or_default().push(*at);
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }

    fn mounters(&self, volume: usize) -> Option<&Mounters> {
        self.by_volume().get(&*self.pod.spec.volumes[volume].name)
    }

    fn by_volume(&self) -> &HashMap<&'p str, Mounters> {
        self.by_volume.get_or_init(|| {
            let mut by_volume = HashMap::<_, Mounters>::new();
            for at in &self.all {
                let container = self.pod.container(*at);
                let mounts = container.mounts.iter().map(|it| (&*it.name, !it.read_only));
                let devices = container.devices.iter().map(|it| (&*it.name, true));
                for (name, can_write) in mounts.chain(devices) {
                    let mounters = by_volume.entry(name).or_default();
                    if can_write && mounters.writers.last() != Some(at) {
                        mounters.writers.push(*at);
                    }
                    if mounters.containers.last() != Some(at) {
                        mounters.containers.push(*at);
                    }
                }
            }
            by_volume
        })
    }
}

impl Finding<'_> {
    /// Whether two findings differ in their values at most, as one container's capabilities do.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        let same_recipients = match (self.path.scope, self.reach, other.reach) {
            (Scope::Container(_), ..) | (_, Reach::Scope, Reach::Scope) => true,
            (_, Reach::Container(one), Reach::Container(other)) => one == other,
            _ => false,
        };
        (self.control, self.severity, self.path.scope, self.is_overflow)
            == (other.control, other.severity, other.path.scope, other.is_overflow)
            && same_recipients
    }
}
