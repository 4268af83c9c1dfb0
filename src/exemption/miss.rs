//! Telling a refused pod's author which exemption nearly matched.

use std::fmt;

use jiff::Timestamp;

use super::Exemption;
use crate::checks::Finding;
use crate::pod::Pod;
use crate::standard::GoQuoted;

const MOST_SHOWN: usize = 3;

/// Where a variant has two names, the first is the control's.
#[derive(Clone, Copy, Debug)]
pub enum Miss<'a> {
    Expired(Timestamp),
    ServiceAccount(&'a str),
    PodSelector,
    Control(&'a str),
    Value(&'a str, &'a str),
    Writable(&'a str),
    Ephemeral(&'a str),
    Container(&'a str, &'a str),
    Image(&'a str, &'a str),
}

impl fmt::Display for Miss<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Expired(at) => write!(out, "it expired at {at}"),
            Self::ServiceAccount(name) => {
                write!(out, "its serviceAccounts do not include service account {}", GoQuoted(name))
            }
            Self::PodSelector => write!(out, "its podSelector does not match the pod's labels"),
            Self::Control(control) => write!(out, "it has no entry for {control}"),
            Self::Value(control, value) => {
                write!(out, "its {control} values do not include {}", GoQuoted(value))
            }
            Self::Writable(path) => {
                write!(out, "it allows {} only if every mount is readOnly", GoQuoted(path))
            }
            Self::Ephemeral(control) => {
                write!(out, "its {control} entry is not for ephemeral containers")
            }
            Self::Container(control, name) => {
                write!(out, "its {control} entry is not for container {}", GoQuoted(name))
            }
            Self::Image(control, image) => {
                write!(out, "its {control} entry is not for image {}", GoQuoted(image))
            }
        }
    }
}

/// A sentence for each of the namespace's exemptions that came closest to excusing `open`.
pub fn near_misses(
    exemptions: &[&Exemption],
    used: &[&Exemption],
    pod: &Pod,
    open: &[Finding],
    now: Timestamp,
) -> Vec<String> {
    let mut near: Vec<(&Exemption, Vec<Miss>)> = Vec::new();
    for exemption in exemptions {
        let mut misses: Vec<Miss> = exemption.misses(pod, now).collect();
        let is_used = used.iter().any(|it| it.name == exemption.name);
        match (closest_entry(exemption, pod, open), open.first()) {
            (Some(miss), _) => misses.extend(miss),
            (None, Some(finding)) if is_used => misses.push(Miss::Control(finding.control.name)),
            (None, _) => continue,
        }
        near.push((exemption, misses));
    }
    let fewest = near.iter().map(|(_, misses)| misses.len()).min();
    let nearest = near.iter().filter(|(_, misses)| Some(misses.len()) == fewest);
    let sentence = |(exemption, misses): &(&Exemption, Vec<Miss>)| {
        let reasons: Vec<String> = misses.iter().map(Miss::to_string).collect();
        format!("exemption \"{}\" nearly matched, but {}", exemption.name, reasons.join(", and "))
    };
    nearest.take(MOST_SHOWN).map(sentence).collect()
}

/// `None` if no entry is about any of the findings; `Some(None)` if one would allow one.
fn closest_entry<'a>(
    exemption: &Exemption,
    pod: &'a Pod<'a>,
    open: &'a [Finding<'a>],
) -> Option<Option<Miss<'a>>> {
    let misses = open.iter().flat_map(|finding| {
        let entries = exemption.entries().filter(|entry| entry.is_about(finding));
        entries.map(|entry| entry.miss(pod, finding))
    });
    // An entry that got past the value is the one that was meant.
    misses.min_by_key(|miss| miss.map(|miss| matches!(miss, Miss::Value(..))))
}
