use crate::checks::baseline::host_process;
use crate::checks::{Control, Finding, Values};
use crate::pod::{Os, Platform, Pod};

pub static CONTROL: Control = Control {
    name: "osConflict",
    level: None,
    numbers: "",
    why: "The API server accepts a pod whose fields name different operating systems. It then stays \
          Pending, or the kubelet rejects it and its controller makes another, without end.",
    fields: &[
        "spec.os.name",
        "spec.nodeSelector[kubernetes.io/os]",
        "spec.affinity.nodeAffinity",
        "spec.runtimeClassName",
        "spec.nodeName",
        "metadata.labels[kubernetes.io/os]",
        "spec.containers[*].securityContext.windowsOptions.hostProcess",
    ],
    history: &[],
    fix: "Make the fields name the same operating system.",
    values: Values::Inexcusable,
    risks: &[],
};

pub fn find<'a>(pod: &'a Pod<'a>, platform: &Platform, found: &mut Vec<Finding<'a>>) {
    if let Some((later, earlier)) = platform.conflict {
        let (claim, other, other_claim) = (later.claim(), earlier.path, earlier.claim());
        let message = match later.path.is_within(other) {
            true => "rules out every operating system, so no node will run the pod".to_owned(),
            false => format!("{claim}, but {other} {other_claim}, so no node will run the pod"),
        };
        found.push(Finding::warning(&CONTROL, later.path, message).fatal());
    }
    if platform.os() == Some(Os::Linux) {
        for (scope, _) in pod.security_contexts().filter(|(_, it)| it.is_host_process()) {
            let message = "HostProcess containers run only on Windows, but this is a Linux pod";
            let path = scope.field(host_process::FIELD);
            found.push(Finding::warning(&CONTROL, path, message.to_owned()).fatal());
        }
    }
}
