use crate::checks::prelude::*;

pub static CONTROL: Control = Control {
    name: "seLinuxOptions",
    level: Some(Level::Baseline),
    numbers: "",
    why: "SELinux confines a container by its type. Another type, user or role, such as `spc_t`, \
          can lift that confinement.",
    fields: &[
        "spec.securityContext.seLinuxOptions",
        "spec.containers[*].securityContext.seLinuxOptions",
    ],
    history: &[
        (
            0,
            "`type` may be `container_t`, `container_init_t` or `container_kvm_t`; `user` and `role` must be empty.",
        ),
        (31, "`container_engine_t` is allowed too."),
    ],
    fix: "Remove `user`, `role` and any custom `type` from `seLinuxOptions`; `level` may stay.",
    values: Values::Names("a type, or `user` or `role`"),
    risks: &[host(Any, "can leave its SELinux confinement")],
};

pub static CHECK: Check = Check {
    level: Level::Baseline,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "seLinuxOptions",
    detail,
};

const CONFINED: &[&str] = &["", "container_t", "container_init_t", "container_kvm_t"];

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    for (scope, security) in pod.security_contexts() {
        let Some(options) = &security.se_linux else {
            continue;
        };
        let confined = match &*options.kind {
            "container_engine_t" => rules.version >= 31,
            kind => CONFINED.contains(&kind),
        };
        for (offends, field, value) in [
            (!confined, "securityContext.seLinuxOptions.type", &*options.kind),
            (!options.user.is_empty(), "securityContext.seLinuxOptions.user", "user"),
            (!options.role.is_empty(), "securityContext.seLinuxOptions.role", "role"),
        ] {
            if offends {
                // No override spares a container: the pod's options label the sandbox they share.
                found.add(&CONTROL, scope.field(field)).value(value);
            }
        }
    }
}

fn detail(offenders: &Offenders) -> String {
    let of = |field| offenders.only(|finding| finding.path.leaf() == field);
    let types = of("type");
    let mut parts = Vec::new();
    if !types.is_empty() {
        parts.push(named("type", &types.value_set()));
    }
    for field in ["user", "role"].into_iter().filter(|field| !of(field).is_empty()) {
        parts.push(format!("{field} may not be set"));
    }
    let who = offenders.who();
    format!("{who} set forbidden securityContext.seLinuxOptions: {}", parts.join("; "))
}

fn cel() -> Vec<Cel> {
    let options = "it.securityContext.seLinuxOptions";
    let offends = format!(
        "v in ['user', 'role'] || (v == 'type' && !({options}.type in {}) && \
         !({options}.type == 'container_engine_t' && variables.version >= 31))",
        list(CONFINED)
    );
    // The API server leaves out a field that is empty.
    let fields = "it.?securityContext.?seLinuxOptions.orValue({})";
    let value = format!("v == 'type' ? {options}.type : v");
    vec![Cel::contexts(&CONTROL).each(fields, &offends, &value)]
}
