//! Whether the policy can judge a pod within its limits of size and cost.
//!
//! The API server counts the steps of each of a policy's variables, and refuses the pod if one takes
//! too many. Each function here bounds one variable from above. Its figures are the cost of a turn
//! of each loop, rounded up, and a test holds them against a real API server.

use super::image;
use super::pins::PinRow;
use super::rules::MOST_ITEMS;
use crate::checks::{Finding, Recipients, Values};
use crate::evaluation::Verdict;
use crate::exemption::spec::{self, Pin};
use crate::exemption::{Entry, Exemption, Program};
use crate::pod::{Container, Pod, Scope};

/// The API server's limit for one expression.
const MOST_COST: usize = 1_000_000;
/// Room for the token's volume, and for the labels, annotations and tolerations that Kubernetes adds.
const ADDED_ITEMS: usize = 24;

/// Why the policy cannot be relied on to admit a pod that plimsoll admits as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub enum Overload {
    #[error("its size is past an admission policy's limit of 3000 containers, mounts and the like")]
    Size,
    #[error("judging it may exceed the API server's CEL cost limit for an admission policy")]
    Cost,
}

/// A container with what it runs.
type Running<'p> = (&'p Container<'p>, Program<'p>);

/// Takes the verdict on a pod as it is written.
pub fn overload(verdict: &Verdict) -> Option<Overload> {
    let (pod, context) = (verdict.pod, verdict.context);
    if verdict.exempt.is_some() || context.namespace.enforced().is_privileged() {
        return None;
    }
    let programs: Vec<_> =
        containers(pod).flat_map(|it| Some((it, Program::of(it).ok()?))).collect();
    let items = items(pod, &programs);
    if items > MOST_ITEMS {
        return Some(Overload::Size);
    }
    let findings: Vec<_> = verdict.enforce.excused.iter().map(|(finding, _)| finding).collect();
    let registries = image::regex(&context.config().hardened.registries);
    let mut cost = items * 60 + cost_of_findings(pod, &findings, &registries);
    if !findings.is_empty() {
        let exemptions = context.matcher(pod).in_force();
        if exemptions.iter().any(|it| it.spec.pins.is_some()) {
            cost = cost.max(cost_of_pins(pod, &programs, &exemptions));
        }
        cost = cost.max(cost_of_grants(pod, &exemptions));
        cost = cost.max(cost_of_open(pod, &findings, &exemptions));
    }
    (cost > MOST_COST).then_some(Overload::Cost)
}

fn containers<'p>(pod: &'p Pod) -> impl Iterator<Item = &'p Container<'p>> {
    pod.containers().map(|(_, container)| container)
}

/// With the token's, which the API server adds.
fn mounts(container: &Container) -> usize {
    container.mounts.len() + container.devices.len() + 1
}

/// As the variable `isTooLarge` counts them.
fn items(pod: &Pod, programs: &[Running]) -> usize {
    let of_container = |(it, program): &Running| {
        let variables = program.env.len() + program.env_from.len();
        1 + it.ports.len() + mounts(it) + variables + it.security().added_capabilities().len()
    };
    let labels = pod.metadata.iter().flat_map(|it| it.labels.pairs()).count();
    let lists = pod.spec.volumes.len() + pod.spec.tolerations.len() + pod.security().sysctls.len();
    let of_containers: usize = programs.iter().map(of_container).sum();
    ADDED_ITEMS + labels + pod.annotations().count() + lists + of_containers
}

/// It stops once the limit is passed, which bounds the work here too.
fn total(mut costs: impl Iterator<Item = usize>) -> usize {
    let add = |sum: usize, cost| Some(sum.saturating_add(cost)).filter(|sum| *sum <= MOST_COST);
    costs.try_fold(0, add).unwrap_or(MOST_COST + 1)
}

fn cost_of_match(text: &str, regex: &str) -> usize {
    (text.len() / 10 + 2) * (regex.len() / 4 + 1)
}

fn cost_of_findings(pod: &Pod, findings: &[&Finding], registries: &str) -> usize {
    let count = containers(pod).count();
    let all_mounts: usize = containers(pod).map(mounts).sum();
    let of_finding = |finding: &&Finding| match finding.path.scope {
        Scope::Container(_) => 100,
        Scope::Volume(_) => 100 + count * 40 + all_mounts * 8,
        Scope::Spec | Scope::Metadata => 100 + count * 40,
    };
    let of_containers = pod.annotations().filter(|(key, _)| key.starts_with("container.seccomp"));
    let of_each = 600 + 20 * of_containers.count();
    let of_containers = containers(pod).map(|it| of_each + cost_of_match(&it.image, registries));
    total(of_containers.chain(findings.iter().map(of_finding)))
}

/// The most of the variables `programs`, `pinned` and `cleared`.
fn cost_of_pins(pod: &Pod, programs: &[Running], exemptions: &[&Exemption]) -> usize {
    let names: usize = pod.spec.volumes.iter().map(|it| it.name.len()).sum();
    let of_programs = programs.iter().map(|(container, program)| {
        let paths: usize =
            container.mounts.iter().map(|it| it.path.len() + it.sub_path().len()).sum();
        500 + program.env_from.len() * 60 + mounts(container) * (250 + names / 10) + paths
    });
    let pins = exemptions.iter().flat_map(|it| it.spec.pins.iter().flatten());
    let of_pinned = pins.map(|pin| {
        let row = PinRow::of(pin);
        total(
            programs.iter().map(|(container, program)| cost_of_pin(pin, &row, container, program)),
        )
    });
    let all_mounts: usize = containers(pod).map(mounts).sum();
    let of_clearing = |exemption: &&Exemption| {
        let pins = exemption.spec.pins.iter().flatten();
        let may_be_pinned = |it: &&Container| pins.clone().any(|pin| is_for(pin, it));
        let pinned = containers(pod).filter(may_be_pinned).count();
        150 + programs.len() * 10 + pinned * (60 + programs.len() * 20 + all_mounts * 8)
    };
    let of_pinned = exemptions.len() * 80 + total(of_pinned);
    total(of_programs).max(of_pinned).max(total(exemptions.iter().map(of_clearing)))
}

fn is_for(pin: &Pin, container: &Container) -> bool {
    pin.is_for(container) && spec::image::matches(&pin.image, &container.image)
}

fn cost_of_pin(pin: &Pin, row: &PinRow, container: &Container, program: &Program) -> usize {
    let of_image =
        if pin.is_for(container) { cost_of_match(&container.image, &row.image) } else { 0 };
    if !is_for(pin, container) {
        return 40 + of_image;
    }
    let words: Vec<_> = program.command.iter().chain(program.args.iter()).collect();
    let of_globs =
        row.globs.iter().flat_map(|at| Some(cost_of_match(words.get(*at)?, &row.words[*at])));
    let of_starts: usize = row.starts.iter().map(|start| 8 + start.len() / 10).sum();
    let attached = mounts(container) + program.env_from.len();
    let lists = words.len() * 15 + program.env.len() * 30 + attached * (12 + of_starts);
    150 + of_image + total(of_globs) + lists + program.size / 4
}

fn cost_of_grants(pod: &Pod, exemptions: &[&Exemption]) -> usize {
    total(exemptions.iter().flat_map(|it| it.entries()).map(|entry| {
        let regex = entry.allow.images.as_deref().map(image::regex).unwrap_or_default();
        100 + total(containers(pod).map(|it| 45 + cost_of_match(&it.image, &regex)))
    }))
}

fn cost_of_open(pod: &Pod, findings: &[&Finding], exemptions: &[&Exemption]) -> usize {
    let recipients = Recipients::new(pod);
    let of_entry = |entry: Entry, finding: &Finding| {
        if entry.control != finding.control {
            return 12;
        }
        let values = entry.allow.values.iter().flatten();
        let of_values: usize = match entry.control.values {
            Values::Ports => values.count() * 14,
            // The table has two forms of each.
            Values::HostPaths if entry.allow.read_only => values.map(|it| 16 + it.len() / 5).sum(),
            _ => 0,
        };
        if !entry.names(finding, pod) {
            return 30 + of_values;
        }
        let reach = recipients.of(finding);
        let all_mounts: usize = reach.iter().map(|at| mounts(pod.container(*at))).sum();
        let of_mounts = if entry.allow.read_only { reach.len() * 20 + all_mounts * 12 } else { 0 };
        100 + of_values + of_mounts + reach.len() * 14 + recipients.all().len() * 9
    };
    total(findings.iter().map(|finding| {
        let entries = exemptions.iter().flat_map(|it| it.entries());
        let path = finding.value.as_ref().filter(|_| finding.control.values == Values::HostPaths);
        let of_path = path.map_or(0, |path| 150 + path.len() * 3 + path.matches('/').count() * 30);
        80 + of_path + exemptions.len() * 8 + total(entries.map(|entry| of_entry(entry, finding)))
    }))
}
