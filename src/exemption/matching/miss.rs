//! Telling a refused pod's author which exemption nearly matched.

use std::collections::HashSet;
use std::fmt;

use jiff::Timestamp;

use super::fit::Siblings;
use super::matcher::Entries;
use super::spelling;
use crate::exemption::pins::departure::Departure;
use crate::exemption::{Entry, Exemption, Matcher, Requester, Ruling};
use crate::standard::GoQuoted;

const MOST_SHOWN: usize = 3;

/// The first name of a variant is the control's or, for a pin, the container's.
#[derive(Clone, Debug)]
pub enum Miss<'a> {
    Expired(Timestamp),
    ServiceAccount(&'a str),
    PodSelector,
    Requester(Requester<'a>),
    Control(&'a str),
    Value(&'a str),
    Writable,
    Ephemeral(&'a str),
    EphemeralOnly(&'a str),
    Container(&'a str, &'a str),
    Image(&'a str, &'a str),
    PinnedImage(&'a str, &'a str),
    PinnedContainer(&'a str),
    Departure(&'a str, Departure),
    Unreadable(&'a str, &'static str),
    /// The pod's spelling, then the exemption's.
    Spelling(&'a str, &'a str),
    TooLarge,
}

/// Why an exemption did not help.
#[derive(Clone, Debug)]
pub struct Hint {
    pub sentence: String,
    /// It is easily overlooked, so it is worth a warning of its own.
    pub is_about_spelling: bool,
}

/// A miss, with the value of the finding that it is about.
struct Reason<'a>(Miss<'a>, &'a str);

impl Miss<'_> {
    /// An entry that got further is more likely the one that was meant.
    fn distance(&self) -> u8 {
        match self {
            Self::Spelling(..) | Self::Departure(..) => 1,
            Self::PinnedImage(..) => 3,
            Self::Value(_) => 4,
            _ => 2,
        }
    }
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (quoted, value) = (GoQuoted, GoQuoted(self.1));
        match &self.0 {
            Miss::Expired(at) => write!(out, "it expired at {at}"),
            Miss::ServiceAccount(name) => {
                write!(out, "its serviceAccounts do not include service account {}", quoted(name))
            }
            Miss::PodSelector => write!(out, "its podSelector does not match the pod's labels"),
            Miss::Requester(Requester::User { name, .. }) => {
                write!(out, "its users and groups do not include user {}", quoted(name))
            }
            Miss::Requester(_) => {
                write!(out, "it is only for pods that its users or groups send themselves")
            }
            Miss::Control(control) => write!(out, "it has no entry for {control}"),
            Miss::Value(control) => write!(out, "its {control} values do not include {value}"),
            Miss::Writable => write!(out, "it allows {value} only if every mount is readOnly"),
            Miss::Ephemeral(control) => {
                write!(out, "its {control} entry is not for ephemeral containers")
            }
            Miss::EphemeralOnly(control) => {
                write!(out, "its {control} entry is only for ephemeral containers")
            }
            Miss::Container(control, name) => {
                write!(out, "its {control} entry is not for container {}", quoted(name))
            }
            Miss::Image(control, image) => {
                write!(out, "its {control} entry is not for image {}", quoted(image))
            }
            Miss::PinnedImage(name, image) => {
                write!(
                    out,
                    "it has no pin for image {} of container {}",
                    quoted(image),
                    quoted(name)
                )
            }
            Miss::PinnedContainer(name) => {
                write!(out, "its pins for that image are not for container {}", quoted(name))
            }
            Miss::Departure(name, field) => {
                write!(out, "container {} leaves its pin at {field}", quoted(name))
            }
            Miss::Unreadable(name, field) => {
                write!(out, "container {} has a malformed {field}", quoted(name))
            }
            Miss::Spelling(given, allowed) => {
                write!(
                    out,
                    "the spelling differs: it has {}, and the pod {}",
                    quoted(allowed),
                    quoted(given)
                )
            }
            Miss::TooLarge => write!(out, "the pod is too large to be held against it"),
        }
    }
}

/// `None` if the entry would allow the finding.
type Outcome<'a> = Option<Reason<'a>>;

fn distance(outcome: &Outcome) -> u8 {
    outcome.as_ref().map_or(0, |reason| reason.0.distance())
}

impl<'a> Matcher<'a> {
    /// A hint for each of the namespace's exemptions that came closest to excusing what is open.
    pub fn near_misses(&self, ruling: &Ruling<'a>) -> Vec<Hint> {
        let exemptions = self.exemptions.in_namespace(self.namespace);
        let entries = Entries::of(&exemptions);
        let mut closest: Vec<Option<Outcome>> = exemptions.iter().map(|_| None).collect();
        for siblings in self.fit.siblings(&ruling.open) {
            for &(position, _, entry) in entries.about(siblings.first()) {
                if self.fit.is_spent() {
                    break;
                }
                let outcome = self.outcome(exemptions[position], entry, &siblings);
                if closest[position].as_ref().is_none_or(|it| distance(&outcome) < distance(it)) {
                    closest[position] = Some(outcome);
                }
            }
        }
        let used: HashSet<&str> = ruling.excused.iter().map(|(_, it)| &*it.name).collect();
        let mut near = Vec::new();
        for (exemption, closest) in exemptions.into_iter().zip(closest) {
            let outcome = match (closest, ruling.open.first()) {
                (Some(outcome), _) => outcome,
                (None, Some(finding)) if used.contains(&*exemption.name) => {
                    Some(Reason(Miss::Control(finding.control.name), ""))
                }
                (None, _) => continue,
            };
            let distance = distance(&outcome);
            let misses = self.misses(exemption).map(|miss| Reason(miss, ""));
            let mut reasons: Vec<Reason> = misses.chain(outcome).collect();
            if reasons.is_empty() {
                // It allows a finding that is open, so matching gave up before it got there.
                reasons.push(Reason(Miss::TooLarge, ""));
            }
            near.push((distance, exemption, reasons));
        }
        let fewest = near.iter().map(|(.., reasons)| reasons.len()).min();
        near.retain(|(.., reasons)| Some(reasons.len()) == fewest);
        near.sort_by_key(|(distance, ..)| *distance);
        near.iter()
            .take(MOST_SHOWN)
            .map(|(_, exemption, reasons)| hint(exemption, reasons))
            .collect()
    }

    fn outcome<'f>(&self, by: &'a Exemption, entry: Entry<'a>, of: &Siblings<'f>) -> Outcome<'f>
    where
        'a: 'f,
    {
        if !self.fit.spend_on_values(entry, of) {
            return Some(Reason(Miss::TooLarge, ""));
        }
        let texts = || of.findings.iter().map(|it| it.value.as_deref().unwrap_or_default());
        let named =
            texts().zip(of.values()).find(|(_, value)| entry.naming(value).next().is_some());
        let Some((text, _)) = named else {
            let misspelt = texts()
                .find_map(|it| Some(Miss::Spelling(it, spelling::of_capability(entry, it)?)));
            return Some(Reason(
                misspelt.unwrap_or(Miss::Value(entry.control.name)),
                texts().next()?,
            ));
        };
        let miss = self.fit.miss(by, entry, of)?;
        let misspelt = match miss {
            Miss::Image(_, image) => self.spelling_of(image, entry.allow.images.iter().flatten()),
            Miss::PinnedImage(_, image) => {
                self.spelling_of(image, by.spec.pins.iter().flatten().map(|pin| &pin.image))
            }
            _ => None,
        };
        Some(Reason(misspelt.unwrap_or(miss), text))
    }

    fn spelling_of(
        &self,
        image: &'a str,
        allowed: impl Iterator<Item = &'a String>,
    ) -> Option<Miss<'a>> {
        let mut allowed = allowed.take_while(|_| self.fit.spend(16 + image.len() / 8));
        allowed.find(|it| spelling::is_same_image(it, image)).map(|it| Miss::Spelling(image, it))
    }
}

fn hint(exemption: &Exemption, reasons: &[Reason]) -> Hint {
    let said = reasons.iter().map(Reason::to_string).collect::<Vec<_>>().join(", and ");
    Hint {
        sentence: format!("exemption \"{}\" nearly matched, but {said}", exemption.name),
        is_about_spelling: reasons.iter().any(|it| matches!(it.0, Miss::Spelling(..))),
    }
}
