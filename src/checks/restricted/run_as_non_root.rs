use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "runAsNonRoot",
    level: Some(Level::Restricted),
    numbers: "CIS 5.2.7",
    why: "Root in a container is root on the node as soon as anything lets it out. With this field \
          the kubelet refuses to start a container as root, whatever its image says.",
    fields: &[
        "spec.securityContext.runAsNonRoot",
        "spec.containers[*].securityContext.runAsNonRoot",
    ],
    history: &[
        (0, "Must be true on the pod or on every container, and false on none."),
        (35, "Pods with `hostUsers: false` are spared."),
    ],
    fix: "Set `securityContext.runAsNonRoot: true`, and a `runAsUser` unless the image has a numeric user.",
    values: Values::None,
    risks: &[container(Any, "can run as root in its container")],
};

pub static CHECK: Check = Check {
    level: Level::Restricted,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "runAsNonRoot != true",
    detail,
};

const FIELD: &str = "securityContext.runAsNonRoot";

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    if rules.spare_user_namespace(pod) {
        return;
    }
    for (scope, security) in pod.security_contexts() {
        match security.run_as_non_root {
            Some(false) => {
                let finding = found.add(&CONTROL, scope.field(FIELD));
                finding.unless_overridden(|own| own.run_as_non_root.is_some());
            }
            None if scope != Scope::Spec && pod.security().run_as_non_root.is_none() => {
                found.add(&CONTROL, scope.field(FIELD)).unset();
            }
            _ => {}
        }
    }
}

/// Explicit offenders hide unset fields only here, in the words. Were that choice made before
/// exemptions, excusing a root sidecar would let the application run as root too.
fn detail(offenders: &Offenders) -> String {
    let explicit = offenders.only(|finding| !finding.is_unset);
    if explicit.is_empty() {
        format!("pod or {} must set {FIELD}=true", offenders.containers())
    } else {
        format!("{} must not set {FIELD}=false", explicit.who())
    }
}

fn cel() -> Vec<Cel> {
    // A container may leave the field out only if the pod sets it.
    let offends = "!it.?securityContext.?runAsNonRoot.orValue(\
        has(it.containers) || variables.spec.?securityContext.?runAsNonRoot.hasValue())";
    vec![Cel::overridable(&CONTROL, "runAsNonRoot").when(offends).unless(USER_NAMESPACE_IS_SPARED)]
}
