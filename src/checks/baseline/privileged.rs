use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "privileged",
    level: Some(Level::Baseline),
    numbers: "CIS 5.2.2",
    why: "A privileged container has every capability and every device of the node, with no \
          seccomp or AppArmor. It is root on the node.",
    fields: &["spec.containers[*].securityContext.privileged"],
    history: &[(0, "Must be false or unset.")],
    fix: "Remove `privileged: true`, and add only the capabilities that the program needs.",
    values: Values::None,
    risks: &[node(Any, "is root on the node")],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "privileged",
    detail: |it| format!("{} must not set securityContext.privileged=true", it.containers()),
};

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    for (at, container) in pod.containers() {
        if container.security().privileged == Some(true) {
            found.add(&CONTROL, at.field("securityContext.privileged"));
        }
    }
}

fn cel() -> Vec<Cel> {
    vec![Cel::containers(&CONTROL).when("it.?securityContext.?privileged.orValue(false)")]
}
