//! The exemptions of one service account: those that are there, revised, and those that it lacks.

use std::collections::HashSet;
use std::sync::Arc;

use super::cohort::{Cohort, selectors};
use super::drafting::{Drafter, Obstacle, Onto, pins_for_users};
use super::member::{Member, Variant, under};
use super::notes::notes;
use super::proposal::{Names, Proposal, Surplus, beyond};
use super::pruning::{pruned, with_images};
use super::request::Request;
use crate::commands::output::phrases::some_of;
use crate::commands::survey::Identity;
use crate::commands::survey::merge::sorted;
use crate::context::Context;
use crate::exemption::spec::Match;
use crate::exemption::{Exemption, Spec};

pub struct Account<'a> {
    pub name: &'a str,
    /// At the target level, as written.
    pub context: &'a Context<'a>,
    pub request: &'a Request,
    pub members: &'a [Member<'a>],
    /// All of its namespace was read, so what no member needs is not needed.
    pub is_whole: bool,
}

/// What is written for one or more accounts of a namespace.
#[derive(Default)]
pub struct Outcome {
    pub proposals: Vec<Proposal>,
    /// Each with the reason.
    pub left_out: Vec<(Identity, String)>,
    pub warnings: Vec<String>,
}

/// A proposal in the making, with the workloads that it may serve.
struct Draft<'a> {
    proposal: Proposal,
    members: Vec<&'a Member<'a>>,
}

/// An account's exemptions, while workloads are placed in them.
struct Placing<'a, 'n> {
    drafts: Vec<Draft<'a>>,
    /// How many of the drafts, which come first, are from files.
    stored: usize,
    left_out: Vec<(&'a Identity, String)>,
    names: &'n mut Names,
}

impl<'a> Account<'a> {
    /// `earlier` are its exemptions in the directory.
    pub fn advise(&self, earlier: &[Arc<Exemption>], names: &mut Names, outcome: &mut Outcome) {
        let agreed = under(self.context, earlier.iter().cloned());
        let draft = |exemption: &Arc<Exemption>| Draft {
            proposal: Proposal::new(exemption.clone(), true),
            members: self.members.iter().filter(|it| it.labels.are_matched_by(exemption)).collect(),
        };
        let drafts = earlier.iter().map(draft).collect();
        let mut placing = Placing { drafts, stored: earlier.len(), left_out: Vec::new(), names };

        let is_split = self.differ(&agreed)
            || earlier.iter().any(|exemption| exemption.spec.scope.pod_selector.is_some());
        let mut cohorts = Cohort::all(self.members, is_split);
        for (index, exemption) in earlier.iter().enumerate() {
            let claims = cohorts.iter_mut().filter_map(|it| Some((it.claim_on(exemption)?, it)));
            if let Some((_, heir)) = claims.rev().max_by_key(|(claim, _)| *claim) {
                heir.drafts.push(index);
            }
        }
        for (pod_selector, mut cohort) in selectors(&cohorts).into_iter().zip(cohorts) {
            let mut served = cohort.members.clone();
            served.retain(|member| self.is_served(member, &agreed));
            placing.left_out.extend(served.iter().filter_map(|it| refused_today(it, &agreed)));
            served.retain(|member| member.grantable().any(|it| !it.is_admitted(&agreed)));
            if served.is_empty() {
                continue;
            }
            let scope = Match {
                namespaces: Some(vec![self.context.namespace.name.clone()]),
                service_accounts: Some(vec![self.name.to_owned()]),
                pod_selector: pod_selector.filter(|_| is_split),
                ..Match::default()
            };
            self.place(&served, &scope, &mut cohort, &mut placing);
            let lookalikes = cohort.lookalikes(&served);
            if let Some(last) = cohort.drafts.last().filter(|_| !lookalikes.is_empty()) {
                outcome.warnings.push(format!(
                    "{} grants {} more than it needs; give its pods a label or a service account of their own",
                    placing.drafts[*last].proposal.exemption().name,
                    some_of(&lookalikes)
                ));
            }
        }

        let left_out = HashSet::from_iter(placing.left_out.iter().map(|it| it.0.to_string()));
        for draft in placing.drafts {
            let proposal = self.finish(draft, &left_out, &mut outcome.warnings);
            outcome.proposals.push(proposal);
        }
        outcome.left_out.extend(placing.left_out.into_iter().map(|(it, why)| (it.clone(), why)));
    }

    fn is_asked_for(&self, member: &Member) -> bool {
        self.request.is_for(&self.context.namespace.name, &member.group.owner)
    }

    /// Whether it is to be admitted as written. One that has an exemption keeps it whole.
    fn is_served(&self, member: &Member, agreed: &Context) -> bool {
        self.is_asked_for(member)
            && (self.request.as_written
                || member.group.found.gets_exemption()
                || member.variants.iter().any(|variant| variant.uses(agreed)))
    }

    /// Whether the members are to be granted different things, images apart.
    fn differ(&self, agreed: &Context) -> bool {
        let wants = self.members.iter().map(|member| {
            let variants = member.grantable().filter(|_| self.is_served(member, agreed));
            let needs = variants.flat_map(|variant| &variant.needs);
            sorted(needs.map(|it| (it.control, &it.value, &it.holder.container, it.read_only)))
        });
        sorted(wants).len() > 1
    }

    /// Adds the workloads to their cohort's last exemption, or gives them one. If that cannot be
    /// done for all, it is tried for each half, until those that stand in the way are found.
    fn place(
        &self,
        batch: &[&'a Member<'a>],
        scope: &Match,
        cohort: &mut Cohort,
        placing: &mut Placing<'a, '_>,
    ) {
        let last = cohort.drafts.last().copied();
        let mut placed = self.place_in(last, batch, scope, cohort, placing);
        let wants_another = match (&placed, last) {
            (Err(Obstacle::Full), Some(_)) => true,
            (Err(Obstacle::Unmatched), Some(last)) => last >= placing.stored,
            _ => false,
        };
        if wants_another && batch.len() == 1 {
            placed = self.place_in(None, batch, scope, cohort, placing);
        }
        match (placed, batch) {
            (Ok(()), _) => {}
            (Err(why), [member]) => placing.left_out.push((&member.group.owner, why.to_string())),
            (Err(_), _) => {
                let (first, second) = batch.split_at(batch.len() / 2);
                self.place(first, scope, cohort, placing);
                self.place(second, scope, cohort, placing);
            }
        }
    }

    fn place_in(
        &self,
        target: Option<usize>,
        batch: &[&'a Member<'a>],
        scope: &Match,
        cohort: &mut Cohort,
        placing: &mut Placing<'a, '_>,
    ) -> Result<(), Obstacle> {
        let stored = placing.drafts[..placing.stored].iter().enumerate();
        let others = stored.filter(|(at, _)| Some(*at) != target);
        let others = others.map(|(_, draft)| draft.proposal.exemption().clone());
        let others = others.filter(|other| cohort.labels.are_matched_by(other)).collect();
        let drafter = Drafter { context: self.context, request: self.request, others };
        if let Some(draft) = target.map(|at| &mut placing.drafts[at]) {
            let onto = Onto::Existing(draft.proposal.exemption(), &draft.members);
            for spec in drafter.draft(batch, onto)? {
                draft.proposal.revise(spec)?;
            }
            if !draft.proposal.is_stored {
                draft.members.extend(batch);
            }
            return Ok(());
        }
        let workload = if scope.pod_selector.is_some() { &*batch[0].group.owner.name } else { "" };
        for spec in drafter.draft(batch, Onto::New(scope))? {
            let name = placing.names.free(&[&self.context.namespace.name, self.name, workload]);
            let proposal = Proposal::new(Exemption::new(name, spec)?.into(), false);
            cohort.drafts.push(placing.drafts.len());
            placing.drafts.push(Draft { proposal, members: batch.to_vec() });
        }
        Ok(())
    }

    /// Says who relies on the exemption and what it leaves open, and tidies one from a file.
    fn finish(
        &self,
        draft: Draft,
        left_out: &HashSet<String>,
        warnings: &mut Vec<String>,
    ) -> Proposal {
        let Draft { mut proposal, members } = draft;
        let alone = under(self.context, [proposal.exemption().clone()]);
        let mut users = Vec::new();
        for member in &members {
            let before = users.len();
            users.extend(member.variants.iter().filter(|variant| variant.uses(&alone)));
            if users.len() > before && self.is_asked_for(member) {
                let namespace = self.context.namespace.name.clone();
                proposal.workloads.push((namespace, member.group.owner.to_string()));
            }
        }
        // The version of a left-out workload that runs today may not be in sight.
        let is_settled = |member: &&Member| !left_out.contains(&member.group.owner.to_string());
        let is_asked_for = self.request.workloads.is_empty() || !proposal.workloads.is_empty();
        if proposal.is_stored && self.is_whole && is_asked_for && members.iter().all(is_settled) {
            let steps = proposal.steps.len();
            if let Err(why) = self.tidy(&mut proposal, &members, &users, &alone) {
                proposal.steps.truncate(steps);
                warnings.push(format!("{} is not narrowed: {why}", proposal.exemption().name));
            }
        }
        proposal.notes = notes(proposal.exemption(), &users);
        proposal
    }

    /// Finds what nothing needs. Only `--prune` takes that away, and only it or `--pin` ties what
    /// is untied, since either refuses the versions that this run did not see.
    fn tidy(
        &self,
        proposal: &mut Proposal,
        members: &[&Member],
        users: &[&Variant],
        alone: &Context,
    ) -> Result<(), Obstacle> {
        let [trimmed, kept] = pruned(proposal.exemption(), users, alone);
        if kept.allow.is_empty() {
            proposal.surplus = Surplus::All;
            return Ok(());
        }
        let mut surplus = Surplus::Parts(beyond(&proposal.exemption().spec, &kept));
        if self.request.prune {
            proposal.revise(trimmed)?;
            proposal.revise(kept)?;
            surplus = Surplus::Pruned;
        }
        let exemption = proposal.exemption();
        if exemption.spec.pins.is_none() && !users.is_empty() {
            let is_asked = self.request.prune || self.request.pin.is_some();
            if is_asked && self.request.pins(exemption.danger()) {
                let pins = Some(pins_for_users(exemption, members, self.context)?);
                proposal.revise(Spec { pins, ..exemption.spec.clone() })?;
            } else if self.request.prune {
                proposal.revise(with_images(exemption, users))?;
            }
        }
        let then = under(self.context, [proposal.exemption().clone()]);
        let open = |user: &Variant, context| user.ruling(context).open.len();
        if users.iter().any(|user| open(user, &then) > open(user, alone)) {
            return Err(Obstacle::Unmatched);
        }
        proposal.surplus = surplus;
        Ok(())
    }
}

/// To grant what a cluster has just refused would undo the refusal, with nobody deciding so.
fn refused_today<'m>(member: &'m Member, agreed: &Context) -> Option<(&'m Identity, String)> {
    let open = member.variants.iter().filter(|variant| !variant.is_admitted(agreed));
    let refused = open.flat_map(|variant| &variant.refused).map(|need| match &need.value {
        Some(value) => format!("{} {value}", need.control),
        None => need.control.to_owned(),
    });
    let refused = Some(sorted(refused)).filter(|refused| !refused.is_empty())?;
    let why = format!(
        "its namespace refuses it {} today, and no pod of it runs so; name it with --workload to grant that",
        some_of(&refused)
    );
    Some((&member.group.owner, why))
}
