//! Telling a refused pod's author why the workload's own exemption did not help.
//!
//! One change to a pod can reopen all of its findings, so findings are grouped by their cause.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::fit::Siblings;
use super::miss::Miss;
use super::spelling;
use crate::exemption::spec::value::Given;
use crate::exemption::spec::{Pin, image};
use crate::exemption::{Entry, Exemption, Matcher, Ruling, is_listed};
use crate::pod::{ContainerRef, FieldPath};

const MOST_SHOWN: usize = 3;
/// The steps that noting why a finding is open counts as, which bounds the memory too.
const STEPS_TO_NOTE: usize = 16;

/// Why an exemption did not help.
#[derive(Clone, Debug, Default)]
pub struct Hint {
    pub sentence: String,
    /// It is easily overlooked, so it is worth a warning of its own.
    pub is_about_spelling: bool,
    /// The findings that it is about, as positions in [`Ruling::open`]. No two hints share one.
    pub findings: Vec<usize>,
    /// Set if the exemption lists all of `findings`, so that this can be told in their place.
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug)]
pub struct Cause {
    /// `None` for an expiry. The field may be one that the pod lacks.
    pub field: Option<FieldPath<'static>>,
    /// What to do, as one imperative sentence.
    pub help: &'static str,
}

/// Some open findings that one exemption fails to excuse for the same reasons.
struct NearMiss<'a> {
    exemption: &'a Exemption,
    /// Those of the whole exemption, then that of its closest entry.
    misses: Vec<Miss<'a>>,
    distance: u8,
    findings: Vec<usize>,
}

/// `None` if the entry would allow the finding.
type Outcome<'a> = Option<Miss<'a>>;

fn distance(outcome: &Outcome) -> u8 {
    outcome.as_ref().map_or(0, Miss::distance)
}

impl<'a> Matcher<'a> {
    /// The closest causes first, each once.
    pub fn near_misses(&self, ruling: &Ruling<'a>) -> Vec<Hint> {
        let open: Vec<_> = self.fit.siblings(&ruling.open).collect();
        let used: HashSet<&str> = ruling.excused.iter().map(|(_, by)| &*by.name).collect();
        let mut near = Vec::new();
        for exemption in self.exemptions.for_account(self.namespace, self.pod.service_account()) {
            let is_used = used.contains(&*exemption.name);
            let misses: Vec<_> = self.misses(exemption).collect();
            if !misses.contains(&Miss::PodSelector) && (is_used || self.is_own(exemption)) {
                near.extend(self.near_misses_of(exemption, &misses, &open, is_used));
            }
            if self.fit.is_spent() {
                let findings = (0..ruling.open.len()).collect();
                near.push(NearMiss {
                    exemption,
                    misses: vec![Miss::TooLarge],
                    distance: 3,
                    findings,
                });
                break;
            }
        }
        near.sort_by_key(|it| {
            (it.is_for_others(), it.distance, it.misses.len(), Reverse(it.findings.len()))
        });
        let mut untold = vec![true; ruling.open.len()];
        let hints = near.into_iter().filter_map(|mut near| {
            near.findings.retain(|at| std::mem::take(&mut untold[*at]));
            self.hint(near, ruling, &used)
        });
        hints.take(MOST_SHOWN).collect()
    }

    /// Whether an exemption for the pod's account and labels is also meant for its workload. Many
    /// workloads share the default account, so there its images must be like the pod's.
    fn is_own(&self, exemption: &'a Exemption) -> bool {
        let spec = &exemption.spec;
        let has_own_account =
            spec.scope.service_accounts.is_some() && self.pod.service_account() != "default";
        let is_meant_for = |at: ContainerRef| {
            let container = self.pod.container(at);
            let is_like = |allowed: &String| {
                self.fit.spend(4 + container.image.len() / 8)
                    && (image::matches(allowed, &container.image)
                        || spelling::has_same_name(allowed, &container.image))
            };
            let runs_the_same = |pin: &'a Pin| {
                (pin.command.is_some() || pin.args.is_some())
                    && self.fit.departure(std::iter::once(pin), at).is_none()
            };
            let is_for_it = |entry: Entry| match &entry.allow.images {
                Some(images) => images.iter().any(is_like),
                None => self.fit.spend(2) && is_listed(&entry.allow.containers, &container.name),
            };
            match &spec.pins {
                Some(pins) => pins.iter().any(|pin| is_like(&pin.image) || runs_the_same(pin)),
                None => exemption.entries().any(is_for_it),
            }
        };
        let containers = self.pod.containers().take_while(|_| !self.fit.is_spent());
        has_own_account
            || spec.scope.pod_selector.is_some()
            || containers.map(|(at, _)| at).any(is_meant_for)
    }

    fn near_misses_of(
        &self,
        exemption: &'a Exemption,
        of_whole: &[Miss<'a>],
        open: &[Siblings],
        is_used: bool,
    ) -> Vec<NearMiss<'a>> {
        let mut near = Vec::<NearMiss>::new();
        let mut by_cause = HashMap::new();
        let outcomes = open.iter().flat_map(|siblings| self.closest(exemption, siblings, is_used));
        let outcomes = outcomes.take_while(|_| self.fit.spend(STEPS_TO_NOTE));
        for (position, outcome) in outcomes.enumerate() {
            let Some(outcome) = outcome else { continue };
            // Containers that have one image move together.
            let cause = match &outcome {
                Some(Miss::Moved(_, allowed) | Miss::ImageSpelling(_, allowed)) => (None, *allowed),
                other => (other.as_ref().and_then(Miss::field), ""),
            };
            let distance = distance(&outcome);
            let at = *by_cause.entry((distance, cause)).or_insert_with(|| {
                let mut misses: Vec<_> = of_whole.iter().cloned().chain(outcome).collect();
                if misses.is_empty() {
                    // It allows a finding that is open, so matching gave up before it got there.
                    misses.push(Miss::TooLarge);
                }
                near.push(NearMiss { exemption, misses, distance, findings: Vec::new() });
                near.len() - 1
            });
            near[at].findings.push(position);
        }
        near.retain(|it| !it.is_for_others() || it.misses.len() == 1);
        near
    }

    /// For each finding, the outcome of the entry that comes closest, if there is one to speak of.
    fn closest(&self, by: &'a Exemption, of: &Siblings, is_used: bool) -> Vec<Option<Outcome<'a>>> {
        let no_entry = is_used.then(|| Some(Miss::Control(of.first().control.name)));
        let mut closest = vec![no_entry; of.findings.len()];
        let entries = by.entries().filter(|entry| entry.is_about(of.first()));
        for entry in entries.take_while(|entry| self.fit.spend_on_values(*entry, of)) {
            let if_named = std::cell::LazyCell::new(|| {
                self.fit.miss(by, entry, of).map(|miss| self.of_image(miss, by, entry))
            });
            let outcome = |text: &str, value: &Given| match entry.naming(value).next() {
                Some(_) => (*if_named).clone(),
                None => Some(
                    spelling::of_capability(entry, text)
                        .map_or(Miss::Value(entry.control.name), Miss::ValueSpelling),
                ),
            };
            for ((closest, finding), value) in closest.iter_mut().zip(of.findings).zip(of.values())
            {
                let outcome = outcome(finding.value.as_deref().unwrap_or_default(), value);
                if closest.as_ref().is_none_or(|it| distance(&outcome) < distance(it)) {
                    *closest = Some(outcome);
                }
            }
        }
        closest
    }

    /// Says more of a miss by the image, if the exemption has one like it.
    fn of_image(&self, miss: Miss<'a>, by: &'a Exemption, entry: Entry<'a>) -> Miss<'a> {
        let (at, allowed): (_, Vec<_>) = match miss {
            Miss::Image(_, at) => (at, entry.allow.images.iter().flatten().collect()),
            Miss::PinnedImage(at) => {
                (at, by.spec.pins.iter().flatten().map(|pin| &pin.image).collect())
            }
            _ => return miss,
        };
        let image = &self.pod.container(at).image;
        let find = |is_like: fn(&str, &str) -> bool| {
            let mut allowed = allowed.iter().take_while(|_| self.fit.spend(16 + image.len() / 8));
            allowed.find(|it| is_like(it, image)).map(|it| it.as_str())
        };
        let misspelt = find(spelling::is_same_image).map(|it| Miss::ImageSpelling(at, it));
        misspelt.or_else(|| Some(Miss::Moved(at, find(spelling::has_same_name)?))).unwrap_or(miss)
    }

    fn hint(&self, near: NearMiss, ruling: &Ruling, used: &HashSet<&str>) -> Option<Hint> {
        let NearMiss { exemption, misses, findings, .. } = near;
        let value = ruling.open[*findings.first()?].value.as_deref().unwrap_or_default();
        let words: Vec<_> = misses.iter().map(|miss| miss.words(self.pod, value)).collect();
        let is_cause = |miss: &Miss| match miss {
            // Beside containers that it excuses, another one's own findings are simply new.
            Miss::Image(_, at) | Miss::PinnedImage(at) if used.contains(&*exemption.name) => {
                findings.iter().any(|it| ruling.open[*it].container() != Some(*at))
            }
            Miss::Expired(_) => true,
            _ => miss.field().is_some(),
        };
        let cause = Cause {
            field: misses.iter().find_map(Miss::field),
            help: match misses.first()? {
                Miss::Expired(_) => "Ask the exemption's owner to renew it.",
                Miss::RuntimeClass | Miss::UserNamespace => {
                    "Run the pod in the sandbox that the exemption is for."
                }
                _ => {
                    "Undo this change, or revise the exemption with `plimsoll recommend --output-dir`."
                }
            },
        };
        let is_spelling =
            |it: &Miss| matches!(it, Miss::ImageSpelling(..) | Miss::ValueSpelling(_));
        Some(Hint {
            sentence: format!(
                "exemption \"{}\" nearly matched, but {}",
                exemption.name,
                words.join(", and ")
            ),
            is_about_spelling: misses.iter().any(is_spelling),
            cause: misses.iter().all(is_cause).then_some(cause),
            findings,
        })
    }
}

impl NearMiss<'_> {
    fn is_for_others(&self) -> bool {
        self.misses.iter().any(|miss| matches!(miss, Miss::Requester(_)))
    }
}
