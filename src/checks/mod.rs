//! What can be wrong with a pod: the Pod Security Standards, and plimsoll's own controls.

pub mod baseline;
pub mod capabilities;
mod cel;
mod control;
mod danger;
mod finding;
pub mod hardened;
pub mod never_starts;
pub mod os;
mod prelude;
mod recipients;
pub mod restricted;
mod rules;
mod table;
pub mod volumes;
mod wording;

pub use control::{Control, Values};
pub use danger::{Covers, Danger, Risk};
pub use finding::{Finding, Severity};
pub use recipients::Recipients;
pub use rules::Rules;
pub use table::{CONTROLS, validate_hardened};
pub use wording::plural;

use crate::config::Hardened;
use crate::pod::{Platform, Pod, Topology, Workload};
use crate::standard::{Level, Release, Standard};
use finding::{Check, Findings, Offenders};
use table::checks;

/// Everything in the pod that the rules forbid, one finding a value.
pub fn find<'a>(pod: &'a Pod<'a>, rules: Rules) -> Vec<Finding<'a>> {
    let is_in_force = |(control, check): &(&Control, &Check)| {
        check.level <= rules.level
            && check.since <= rules.version
            && (check.level < Level::Hardened || hardened::applies(control, rules.hardened))
    };
    let in_force = || checks().filter(is_in_force).map(|(_, check)| check);
    let mut list = Vec::new();
    for check in in_force() {
        if !in_force().any(|other| other.replaces(check)) {
            (check.find)(pod, rules, &mut Findings { check, list: &mut list });
        }
    }
    list
}

/// What the built-in finds.
pub fn pod_security<'a>(
    pod: &'a Pod<'a>,
    standard: Standard,
    release: Release,
) -> Vec<Finding<'a>> {
    let nothing_more = Hardened { controls: Vec::new(), registries: Vec::new() };
    find(pod, Rules::new(standard, release, &nothing_more))
}

/// An expression for the list of all findings, as [`find`] gives them.
pub fn findings_in_cel() -> String {
    // The policy passes a privileged namespace before it asks for any finding.
    let conditions = |(control, check): (&Control, &Check)| {
        let level = match check.level {
            Level::Privileged | Level::Baseline => None,
            Level::Restricted => Some("variables.isRestricted".to_owned()),
            Level::Hardened => Some(format!("'{}' in variables.hardenedControls", control.name)),
        };
        let since = (check.since > 0).then(|| format!("variables.version >= {}", check.since));
        Vec::from_iter(level.into_iter().chain(since))
    };
    let mut lists = Vec::new();
    for (control, check) in checks() {
        let mut in_force = conditions((control, check));
        let replacements = checks().filter(|(_, other)| other.replaces(check));
        in_force.extend(replacements.map(|it| format!("!({})", conditions(it).join(" && "))));
        lists.extend((check.cel)().iter().map(|cel| cel.findings(&in_force)));
    }
    lists.join(" +\n")
}

/// Windows and Linux mismatches, files, ports and capabilities that a container cannot use, and what
/// keeps a pod from starting.
pub fn advisories<'a>(workload: &'a Workload<'a>, topology: &dyn Topology) -> Vec<Finding<'a>> {
    let pod = &workload.pod;
    let platform = Platform::of(pod, topology);
    let mut found = Vec::new();
    os::conflict::find(pod, &platform, &mut found);
    os::administrator::find(pod, &platform, &mut found);
    os::secret_exposure::find(pod, &platform, &mut found);
    os::unpinned::find(workload, &platform, topology, &mut found);
    os::foreign_fields::find(pod, &workload.forbidden, &platform, &mut found);
    os::unsupported::find(pod, &platform, &mut found);
    volumes::unreadable::find(pod, &platform, &mut found);
    capabilities::low_port::find(pod, &platform, &mut found);
    capabilities::debug::find(pod, &platform, &mut found);
    never_starts::find(pod, &platform, &mut found);
    found
}

fn by_check<'f, 'a>(
    findings: &'f [Finding<'a>],
) -> impl Iterator<Item = (&'static Check, &'f [Finding<'a>])> {
    let same_check = |a: &Finding, b: &Finding| {
        a.check().map(std::ptr::from_ref) == b.check().map(std::ptr::from_ref)
    };
    findings.chunk_by(same_check).filter_map(|group| Some((group.first()?.check()?, group)))
}

/// The built-in's text for findings of [`find`]: `reason (detail), reason (detail)`.
pub fn violation(pod: &Pod, findings: &[Finding]) -> String {
    let sentences = by_check(findings).map(|(check, group)| check.sentence(pod, group));
    sentences.collect::<Vec<_>>().join(", ")
}

/// The reasons of [`violation`] alone.
pub fn reasons(pod: &Pod, findings: &[Finding]) -> String {
    let reason = |(check, group): (&Check, &[Finding])| {
        (check.reason)(&Offenders { pod, findings: group.iter().collect() })
    };
    by_check(findings).map(reason).collect::<Vec<_>>().join(", ")
}
