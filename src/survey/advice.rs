//! The exemptions and labels that take each namespace to its target level.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::need::{LONGEST_LIST, Need, entries};
use super::readiness::{Readiness, Survey};
use super::rehearsal::Rehearsal;
use super::{Identity, Reading, Setting, Subject};
use crate::exemption::{Exemption, Spec};
use crate::pod::{Scope, Unreadable, Workload, is_dns_label};
use crate::standard::{Family, Level, Namespace, Standard};

/// Leaves room for a time and a number within the 253 characters of a name.
const LONGEST_STEM: usize = 230;

pub struct Advice<'a> {
    pub readiness: &'a Readiness,
    pub proposals: Vec<Proposal<'a>>,
    pub labelling: Labelling,
}

pub struct Proposal<'a> {
    pub exemption: Exemption,
    pub workloads: Vec<&'a Identity>,
    /// By container: the controls that it would pass if it named a non-zero UID.
    pub cured_by_uid: BTreeMap<String, BTreeSet<&'static str>>,
}

pub enum Labelling {
    /// Each label as `KEY=VALUE`.
    Set(Vec<String>),
    /// It has the labels already, or stricter ones.
    Keep,
    /// New labels could do harm, for this reason.
    Wait(&'static str),
}

/// `paperwork` gives every exemption its reason, owner, link and expiry.
pub fn advise<'a>(
    survey: &'a Survey,
    setting: Setting,
    paperwork: &Spec,
) -> Result<Vec<Advice<'a>>, Unreadable> {
    // Applying an exemption under a name that is in use would replace the one that has it.
    let mut names = Names {
        taken: setting.snapshot.exemption_names().into_iter().collect(),
        suffix: match survey.reading.lacks_exemptions {
            true => setting.now.strftime("-%Y%m%d%H%M%S").to_string(),
            false => String::new(),
        },
    };
    let advice = |readiness: &'a Readiness| {
        let rehearsal = Rehearsal::new(setting, readiness.name());
        let proposals = propose(readiness, &rehearsal, paperwork, &mut names)?;
        Ok(Advice {
            readiness,
            labelling: match survey.reading.has_blind_spot {
                true => Labelling::Wait("an input could not be read"),
                false => labelling(readiness, &proposals, &survey.reading, setting),
            },
            proposals,
        })
    };
    survey.namespaces.iter().map(advice).collect()
}

/// One exemption a service account, unless its entries are too many for one.
fn propose<'a>(
    readiness: &'a Readiness,
    rehearsal: &Rehearsal,
    paperwork: &Spec,
    names: &mut Names,
) -> Result<Vec<Proposal<'a>>, Unreadable> {
    let mut accounts = BTreeMap::<&str, Vec<_>>::new();
    for group in &readiness.workloads {
        for specimen in &group.found.specimens {
            accounts.entry(&specimen.account).or_default().push((group, specimen));
        }
    }
    let mut proposals = Vec::new();
    for (account, specimens) in accounts {
        let objects = specimens.iter().map(|(_, it)| Ok((it.kind, it.json.parse()?)));
        let objects: Vec<(_, Value)> = objects
            .collect::<serde_json::Result<_>>()
            .map_err(|error| Unreadable::at("", &error.to_string()))?;
        let mut pods = Vec::new();
        for (kind, object) in &objects {
            let subject = Workload::from_value(*kind, object)?.map(|workload| Subject {
                namespace: readiness.name(),
                object,
                workload,
            });
            pods.extend(subject.map(|it| it.as_created()));
        }
        let needs = rehearsal.solve(account, &pods)?;
        let needy = specimens.iter().filter(|(group, _)| !group.found.needs.is_empty());
        let mut workloads: Vec<_> = needy.map(|(group, _)| &group.owner).collect();
        workloads.dedup();
        let mut cured_by_uid = cured_by_uid(rehearsal, &pods, &needs);
        for allow in entries(&needs).chunks(LONGEST_LIST) {
            let spec = Spec {
                scope: rehearsal.scope(account),
                allow: allow.to_vec(),
                ..paperwork.clone()
            };
            proposals.push(Proposal {
                exemption: Exemption::new(names.free(readiness.name(), account), spec)?,
                workloads: workloads.clone(),
                cured_by_uid: std::mem::take(&mut cured_by_uid),
            });
        }
    }
    Ok(proposals)
}

struct Names {
    taken: HashSet<String>,
    /// Keeps clear of the names that could not be listed.
    suffix: String,
}

impl Names {
    /// A namespace's name has no dot, so no two pairs make the same stem.
    fn free(&mut self, namespace: &str, account: &str) -> String {
        let mut stem = format!("{namespace}.{account}");
        stem.truncate(LONGEST_STEM);
        let stem = stem.trim_end_matches(['.', '-']).to_owned() + &self.suffix;
        let (mut name, mut number) = (stem.clone(), 1);
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        name
    }
}

fn cured_by_uid(
    rehearsal: &Rehearsal,
    pods: &[Workload],
    needs: &[Need],
) -> BTreeMap<String, BTreeSet<&'static str>> {
    let existing = rehearsal.setting.snapshot.exemptions();
    let unmet = |workload: &Workload| {
        let mut workload = workload.clone();
        let pod = &mut workload.pod;
        let nameless = pod.containers().filter(|(_, it)| pod.uid_of(it).is_none());
        for at in nameless.map(|(at, _)| at).collect::<Vec<_>>() {
            let security = pod.security_slot(Scope::Container(at));
            security.get_or_insert_default().run_as_user = Some(1);
        }
        rehearsal.unmet(&workload, &existing)
    };
    let remaining: HashSet<Need> = pods.iter().flat_map(unmet).collect();
    let mut cured = BTreeMap::<_, BTreeSet<_>>::new();
    for need in needs.iter().filter(|it| !remaining.contains(it)) {
        cured.entry(need.container.clone()).or_default().insert(need.control);
    }
    cured
}

fn labelling(
    readiness: &Readiness,
    proposals: &[Proposal],
    reading: &Reading,
    setting: Setting,
) -> Labelling {
    let (namespace, target) = (&*readiness.namespace, readiness.target);
    let (Some(floor), Some(today)) = (readiness.floor, readiness.enforce) else {
        return Labelling::Wait("not all of it could be read");
    };
    let release = setting.snapshot.release();
    if target.is_privileged() || target.level < today.level {
        return Labelling::Keep;
    }
    let obstacles = [
        (!is_dns_label(&namespace.name), "no namespace can have that name"),
        // Lowering the floor there would leave nothing in its place.
        (readiness.is_excluded, "it is excluded from the webhook"),
        (readiness.is_exempt, "it is statically exempt"),
        (
            readiness.workloads.iter().any(|it| !it.found.errors.is_empty()),
            "a workload must be fixed first",
        ),
    ];
    if let Some((_, why)) = obstacles.into_iter().find(|(holds, _)| *holds) {
        return Labelling::Wait(why);
    }
    // An exemption may be for a pod that is yet to come, so the floor must leave room for each.
    let existing = setting.snapshot.exemptions();
    let mut exemptions = existing.in_namespace(namespace);
    exemptions.retain(|it| !it.is_expired(setting.now));
    exemptions.extend(proposals.iter().map(|it| &it.exemption));
    let version = namespace.floor.unwrap_or_default().version;
    let fits = |&level: &Level| {
        let floored = Namespace { floor: Some(Standard { level, version }), ..namespace.clone() };
        level <= floor.min(target.level)
            && exemptions.iter().all(|it| it.shadow_in(&floored, release).is_none())
    };
    let floor = Level::ALL.into_iter().rfind(fits).unwrap_or_default();

    if namespace.floor.is_some_and(|it| floor < it.level) {
        if reading.lacks_installation {
            return Labelling::Wait(
                "it may be excluded from the webhook, and would then be left open",
            );
        } else if !reading.installation.is_present() && namespace.name == "kube-system" {
            return Labelling::Wait("the chart excludes it from the webhook by default");
        }
    }

    let mut labels = vec![
        (Family::Plimsoll, "enforce", target.level.to_string()),
        (Family::Upstream, "enforce", floor.to_string()),
    ];
    if target.version != today.version {
        labels.insert(1, (Family::Plimsoll, "enforce-version", target.version.to_string()));
    }
    let is_set = |(family, key, value): &(Family, &str, String)| {
        family.label(&namespace.labels, key) == Some(value)
    };
    if labels.iter().all(is_set) {
        return Labelling::Keep;
    }
    let written =
        |(family, key, value): (Family, _, _)| format!("{}{key}={value}", family.prefix());
    Labelling::Set(labels.into_iter().map(written).collect())
}
