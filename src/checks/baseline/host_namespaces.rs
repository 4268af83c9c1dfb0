use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "hostNamespaces",
    level: Some(Level::Baseline),
    numbers: "CIS 5.2.3 to 5.2.5",
    why: "A pod in the node's namespaces can reach services on the node's loopback address and \
          bind any of its ports, see and signal its processes, or read their shared memory.",
    fields: &["spec.hostNetwork", "spec.hostPID", "spec.hostIPC"],
    history: &[(0, "All three must be false or unset.")],
    fix: "Remove the field. In place of `hostNetwork`, reach the pod through a Service.",
    values: Values::OneOf(&["hostNetwork", "hostPID", "hostIPC"]),
    risks: &[
        node(Named(&["hostPID"]), "can reach into the node's processes"),
        host(Named(&["hostNetwork"]), "is on the node's network"),
        host(Any, "shares memory with the node's processes"),
    ],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "host namespaces",
    detail: |offenders| {
        offenders.values().map(|field| format!("{field}=true")).collect::<Vec<_>>().join(", ")
    },
};

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    let spec = &pod.spec;
    let fields = [
        ("hostNetwork", spec.host_network),
        ("hostPID", spec.host_pid),
        ("hostIPC", spec.host_ipc),
    ];
    for (field, _) in fields.into_iter().filter(|(_, shared)| *shared) {
        found.add(&CONTROL, Scope::Spec.field(field)).value(field);
    }
}

fn cel() -> Vec<Cel> {
    let fields = list(&["hostNetwork", "hostPID", "hostIPC"]);
    vec![Cel::spec(&CONTROL).each(&fields, "v in it && it[v]", "v")]
}
