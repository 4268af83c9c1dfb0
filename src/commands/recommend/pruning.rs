//! Taking out of an exemption what none of its pods needs.

use std::collections::BTreeSet;

use super::member::Variant;
use crate::commands::survey::Need;
use crate::commands::survey::merge::sorted;
use crate::context::Context;
use crate::exemption::spec::{Allow, Pin, image};
use crate::exemption::{Entry, Exemption, Spec, Volumes, needing_pins};
use crate::pod::Container;

/// No survey sees a debug container that is yet to come, or what a warning or a patch would cost.
pub fn is_beyond_sight(entry: Entry) -> bool {
    entry.allow.ephemeral || entry.allow.ephemeral_only || entry.control.level.is_none()
}

/// In two steps: with shorter entries and pins, and then without those that nothing is left of.
/// `alone` has this exemption and no other, and `users` rely on it.
pub fn pruned(exemption: &Exemption, users: &[&Variant], alone: &Context) -> [Spec; 2] {
    let spec = &exemption.spec;
    let grants = users.iter().flat_map(|user| alone.matcher(user.pod).grants_for(&user.findings));
    let used = BTreeSet::from_iter(grants.map(|(_, index, value)| (index, value)));
    let needs = sorted(users.iter().flat_map(|user| &user.needs));
    let entries = exemption.entries().enumerate().map(|(index, entry)| {
        let is_used = |value: Option<&str>| used.contains(&(index, value));
        match is_beyond_sight(entry) {
            true => Some(entry.allow.clone()),
            false => entry.values().any(is_used).then(|| trimmed_entry(entry, is_used, &needs)),
        }
    });
    let [trimmed_entries, kept_entries] = in_two_steps(&spec.allow, entries.collect());

    let volumes = Vec::from_iter(users.iter().map(|user| Volumes::of(user.pod)));
    let pinned = users.iter().zip(&volumes).flat_map(|(user, volumes)| {
        let needy = needing_pins(user.pod, &user.findings).into_iter();
        needy.map(move |at| (user.pod.container(at), volumes))
    });
    let pinned = Vec::from_iter(pinned);
    // Without any pin it would be for every program.
    let keeps_pins = users.is_empty() || exemption.entries().any(|it| it.allow.ephemeral_only);
    let [trimmed_pins, kept_pins] = match &spec.pins {
        Some(pins) if !keeps_pins => {
            in_two_steps(pins, pins.iter().map(|pin| trimmed_pin(pin, &pinned)).collect()).map(Some)
        }
        pins => [pins.clone(), pins.clone()],
    };
    [
        Spec { allow: trimmed_entries, pins: trimmed_pins, ..spec.clone() },
        Spec { allow: kept_entries, pins: kept_pins, ..spec.clone() },
    ]
}

fn in_two_steps<T: Clone>(old: &[T], left: Vec<Option<T>>) -> [Vec<T>; 2] {
    let in_place = old.iter().zip(&left).map(|(old, left)| left.as_ref().unwrap_or(old).clone());
    [in_place.collect(), left.into_iter().flatten().collect()]
}

/// The needs that an entry is there for.
fn served<'n>(entry: Entry, needs: &[&'n Need]) -> Vec<&'n Need> {
    let is_served = |need: &&Need| {
        let names = entry.allow.containers.as_ref().filter(|_| !need.holder.container.is_empty());
        need.control == entry.control.name
            && entry.has_value(need.value.as_deref())
            && names.is_none_or(|names| names.contains(&need.holder.container))
    };
    needs.iter().copied().filter(is_served).collect()
}

fn trimmed_entry(entry: Entry, is_used: impl Fn(Option<&str>) -> bool, needs: &[&Need]) -> Allow {
    let served = served(entry, needs);
    let holders = || served.iter().map(|need| &need.holder);
    let mut allow = entry.allow.clone();
    shorten(&mut allow.values, |value| is_used(Some(value)));
    shorten(&mut allow.containers, |name| {
        holders().any(|holder| holder.container.is_empty() || holder.container == name)
    });
    shorten(&mut allow.images, |allowed| {
        holders().any(|holder| image::matches(image::split(allowed).0, &holder.repository))
    });
    allow.read_only |= !served.is_empty() && served.iter().all(|need| need.read_only);
    allow
}

/// An entry's list is never emptied, as it would then stand for everything.
fn shorten(list: &mut Option<Vec<String>>, is_needed: impl Fn(&str) -> bool) {
    if let Some(items) = list.as_mut().filter(|items| items.iter().any(|it| is_needed(it))) {
        items.retain(|item| is_needed(item));
    }
}

fn trimmed_pin(pin: &Pin, pinned: &[(&Container, &Volumes)]) -> Option<Pin> {
    let own =
        Vec::from_iter(pinned.iter().filter(|(container, volumes)| pin.admits(container, volumes)));
    let admits_all =
        |pin: &Pin| own.iter().all(|(container, volumes)| pin.admits(container, volumes));
    let mut pin = (!own.is_empty()).then(|| pin.clone())?;
    drop_spare(&mut pin, |pin| &mut pin.env, admits_all);
    drop_spare(&mut pin, |pin| &mut pin.env_from, admits_all);
    drop_spare(&mut pin, |pin| &mut pin.mounts, admits_all);
    drop_spare(&mut pin, |pin| &mut pin.exec, admits_all);
    Some(pin)
}

/// Takes each item out of one of a pin's lists, and puts it back if it is missed.
fn drop_spare<T>(
    pin: &mut Pin,
    list: fn(&mut Pin) -> &mut Option<Vec<T>>,
    will_do: impl Fn(&Pin) -> bool,
) {
    for at in (0..list(pin).as_ref().map_or(0, Vec::len)).rev() {
        let item = list(pin).get_or_insert_default().remove(at);
        if !will_do(pin) {
            list(pin).get_or_insert_default().insert(at, item);
        }
    }
    list(pin).take_if(|items| items.is_empty());
}

/// The spec with `images` in each entry that has none: those of the containers that it serves.
pub fn with_images(exemption: &Exemption, users: &[&Variant]) -> Spec {
    let needs = sorted(users.iter().flat_map(|user| &user.needs));
    let tied = |entry: Entry| {
        let images = sorted(served(entry, &needs).iter().map(|it| it.holder.repository.clone()));
        let images = Some(images).filter(|images| !images.is_empty() && !is_beyond_sight(entry));
        Allow { images: entry.allow.images.clone().or(images), ..entry.allow.clone() }
    };
    Spec { allow: exemption.entries().map(tied).collect(), ..exemption.spec.clone() }
}
