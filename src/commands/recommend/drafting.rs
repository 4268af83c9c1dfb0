//! Adding to an exemption what some workloads need, tied to their programs. Nothing is taken away.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::member::{Member, Variant, under};
use super::request::Request;
use crate::cel::{LeftOut, Table};
use crate::checks::Risk;
use crate::commands::output::phrases::endangering;
use crate::commands::survey::merge::sorted;
use crate::commands::survey::need::{Holder, Need, containers, entries};
use crate::context::Context;
use crate::exemption::spec::{Allow, Match, Pin, image, limits};
use crate::exemption::{Exemption, Spec, Unpinnable, Volumes, needing_pins};
use crate::pod::Unreadable;

/// Why a workload is left out.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("its danger is {}", endangering(.0))]
    Danger(&'static Risk),
    #[error("it needs more pins or entries than an exemption can hold")]
    Full,
    #[error("no exemption can name its image {0:?}")]
    Image(String),
    #[error("container {0} {1}")]
    Unpinnable(String, Unpinnable),
    #[error("its exemption would be invalid: {0}")]
    Invalid(#[from] Unreadable),
    #[error("it needs more than was agreed to, which takes --reason and --owner")]
    Unagreed,
    #[error("its exemption would not admit it, as when it has left the sandbox that `match` names")]
    Unmatched,
}

/// The exemption that is added to, if there is one yet.
#[derive(Clone, Copy)]
pub enum Onto<'a> {
    /// With the workloads that it may be serving.
    Existing(&'a Exemption, &'a [&'a Member<'a>]),
    New(&'a Match),
}

pub struct Drafter<'a> {
    pub context: &'a Context<'a>,
    pub request: &'a Request,
    /// The other exemptions of the service account, whose grants need no repeating.
    pub others: Vec<Arc<Exemption>>,
}

impl Drafter<'_> {
    /// One spec, unless a single workload needs more entries than one can hold.
    pub fn draft(&self, batch: &[&Member], onto: Onto) -> Result<Vec<Spec>, Obstacle> {
        let variants = Vec::from_iter(batch.iter().flat_map(|member| member.grantable()));
        let needs = self.unmet(&variants, onto)?;
        let mut spec = self.start(&variants, &needs, onto)?;
        for need in &needs {
            check_image(&need.holder.repository)?;
        }
        let containers = variants.iter().flat_map(|variant| variant.pod.containers());
        let all = sorted(containers.map(|(_, it)| Holder::new(&it.name, &it.image)));
        for entry in entries(&needs, |holders| tied(holders, &all, spec.pins.is_some())) {
            add_entry(&mut spec.allow, entry);
        }
        if let Some(pins) = &mut spec.pins {
            for member in batch {
                member.grantable().try_for_each(|variant| add_pins(pins, member, variant))?;
            }
        }

        let is_alone = batch.len() == 1 && matches!(onto, Onto::New(_));
        let part = |allow: &[Allow]| Spec { allow: allow.to_vec(), ..spec.clone() };
        let specs = Vec::from_iter(spec.allow.chunks(limits::LIST).map(part));
        let unnamed = |spec: &Spec| Exemption::new(String::new(), spec.clone()).map(Arc::new);
        let drafts = specs.iter().map(unnamed).collect::<Result<Vec<_>, _>>()?;
        let then = under(self.context, self.others.iter().chain(&drafts).cloned());
        if !variants.iter().all(|variant| variant.is_admitted(&then)) {
            return Err(Obstacle::Unmatched);
        }
        // One that is too large for the standby policy would keep its pods waiting in an outage.
        let table = Table::of(drafts.iter().map(Arc::as_ref));
        let is_too_large = table.left_out.values().any(|why| *why == LeftOut::TooLarge);
        if !is_alone && (drafts.len() > 1 || is_too_large) {
            return Err(Obstacle::Full);
        }
        Ok(specs)
    }

    /// The needs that no entry meets, whatever the pins of the exemption that is added to.
    fn unmet(&self, variants: &[&Variant], onto: Onto) -> Result<Vec<Need>, Unreadable> {
        let mut granting = self.others.clone();
        if let Onto::Existing(Exemption { name, spec, .. }, _) = onto {
            granting
                .push(Exemption::new(name.clone(), Spec { pins: None, ..spec.clone() })?.into());
        }
        let context = under(self.context, granting);
        Ok(sorted(variants.iter().flat_map(|it| Need::of(it.pod, &it.ruling(&context).open))))
    }

    /// The spec with its reason and its kind of tie, as they must be for these needs.
    fn start(&self, variants: &[&Variant], needs: &[Need], onto: Onto) -> Result<Spec, Obstacle> {
        let earlier = match onto {
            Onto::Existing(exemption, _) => Some(exemption.risk()),
            Onto::New(_) => None,
        };
        let risk = Risk::worst(needs.iter().map(Need::risk).chain(earlier));
        if risk.danger > self.request.max_danger {
            return Err(Obstacle::Danger(risk));
        }
        let wants_pins = self.request.pins(risk.danger);
        let spec = match onto {
            Onto::New(scope) => {
                let scope = sandboxed(scope, variants);
                Spec { scope, pins: wants_pins.then(Vec::new), ..Spec::default() }
            }
            Onto::Existing(exemption, _) if risk.danger == exemption.danger() => {
                return Ok(exemption.spec.clone());
            }
            Onto::Existing(exemption, members) if wants_pins && exemption.spec.pins.is_none() => {
                let pins = Some(pins_for_users(exemption, members, self.context)?);
                Spec { pins, ..exemption.spec.clone() }
            }
            Onto::Existing(exemption, _) => exemption.spec.clone(),
        };
        // Nobody agreed to a greater danger under the old reason.
        self.request.agreed(spec).ok_or(Obstacle::Unagreed)
    }
}

/// Narrowed to the sandbox that all the pods are in, if there is one.
fn sandboxed(scope: &Match, variants: &[&Variant]) -> Match {
    let classes = sorted(variants.iter().map(|it| it.pod.spec.runtime_class.to_string()));
    Match {
        runtime_classes: (!classes.iter().any(String::is_empty)).then_some(classes),
        user_namespace: variants.iter().all(|variant| variant.pod.has_user_namespace()),
        ..scope.clone()
    }
}

fn check_image(repository: &str) -> Result<(), Obstacle> {
    let can_be_named = image::validate(repository).is_ok() && !repository.contains('*');
    if can_be_named { Ok(()) } else { Err(Obstacle::Image(repository.to_owned())) }
}

/// An entry for some of `all` the containers. It names their images or, where pins do that, their
/// names; and it has the other list too if that keeps out one more.
fn tied(holders: &BTreeSet<&Holder>, all: &[Holder], is_pinned: bool) -> Allow {
    let names = containers(holders);
    let images = sorted(holders.iter().map(|holder| holder.repository.clone()));
    let has_name =
        |it: &Holder| names.as_ref().is_none_or(|all| all.binary_search(&it.container).is_ok());
    let has_image = |it: &Holder| images.binary_search(&it.repository).is_ok();
    let needs_names = is_pinned || all.iter().any(|it| has_image(it) && !has_name(it));
    let needs_images = !is_pinned || all.iter().any(|it| has_name(it) && !has_image(it));
    Allow {
        containers: names.filter(|_| needs_names),
        images: needs_images.then_some(images),
        ..Allow::default()
    }
}

/// An entry that differs in one list alone takes the new one in, which grants no more than both.
fn add_entry(allow: &mut Vec<Allow>, new: Allow) {
    let lists = |entry: &Allow| {
        [&entry.values, &entry.containers, &entry.images].map(|list| list.clone().map(sorted))
    };
    let kind = |it: &Allow| (it.control.clone(), it.read_only, it.ephemeral, it.ephemeral_only);
    let wanted = lists(&new);
    for old in allow.iter_mut().filter(|old| kind(old) == kind(&new)) {
        let present = lists(old);
        let differing = Vec::from_iter((0..wanted.len()).filter(|&at| present[at] != wanted[at]));
        let own = [&mut old.values, &mut old.containers, &mut old.images];
        match differing[..] {
            [] => return,
            [at] => {
                if let (Some(own), Some(more)) = (own[at].as_mut(), &wanted[at])
                    && own.len() + more.len() <= limits::LIST
                {
                    return own.extend(Vec::from_iter(
                        more.iter().filter(|it| !own.contains(it)).cloned(),
                    ));
                }
            }
            _ => {}
        }
    }
    allow.push(new);
}

/// Pins for each pod that is seen to rely on the exemption.
pub fn pins_for_users(
    exemption: &Exemption,
    members: &[&Member],
    context: &Context,
) -> Result<Vec<Pin>, Obstacle> {
    let alone = Exemption::new(exemption.name.clone(), exemption.spec.clone())?;
    let context = under(context, [alone.into()]);
    let mut pins = Vec::new();
    for member in members {
        let mut users = member.grantable().filter(|variant| variant.uses(&context));
        users.try_for_each(|variant| add_pins(&mut pins, member, variant))?;
    }
    Ok(pins)
}

fn add_pins(pins: &mut Vec<Pin>, member: &Member, variant: &Variant) -> Result<(), Obstacle> {
    let pod = variant.pod;
    let needy = needing_pins(pod, &variant.findings);
    let volumes = &Volumes::of(pod);
    for container in needy.iter().map(|at| pod.container(*at)) {
        if pins.iter().any(|pin| pin.admits(container, volumes)) {
            continue;
        }
        let pin =
            Pin::of(container, volumes, |variable| member.is_injected(&container.name, variable));
        let mut pin = pin.map_err(|why| Obstacle::Unpinnable(container.name.to_string(), why))?;
        check_image(&pin.image)?;
        // Among more containers than can be listed, those that run the same share a pin.
        pin.container.take_if(|_| needy.len() > limits::LIST);
        let mut wider = pins.iter().map(|old| widened(old, &pin)).enumerate().rev();
        match wider.find(|(_, wider)| wider.admits(container, volumes)) {
            Some((at, wider)) => pins[at] = wider,
            None if pins.len() == limits::LIST => return Err(Obstacle::Full),
            None => pins.push(pin),
        }
    }
    Ok(())
}

/// A container may lack any variable, mount or probe of its pin, so these lists can take in another
/// version's. Only a new command takes a pin of its own.
fn widened(old: &Pin, new: &Pin) -> Pin {
    fn joined<T: Clone + PartialEq>(old: &Option<Vec<T>>, new: Vec<&T>) -> Option<Vec<T>> {
        let old = old.as_deref().unwrap_or_default();
        let added = new.into_iter().filter(|item| !old.contains(item));
        Some(Vec::from_iter(old.iter().chain(added).cloned())).filter(|all| !all.is_empty())
    }
    let takes_any_value = |variable: &&String| {
        let name = variable.split('=').next().unwrap_or_default();
        old.env.iter().flatten().any(|pinned| pinned == name)
    };
    Pin {
        env: joined(&old.env, new.env.iter().flatten().filter(|it| !takes_any_value(it)).collect()),
        env_from: joined(&old.env_from, new.env_from.iter().flatten().collect()),
        mounts: joined(&old.mounts, new.mounts.iter().flatten().collect()),
        exec: joined(&old.exec, new.exec.iter().flatten().collect()),
        ..old.clone()
    }
}
