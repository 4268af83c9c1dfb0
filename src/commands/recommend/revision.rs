//! Bringing exemptions that people have reviewed in line with today's needs, changing no more than
//! that takes.

use crate::commands::survey::need::{LONGEST_LIST, Need, entries};
use crate::exemption::spec::Allow;
use crate::exemption::{Entry, Exemption};

/// An exemption's entries, each in its old place, and then the new ones. `None` is for one that goes.
pub type Revised = Vec<Option<Allow>>;

/// A writable path does not count for a read-only need, so that it is narrowed.
pub fn serves(entry: Entry, need: &Need) -> bool {
    let Entry { control, allow } = entry;
    control.name == need.control
        && allow.containers.as_ref().is_none_or(|it| it.contains(&need.container))
        && allow.read_only == need.read_only
        && !allow.ephemeral_only
        && entry.has_value(need.value.as_deref())
}

/// One list for each of `earlier`, and as many more as the rest of the needs take.
pub fn revise(earlier: &[&Exemption], needs: &[Need]) -> Vec<Revised> {
    let mut unmet: Vec<&Need> = needs.iter().collect();
    let mut lists: Vec<Vec<(Allow, bool)>> = Vec::new();
    for exemption in earlier {
        lists.push(exemption.entries().map(|entry| trimmed(entry, &mut unmet)).collect());
    }
    for new in entries(unmet) {
        let count = |it: &Allow| it.values.as_ref().map(Vec::len);
        let has_room =
            |old: &Allow| count(old).zip(count(&new)).is_some_and(|(a, b)| a + b <= LONGEST_LIST);
        let is_alike = |old: &Allow| {
            (&old.control, &old.containers, old.read_only, old.ephemeral_only)
                == (&new.control, &new.containers, new.read_only, false)
        };
        if let Some((old, is_needed)) =
            lists.iter_mut().flatten().find(|it| is_alike(&it.0) && has_room(&it.0))
        {
            old.values.get_or_insert_default().extend(new.values.into_iter().flatten());
            *is_needed = true;
        } else if let Some(list) = lists.iter_mut().find(|it| it.len() < LONGEST_LIST) {
            list.push((new, true));
        } else {
            lists.push(vec![(new, true)]);
        }
    }
    let kept = |(allow, is_needed): (Allow, bool)| is_needed.then_some(allow);
    lists.into_iter().map(|list| list.into_iter().map(kept).collect()).collect()
}

/// The entry without what nothing needs, and whether anything is left of it. What it then serves
/// leaves `unmet`.
fn trimmed(entry: Entry, unmet: &mut Vec<&Need>) -> (Allow, bool) {
    let mut allow = entry.allow.clone();
    // A survey sees no debug container that is yet to come.
    if allow.ephemeral_only {
        return (allow, true);
    }
    let served: Vec<&Need> = unmet.iter().copied().filter(|need| serves(entry, need)).collect();
    if let Some(containers) = allow.containers.as_mut().filter(|_| !served.is_empty()) {
        containers.retain(|name| served.iter().any(|need| need.container == *name));
    }
    if let Some(values) = &mut allow.values {
        values.retain(|value| {
            let covers =
                |need: &&&Need| need.value.as_ref().is_some_and(|it| entry.value_covers(value, it));
            let users: Vec<_> = served.iter().filter(covers).map(|need| &need.container).collect();
            !users.is_empty() && allow.containers.iter().flatten().all(|it| users.contains(&it))
        });
    }
    let before = unmet.len();
    unmet.retain(|need| !serves(Entry { allow: &allow, ..entry }, need));
    let is_needed = unmet.len() < before;
    (allow, is_needed)
}
