use crate::checks::prelude::*;
use crate::pod::Os;

pub static CONTROL: Control = Control {
    name: "readOnlyRootFilesystem",
    level: Some(Level::Hardened),
    numbers: "NSA 1.1",
    why: "An intruder who can write to the root file system can replace the programs in it, and \
          bring tools. Pods with `os.name: windows`, and debug containers, are spared.",
    fields: &["spec.containers[*].securityContext.readOnlyRootFilesystem"],
    history: &[],
    fix: "Set `securityContext.readOnlyRootFilesystem: true`, and mount an `emptyDir` where the program writes.",
    values: Values::None,
    risks: &[container(Any, "can change its own programs")],
};

pub static CHECK: Check = Check {
    level: Level::Hardened,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "readOnlyRootFilesystem != true",
    detail: |offenders| format!("{} must set {FIELD}=true", offenders.containers()),
};

const FIELD: &str = "securityContext.readOnlyRootFilesystem";

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    if pod.declared_os() == Some(Os::Windows) {
        return;
    }
    for (at, container) in pod.containers().filter(|(at, _)| !at.is_ephemeral()) {
        let given = container.security().read_only_root;
        if given != Some(true) {
            found.add(&CONTROL, at.field(FIELD)).is_unset = given.is_none();
        }
    }
}

fn cel() -> Vec<Cel> {
    let offends = "!it.?securityContext.?readOnlyRootFilesystem.orValue(false)";
    vec![Cel::own_containers(&CONTROL).when(offends).unless("variables.isWindows")]
}
