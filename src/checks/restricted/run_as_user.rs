use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "runAsUser",
    level: Some(Level::Restricted),
    numbers: "CIS 5.2.7",
    why: "UID 0 is root. Beside `runAsNonRoot` the kubelet would refuse it; this says so sooner.",
    fields: &["spec.securityContext.runAsUser", "spec.containers[*].securityContext.runAsUser"],
    history: &[(23, "Must not be 0."), (35, "Pods with `hostUsers: false` are spared.")],
    fix: "Set `securityContext.runAsUser` to a UID other than 0.",
    values: Values::None,
    risks: &[container(Any, "runs as root in its container")],
};

pub static CHECK: Check = Check {
    level: Level::Restricted,
    since: 23,
    overrides: None,
    find,
    cel,
    reason: |_| "runAsUser=0",
    detail: |offenders| format!("{} must not set runAsUser=0", offenders.who()),
};

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    if rules.spare_user_namespace(pod) {
        return;
    }
    for (scope, _) in pod.security_contexts().filter(|(_, it)| it.run_as_user == Some(0)) {
        let finding = found.add(&CONTROL, scope.field("securityContext.runAsUser"));
        finding.unless_overridden(|own| own.run_as_user.is_some());
    }
}

fn cel() -> Vec<Cel> {
    let offends = "it.?securityContext.?runAsUser.orValue(1) == 0";
    vec![Cel::overridable(&CONTROL, "runAsUser").when(offends).unless(USER_NAMESPACE_IS_SPARED)]
}
