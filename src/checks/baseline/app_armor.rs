use crate::checks::finding::Reach;
use crate::checks::prelude::*;
use crate::pod::APPARMOR_ANNOTATION;

pub static CONTROL: Control = Control {
    name: "appArmorProfile",
    level: Some(Level::Baseline),
    numbers: "",
    why: "The runtime's AppArmor profile keeps a container from mounting file systems and from \
          writing to the kernel's controls under /proc and /sys.",
    fields: &[
        "spec.securityContext.appArmorProfile.type",
        "spec.containers[*].securityContext.appArmorProfile.type",
        "metadata.annotations[container.apparmor.security.beta.kubernetes.io/*]",
    ],
    history: &[(0, "Only `RuntimeDefault` and `Localhost` profiles are allowed.")],
    fix: "Remove the profile, or use `RuntimeDefault` or a `Localhost` profile.",
    values: Values::OneOf(&["Unconfined", "RuntimeDefault", "Localhost"]),
    risks: &[
        container(Named(&["RuntimeDefault", "Localhost"]), "stays confined by AppArmor"),
        host(Any, "runs without AppArmor"),
    ],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |offenders| match profiles(offenders).len() {
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    },
    detail,
};

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    for (scope, security) in pod.security_contexts() {
        if let Some(profile) = security.app_armor.as_ref().filter(|it| !it.confines()) {
            found
                .add(&CONTROL, scope.field("securityContext.appArmorProfile.type"))
                .value(&*profile.kind)
                .unless_overridden(|own| own.app_armor.is_some());
        }
    }
    for (key, value) in pod.annotations() {
        let confines = matches!(value, "" | "runtime/default") || value.starts_with("localhost/");
        if let Some(container) = key.strip_prefix(APPARMOR_ANNOTATION).filter(|_| !confines) {
            let finding = found.add(&CONTROL, Scope::Metadata.field("annotations.$").key(key));
            finding.value(super::seccomp::profile_type(value)).reach = Reach::Container(container);
        }
    }
}

fn profiles(offenders: &Offenders) -> Vec<String> {
    let fields = offenders.only(|finding| finding.path.scope != Scope::Metadata);
    let types = fields.value_set().into_iter().map(str::to_owned);
    types.chain(offenders.annotations()).collect()
}

fn detail(offenders: &Offenders) -> String {
    let mut setters = offenders.setters();
    let annotations = offenders.annotations().len();
    if annotations > 0 {
        setters.push(format!("annotation{}", plural(annotations)));
    }
    let profiles = profiles(offenders);
    let profiles = quoted(&profiles.iter().map(String::as_str).collect::<Vec<_>>());
    format!("{} must not set AppArmor profile type to {profiles}", setters.join(" and "))
}

fn cel() -> Vec<Cel> {
    let value = "object.metadata.annotations[it]";
    let annotations = Cel::annotations(&CONTROL, APPARMOR_ANNOTATION).when(format!(
        "it.startsWith('{APPARMOR_ANNOTATION}') && !({value} in ['', 'runtime/default']) && \
         !{value}.startsWith('localhost/')"
    ));
    vec![
        super::seccomp::unconfined_in_cel(&CONTROL, "appArmorProfile"),
        annotations.value(super::seccomp::PROFILE_TYPE_IN_CEL),
    ]
}
