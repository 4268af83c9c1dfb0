use crate::checks::{Control, Finding, Values};
use crate::pod::{Platform, Pod, Scope};

pub static CONTROL: Control = Control {
    name: "windowsSecretExposure",
    level: None,
    numbers: "",
    why: "On Windows the kubelet gives projected files no owner: every user can read them. A pod \
          that mounts the kubelet's pod directory reads the tokens and secrets of all its neighbours.",
    fields: &["spec.volumes[*].hostPath.path"],
    history: &[],
    fix: "Mount a narrower path, outside `C:\\var\\lib\\kubelet\\pods`.",
    values: Values::None,
    risks: &[],
};

const POD_DIRECTORY: [&str; 4] = ["var", "lib", "kubelet", "pods"];

pub fn find<'a>(pod: &'a Pod<'a>, platform: &Platform, found: &mut Vec<Finding<'a>>) {
    if !platform.is_windows() {
        return;
    }
    for (index, volume) in pod.spec.volumes.iter().enumerate() {
        if let Some(host) = volume.host_path.as_ref().filter(|it| reaches_pod_directory(&it.path)) {
            let message = format!(
                "\"{}\" reaches the kubelet's pod directory, so this Windows pod can read every \
                 pod's projected secrets and tokens on its node",
                host.path
            );
            found.push(Finding::warning(
                &CONTROL,
                Scope::Volume(index).field("hostPath.path"),
                message,
            ));
        }
    }
}

/// Whether the path is above, at or below the pod directory on the system drive.
fn reaches_pod_directory(path: &str) -> bool {
    let path = path.to_ascii_lowercase().replace('\\', "/");
    let local = ["//?/", "//./"].iter().find_map(|it| path.strip_prefix(it)).unwrap_or(&path);
    let mut steps = Vec::new();
    for step in local.strip_prefix("c:").unwrap_or(local).split('/') {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    !path.is_empty() && steps.iter().zip(POD_DIRECTORY).all(|(step, wanted)| *step == wanted)
}

#[test]
fn only_paths_on_the_way_to_the_pod_directory_reach_it() {
    for path in ["/", r"C:\", r"c:\VAR\lib\kubelet\", "/var/lib/kubelet/pods/x", r"\\?\C:\var"] {
        assert!(reaches_pod_directory(path), "{path}");
    }
    for path in ["", r"D:\", "/var/log", r"\\.\pipe\csi", "/var/lib/kubelet/plugins", "/variant"] {
        assert!(!reaches_pod_directory(path), "{path}");
    }
}
