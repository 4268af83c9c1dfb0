use crate::checks::prelude::*;
use crate::pod::{List, Present, bounded, view};

pub static CONTROL: Control = Control {
    name: "secretsInEnv",
    level: Some(Level::Hardened),
    numbers: "CIS 5.4.1",
    why: "Variables pass to every child process, and end up in logs and crash reports. This control \
          applies only if `hardened.controls` lists it.",
    fields: &[
        "spec.containers[*].env[*].valueFrom.secretKeyRef",
        "spec.containers[*].envFrom[*].secretRef",
    ],
    history: &[],
    fix: "Mount the Secret as a volume, and have the program read the file.",
    values: Values::None,
    risks: &[container(Any, "has secrets in its variables")],
};

pub static CHECK: Check = Check {
    level: Level::Hardened,
    since: 0,
    overrides: None,
    find,
    cel,
    reason: |_| "secrets in variables",
    detail: |offenders| format!("{} must not take variables from a Secret", offenders.containers()),
};

view! {
    /// An item of `env` or of `envFrom`.
    pub struct Variables {
        "valueFrom" => source: Source,
        "secretRef" => secret: Present,
    }

    pub struct Source {
        "secretKeyRef" => secret: Present,
    }
}

fn find<'a>(pod: &'a Pod<'a>, _: Rules, found: &mut Findings<'_, 'a>) {
    for (at, container) in pod.containers() {
        let lists = [("env.#", &container.env), ("envFrom.#", &container.env_from)];
        for (field, json) in lists {
            let Some(json) = json else { continue };
            // What cannot be read may hide a Secret.
            let Ok(list) = bounded(|| serde_json::from_str::<List<Variables>>(json.get())) else {
                found.add(&CONTROL, at.field(field));
                continue;
            };
            for (index, item) in list.iter().enumerate() {
                if item.secret.is_some() || item.source.secret.is_some() {
                    found.add(&CONTROL, at.field(field).index(index));
                }
            }
        }
    }
}

fn cel() -> Vec<Cel> {
    let offends = "it.?env.orValue([]).exists(v, v.?valueFrom.?secretKeyRef.hasValue()) || \
        it.?envFrom.orValue([]).exists(v, has(v.secretRef))";
    vec![Cel::containers(&CONTROL).when(offends)]
}
