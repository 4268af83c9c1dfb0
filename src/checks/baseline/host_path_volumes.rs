use crate::checks::prelude::*;
use crate::pod::Volume;

pub static CONTROL: Control = Control {
    name: "hostPathVolumes",
    level: Some(Level::Baseline),
    numbers: "CIS 5.2.11",
    why: "The node's file system holds the kubelet's credentials, every other pod's secrets and \
          the runtime's socket. Writing to it is usually root on the node.",
    fields: &["spec.volumes[*].hostPath"],
    history: &[(
        0,
        "Forbidden. Under restricted it is reported among the restricted volume types.",
    )],
    fix: "Use an `emptyDir`, a claim or a CSI volume in place of the `hostPath`.",
    values: Values::HostPaths,
    risks: &[
        node(Writable, "can write to the node's files"),
        node(Paths(SOCKETS), SOCKET),
        node(Files(SOCKET_NAMES), SOCKET),
        node(Paths(CREDENTIALS), "can read the kubelet's credentials"),
        node(Process, "can reach the node's files through one of its processes"),
        host(Within(HARMLESS), "can read facts about the node"),
        node(Paths(SYSTEM), "may find credentials, sockets or disks of the node"),
        host(Any, "can read files of the node"),
    ],
};

/// A read-only mount does not stop a program from connecting to a socket in it.
const SOCKET: &str = "can command the container runtime or systemd";

#[rustfmt::skip]
const SOCKETS: &[&str] = &[
    "/run/containerd", "/run/crio", "/run/docker", "/run/podman", "/run/k3s", "/run/k0s",
    "/run/dbus", "/run/systemd/private",
    "/var/run/containerd", "/var/run/crio", "/var/run/docker", "/var/run/podman", "/var/run/k3s",
    "/var/run/k0s", "/var/run/dbus", "/var/run/systemd/private",
    r"\\.\pipe",
];

const SOCKET_NAMES: &[&str] =
    &["containerd.sock", "cri-dockerd.sock", "crio.sock", "docker.sock", "dockershim.sock"];

#[rustfmt::skip]
const CREDENTIALS: &[&str] = &[
    "/etc/kubernetes", "/etc/srv/kubernetes", "/etc/rancher", "/var/lib/kubelet/kubeconfig",
    "/var/lib/kubelet/pki", "/var/lib/kubelet/pods", "/var/lib/rancher", "/var/lib/k0s",
    "/var/snap/microk8s", r"C:\k",
];

/// Any list of what is dangerous in these would miss something.
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/etc", "/root", "/home", "/run", "/var/run", "/var/lib", "/dev",
    r"C:\Windows", r"C:\Users", r"C:\ProgramData", r"C:\Program Files",
];

#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "/etc/machine-id", "/etc/os-release", "/etc/lsb-release", "/etc/hostname", "/etc/localtime",
    "/etc/timezone", "/var/lib/dbus/machine-id", "/run/udev/data", "/run/log/journal", "/dev/kmsg",
];

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find: |pod, _, found| {
        for (index, volume) in pod.spec.volumes.iter().enumerate() {
            find_in(volume, index, found);
        }
    },
    cel: || vec![in_cel()],
    reason: |_| "hostPath volumes",
    detail: |offenders| named("volume", &offenders.volume_names()),
};

pub(in crate::checks) fn find_in<'a>(
    volume: &'a Volume<'a>,
    index: usize,
    found: &mut Findings<'_, 'a>,
) {
    if let Some(host_path) = &volume.host_path {
        found.add(&CONTROL, Scope::Volume(index).field("hostPath")).value(&*host_path.path);
    }
}

pub(in crate::checks) fn in_cel() -> Cel {
    Cel::volumes(&CONTROL).when("has(it.hostPath)").value("it.hostPath.path")
}
