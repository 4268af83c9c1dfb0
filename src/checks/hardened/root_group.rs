use crate::checks::prelude::*;
use crate::pod::Os;

pub static CONTROL: Control = Control {
    name: "rootGroup",
    level: Some(Level::Hardened),
    numbers: "NSA 1.6",
    why: "Group 0 owns files that only root should read, in the image and in volumes. A container \
          that names no group often gets it. Pods with `os.name: windows` or `hostUsers: false`, and \
          debug containers, are spared.",
    fields: &[
        "spec.securityContext.runAsGroup",
        "spec.containers[*].securityContext.runAsGroup",
        "spec.securityContext.fsGroup",
        "spec.securityContext.supplementalGroups",
    ],
    history: &[],
    fix: "Set `securityContext.runAsGroup`, and use a group other than 0 everywhere.",
    values: Values::None,
    risks: &[container(Any, "can be in the root group in its container")],
};

pub static CHECK: Check = Check {
    level: Level::Hardened,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "root group",
    detail,
};

const FIELD: &str = "securityContext.runAsGroup";

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    if pod.declared_os() == Some(Os::Windows) || pod.has_user_namespace() {
        return;
    }
    let shared = pod.security();
    let mut inherits_root = false;
    for (at, container) in pod.containers().filter(|(at, _)| !at.is_ephemeral()) {
        match (container.security().run_as_group, shared.run_as_group) {
            (Some(0), _) => _ = found.add(&CONTROL, at.field(FIELD)),
            (None, None) => _ = found.add(&CONTROL, at.field(FIELD)).unset(),
            (None, Some(0)) => inherits_root = true,
            _ => {}
        }
    }
    if inherits_root {
        let finding = found.add(&CONTROL, Scope::Spec.field(FIELD)).sparing_debuggers();
        finding.unless_overridden(|own| own.run_as_group.is_some());
    }
    if shared.fs_group == Some(0) {
        found.add(&CONTROL, Scope::Spec.field("securityContext.fsGroup")).sparing_debuggers();
    }
    if shared.supplemental_groups.as_ref().is_some_and(|groups| groups.contains(&0)) {
        let path = Scope::Spec.field("securityContext.supplementalGroups");
        found.add(&CONTROL, path).sparing_debuggers();
    }
}

fn detail(offenders: &Offenders) -> String {
    let mut demands = Vec::new();
    let unset = offenders.only(|finding| finding.is_unset);
    if !unset.is_empty() {
        demands.push(format!("pod or {} must set {FIELD} to a non-zero group", unset.containers()));
    }
    for field in ["runAsGroup", "fsGroup", "supplementalGroups"] {
        let root = offenders.only(|finding| !finding.is_unset && finding.path.leaf() == field);
        if !root.is_empty() {
            demands.push(format!("{} must not set {field}=0", root.who()));
        }
    }
    demands.join("; ")
}

fn cel() -> Vec<Cel> {
    let spared = "variables.isWindows || !variables.spec.?hostUsers.orValue(true)";
    let own = "it.?securityContext.?runAsGroup.orValue(\
        variables.spec.?securityContext.?runAsGroup.hasValue() ? 1 : 0) == 0";
    let heirs = "variables.ownContainers.filter(c, !c.?securityContext.?runAsGroup.hasValue())";
    let inherited = format!("it.?securityContext.?runAsGroup.orValue(1) == 0 && size({heirs}) > 0");
    let shared = "it.?securityContext.?fsGroup.orValue(1) == 0 || \
        0 in it.?securityContext.?supplementalGroups.orValue([])";
    vec![
        Cel::own_containers(&CONTROL).when(own).unless(spared),
        Cel::own_spec(&CONTROL).when(inherited).reaching(heirs).unless(spared),
        Cel::own_spec(&CONTROL).when(shared).unless(spared),
    ]
}
