//! The exemptions that take each namespace to its target level, and how things will then stand.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::account::{Account, Outcome};
use super::directory::{Directory, absorb_undated};
use super::member::{Judged, Member};
use super::proposal::{Names, Proposal, Surplus};
use super::pruning::is_beyond_sight;
use super::request::Request;
use super::samples::Samples;
use crate::commands::setting::Setting;
use crate::commands::survey::contexts::{at_target, enforced_today};
use crate::commands::survey::merge::Merge;
use crate::commands::survey::readiness::{Readiness, Summarizer, Survey};
use crate::commands::survey::{Group, Identity, Summary};
use crate::evaluation::evaluate;
use crate::exemption::{Exemption, Spec};
use crate::snapshot::Snapshot;

pub struct Planner<'a> {
    pub survey: &'a Survey,
    /// By namespace, in the order of the survey's workloads.
    pub samples: BTreeMap<String, Vec<Group<Samples>>>,
    /// Its snapshot is without the exemptions that are to be revised.
    pub setting: Setting<'a>,
    /// The cluster as it is, if what it refuses is to stay refused.
    pub live: Option<&'a Snapshot>,
    pub request: &'a Request,
    pub directory: &'a Directory,
}

pub struct Plan<'a> {
    /// The new exemptions, and all those of the directory.
    pub proposals: Vec<Proposal>,
    pub namespaces: Vec<Outlook<'a>>,
    /// With the proposals applied.
    pub snapshot: Snapshot,
    pub warnings: Vec<String>,
}

/// A namespace, once the proposals are applied.
pub struct Outlook<'a> {
    pub readiness: &'a Readiness,
    /// For each of its workloads.
    pub then: Vec<Summary>,
    /// Each with the reason.
    pub left_out: Vec<(Identity, String)>,
}

impl<'a> Planner<'a> {
    pub fn plan(&self) -> anyhow::Result<Plan<'a>> {
        let existing = self.setting.snapshot.exemption_names().into_iter();
        let mut names = Names {
            taken: existing.chain(self.directory.names()).collect(),
            suffix: match self.survey.reading.lacks_exemptions {
                true => self.setting.now.strftime("-%Y%m%d%H%M%S").to_string(),
                false => String::new(),
            },
        };
        let mut outcome = Outcome::default();
        let mut namespaces = Vec::new();
        for readiness in &self.survey.namespaces {
            self.advise(readiness, &mut names, &mut outcome)?;
            let left_out = std::mem::take(&mut outcome.left_out);
            namespaces.push(Outlook { readiness, then: Vec::new(), left_out });
        }
        let Outcome { mut proposals, warnings, .. } = outcome;
        proposals.extend(self.unrevised(&proposals));

        let snapshot = self.setting.snapshot.fork();
        for proposal in &mut proposals {
            let spec = &proposal.exemption().spec;
            if self.request.renew && !proposal.workloads.is_empty() {
                proposal.revise(Spec { expires: self.request.expires, ..spec.clone() })?;
            }
            if !(self.request.prune && proposal.surplus == Surplus::All) {
                absorb_undated(proposal.exemption(), &snapshot)?;
            }
        }
        let setting = Setting { snapshot: &snapshot, ..self.setting };
        let mut summarizer = Summarizer::new(setting, &self.survey.reading);
        for outlook in &mut namespaces {
            let name = outlook.readiness.name();
            for group in self.samples.get(name).into_iter().flatten() {
                outlook.then.extend(summary(&group.found, name, &mut summarizer)?);
            }
        }
        Ok(Plan { proposals, namespaces, snapshot, warnings })
    }

    fn advise(
        &self,
        readiness: &Readiness,
        names: &mut Names,
        outcome: &mut Outcome,
    ) -> anyhow::Result<()> {
        let namespace = readiness.name();
        let context = at_target(self.setting, namespace).as_written();
        let live =
            self.live.map(|snapshot| Setting { snapshot, now: Timestamp::MIN, ..self.setting });
        let today = live.map(|live| enforced_today(live, namespace));

        let groups = self.samples.get(namespace).into_iter().flatten();
        let objects = groups.map(|group| group.found.parse()).collect::<Result<Vec<_>, _>>()?;
        let mut judged = Vec::new();
        for (workload, samples) in objects.iter().enumerate() {
            for (sample, object) in samples {
                let subject = sample.subject(namespace, object)?;
                let evaluation = evaluate(subject.as_created(), context.clone());
                judged.push((workload, Judged { sample, subject, evaluation }));
            }
        }
        let mut variants = BTreeMap::<_, Vec<&Judged>>::new();
        for (workload, judged) in &judged {
            variants.entry((&*judged.sample.account, *workload)).or_default().push(judged);
        }
        let mut accounts = BTreeMap::<&str, Vec<Member>>::new();
        for ((account, workload), judged) in variants {
            let member = Member::new(&readiness.workloads[workload], &judged, today.as_ref());
            accounts.entry(account).or_default().push(member);
        }
        for (name, members) in &accounts {
            let is_whole = self.was_read(namespace);
            let account =
                Account { name, context: &context, request: self.request, members, is_whole };
            account.advise(&self.directory.written_for(namespace, name), names, outcome);
        }
        Ok(())
    }

    /// Whether every workload of the namespace was seen.
    fn was_read(&self, namespace: &str) -> bool {
        let reading = &self.survey.reading;
        let is_gone = reading.is_cluster && !reading.is_filtered;
        (self.survey.has_namespace(namespace) || is_gone)
            && !reading.has_blind_spot
            && !reading.unread.contains_key(namespace)
    }

    /// The directory's other exemptions: those that are not for one account, or whose account has
    /// no workload.
    fn unrevised(&self, revised: &[Proposal]) -> Vec<Proposal> {
        let revised = BTreeSet::from_iter(revised.iter().map(|it| &it.exemption().name));
        let mut users = HashMap::<_, Vec<_>>::new();
        for (namespace, group) in self.survey.workloads() {
            if self.request.is_for(namespace.name(), &group.owner) {
                let user = (namespace.name().to_owned(), group.owner.to_string());
                let names = group.found.exemptions().into_iter();
                names.for_each(|name| users.entry(name).or_default().push(user.clone()));
            }
        }
        let mut proposals = Vec::new();
        for exemption in self.directory.exemptions().filter(|it| !revised.contains(&it.name)) {
            let mut proposal = Proposal::new(exemption.clone(), true);
            proposal.workloads = users.remove(&*exemption.name).unwrap_or_default();
            if proposal.workloads.is_empty() && self.would_show_users(exemption) {
                proposal.surplus = Surplus::All;
            }
            proposals.push(proposal);
        }
        proposals
    }

    fn would_show_users(&self, exemption: &Exemption) -> bool {
        let namespaces = exemption.spec.scope.namespaces.as_ref();
        namespaces.is_some_and(|names| names.iter().all(|name| self.was_read(name)))
            && self.request.workloads.is_empty()
            && !exemption.is_personal()
            && !exemption.entries().any(is_beyond_sight)
    }
}

fn summary(
    samples: &Samples,
    namespace: &str,
    summarizer: &mut Summarizer,
) -> anyhow::Result<Option<Summary>> {
    let mut merged: Option<Summary> = None;
    for (sample, object) in samples.parse()? {
        let summary = summarizer.summary(&sample.subject(namespace, &object)?);
        merged.get_or_insert_with(|| summary.clone()).merge(&summary);
    }
    Ok(merged)
}
