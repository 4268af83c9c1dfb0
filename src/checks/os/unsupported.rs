use crate::checks::{Control, Finding, Values};
use crate::pod::{Os, Platform, Pod, Scope, VolumeFile};

pub static CONTROL: Control = Control {
    name: "windowsUnsupported",
    level: None,
    numbers: "",
    why: "The API server accepts these on a Windows pod. The node then ignores them, or fails to \
          start the pod.",
    fields: &[
        "spec.hostNetwork, without hostProcess",
        "spec.dnsPolicy: ClusterFirstWithHostNet",
        "spec.volumes[*].emptyDir.medium",
        "spec.volumes[*].nfs",
        "spec.volumes[*].*.defaultMode, and the modes of items",
        "spec.containers[*].resources.limits[hugepages-*]",
        "spec.containers[*].volumeDevices",
        "spec.containers[*].volumeMounts[*].mountPropagation",
    ],
    history: &[],
    fix: "Remove the setting from the Windows pod.",
    values: Values::None,
    risks: &[],
};

pub fn find<'a>(pod: &'a Pod<'a>, platform: &Platform, found: &mut Vec<Finding<'a>>) {
    if platform.os() != Some(Os::Windows) {
        return;
    }
    let mut warn = |path, what: &str| {
        found.push(Finding::warning(&CONTROL, path, format!("Windows does not support {what}")));
    };
    if pod.spec.host_network && !pod.is_host_process() {
        warn(Scope::Spec.field("hostNetwork"), "the host's network without hostProcess");
    }
    if pod.spec.dns_policy == "ClusterFirstWithHostNet" {
        warn(Scope::Spec.field("dnsPolicy"), "ClusterFirstWithHostNet");
    }
    for (index, volume) in pod.spec.volumes.iter().enumerate() {
        let scope = Scope::Volume(index);
        if let Some(empty_dir) = volume.empty_dir.as_ref().filter(|it| !it.medium.is_empty()) {
            warn(scope.field("emptyDir.medium"), &format!("medium {}", empty_dir.medium));
        }
        if volume.source() == "nfs" {
            warn(scope.field("nfs"), "NFS volumes");
        }
        if volume.files().any(|file| file.mode != VolumeFile::DEFAULT_MODE) {
            let what = "file modes (defaultMode, mode): every user can read these files";
            warn(scope.field("$").key(volume.source()), what);
        }
    }
    for (at, container) in pod.containers() {
        let limits = container.resources.limits.0.iter();
        for (resource, _) in limits.filter(|(name, _)| name.starts_with("hugepages-")) {
            warn(at.field("resources.limits.$").key(resource), "huge pages");
        }
        if !container.devices.is_empty() {
            warn(at.field("volumeDevices"), "raw block devices");
        }
        for (index, mount) in container.mounts.iter().enumerate() {
            if !matches!(&*mount.propagation, "" | "None") {
                warn(at.field("volumeMounts.#.mountPropagation").index(index), "mount propagation");
            }
        }
    }
}
