use crate::checks::prelude::*;
use crate::pod::Volume;

pub static CONTROL: Control = Control {
    name: "hostPathVolumes",
    level: Some(Level::Baseline),
    why: "The node's file system holds the kubelet's credentials, every other pod's secrets and \
          the runtime's socket. Writing to it is usually root on the node.",
    fields: &["spec.volumes[*].hostPath"],
    history: &[(
        0,
        "Forbidden. Under restricted it is reported among the restricted volume types.",
    )],
    fix: "Use an `emptyDir`, a claim or a CSI volume in place of the `hostPath`.",
    values: Values::HostPaths,
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find: |pod, _, found| {
        for (index, volume) in pod.spec.volumes.iter().enumerate() {
            find_in(volume, index, found);
        }
    },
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
