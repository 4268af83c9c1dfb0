//! The labels that a namespace can take once its exemptions are applied.

use std::collections::HashSet;

use super::plan::Outlook;
use crate::commands::setting::Setting;
use crate::commands::survey::Reading;
use crate::pod::is_dns_label;
use crate::standard::{Family, Level, Namespace, Standard, Version};

const VERSION: &str = "enforce-version";

pub enum Labelling {
    Set {
        level: Level,
        floor: Level,
        /// Absent if it is not known.
        version: Option<Version>,
    },
    /// It has the labels already, or stricter ones.
    Keep,
    /// New labels could do harm, for this reason.
    Wait(&'static str),
}

impl Labelling {
    /// Each key with its value.
    pub fn labels(&self) -> Vec<(String, String)> {
        let Self::Set { level, floor, version } = self else { return Vec::new() };
        let mut labels = Vec::new();
        for (family, level) in [(Family::Plimsoll, level), (Family::Upstream, floor)] {
            let prefix = family.prefix();
            labels.push((format!("{prefix}enforce"), level.to_string()));
            labels.extend(version.map(|it| (format!("{prefix}{VERSION}"), it.to_string())));
        }
        labels
    }
}

/// `setting` has the proposals applied. `is_unwritten` is whether one of the namespace's cannot be.
pub fn labelling(
    outlook: &Outlook,
    is_unwritten: bool,
    reading: &Reading,
    setting: Setting,
) -> Labelling {
    if reading.has_blind_spot {
        return Labelling::Wait("an input could not be read");
    }
    let readiness = outlook.readiness;
    let namespace = &*readiness.namespace;
    let target = readiness.target;
    let Some(today) = readiness.enforce.filter(|_| readiness.floor.is_some()) else {
        return Labelling::Wait("not all of it could be read");
    };
    if target.is_privileged() || target.level < today.level {
        return Labelling::Keep;
    }
    let is_known = reading.knows_release || target.version != Version::Latest;
    let version = is_known.then(|| Version::Minor(target.version.on(setting.snapshot.release())));
    let mut versions = Family::BOTH.iter().filter_map(|it| it.label(&namespace.labels, VERSION));
    let admissions = || outlook.then.iter().map(|summary| &summary.admission);
    let obstacles = [
        (!is_dns_label(&namespace.name), "no namespace can have that name"),
        // Lowering the floor there would leave nothing in its place.
        (namespace.is_excluded, "it is excluded from the webhook"),
        (namespace.is_exempt, "it is statically exempt"),
        (admissions().any(|it| !it.errors.is_empty()), "a workload must be fixed first"),
        (!outlook.left_out.is_empty(), "a workload was left out"),
        (admissions().any(|it| it.violation.is_some()), "a workload would still be refused"),
        (is_unwritten, "one of its exemptions could not be written, or would not work"),
        (
            !is_known && versions.any(|version| version != "latest"),
            "its labels fix a policy version, so give one in --level, or give --kube-version",
        ),
    ];
    if let Some((_, why)) = obstacles.into_iter().find(|(holds, _)| *holds) {
        return Labelling::Wait(why);
    }

    let floor = floor(outlook, setting);
    if namespace.floor.is_some_and(|upstream| floor < upstream.level) {
        if reading.lacks_installation {
            return Labelling::Wait(
                "it may be excluded from the webhook, and would then be left open",
            );
        } else if !setting.snapshot.installation().is_present() && namespace.name == "kube-system" {
            return Labelling::Wait("the chart excludes it from the webhook by default");
        }
    }
    let labelling = Labelling::Set { level: target.level, floor, version };
    let is_set = |(key, value): &(String, String)| namespace.labels.get(key) == Some(value);
    if labelling.labels().iter().all(is_set) { Labelling::Keep } else { labelling }
}

/// The strictest upstream level that leaves room for the workloads and their exemptions.
fn floor(Outlook { readiness, then, .. }: &Outlook, setting: Setting) -> Level {
    let namespace = &*readiness.namespace;
    // The workloads show how much room their exemptions need. One that is not in full use may be
    // for a pod that is yet to come, so the floor must leave room for all that it allows.
    let excuses = then.iter().flat_map(|summary| &summary.excuses);
    let in_use: HashSet<_> = excuses.map(|(name, control)| (&**name, *control)).collect();
    let exemptions = setting.snapshot.exemptions();
    let mut awaited = exemptions.in_namespace(namespace);
    awaited.retain(|exemption| {
        let mut controls = exemption.entries().map(|entry| entry.control.name);
        !exemption.is_expired(setting.now)
            && controls.any(|control| !in_use.contains(&(&*exemption.name, control)))
    });
    let passed = readiness.floor.unwrap_or_default().min(readiness.target.level);
    let kept = namespace.floor.filter(|_| then.iter().all(|summary| !summary.floor.is_outgrown));
    let fits = |&level: &Level| {
        let floor = Some(Standard { level, ..readiness.target });
        let floored = Namespace { floor, ..namespace.clone() };
        (level <= passed || kept.is_some_and(|upstream| upstream.level == level))
            && awaited.iter().all(|it| it.shadow_in(&floored, setting.snapshot.release()).is_none())
    };
    Level::BUILT_IN.into_iter().rfind(fits).unwrap_or_default()
}
