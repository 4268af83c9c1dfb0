use crate::checks::prelude::*;
use crate::pod::image;

pub static CONTROL: Control = Control {
    name: "imageRegistries",
    level: Some(Level::Hardened),
    numbers: "",
    why: "An image from anywhere has passed none of your own scans. Images are compared as written, so \
          `nginx` does not match `docker.io/*`. This control applies only if `hardened.registries` is \
          given.",
    fields: &["spec.containers[*].image"],
    history: &[],
    fix: "Use an image that matches one of the patterns in `hardened.registries`.",
    values: Values::None,
    risks: &[container(Any, "can run an image from anywhere")],
};

pub static CHECK: Check = Check {
    level: Level::Hardened,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "image registries",
    detail: |offenders| {
        format!("{} must use an image from an allowed registry", offenders.containers())
    },
};

fn find<'a>(pod: &'a Pod<'a>, rules: Rules, found: &mut Findings<'_, 'a>) {
    let patterns = &rules.hardened.registries;
    for (at, container) in pod.containers() {
        if !patterns.iter().any(|pattern| image::matches(pattern, &container.image)) {
            found.add(&CONTROL, at.field("image"));
        }
    }
}

fn cel() -> Vec<Cel> {
    vec![Cel::containers(&CONTROL).when("!it.?image.orValue('').matches(variables.registries)")]
}
