//! The exemptions and labels that take each namespace to its target level.

use std::collections::{BTreeMap, HashSet};

use super::account::Account;
use super::directory::Directory;
use super::labelling::{self, Labelling};
use super::revision::Revised;
use crate::checks::{Danger, Risk};
use crate::commands::setting::Setting;
use crate::commands::survey::Identity;
use crate::commands::survey::readiness::{Readiness, Survey};
use crate::commands::survey::rehearsal::Rehearsal;
use crate::exemption::{Exemption, Spec};
use crate::pod::Unreadable;

/// Leaves room for a time and a number within the 253 characters of a name.
const LONGEST_STEM: usize = 230;

/// What the user asks for.
pub struct Brief<'a> {
    /// Gives every new exemption its reason, owner, link and expiry.
    pub paperwork: Spec,
    pub max_danger: Danger,
    pub wants_pins: bool,
    /// The exemptions of earlier runs, which are revised rather than added to.
    pub directory: &'a Directory,
}

pub struct Advice<'a> {
    pub readiness: &'a Readiness,
    pub proposals: Vec<Proposal<'a>>,
    /// Workloads that need more than the brief allows, each with the worst that it needs.
    pub left_out: Vec<(&'a Identity, &'static Risk)>,
    /// Exemptions of the directory that are needed as they are.
    pub untouched: Vec<String>,
    pub labelling: Labelling,
}

pub struct Proposal<'a> {
    pub exemption: Exemption,
    /// Its entries, in the places that they have in the directory.
    pub places: Revised,
    pub workloads: Vec<&'a Identity>,
    /// Workloads that need less, but that no label tells from those.
    pub lookalikes: Vec<&'a Identity>,
    /// Containers that would need less if they named a non-zero UID.
    pub nameless: Vec<String>,
    /// What people wrote into its file, such as an expiry or an image, keeps its workloads out.
    pub falls_short: bool,
    /// What its new pins leave open.
    pub cautions: Vec<String>,
}

pub fn advise<'a>(
    survey: &'a Survey,
    setting: Setting,
    brief: &Brief,
) -> Result<Vec<Advice<'a>>, Unreadable> {
    // Applying an exemption under a name that is in use would replace the one that has it.
    let mut names = Names {
        taken: setting
            .snapshot
            .exemption_names()
            .into_iter()
            .chain(brief.directory.names())
            .collect(),
        suffix: match survey.reading.lacks_exemptions {
            true => setting.now.strftime("-%Y%m%d%H%M%S").to_string(),
            false => String::new(),
        },
    };
    let advice = |readiness: &'a Readiness| {
        let rehearsal = Rehearsal::new(setting, readiness.name());
        let mut advice = Advice {
            readiness,
            proposals: Vec::new(),
            left_out: Vec::new(),
            untouched: Vec::new(),
            labelling: Labelling::Keep,
        };
        let mut accounts = BTreeMap::<&str, Vec<_>>::new();
        for group in &readiness.workloads {
            for specimen in &group.found.specimens {
                accounts.entry(&specimen.account).or_default().push((group, specimen));
            }
        }
        let is_whole = readiness.unread.is_empty() && !survey.reading.has_blind_spot;
        for (name, specimens) in accounts {
            let earlier = brief.directory.written_for(readiness.name(), name);
            // What was not read may need the very values that a revision would take away.
            if is_whole || earlier.is_empty() {
                Account { name, rehearsal: &rehearsal, brief, earlier }.advise(
                    &specimens,
                    &mut names,
                    &mut advice,
                )?;
            }
        }
        advice.labelling = labelling::labelling(&advice, &survey.reading, setting);
        Ok(advice)
    };
    survey.namespaces.iter().map(advice).collect()
}

pub struct Names {
    taken: HashSet<String>,
    /// Keeps clear of the names that could not be listed.
    suffix: String,
}

impl Names {
    /// `parts` are a namespace, an account and perhaps a workload, whose name in a manifest can be
    /// anything.
    pub fn free(&mut self, parts: &[&str]) -> String {
        let mut stem = parts.join(".").to_ascii_lowercase();
        stem.retain(|it| it.is_ascii_alphanumeric() || "-.".contains(it));
        stem.truncate(LONGEST_STEM);
        let steps = stem.split('.').map(|it| it.trim_matches('-')).filter(|it| !it.is_empty());
        let stem = Vec::from_iter(steps).join(".") + &self.suffix;
        let (mut name, mut number) = (stem.clone(), 1);
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        name
    }
}
