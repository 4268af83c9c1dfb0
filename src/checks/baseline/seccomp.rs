use std::collections::HashSet;

use crate::checks::finding::Reach;
use crate::checks::prelude::*;
use crate::pod::{SECCOMP_CONTAINER_ANNOTATION, SECCOMP_POD_ANNOTATION};

pub static CONTROL: Control = Control {
    name: "seccompProfile",
    level: Some(Level::Baseline),
    numbers: "CIS 5.6.2",
    why: "A seccomp profile shuts off the rarely used system calls that most kernel exploits need. \
          Without one, Kubernetes runs a container unconfined.",
    fields: &[
        "spec.securityContext.seccompProfile.type",
        "spec.containers[*].securityContext.seccompProfile.type",
    ],
    history: &[
        (0, "The seccomp annotations may not say `unconfined`; the fields are not read."),
        (19, "The fields are read in place of the annotations. Restricted demands a profile."),
        (25, "Restricted spares pods with `spec.os.name: windows`."),
    ],
    fix: "Set `securityContext.seccompProfile.type` to `RuntimeDefault`.",
    values: Values::OneOf(&["Unconfined", "unset", "RuntimeDefault", "Localhost"]),
    risks: &[
        container(
            Named(&["unset", "RuntimeDefault", "Localhost"]),
            "need not name a seccomp profile",
        ),
        host(Any, "can make every system call"),
    ],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find: |pod, rules, found| match rules.version {
        ..19 => find_annotations(pod, found),
        _ => find_unconfined(pod, found),
    },
    cel,
    reason: |_| "seccompProfile",
    detail,
};

pub(in crate::checks) const FIELD: &str = "securityContext.seccompProfile.type";

/// An annotation's value as the field would spell it, so that one exemption covers both.
pub(super) fn profile_type(annotation: &str) -> &str {
    if annotation == "unconfined" { "Unconfined" } else { annotation }
}

fn find_annotations<'a>(pod: &'a Pod<'a>, found: &mut Findings<'_, 'a>) {
    let containers: HashSet<&str> = pod.containers().map(|(_, it)| &*it.name).collect();
    for (key, value) in pod.annotations() {
        let reach = match key.strip_prefix(SECCOMP_CONTAINER_ANNOTATION) {
            Some(container) if containers.contains(container) => Reach::Container(container),
            None if key == SECCOMP_POD_ANNOTATION => Reach::Scope,
            _ => continue,
        };
        if !matches!(value, "runtime/default" | "docker/default")
            && !value.starts_with("localhost/")
        {
            let finding = found.add(&CONTROL, Scope::Metadata.field("annotations.$").key(key));
            finding.value(profile_type(value)).reach = reach;
        }
    }
}

pub(in crate::checks) fn find_unconfined<'a>(pod: &'a Pod<'a>, found: &mut Findings<'_, 'a>) {
    for (scope, security) in pod.security_contexts() {
        if let Some(profile) = security.seccomp.as_ref().filter(|it| !it.confines()) {
            let finding = found.add(&CONTROL, scope.field(FIELD));
            finding.value(&*profile.kind).unless_overridden(|own| own.seccomp.is_some());
        }
    }
}

pub(in crate::checks) fn detail(offenders: &Offenders) -> String {
    match &offenders.annotations()[..] {
        [] => format!(
            "{} must not set {FIELD} to {}",
            offenders.who(),
            quoted(&offenders.value_set())
        ),
        annotations => {
            format!("forbidden annotation{} {}", plural(annotations.len()), annotations.join(", "))
        }
    }
}

/// As [`profile_type`].
pub(super) const PROFILE_TYPE_IN_CEL: &str = "object.metadata.annotations[it] == 'unconfined' ? 'Unconfined' : object.metadata.annotations[it]";

fn cel() -> Vec<Cel> {
    let (prefix, value) = (SECCOMP_CONTAINER_ANNOTATION, "object.metadata.annotations[it]");
    let annotations = Cel::annotations(&CONTROL, prefix).when(format!(
        "(it == '{SECCOMP_POD_ANNOTATION}' || \
         (it.startsWith('{prefix}') && variables.containers.exists(c, it == '{prefix}' + c.name))) && \
         !({value} in ['runtime/default', 'docker/default']) && !{value}.startsWith('localhost/')"
    ));
    vec![
        annotations.value(PROFILE_TYPE_IN_CEL).unless("variables.version >= 19"),
        unconfined_in_cel(&CONTROL, "seccompProfile").unless("variables.version < 19"),
    ]
}

/// `field` is a seccomp or an AppArmor profile.
pub(in crate::checks) fn unconfined_in_cel(control: &'static Control, field: &str) -> Cel {
    let kind = format!("it.?securityContext.?{field}.?type.orValue('RuntimeDefault')");
    let offends = format!("!({kind} in ['RuntimeDefault', 'Localhost'])");
    Cel::overridable(control, field).when(offends).value(&kind)
}
