//! An exemption as YAML for people to review: short lists stay on one line.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use serde_json::{Value, json};

use super::terminal::{is_unprintable, printable};
use crate::exemption::{self, Exemption};

pub fn comment(text: impl Display, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# {}", printable(&text.to_string()))
}

pub fn document(Exemption { name, spec, .. }: &Exemption, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "apiVersion: {}/{}", exemption::GROUP, exemption::VERSION)?;
    writeln!(out, "kind: {}\nmetadata:\n  name: {}\nspec:", exemption::KIND, scalar(name))?;
    members(&json!(spec), "  ", 2, out)
}

/// `lead` begins the first line, and `indent` spaces the others.
fn members(mapping: &Value, lead: &str, indent: usize, out: &mut dyn Write) -> io::Result<()> {
    let (margin, inner) = (" ".repeat(indent), " ".repeat(indent + 2));
    for (index, (key, value)) in mapping.as_object().into_iter().flatten().enumerate() {
        write!(out, "{}{key}:", if index == 0 { lead } else { &margin })?;
        match (key.as_str(), value) {
            ("match" | "podSelector", _) => {
                writeln!(out)?;
                members(value, &inner, indent + 2, out)?;
            }
            (_, Value::Array(items)) if items.iter().any(Value::is_object) => {
                writeln!(out)?;
                for item in items {
                    match key.as_str() {
                        "allow" | "pins" => members(item, &format!("{inner}- "), indent + 4, out)?,
                        _ => writeln!(out, "{inner}- {}", inline(item))?,
                    }
                }
            }
            _ => writeln!(out, " {}", inline(value))?,
        }
    }
    Ok(())
}

fn inline(value: &Value) -> String {
    let member = |(key, value): (&String, _)| format!("{}: {}", scalar(key), inline(value));
    match value {
        Value::String(text) => scalar(text).into_owned(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(inline)).join(", ")),
        Value::Object(all) => format!("{{{}}}", Vec::from_iter(all.iter().map(member)).join(", ")),
        _ => value.to_string(),
    }
}

/// Bare only where every YAML version reads a string: kubectl takes `on` and `n` for booleans.
pub fn scalar(text: &str) -> Cow<'_, str> {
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
