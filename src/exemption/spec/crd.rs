//! The CustomResourceDefinition: `crd.yaml`, with the controls and the limits filled in.

use super::limits;
use crate::checks::{CONTROLS, Control, Values};
use crate::pod::Volume;

/// The text that `plimsoll crd` prints, and that the chart ships.
pub fn crd() -> String {
    let excusable = || CONTROLS.iter().copied().filter(|it| it.values != Values::Inexcusable);
    let those =
        |has: fn(Values) -> bool| list(excusable().filter(|it| has(it.values)).map(|it| it.name));
    let blanks = [
        ("controls", those(|_| true)),
        ("controlsWithValues", those(|values| values != Values::None)),
        ("controlsWithPorts", those(|values| values == Values::Ports)),
        ("controlsWithPaths", those(|values| values == Values::HostPaths)),
        ("volumeTypes", list(Volume::types())),
        ("limits.reason", limits::REASON.to_string()),
        ("limits.owner", limits::OWNER.to_string()),
        ("limits.link", limits::LINK.to_string()),
        ("limits.list", limits::LIST.to_string()),
        ("limits.mounts", limits::MOUNTS.to_string()),
        ("limits.value", limits::VALUE.to_string()),
    ];
    let mut text = String::new();
    for line in include_str!("crd.yaml").lines() {
        match line.strip_suffix("${oneOfRules}") {
            Some(indent) => {
                let rules = excusable().filter_map(one_of_rule).flatten();
                text.extend(rules.map(|line| format!("{indent}{line}\n")));
            }
            None => text.extend([line, "\n"]),
        }
    }
    blanks.iter().fold(text, |text, (name, value)| text.replace(&format!("${{{name}}}"), value))
}

/// YAML and CEL read this alike.
fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", names.map(|name| format!("'{name}'")).collect::<Vec<_>>().join(", "))
}

fn one_of_rule(control: &Control) -> Option<[String; 4]> {
    let Values::OneOf(names) = control.values else {
        return None;
    };
    Some([
        format!("- message: a value of {} is one of {}", control.name, names.join(", ")),
        "  rule: >-".to_owned(),
        format!("    self.control != '{}' || !has(self.values) ||", control.name),
        format!("    self.values.all(v, v in {})", list(names.iter().copied())),
    ])
}
