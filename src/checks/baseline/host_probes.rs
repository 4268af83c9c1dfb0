use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "hostProbesAndHostLifecycle",
    level: Some(Level::Baseline),
    numbers: "",
    why: "The kubelet makes these requests from the node. With `host`, a pod can aim them at \
          anything that the node reaches, such as its metadata service.",
    fields: &[
        "spec.containers[*].{livenessProbe,readinessProbe,startupProbe}.{httpGet,tcpSocket}.host",
        "spec.containers[*].lifecycle.{postStart,preStop}.{httpGet,tcpSocket}.host",
    ],
    history: &[(34, "Must be empty, even for a loopback address.")],
    fix: "Remove `host`, so that the request goes to the pod's own address.",
    values: Values::Names("a host"),
    risks: &[host(Any, "can make the kubelet send requests")],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 34,
    overrides: None,
    find,
    cel,
    reason: |_| "probe or lifecycle host",
    detail,
};

const FIELDS: [[&str; 2]; 5] = [
    ["livenessProbe.httpGet.host", "livenessProbe.tcpSocket.host"],
    ["readinessProbe.httpGet.host", "readinessProbe.tcpSocket.host"],
    ["startupProbe.httpGet.host", "startupProbe.tcpSocket.host"],
    ["lifecycle.postStart.httpGet.host", "lifecycle.postStart.tcpSocket.host"],
    ["lifecycle.preStop.httpGet.host", "lifecycle.preStop.tcpSocket.host"],
];

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    for (at, it) in pod.containers() {
        for (handler, [http, tcp]) in it.handlers().into_iter().zip(FIELDS) {
            let Some(handler) = handler else { continue };
            for (field, host) in [(http, &handler.http_get.host), (tcp, &handler.tcp_socket.host)] {
                if !host.is_empty() {
                    found.add(&CONTROL, at.field(field)).value(&**host);
                }
            }
        }
    }
}

fn detail(offenders: &Offenders) -> String {
    // The only check that sorts its containers.
    let containers = set(offenders.container_names());
    let (who, verb) = (named("container", &containers), uses(containers.len()));
    format!("{who} {verb} probe or lifecycle {}", named("host", &offenders.value_set()))
}

fn cel() -> Vec<Cel> {
    let host = |field: &&str| format!("it.?{}.orValue('')", field.replace('.', ".?"));
    let hosts: Vec<_> = FIELDS.as_flattened().iter().map(host).collect();
    vec![Cel::containers(&CONTROL).each(&format!("[{}]", hosts.join(", ")), "v != ''", "v")]
}
