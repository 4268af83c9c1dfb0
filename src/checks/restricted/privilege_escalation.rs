use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "allowPrivilegeEscalation",
    level: Some(Level::Restricted),
    numbers: "CIS 5.2.6",
    why: "Unless this is false, a setuid program in the image can turn an ordinary process into root.",
    fields: &["spec.containers[*].securityContext.allowPrivilegeEscalation"],
    history: &[
        (8, "Must be false on every container."),
        (25, "Pods with `spec.os.name: windows` are spared."),
    ],
    fix: "Set `securityContext.allowPrivilegeEscalation: false` on the container.",
    values: Values::None,
    risks: &[container(Any, "can become root in its container")],
};

pub static CHECK: Check = Check {
    level: Level::Restricted,
    since: 8,
    overrides: None,
    find,
    cel,
    reason: |_| "allowPrivilegeEscalation != false",
    detail: |offenders| format!("{} must set {FIELD}=false", offenders.containers()),
};

const FIELD: &str = "securityContext.allowPrivilegeEscalation";

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    if rules.spare_windows(pod) {
        return;
    }
    for (at, container) in pod.containers() {
        let given = container.security().allow_privilege_escalation;
        if given != Some(false) {
            found.add(&CONTROL, at.field(FIELD)).is_unset = given.is_none();
        }
    }
}

fn cel() -> Vec<Cel> {
    let offends = "it.?securityContext.?allowPrivilegeEscalation.orValue(true)";
    vec![Cel::containers(&CONTROL).when(offends).unless(WINDOWS_IS_SPARED)]
}
