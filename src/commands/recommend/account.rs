//! The exemptions for one service account: a single one if all its workloads need the same, and
//! otherwise one for each set of pod labels.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::advice::{Advice, Brief, Names, Proposal};
use super::revision::{revise, serves};
use crate::checks::Risk;
use crate::commands::survey::need::Need;
use crate::commands::survey::pod_labels::PodLabels;
use crate::commands::survey::rehearsal::Rehearsal;
use crate::commands::survey::summary::Specimen;
use crate::commands::survey::{Group, Subject, Summary};
use crate::exemption::spec::{Match, Selector};
use crate::exemption::{Exemption, Pinning, Spec};
use crate::pod::{Scope, Unreadable, Workload};

pub struct Account<'a> {
    pub name: &'a str,
    pub rehearsal: &'a Rehearsal<'a>,
    pub brief: &'a Brief<'a>,
    /// Its exemptions in the directory.
    pub earlier: Vec<&'a Exemption>,
}

/// A workload, as far as it runs under the account.
struct Member<'a> {
    group: &'a Group<Summary>,
    specimens: Vec<&'a Specimen>,
    labels: PodLabels,
    needs: Vec<&'a Need>,
    is_left_out: bool,
}

/// The members that one exemption is for.
struct Party<'m, 'a> {
    members: Vec<&'m Member<'a>>,
    labels: PodLabels,
    earlier: Vec<&'m Exemption>,
}

impl Account<'_> {
    /// `specimens` come in order of workload.
    pub fn advise<'a>(
        &self,
        specimens: &[(&'a Group<Summary>, &'a Specimen)],
        names: &mut Names,
        advice: &mut Advice<'a>,
    ) -> Result<(), Unreadable> {
        let mut members: Vec<_> =
            specimens.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).map(Member::new).collect();
        for member in &mut members {
            let risk = Risk::worst(self.ungranted(member).map(Need::risk));
            member.is_left_out = risk.danger > self.brief.max_danger;
            advice.left_out.extend(member.is_left_out.then_some((&member.group.owner, risk)));
        }
        // What a workload that is left out has been granted before, it keeps.
        let (frozen, open): (Vec<&Exemption>, Vec<_>) =
            self.earlier.iter().partition(|exemption| {
                members.iter().any(|it| it.is_left_out && it.labels.are_matched_by(exemption))
            });
        advice.untouched.extend(frozen.iter().map(|it| it.name.clone()));

        let is_split = members.iter().any(|it| it.needs != members[0].needs || it.is_left_out)
            || self.earlier.iter().any(|it| it.spec.scope.pod_selector.is_some());
        let mut parties = Party::all(&members, is_split);
        for exemption in open {
            let matched = parties
                .iter_mut()
                .filter(|it| it.labels.are_matched_by(exemption) && it.needs().next().is_some());
            if let Some(heir) = matched
                .rev()
                .max_by_key(|it| it.needs().filter(|need| grants(exemption, need)).count())
            {
                heir.earlier.push(exemption);
            }
        }
        let neighbours = Neighbours::new(&parties);
        for party in &parties {
            let is_frozen =
                |need| frozen.iter().any(|it| party.labels.are_matched_by(it) && grants(it, need));
            if party.needs().next().is_none()
                || (party.earlier.is_empty() && party.needs().all(is_frozen))
            {
                continue;
            }
            let selector = is_split.then(|| neighbours.selector_for(party)).flatten();
            advice.proposals.extend(self.propose(party, selector, names)?);
        }
        Ok(())
    }

    fn ungranted<'n>(&self, member: &Member<'n>) -> impl Iterator<Item = &'n Need> {
        let own: Vec<_> =
            self.earlier.iter().filter(|it| member.labels.are_matched_by(it)).collect();
        member.needs.iter().copied().filter(move |need| !own.iter().any(|it| grants(it, need)))
    }

    /// One proposal, unless its entries are too many for one exemption.
    fn propose<'a>(
        &self,
        party: &Party<'_, 'a>,
        pod_selector: Option<Selector>,
        names: &mut Names,
    ) -> Result<Vec<Proposal<'a>>, Unreadable> {
        let (rehearsal, namespace) = (self.rehearsal, &*self.rehearsal.namespace.name);
        let mut objects = Vec::new();
        for member in party.served() {
            for (kind, json) in member.specimens.iter().filter_map(|it| it.object.as_ref()) {
                let object: Value = json
                    .parse()
                    .map_err(|it: serde_json::Error| Unreadable::at("", &it.to_string()))?;
                objects.push((member, *kind, object));
            }
        }
        let mut pods = Vec::new();
        for (member, kind, object) in &objects {
            if let Some(workload) = Workload::from_value(*kind, object)? {
                let mut pod = Subject { namespace, object, workload }.as_created();
                member.group.found.remedies.advised().iter().for_each(|it| it.apply(&mut pod));
                pods.push(pod);
            }
        }
        let needs = rehearsal.solve(self.name, &pods)?;
        let workloads: Vec<_> =
            party.served().filter(|it| !it.needs.is_empty()).map(|it| &it.group.owner).collect();
        let lookalikes =
            party.members.iter().filter(|it| it.is_left_out || it.needs.len() < needs.len());
        let mut lookalikes: Vec<_> = lookalikes.map(|it| &it.group.owner).collect();
        let mut nameless = nameless(rehearsal, &pods, &needs);
        nameless.retain(|name| !party.served().all(|it| it.group.found.remedies.has_seen(name)));

        let own_name =
            workloads.first().filter(|_| pod_selector.is_some()).map_or("", |it| &it.name);
        let mut proposals = Vec::new();
        for (index, places) in revise(&party.earlier, &needs).into_iter().enumerate() {
            let allow: Vec<_> = places.iter().flatten().cloned().collect();
            if allow.is_empty() {
                continue;
            }
            let (name, paperwork) = match party.earlier.get(index) {
                Some(earlier) => (earlier.name.clone(), &earlier.spec),
                None => (names.free(&[namespace, self.name, own_name]), &self.brief.paperwork),
            };
            let scope = Match { pod_selector: pod_selector.clone(), ..rehearsal.scope(self.name) };
            proposals.push(Proposal {
                exemption: Exemption::new(name, Spec { scope, allow, ..paperwork.clone() })?,
                places,
                workloads: workloads.clone(),
                lookalikes: std::mem::take(&mut lookalikes),
                nameless: std::mem::take(&mut nameless),
                falls_short: false,
                cautions: Vec::new(),
            });
        }
        let falls_short = |proposals: &[Proposal]| {
            if party.earlier.is_empty() || proposals.is_empty() {
                return Ok::<_, Unreadable>(false);
            }
            let copy = |it: &Proposal| Exemption::new(String::new(), it.exemption.spec.clone());
            let revised = proposals.iter().map(copy).collect::<Result<Vec<_>, _>>()?;
            let all = rehearsal
                .setting
                .snapshot
                .exemptions()
                .extended(&rehearsal.namespace, revised)
                .into();
            Ok(pods.iter().any(|it| !rehearsal.unmet(it, &all).is_empty()))
        };
        if self.brief.wants_pins {
            // People may have edited the pins that are there, which stay while they do their job.
            let is_outdated = falls_short(&proposals)?;
            for proposal in &mut proposals {
                if is_outdated || proposal.exemption.spec.pins.is_none() {
                    party.pin(proposal)?;
                }
            }
        }
        if falls_short(&proposals)? {
            proposals[0].falls_short = true;
        }
        Ok(proposals)
    }
}

fn grants(exemption: &Exemption, need: &Need) -> bool {
    exemption.entries().any(|entry| serves(entry, need))
}

impl<'a> Member<'a> {
    fn new(specimens: &[(&'a Group<Summary>, &'a Specimen)]) -> Self {
        let (group, first) = specimens[0];
        let specimens: Vec<_> = specimens.iter().map(|it| it.1).collect();
        let mut labels = first.labels.clone();
        specimens.iter().for_each(|it| labels.merge(&it.labels));
        // The group's are what its remedies leave.
        let is_own = |need: &&Need| specimens.iter().any(|it| it.needs.binary_search(need).is_ok());
        let needs = group.found.needs.iter().filter(is_own).collect();
        Self { group, specimens, labels, needs, is_left_out: false }
    }
}

impl<'m, 'a> Party<'m, 'a> {
    /// In order of their first workloads.
    fn all(members: &'m [Member<'a>], is_split: bool) -> Vec<Self> {
        let (mut parties, mut places) = (Vec::<Self>::new(), BTreeMap::new());
        for member in members {
            let place =
                *places.entry(is_split.then_some(&member.labels.common)).or_insert(parties.len());
            if place == parties.len() {
                parties.push(Self {
                    members: Vec::new(),
                    labels: member.labels.clone(),
                    earlier: Vec::new(),
                });
            }
            parties[place].members.push(member);
            parties[place].labels.merge(&member.labels);
        }
        parties
    }

    fn pin(&self, proposal: &mut Proposal) -> Result<(), Unreadable> {
        let mut pinning = Pinning::default();
        self.served().flat_map(|it| &it.specimens).for_each(|it| pinning.absorb(&it.pinning));
        let Exemption { name, spec, .. } = &proposal.exemption;
        let spec = Spec { pins: Some(pinning.pins.into_iter().collect()), ..spec.clone() };
        proposal.exemption = Exemption::new(name.clone(), spec)
            .map_err(|error| Unreadable::at("", &format!("cannot pin {name}: {error}")))?;
        proposal.cautions = pinning.cautions.into_iter().collect();
        Ok(())
    }

    fn served(&self) -> impl Iterator<Item = &'m Member<'a>> {
        self.members.iter().copied().filter(|it| !it.is_left_out)
    }

    fn needs(&self) -> impl Iterator<Item = &'a Need> {
        self.served().flat_map(|it| it.needs.iter().copied())
    }
}

/// The parties by label, so that each is held only against those that its selector could match.
struct Neighbours<'p> {
    all: Vec<&'p PodLabels>,
    by_label: HashMap<(&'p str, &'p str), Vec<&'p PodLabels>>,
}

impl<'p> Neighbours<'p> {
    fn new(parties: &'p [Party]) -> Self {
        let all: Vec<_> = parties.iter().map(|it| &it.labels).collect();
        let mut by_label = HashMap::<_, Vec<_>>::new();
        for labels in &all {
            for (key, value) in &labels.common {
                by_label.entry((key.as_str(), value.as_str())).or_default().push(*labels);
            }
        }
        Self { all, by_label }
    }

    fn selector_for(&self, party: &Party) -> Option<Selector> {
        let earlier = party.earlier.iter().find_map(|it| it.spec.scope.pod_selector.clone());
        let start = earlier.unwrap_or_else(|| party.labels.plainest_selector());
        let sharing = start
            .match_labels
            .iter()
            .filter_map(|(key, value)| self.by_label.get(&(key.as_str(), value.as_str())));
        let others = sharing.min_by_key(|it| it.len()).unwrap_or(&self.all).clone();
        Some(party.labels.apart_from(&others, start)).filter(|it| !it.is_empty())
    }
}

/// The containers that would need less if they named a non-zero UID.
fn nameless(rehearsal: &Rehearsal, pods: &[Workload], needs: &[Need]) -> Vec<String> {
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
    let cured = needs.iter().filter(|it| !remaining.contains(it));
    let mut containers: Vec<_> = cured.map(|it| it.container.clone()).collect();
    containers.sort_unstable();
    containers.dedup();
    containers
}
