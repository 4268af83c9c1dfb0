//! The controls, explained in Markdown that also reads well in a terminal.

use crate::checks::{Control, Covers, Danger, Risk, Values};
use crate::commands::check::controls::controls;
use crate::standard::Level;

const WIDTH: usize = 80;

/// A table of all controls.
pub fn index() -> String {
    let width = controls().map(|it| it.name.len()).max().unwrap_or_default();
    let row = |name: &str, level: &str| format!("| {name:width$} | {level:11} |\n");
    let rows =
        controls().map(|it| row(it.name, it.level.map_or("every level", |level| level.name())));
    row("Control", "Level") + &row(&"-".repeat(width), &"-".repeat(11)) + &rows.collect::<String>()
}

pub fn control(control: &Control) -> String {
    if control.fields.is_empty() {
        return format!(
            "## {}\n\n{}\n{}",
            control.name,
            wrapped(control.why, ""),
            wrapped(control.fix, "")
        );
    }
    let level = match control.level {
        Some(Level::Hardened) => "plimsoll's own, at the `hardened` level.".to_owned(),
        Some(level) => format!("Pod Security Standards, from the `{level}` level."),
        None => "plimsoll's own, at every level.".to_owned(),
    };
    let level = match control.numbers {
        "" => level,
        numbers => format!("{level} It meets {numbers}."),
    };
    let fields = control.fields.iter().map(|field| format!("- `{field}`\n"));
    let history = control
        .history
        .iter()
        .map(|(minor, change)| wrapped(&format!("- v1.{minor}: {change}"), "  "));
    let history = match control.history {
        [] => "The same at every policy version.\n".to_owned(),
        _ => history.collect(),
    };
    [
        format!("## {}\n", control.name),
        wrapped(&level, ""),
        wrapped(control.why, ""),
        format!("### Fields\n\n{}", fields.collect::<String>()),
        format!("### Versions\n\n{history}"),
        format!("### How to fix it\n\n{}", wrapped(control.fix, "")),
        format!("### How to exempt it\n\n{}{}", exemption(control), dangers(control)),
    ]
    .join("\n")
}

fn exemption(control: &Control) -> String {
    let values = match control.values {
        Values::Inexcusable => return "It cannot be exempted: the kubelet would refuse the pod.\n".into(),
        Values::None => "containers: [CONTAINER]  # optional".to_owned(),
        Values::OneOf(names) => format!("values: [VALUE]  # {}", names.join(", ")),
        Values::Ports => r#"values: ["9100", "8000-8100"]  # a port or a range"#.to_owned(),
        Values::HostPaths => "values: [/var/log]  # an exact path\n  \
                              readOnly: true      # optional: read-only mounts of it and all below it"
            .to_owned(),
        Values::Names(what) => format!("values: [VALUE]  # {what}"),
    };
    format!(
        "Add an entry to `spec.allow` of a PodSecurityExemption that matches the pod:\n\n\
         ```yaml\n- control: {}\n  {values}\n```\n",
        control.name
    )
}

fn dangers(control: &Control) -> String {
    let listed = |items: &[&str]| format!("`{}`", items.join("`, `"));
    let row = |Risk { danger, covers, why }: &Risk| {
        let case = match covers {
            Covers::Any if control.risks.len() == 1 => "Always".to_owned(),
            Covers::Any => "Otherwise".to_owned(),
            Covers::Named(values) => format!("With {}", listed(values)),
            Covers::Writable => "Without `readOnly`".to_owned(),
            Covers::Paths(paths) => format!("With a path at, above or below {}", listed(paths)),
            Covers::Within(paths) => format!("With a path at or below {}", listed(paths)),
            Covers::Process => "With a path through a process, such as `/proc/1/root`".to_owned(),
            Covers::Files(names) => format!("With a file called {}", listed(names)),
        };
        wrapped(&format!("- {case}: `{danger}`. The pod {why}."), "  ")
    };
    let Some(worst) = control.risks.iter().map(|it| it.danger).max().map(Danger::meaning) else {
        return String::new();
    };
    let rows: String = control.risks.iter().map(row).collect();
    format!("\n### The danger of exempting it\n\nAt worst, the pod can {worst}.\n\n{rows}")
}

/// Lines of at most [`WIDTH`], all but the first indented.
fn wrapped(text: &str, indent: &str) -> String {
    let options = textwrap::Options::new(WIDTH)
        .subsequent_indent(indent)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(text, options) + "\n"
}
