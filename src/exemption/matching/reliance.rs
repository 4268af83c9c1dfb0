//! Which exemptions stand between a running pod and somebody who wants a shell in it.

use std::collections::BTreeSet;

use super::fit::Siblings;
use super::matcher::Entries;
use super::miss::Miss;
use crate::checks::Finding;
use crate::exemption::spec::image;
use crate::exemption::{Entry, Exemption, Matcher};
use crate::pod::ContainerRef;

/// The names of exemptions that each allow the same finding, so that the right to one is enough.
/// Those that are for the requester come first.
pub type Alternatives<'a> = Vec<&'a str>;

/// How well an exemption explains that a container has a finding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// A pin has its repository and name. The pin may have moved on to the next release.
    Earlier,
    Exact,
}

impl Exemption {
    /// Whether it is for some programs or people only, so that entering its pods would borrow it.
    pub fn is_guarded(&self) -> bool {
        self.spec.pins.is_some() || self.is_personal()
    }
}

impl<'a> Matcher<'a> {
    /// The guarded exemptions that a running pod with these findings relies on.
    ///
    /// Nothing that happens to the pod later may lift the guard. So its labels are not read,
    /// expiry does not count, and one container that an exemption is for is enough.
    pub fn reliance(&self, findings: &[Finding]) -> BTreeSet<Alternatives<'a>> {
        let mut exemptions = self.exemptions.in_namespace(self.namespace);
        exemptions
            .retain(|it| !self.misses(it).any(|miss| matches!(miss, Miss::ServiceAccount(_))));
        let (mut guarded, mut open): (Vec<_>, Vec<_>) =
            exemptions.into_iter().partition(|it| it.is_guarded());
        guarded.sort_by_key(|it| !it.is_for(self.requester));
        open.retain(|it| !it.is_expired(self.now));
        // Those that are surely the pod's come first.
        open.sort_by_key(|it| it.spec.scope.pod_selector.is_some());
        let (guarded_entries, open_entries) = (Entries::of(&guarded), Entries::of(&open));

        let mut relied_on = BTreeSet::new();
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
            for (value, excuse) in siblings.values().iter().zip(excuses) {
                let naming = || likely.iter().filter(|(.., it)| it.naming(value).next().is_some());
                let Some(best) = naming().map(|(likeness, ..)| *likeness).max() else { continue };
                let is_open_to_all = excuse.is_some_and(|it| {
                    it.spec.scope.pod_selector.is_none() || best != Likeness::Exact
                });
                if !is_open_to_all {
                    let best = naming().filter(|(likeness, ..)| *likeness == best);
                    let mut names: Vec<_> =
                        best.map(|(_, exemption, _)| &*exemption.name).collect();
                    names.dedup();
                    relied_on.insert(names);
                }
            }
        }
        match self.fit.is_spent() {
            true => guarded.iter().map(|it| [&*it.name].into()).collect(),
            false => relied_on,
        }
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
