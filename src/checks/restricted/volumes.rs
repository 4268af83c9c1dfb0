use crate::checks::baseline::host_path_volumes;
use crate::checks::prelude::*;
use crate::pod::OTHER_VOLUME_TYPES;
use crate::standard::Release;

pub static CONTROL: Control = Control {
    name: "restrictedVolumes",
    level: Some(Level::Restricted),
    numbers: "",
    why: "An inline volume has the node mount storage that the pod's author names, with the node's \
          own access. A claim goes through storage that an administrator set up.",
    fields: &["spec.volumes[*]"],
    history: &[(
        0,
        "Allowed: `configMap`, `csi`, `downwardAPI`, `emptyDir`, `ephemeral`, \
         `persistentVolumeClaim`, `projected`, `secret` and, on clusters from 1.33, `image`.",
    )],
    fix: "Put the storage behind a PersistentVolumeClaim.",
    values: Values::OneOf(OTHER_VOLUME_TYPES),
    risks: &[container(Any, "mounts storage without a claim")],
};

pub static CHECK: Check = Check {
    level: Level::Restricted,
    since: 0,
    overrides: Some(&host_path_volumes::CHECK),
    find,
    cel,
    reason: |_| "restricted volume types",
    detail,
};

#[rustfmt::skip]
const ALLOWED: &[&str] = &[
    "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "persistentVolumeClaim",
    "projected", "secret",
];

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    for (index, volume) in pod.spec.volumes.iter().enumerate() {
        match volume.source() {
            source if ALLOWED.contains(&source) => {}
            // This one came with a release of the server, at every policy version.
            "image" if rules.release >= Release(33) => {}
            "hostPath" => host_path_volumes::find_in(volume, index, found),
            source => {
                let known = OTHER_VOLUME_TYPES.contains(&source);
                let finding = found.add(&CONTROL, Scope::Volume(index).field("$").key(source));
                finding.value(if known { source } else { "unknown" });
            }
        }
    }
}

fn detail(offenders: &Offenders) -> String {
    let mut types = offenders.only(|it| it.control == &CONTROL).value_set();
    if !offenders.only(|it| it.control != &CONTROL).is_empty() {
        types.push("hostPath");
    }
    let volumes = offenders.volume_names();
    let (who, verb) = (named("volume", &volumes), uses(volumes.len()));
    format!("{who} {verb} restricted volume {}", named("type", &set(types)))
}

fn cel() -> Vec<Cel> {
    // A volume's keys are its name and its one source.
    let offends = format!(
        "!(v in {}) && !(v == 'image' && variables.release >= 33)",
        list(&[&["name", "hostPath"], ALLOWED].concat())
    );
    let value = format!("v in {} ? v : 'unknown'", list(OTHER_VOLUME_TYPES));
    vec![host_path_volumes::in_cel(), Cel::volumes(&CONTROL).each("it", &offends, &value)]
}
