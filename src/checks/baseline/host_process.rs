use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "windowsHostProcess",
    level: Some(Level::Baseline),
    numbers: "CIS 5.2.10",
    why: "A HostProcess container is an ordinary process on the Windows node, with its file \
          system, its network and often its SYSTEM account.",
    fields: &[
        "spec.securityContext.windowsOptions.hostProcess",
        "spec.containers[*].securityContext.windowsOptions.hostProcess",
    ],
    history: &[(0, "Must be false or unset.")],
    fix: "Remove `hostProcess: true`.",
    values: Values::None,
    risks: &[node(Any, "is a process of the Windows node")],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "hostProcess",
    detail: |offenders| format!("{} must not set {FIELD}=true", offenders.who()),
};

pub(in crate::checks) const FIELD: &str = "securityContext.windowsOptions.hostProcess";

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    for (scope, _) in pod.security_contexts().filter(|(_, it)| it.is_host_process()) {
        found.add(&CONTROL, scope.field(FIELD));
    }
}

fn cel() -> Vec<Cel> {
    let offends = "it.?securityContext.?windowsOptions.?hostProcess.orValue(false)";
    vec![Cel::contexts(&CONTROL).when(offends)]
}
