//! Which exemptions stand between a running pod and somebody who wants a shell in it.

use std::collections::BTreeMap;

use super::fit::Siblings;
use super::matcher::Entries;
use super::miss::Miss;
use crate::checks::{Danger, Finding};
use crate::exemption::spec::image;
use crate::exemption::{Entry, Exemption, Matcher};
use crate::pod::ContainerRef;

/// What it takes to enter a pod, for some of its findings.
pub struct Reliance {
    /// The right to any one of these is enough, and those for the requester come first. With none,
    /// it takes the right to all exemptions.
    pub exemptions: Vec<String>,
    /// Of the first such finding.
    pub control: &'static str,
}

/// How well an exemption explains that a container has a finding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// A pin has its repository and name. The pin may have moved on to the next release.
    Earlier,
    Exact,
}

impl Exemption {
    /// Whether it is for some programs or people only, so that entering its pods would borrow it.
    fn is_guarded(&self) -> bool {
        self.spec.pins.is_some() || self.is_personal()
    }
}

impl<'a> Matcher<'a> {
    /// What it takes to enter a running pod with these findings.
    ///
    /// Nothing that happens later may lift the guard. So the pod's labels are not read, an expired
    /// exemption still guards, one container that it is for is enough, and a finding that reaches
    /// the host is guarded even when no exemption is left for it.
    pub fn reliances(&self, findings: &[Finding]) -> Vec<Reliance> {
        let may_have_fitted =
            |miss| matches!(miss, Miss::Expired(_) | Miss::PodSelector | Miss::Requester(_));
        let mut exemptions =
            self.exemptions.for_account(self.namespace, self.pod.service_account());
        exemptions.retain(|it| self.misses(it).all(may_have_fitted));
        let (mut guarded, mut open): (Vec<_>, Vec<_>) =
            exemptions.into_iter().partition(|it| it.is_guarded());
        guarded.sort_by_key(|it| !it.is_for(self.requester));
        // Those that are surely the pod's come first.
        open.sort_by_key(|it| (it.is_expired(self.now), it.spec.scope.pod_selector.is_some()));
        let guarded_entries = Entries::of(&guarded);
        let open_entries = Entries::of(&open);

        let mut relied_on = BTreeMap::new();
        for siblings in self.fit.siblings(findings) {
            let entries = guarded_entries.about(siblings.first()).iter();
            let likely: Vec<_> = entries
                .take_while(|(.., entry)| self.fit.spend_on_values(*entry, &siblings))
                .filter_map(|&(position, _, entry)| {
                    Some((
                        self.likeness(guarded[position], entry, &siblings)?,
                        guarded[position],
                        entry,
                    ))
                })
                .collect();
            let excuses = self.excuses(&siblings, &open, &open_entries);
            for ((finding, value), excuse) in
                siblings.findings.iter().zip(siblings.values()).zip(excuses)
            {
                let naming =
                    || likely.iter().filter(|(.., entry)| entry.naming(value).next().is_some());
                let is_guarded = match (naming().map(|(likeness, ..)| *likeness).max(), excuse) {
                    _ if self.fit.is_spent() => true,
                    (None, None) => self.namespace.managed && reaches_host(finding),
                    (None, Some(_)) => false,
                    (Some(_), None) => true,
                    (Some(best), Some(open)) => {
                        open.is_expired(self.now)
                            || (open.spec.scope.pod_selector.is_some() && best == Likeness::Exact)
                    }
                };
                if is_guarded {
                    // A person's right ends with their exemption, or it would open the next one's pods.
                    let opening = || {
                        naming().filter(|(_, it, _)| !(it.is_personal() && it.is_expired(self.now)))
                    };
                    let best = opening().map(|(likeness, ..)| *likeness).max();
                    let best = opening()
                        .filter(|(likeness, ..)| Some(*likeness) == best && !self.fit.is_spent());
                    let mut names: Vec<_> =
                        best.map(|(_, exemption, _)| exemption.name.clone()).collect();
                    names.dedup();
                    relied_on.entry(names).or_insert(finding.control.name);
                }
            }
        }
        relied_on
            .into_iter()
            .map(|(exemptions, control)| Reliance { exemptions, control })
            .collect()
    }

    fn likeness(&self, by: &'a Exemption, entry: Entry<'a>, of: &Siblings) -> Option<Likeness> {
        let likeness = |at: ContainerRef| {
            let container = self.pod.container(at);
            let is_earlier = || {
                let mut pins = by.spec.pins.iter().flatten().filter(|pin| pin.is_for(container));
                pins.any(|pin| image::matches(image::split(&pin.image).0, &container.image))
            };
            match self.fit.narrowing_miss(entry, at) {
                Some(_) => None,
                None if self.fit.pin_miss(by, at).is_none() => Some(Likeness::Exact),
                None => is_earlier().then_some(Likeness::Earlier),
            }
        };
        let has_steps = |_: &ContainerRef| !self.fit.is_spent();
        if entry.allow.ephemeral_only {
            return self
                .fit
                .debug_containers_reached(of)
                .take_while(has_steps)
                .filter_map(likeness)
                .max();
        }
        let is_debuggers_own = of.first().container().is_some_and(ContainerRef::is_ephemeral);
        let recipients =
            of.recipients.iter().filter(|_| entry.allow.ephemeral || !is_debuggers_own);
        recipients.copied().take_while(has_steps).filter_map(likeness).max()
    }
}

/// A host path reaches it whether it is writable or not.
fn reaches_host(finding: &Finding) -> bool {
    let value = finding.value.as_deref().filter(|_| !finding.is_overflow);
    finding.control.risk(value, false).danger >= Danger::Host
}
