use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "hostPorts",
    level: Some(Level::Baseline),
    numbers: "CIS 5.2.12",
    why: "A host port takes traffic that was sent to the node, around Services and often around \
          network policy. Under `hostNetwork`, every `containerPort` is a host port.",
    fields: &["spec.containers[*].ports[*].hostPort"],
    history: &[(0, "Must be 0 or unset.")],
    fix: "Remove `hostPort` (or `hostNetwork`, which implies it), and use a Service.",
    values: Values::Ports,
    risks: &[host(Any, "takes traffic that was sent to the node")],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "hostPort",
    detail,
};

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    for (at, container) in pod.containers() {
        for (index, port) in container.ports.iter().enumerate() {
            if port.host_port != 0 {
                let path = at.field("ports.#.hostPort").index(index);
                found.add(&CONTROL, path).value(port.host_port.to_string());
            }
        }
    }
}

fn detail(offenders: &Offenders) -> String {
    let (containers, ports) = (offenders.container_names(), offenders.value_set());
    let (who, verb) = (named("container", &containers), uses(containers.len()));
    format!("{who} {verb} hostPort{} {}", plural(ports.len()), ports.join(", "))
}

fn cel() -> Vec<Cel> {
    let (ports, offends) = ("it.?ports.orValue([])", "v.?hostPort.orValue(0) != 0");
    vec![Cel::containers(&CONTROL).each(ports, offends, "v.hostPort")]
}
