use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "procMount",
    level: Some(Level::Baseline),
    numbers: "",
    why: "The runtime hides the parts of /proc and /sys that expose or steer the node's kernel. \
          `Unmasked` shows them.",
    fields: &["spec.containers[*].securityContext.procMount"],
    history: &[
        (0, "Must be `Default` or unset."),
        (35, "Baseline allows any value with `hostUsers: false`; restricted does not."),
    ],
    fix: "Remove `procMount`.",
    values: Values::None,
    risks: &[host(Any, "sees the kernel's hidden files in /proc")],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find: |pod, rules, found| {
        if !rules.spare_user_namespace(pod) {
            find_unmasked(pod, found);
        }
    },
    cel: || vec![unmasked_in_cel().unless(USER_NAMESPACE_IS_SPARED)],
    reason: |_| "procMount",
    detail,
};

pub(in crate::checks) fn find_unmasked<'a>(pod: &'a Pod<'a>, found: &mut Findings<'_, 'a>) {
    for (at, container) in pod.containers() {
        if let Some(mount) =
            container.security().proc_mount.as_deref().filter(|it| *it != "Default")
        {
            found.add(&CONTROL, at.field("securityContext.procMount")).value(mount);
        }
    }
}

pub(in crate::checks) fn detail(offenders: &Offenders) -> String {
    let (containers, mounts) = (offenders.containers(), quoted(&offenders.value_set()));
    format!("{containers} must not set securityContext.procMount to {mounts}")
}

pub(in crate::checks) fn unmasked_in_cel() -> Cel {
    Cel::containers(&CONTROL).when("it.?securityContext.?procMount.orValue('Default') != 'Default'")
}
