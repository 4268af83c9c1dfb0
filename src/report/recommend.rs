//! Exemptions as YAML for people to review and kubectl to apply, with the label commands in comments.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use super::terminal::{is_unprintable, printable};
use crate::checks::Values;
use crate::exemption::spec::Allow;
use crate::exemption::{self, Exemption};
use crate::survey::advice::{Advice, Labelling, Proposal};

const MOST_NAMED: usize = 10;

/// `flags` are those with which kubectl reaches the same cluster.
pub fn write(advice: &[Advice], flags: &[(&str, String)], out: &mut dyn Write) -> io::Result<()> {
    for it in advice {
        for proposal in &it.proposals {
            writeln!(out, "---")?;
            remarks(it, proposal, out)?;
            document(&proposal.exemption, out)?;
        }
    }
    labels(advice, flags, out)
}

fn comment(text: impl Display, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# {}", printable(&text.to_string()))
}

fn remarks(advice: &Advice, proposal: &Proposal, out: &mut dyn Write) -> io::Result<()> {
    let named = proposal.workloads.iter().take(MOST_NAMED);
    let mut workloads = named.map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if proposal.workloads.len() > MOST_NAMED {
        workloads += &format!(" and {} more", proposal.workloads.len() - MOST_NAMED);
    }
    comment(format_args!("For {workloads}, at {}.", advice.readiness.target.brief()), out)?;
    for (container, controls) in &proposal.cured_by_uid {
        let controls = Vec::from_iter(controls.iter().copied()).join(" or ");
        let cure = "If its image can run as a non-zero UID, name that in runAsUser";
        comment(format_args!("Container {container} names no UID. {cure}:"), out)?;
        comment(format_args!("  it then needs no exemption for {controls}."), out)?;
    }
    for entry in proposal.exemption.entries() {
        if entry.allow.values.is_none() && entry.control.values != Values::None {
            let control = entry.control.name;
            comment(
                format_args!("A value of {control} cannot be named, so all are allowed."),
                out,
            )?;
        }
    }
    Ok(())
}

fn document(Exemption { name, spec, .. }: &Exemption, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "apiVersion: {}/{}", exemption::GROUP, exemption::VERSION)?;
    writeln!(out, "kind: {}\nmetadata:\n  name: {}\nspec:", exemption::KIND, scalar(name))?;
    writeln!(out, "  reason: {}\n  owner: {}", scalar(&spec.reason), scalar(&spec.owner))?;
    if let Some(link) = &spec.link {
        writeln!(out, "  link: {}", scalar(link))?;
    }
    if let Some(expires) = spec.expires {
        writeln!(out, "  expires: \"{expires}\"")?;
    }
    writeln!(out, "  match:")?;
    list("    namespaces", &spec.scope.namespaces, out)?;
    list("    serviceAccounts", &spec.scope.service_accounts, out)?;
    writeln!(out, "  allow:")?;
    spec.allow.iter().try_for_each(|allow| entry(allow, out))
}

fn entry(allow: &Allow, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "    - control: {}", allow.control)?;
    list("      values", &allow.values, out)?;
    if allow.read_only {
        writeln!(out, "      readOnly: true")?;
    }
    if allow.ephemeral {
        writeln!(out, "      ephemeral: true")?;
    }
    list("      containers", &allow.containers, out)
}

fn list(key: &str, items: &Option<Vec<String>>, out: &mut dyn Write) -> io::Result<()> {
    let Some(items) = items else {
        return Ok(());
    };
    writeln!(out, "{key}: [{}]", items.iter().map(|it| scalar(it)).collect::<Vec<_>>().join(", "))
}

/// Bare only where every YAML version reads a string: kubectl takes `on` and `n` for booleans.
fn scalar(text: &str) -> Cow<'_, str> {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    if text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
        && !KEYWORDS.iter().any(|it| it.eq_ignore_ascii_case(text))
    {
        return text.into();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' => quoted.extend(c.escape_default()),
            c if is_unprintable(c) || c == '\u{feff}' => _ = write!(quoted, "\\u{:04x}", c as u32),
            c => quoted.push(c),
        }
    }
    (quoted + "\"").into()
}

fn labels(advice: &[Advice], flags: &[(&str, String)], out: &mut dyn Write) -> io::Result<()> {
    if advice.iter().all(|it| matches!(it.labelling, Labelling::Keep)) {
        return Ok(());
    }
    writeln!(out, "\n# With plimsoll running and any exemptions applied, label the namespaces.")?;
    writeln!(
        out,
        "# The upstream label is the floor: what still holds if plimsoll is removed.\n#"
    )?;
    let flags: String = flags.iter().map(|(flag, it)| format!(" {flag} {}", word(it))).collect();
    for Advice { readiness, labelling, .. } in advice {
        let name = readiness.name();
        match labelling {
            Labelling::Keep => {}
            Labelling::Wait(why) => comment(format_args!("Leave {name} as it is: {why}."), out)?,
            Labelling::Set(labels) => {
                let labels = labels.join(" ");
                let command = format!("kubectl label --overwrite namespace {name} {labels}{flags}");
                comment(command, out)?;
            }
        }
    }
    Ok(())
}

/// One word to a shell.
fn word(text: &str) -> Cow<'_, str> {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@".contains(c)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")).into(),
    }
}
