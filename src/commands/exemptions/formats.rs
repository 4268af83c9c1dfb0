//! The formats of `plimsoll exemptions`.

use std::cmp::Reverse;
use std::io::{self, Write};

use jiff::Timestamp;
use serde::Deserialize;

use super::ledger::{Grant, Ledger, Listing, State};
use super::open_namespaces::{Escape, OpenNamespace};
use super::usage::Ungranted;
use crate::checks::Danger;
use crate::commands::output::columns;
use crate::commands::output::phrases::{counted, granted, some_of};
use crate::commands::output::terminal::{BAD, BOLD, DOUBTFUL, GOOD, leading, printable};
use crate::commands::survey::merge::sorted;
use crate::exemption::spec::{Allow, Match, Pin, Selector};

pub fn json(ledger: &Ledger, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, ledger)?;
    writeln!(out)
}

/// More exemptions than this would not fit a screen in full.
const MOST_IN_FULL: usize = 3;

pub fn text(ledger: &Ledger, details: bool, now: Timestamp, out: &mut dyn Write) -> io::Result<()> {
    let mut exemptions = Vec::from_iter(&ledger.exemptions);
    exemptions.sort_by_key(|listing| Reverse(listing.danger));
    if details || exemptions.len() <= MOST_IN_FULL {
        exemptions.into_iter().try_for_each(|listing| exemption(listing, now, out))?;
    } else {
        let header =
            ["EXEMPTION", "DANGER", "OWNER", "EXPIRES", "WORKLOADS", "NOT NEEDED", "STATE"];
        columns::write(header, exemptions.into_iter().map(exemption_row), out)?;
        writeln!(out, "--details shows what each of them allows, and for whom.\n")?;
    }
    if !ledger.ungranted.is_empty() {
        writeln!(out, "{BOLD}Running with no grant{BOLD:#}:")?;
        let header = ["NAMESPACE", "WORKLOAD", "DANGER", "CONTROLS"];
        columns::write(header, ledger.ungranted.iter().map(ungranted_row), out)?;
        writeln!(out)?;
    }
    if !ledger.namespaces.is_empty() {
        let header = ["NAMESPACE", "ENFORCE", "OPEN BECAUSE", "AGE", "LOWERED BY", "REASON"];
        columns::write(header, ledger.namespaces.iter().map(|it| row(it, now)), out)?;
        writeln!(out)?;
    }
    for (what, names) in [("users", &ledger.usernames), ("RuntimeClasses", &ledger.runtime_classes)]
    {
        if !names.is_empty() {
            writeln!(out, "Statically exempt {what}: {}\n", printable(&names.join(", ")))?;
        }
    }
    summary(ledger, out)
}

fn state(listing: &Listing) -> String {
    let (style, state) = match listing.state {
        State::Active => (GOOD, "active"),
        State::Expiring => (DOUBTFUL, "expiring"),
        State::Expired => (BAD, "expired"),
        State::Unreadable => (BAD, "unreadable, so it grants nothing"),
    };
    format!("{style}{state}{style:#}")
}

fn exemption_row(listing: &Listing) -> [String; 7] {
    let workloads = sorted(listing.grants.iter().flat_map(|grant| &grant.needed_by));
    let idle = listing.grants.iter().filter(|grant| grant.needed == Some(false));
    let shadowed = if listing.shadowed.is_empty() { "" } else { ", shadowed" };
    let changed = if listing.changed_unrecorded { ", changed while plimsoll was down" } else { "" };
    [
        leading(&listing.name).into(),
        listing.danger.map_or("-", Danger::name).into(),
        printable(&listing.owner).into(),
        listing.expires.map_or("never".into(), |at| at.strftime("%Y-%m-%d").to_string()),
        workloads.len().to_string(),
        format!("{} of {}", idle.count(), listing.grants.len()),
        format!("{}{shadowed}{changed}", state(listing)),
    ]
}

fn ungranted_row(Ungranted { namespace, kind, name, danger, controls }: &Ungranted) -> [String; 4] {
    let workload = printable(&format!("{kind} {name}")).into_owned();
    [leading(namespace).into(), workload, danger.to_string(), controls.join(", ")]
}

fn exemption(listing: &Listing, now: Timestamp, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}  {}", leading(&listing.name), state(listing))?;
    let dated = |at: Timestamp| format!("{} ({})", at.strftime("%Y-%m-%d"), relative(at, now));
    let used =
        |at| format!("{}, last {}", counted(listing.uses as usize, "time"), relative(at, now));
    let mut grants = Vec::from_iter(&listing.grants);
    grants.sort_by_key(|it| Reverse(it.danger));
    let since =
        if listing.changed_unrecorded { "; changed since, while plimsoll was down" } else { "" };
    let record = listing.granted_at.zip(listing.granted_by.as_ref());
    let record = record.map(|(at, by)| format!("{} by {by}{since}", dated(at)));
    let lines = [
        ("error", listing.error.clone()),
        ("danger", listing.danger.map(|it| format!("{it}: the pod can {}", it.meaning()))),
        ("reason", Some(listing.reason.clone())),
        ("owner", Some(listing.owner.clone())),
        ("link", listing.link.clone()),
        ("created", listing.created.map(dated)),
        ("granted", record.or(listing.created.map(|_| "not recorded".into()))),
        ("expires", Some(listing.expires.map_or("never".into(), dated))),
        ("used", listing.last_used.map(used).or(listing.created.map(|_| "never".into()))),
        ("matches", Match::deserialize(&listing.scope).ok().map(matched)),
        ("pins", listing.pins.as_deref().map(pinned)),
    ];
    let shadows = listing.shadowed.iter().map(|cure| ("shadowed", Some(cure.clone())));
    for (term, value) in lines.into_iter().chain(shadows) {
        if let Some(value) = value {
            writeln!(out, "  {term:<9} {}", printable(&value))?;
        }
    }
    for (index, grant) in grants.into_iter().enumerate() {
        writeln!(out, "  {:<9} {}", if index == 0 { "allows" } else { "" }, allowed(grant))?;
        write!(out, "{:14}{}: the pod {}", "", grant.danger, grant.why)?;
        match &grant.needed_by[..] {
            [] => writeln!(out)?,
            workloads => writeln!(out, "; for {}", printable(&some_of(workloads)))?,
        }
    }
    writeln!(out)
}

fn pinned(pins: &[Pin]) -> String {
    let images: std::collections::BTreeSet<_> = pins.iter().map(|pin| &*pin.image).collect();
    format!("{} of {}", counted(pins.len(), "program"), Vec::from_iter(images).join(", "))
}

fn matched(scope: Match) -> String {
    let named = |noun, names: Option<Vec<String>>| Some(format!("{noun} {}", names?.join(", ")));
    let labelled = |noun, selector: Option<Selector>| {
        let terms = selector.filter(|it| !it.is_empty())?.terms().collect::<Vec<_>>();
        Some(format!("{noun} with {}", terms.join(",")))
    };
    let parts = [
        named("namespace", scope.namespaces),
        labelled("namespaces", scope.namespace_selector),
        named("service account", scope.service_accounts),
        labelled("pods", scope.pod_selector),
        named("RuntimeClass", scope.runtime_classes),
        scope.user_namespace.then(|| "in a user namespace".into()),
        named("sent by user", scope.users),
        named("sent by group", scope.groups),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn allowed(grant: &Grant) -> String {
    let entry = Allow { values: grant.value.clone().map(|it| vec![it]), ..grant.entry.clone() };
    let need = match grant.needed {
        Some(true) => format!("needed by {}", counted(grant.workloads, "workload")),
        Some(false) => format!("{BAD}NOT NEEDED{BAD:#}"),
        None => format!("{DOUBTFUL}need unknown{DOUBTFUL:#}"),
    };
    format!("{}  [{need}]", printable(&granted(&entry)))
}

fn row(
    OpenNamespace { name, enforce, escapes, record }: &OpenNamespace,
    now: Timestamp,
) -> [String; 6] {
    let because = |escape: &Escape| match (escape, &record.lowered_from) {
        (Escape::Privileged, _) => "labelled privileged".to_owned(),
        (Escape::PrivilegedByDefault, _) => "no label".into(),
        (Escape::Lowered, Some(from)) => format!("lowered from {from}"),
        (Escape::Lowered, None) => "lowered".into(),
        (Escape::StaticallyExempt, _) => "statically exempt".into(),
        (Escape::WebhookExcluded, _) => "excluded from the webhook".into(),
    };
    let cells = [
        Some(leading(name).into_owned()),
        Some(enforce.trim_end_matches(":latest").to_owned()),
        Some(escapes.iter().map(because).collect::<Vec<_>>().join(", ")),
        record.lowered_at.or(record.created).map(|since| span(since, now)),
        record.lowered_by.clone(),
        record.reason.clone(),
    ];
    cells.map(|cell| printable(cell.as_deref().unwrap_or("-")).into_owned())
}

fn summary(ledger: &Ledger, out: &mut dyn Write) -> io::Result<()> {
    let count = |wanted: &dyn Fn(&Listing) -> bool| {
        ledger.exemptions.iter().filter(|it| wanted(it)).count()
    };
    let tallies = [
        (count(&|it| it.danger == Some(Danger::Node)), "that can take over a node"),
        (count(&|it| it.state == State::Expired), "expired"),
        (count(&|it| it.state == State::Expiring), "expiring within 14 days"),
        (count(&|it| it.expires.is_none()), "with no end date"),
        (count(&|it| !it.shadowed.is_empty()), "shadowed"),
        (count(&|it| it.state == State::Unreadable), "unreadable"),
    ];
    write!(out, "{}", counted(ledger.exemptions.len(), "exemption"))?;
    for (count, what) in tallies.into_iter().filter(|(count, _)| *count > 0) {
        write!(out, ", {count} {what}")?;
    }
    let grants = || ledger.exemptions.iter().flat_map(|it| &it.grants);
    if grants().next().is_some() {
        let idle = grants().filter(|it| it.needed == Some(false)).count();
        write!(out, ".\n{}, {idle} not needed", counted(grants().count(), "granted value"))?;
    }
    if !ledger.ungranted.is_empty() {
        write!(out, ".\n{} running with no grant", counted(ledger.ungranted.len(), "workload"))?;
    }
    writeln!(out, ".\n{} open or lowered.", counted(ledger.namespaces.len(), "namespace"))
}

fn relative(at: Timestamp, now: Timestamp) -> String {
    if at > now { format!("in {}", span(now, at)) } else { format!("{} ago", span(at, now)) }
}

/// In its largest unit, as kubectl shows an age.
fn span(from: Timestamp, to: Timestamp) -> String {
    let seconds = to.duration_since(from).as_secs().max(0);
    let units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')];
    let (length, unit) =
        units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / length)
}
