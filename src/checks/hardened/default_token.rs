use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "defaultAccountToken",
    level: Some(Level::Hardened),
    numbers: "CIS 5.1.5 and 5.1.6; NSA 1.11",
    why: "Every pod that names no service account shares `default`, so a role that is bound to it for \
          one pod goes to all. Only the pod is read: turning the token off on the account does not \
          count.",
    fields: &["spec.serviceAccountName", "spec.automountServiceAccountToken"],
    history: &[],
    fix: "Set `automountServiceAccountToken: false`, or give the pod a service account of its own.",
    values: Values::None,
    risks: &[container(Any, "holds a token that its neighbours share")],
};

pub static CHECK: Check = Check {
    level: Level::Hardened,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "default service account token",
    detail: |_| DEMAND.into(),
};

const DEMAND: &str = r#"pod must set automountServiceAccountToken=false, or a serviceAccountName other than "default""#;

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    let given = pod.spec.automount_token;
    if pod.service_account() == "default" && given != Some(false) {
        let path = Scope::Spec.field("automountServiceAccountToken");
        found.add(&CONTROL, path).sparing_debuggers().is_unset = given.is_none();
    }
}

fn cel() -> Vec<Cel> {
    let offends = "it.?serviceAccountName.orValue('') in ['', 'default'] && \
        it.?automountServiceAccountToken.orValue(true)";
    vec![Cel::own_spec(&CONTROL).when(offends)]
}
