use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "sysctls",
    level: Some(Level::Baseline),
    numbers: "",
    why: "Only a few kernel settings are known to stay inside one pod. The others can starve or \
          weaken every pod on the node.",
    fields: &["spec.securityContext.sysctls[*].name"],
    history: &[
        (
            0,
            "Allowed: `kernel.shm_rmid_forced`, and under `net.ipv4`: `ip_local_port_range`, `tcp_syncookies`, `ping_group_range`, `ip_unprivileged_port_start`.",
        ),
        (27, "Also `net.ipv4.ip_local_reserved_ports`."),
        (
            29,
            "Also `tcp_keepalive_time`, `tcp_fin_timeout`, `tcp_keepalive_intvl` and `tcp_keepalive_probes`.",
        ),
        (32, "Also `tcp_rmem` and `tcp_wmem`."),
        (37, "Also `tcp_slow_start_after_idle` and `tcp_notsent_lowat`."),
    ],
    fix: "Remove the sysctl, or set it on the node.",
    values: Values::Names("a sysctl"),
    risks: &[host(Any, "can starve or weaken its neighbours")],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "forbidden sysctls",
    detail: |offenders| offenders.values().collect::<Vec<_>>().join(", "),
};

/// Each with the policy version that first allows it.
const SAFE: [(i64, &str); 14] = [
    (0, "kernel.shm_rmid_forced"),
    (0, "net.ipv4.ip_local_port_range"),
    (0, "net.ipv4.tcp_syncookies"),
    (0, "net.ipv4.ping_group_range"),
    (0, "net.ipv4.ip_unprivileged_port_start"),
    (27, "net.ipv4.ip_local_reserved_ports"),
    (29, "net.ipv4.tcp_keepalive_time"),
    (29, "net.ipv4.tcp_fin_timeout"),
    (29, "net.ipv4.tcp_keepalive_intvl"),
    (29, "net.ipv4.tcp_keepalive_probes"),
    (32, "net.ipv4.tcp_rmem"),
    (32, "net.ipv4.tcp_wmem"),
    (37, "net.ipv4.tcp_slow_start_after_idle"),
    (37, "net.ipv4.tcp_notsent_lowat"),
];

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    for (index, sysctl) in pod.security().sysctls.iter().enumerate() {
        if !SAFE.iter().any(|(since, name)| *since <= rules.version && sysctl.name == *name) {
            let path = Scope::Spec.field("securityContext.sysctls.#.name").index(index);
            found.add(&CONTROL, path).value(&*sysctl.name);
        }
    }
}

fn cel() -> Vec<Cel> {
    let safe = SAFE.map(|(since, name)| format!("'{name}': {since}")).join(", ");
    let offends = format!("{{{safe}}}[?v.name].orValue(1000) > variables.version");
    vec![Cel::spec(&CONTROL).each("it.?securityContext.?sysctls.orValue([])", &offends, "v.name")]
}
