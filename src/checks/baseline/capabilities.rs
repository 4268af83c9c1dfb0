use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "capabilities",
    level: Some(Level::Baseline),
    numbers: "CIS 5.2.8 and 5.2.9",
    why: "Each capability is a piece of root's power over the node's kernel. `SYS_ADMIN`, \
          `SYS_MODULE` and `SYS_PTRACE` are common ways out of a container, and `NET_RAW` lets it \
          forge its neighbours' traffic.",
    fields: &["spec.containers[*].securityContext.capabilities.add"],
    history: &[
        (0, "Only the runtime's default capabilities may be added, and not `NET_RAW`."),
        (22, "Under restricted, only `NET_BIND_SERVICE` may be added."),
    ],
    fix: "Remove the capability from `securityContext.capabilities.add`.",
    values: Values::Names("an added capability"),
    risks: &[
        node(Named(&["ALL", "SYS_ADMIN"]), "can mount the node's file systems"),
        node(Named(&["SYS_MODULE", "SYS_BOOT", "SYS_RAWIO", "BPF"]), "can run code in the kernel"),
        node(Named(&["DAC_READ_SEARCH"]), "can open the node's files by handle"),
        node(Named(&["MAC_ADMIN", "MAC_OVERRIDE"]), "can lift AppArmor or SELinux"),
        container(Named(ALLOWED), "keeps a capability that runtimes give by default"),
        host(Named(&["NET_ADMIN", "NET_RAW"]), "can forge or redirect traffic"),
        host(Any, "has a part of root's power over the kernel"),
    ],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find: |pod, _, found| find_added(pod, ALLOWED, found),
    cel: || vec![added_in_cel(ALLOWED)],
    reason: |_| "non-default capabilities",
    detail,
};

#[rustfmt::skip]
pub const ALLOWED: &[&str] = &[
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
    "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
];

pub(in crate::checks) fn find_added<'a>(
    pod: &'a Pod<'a>,
    allowed: &[&str],
    found: &mut Findings<'_, 'a>,
) {
    for (at, container) in pod.containers() {
        for (index, capability) in container.security().added_capabilities().iter().enumerate() {
            if !allowed.contains(&&**capability) {
                let path = at.field("securityContext.capabilities.add.#").index(index);
                found.add(&CONTROL, path).value(&**capability);
            }
        }
    }
}

pub(in crate::checks) fn detail(offenders: &Offenders) -> String {
    let (containers, added) = (offenders.containers(), quoted(&offenders.value_set()));
    format!("{containers} must not include {added} in securityContext.capabilities.add")
}

pub(in crate::checks) fn added_in_cel(allowed: &[&str]) -> Cel {
    let added = "it.?securityContext.?capabilities.?add.orValue([])";
    Cel::containers(&CONTROL).each(added, &format!("!(v in {})", list(allowed)), "v")
}
