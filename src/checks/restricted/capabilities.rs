use crate::checks::baseline::capabilities as baseline;
use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "dropCapabilities",
    level: Some(Level::Restricted),
    numbers: "CIS 5.2.8 and 5.2.9",
    why: "The runtime grants a dozen capabilities that few programs need. A root process that loses \
          them cannot change owners or switch users, which many stock images do as they start.",
    fields: &["spec.containers[*].securityContext.capabilities.drop"],
    history: &[
        (22, "Every container must drop `ALL`."),
        (25, "Pods with `spec.os.name: windows` are spared."),
    ],
    fix: "Set `securityContext.capabilities.drop: [ALL]` on the container.",
    values: Values::None,
    risks: &[container(Any, "keeps the runtime's default capabilities")],
};

pub static CHECK: Check = Check {
    level: Level::Restricted,
    since: 22,
    overrides: Some(&baseline::CHECK),
    find,
    cel,
    reason: |_| "unrestricted capabilities",
    detail,
};

const FIELD: &str = "securityContext.capabilities.drop";
const ALLOWED: &[&str] = &["NET_BIND_SERVICE"];

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    if rules.spare_windows(pod) {
        return;
    }
    for (at, container) in pod.containers() {
        if !container.security().dropped_capabilities().iter().any(|it| *it == "ALL") {
            found.add(&CONTROL, at.field(FIELD)).unset();
        }
    }
    baseline::find_added(pod, ALLOWED, found);
}

fn detail(offenders: &Offenders) -> String {
    let (kept, added) = (offenders.only(|it| it.is_unset), offenders.only(|it| !it.is_unset));
    let parts = [
        (!kept.is_empty()).then(|| format!(r#"{} must set {FIELD}=["ALL"]"#, kept.containers())),
        (!added.is_empty()).then(|| baseline::detail(&added)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn cel() -> Vec<Cel> {
    let keeps = "!('ALL' in it.?securityContext.?capabilities.?drop.orValue([]))";
    let both = [Cel::containers(&CONTROL).when(keeps), baseline::added_in_cel(ALLOWED)];
    both.map(|cel| cel.unless(WINDOWS_IS_SPARED)).into()
}
