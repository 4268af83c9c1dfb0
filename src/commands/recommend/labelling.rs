//! The labels that a namespace can take once its exemptions are applied.

use std::collections::HashSet;

use super::advice::Advice;
use crate::commands::setting::Setting;
use crate::commands::survey::Reading;
use crate::pod::is_dns_label;
use crate::standard::{Family, Level, Namespace, Standard};

pub enum Labelling {
    /// Each label as `KEY=VALUE`.
    Set(Vec<String>),
    /// It has the labels already, or stricter ones.
    Keep,
    /// New labels could do harm, for this reason.
    Wait(&'static str),
}

pub fn labelling(advice: &Advice, reading: &Reading, setting: Setting) -> Labelling {
    if reading.has_blind_spot {
        return Labelling::Wait("an input could not be read");
    }
    let readiness = advice.readiness;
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
        (namespace.is_excluded, "it is excluded from the webhook"),
        (namespace.is_exempt, "it is statically exempt"),
        (
            readiness.workloads.iter().any(|it| it.found.must_change()),
            "a workload must be fixed first",
        ),
        (!advice.left_out.is_empty(), "a workload was left out"),
        (advice.proposals.iter().any(|it| it.falls_short), "an exemption falls short"),
    ];
    if let Some((_, why)) = obstacles.into_iter().find(|(holds, _)| *holds) {
        return Labelling::Wait(why);
    }
    // The workloads show how much room their exemptions need. One that is not in full use may be
    // for a pod that is yet to come, so the floor must leave room for all that it allows.
    let workloads = || readiness.workloads.iter().map(|it| &it.found);
    let in_use: HashSet<(&str, &str)> = workloads()
        .flat_map(|it| {
            it.exemptions
                .iter()
                .flat_map(|name| it.excused.iter().map(|control| (&**name, *control)))
        })
        .collect();
    let existing = setting.snapshot.exemptions();
    let mut awaited = existing.in_namespace(namespace);
    awaited.retain(|it| {
        !it.is_expired(setting.now)
            && it.entries().any(|entry| !in_use.contains(&(&*it.name, entry.control.name)))
    });
    let upstream = namespace.floor.unwrap_or_default();
    let keeps_upstream = workloads().all(|it| !it.outgrows_floor);
    let fits = |&level: &Level| {
        let floored =
            Namespace { floor: Some(Standard { level, ..upstream }), ..namespace.clone() };
        (level <= floor.min(target.level) || (level == upstream.level && keeps_upstream))
            && awaited.iter().all(|it| it.shadow_in(&floored, release).is_none())
    };
    let floor = Level::BUILT_IN.into_iter().rfind(fits).unwrap_or_default();

    if namespace.floor.is_some_and(|it| floor < it.level) {
        if reading.lacks_installation {
            return Labelling::Wait(
                "it may be excluded from the webhook, and would then be left open",
            );
        } else if !setting.snapshot.installation().is_present() && namespace.name == "kube-system" {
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
