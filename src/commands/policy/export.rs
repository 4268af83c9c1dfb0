//! The stand-alone policy for what was read, and all that it does not carry over.

use serde_json::Value;

use crate::cel::{StandAlone, Table};
use crate::commands::setting::Setting;
use crate::commands::survey::readiness::{Readiness, Survey};
use crate::config::Manage;
use crate::exemption::Exemption;
use crate::standard::Mode;

pub struct Export {
    /// The policy and its binding.
    pub objects: [Value; 2],
    /// What plimsoll does and the policy will not.
    pub losses: Vec<String>,
    pub note: Option<String>,
}

impl Export {
    pub fn new(survey: &Survey, Setting { snapshot, now, .. }: Setting) -> Self {
        let reading = &survey.reading;
        let (config, exemptions) = (snapshot.config(), snapshot.exemptions());
        let in_force = || {
            exemptions
                .iter()
                .filter(|it| !it.is_expired(now) && !reading.disputed.contains(&it.name))
        };
        let table = Table::of(in_force());
        let lost = |(name, why)| format!("exemption \"{name}\" is left out: {why}");
        let mut losses: Vec<_> = table.left_out.iter().map(lost).collect();
        losses.extend(reading.disputed.iter().map(|name| {
            format!(
                "exemption \"{name}\" is left out: overlays differ on it; name only one of them"
            )
        }));
        if reading.has_blind_spot {
            losses.push("what could not be built may hold more exemptions".into());
        }

        let is_kept = |it: &&Exemption| !table.left_out.contains_key(&it.name);
        let dated: Vec<_> =
            in_force().filter(is_kept).filter(|it| it.spec.expires.is_some()).collect();
        let is_for_debugging =
            |it: &&&Exemption| it.spec.allow.iter().any(|it| it.ephemeral || it.ephemeral_only);
        losses.extend(dated.iter().filter(is_for_debugging).map(|it| {
            format!("exemption \"{}\" will excuse no debug container: {NO_CLOCK}", it.name)
        }));
        if config.manage == Manage::All || !config.defaults()[Mode::Enforce].is_privileged() {
            losses.push(UNLABELLED.into());
        }
        let is_judged = |it: &Readiness| it.is_reviewed() && it.namespace.managed;
        for (namespace, group) in survey.workloads().filter(|(it, _)| is_judged(it)) {
            let who = format!("{} in {}", group.owner, namespace.name());
            if !group.found.admission.is_refused() {
                let waits = group.found.waits().into_iter();
                losses.extend(waits.map(|why| format!("{who} will be refused: {why}")));
            }
        }
        let note = (!dated.is_empty()).then(|| {
            format!(
                "a pod that needs a dated exemption cannot change an image in place: {NO_CLOCK}"
            )
        });

        let namespaces = snapshot.namespaces();
        let excluded = namespaces.iter().filter(|it| it.is_excluded);
        let mut excluded: Vec<_> = excluded.map(|it| it.name.clone()).collect();
        excluded.sort_unstable();
        let policy = StandAlone { table: &table, config, release: snapshot.release(), excluded };
        Self { objects: policy.objects(), losses, note }
    }
}

const NO_CLOCK: &str = "an admission policy knows the time only when a pod is created";
const UNLABELLED: &str = "the configuration enforces a level in namespaces with no \
    plimsoll.dev/enforce label, which the policy leaves alone; label them";
