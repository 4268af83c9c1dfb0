//! An exemption as YAML for people to review.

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
    lines(&json!(spec)).iter().try_for_each(|line| writeln!(out, "  {line}"))
}

/// A spec or a part of one. Each entry takes a line, and so does each item of a pin's lists.
pub fn lines(mapping: &Value) -> Vec<String> {
    let mut all = Vec::new();
    for (key, value) in mapping.as_object().into_iter().flatten() {
        let items = value.as_array().into_iter().flatten();
        let below: Vec<String> = match key.as_str() {
            "match" | "podSelector" => lines(value),
            "pins" => items.flat_map(|pin| dashed(lines(pin))).collect(),
            "allow" | "matchExpressions" | "command" | "args" | "env" | "envFrom" | "mounts"
            | "exec" => items.map(|item| format!("- {}", inline(item))).collect(),
            _ => Vec::new(),
        };
        all.push(match below.is_empty() {
            true => format!("{key}: {}", inline(value)),
            false => format!("{key}:"),
        });
        all.extend(below.into_iter().map(|line| format!("  {line}")));
    }
    all
}

fn dashed(lines: Vec<String>) -> impl Iterator<Item = String> {
    let leads = std::iter::once("- ").chain(std::iter::repeat("  "));
    leads.zip(lines).map(|(lead, line)| format!("{lead}{line}"))
}

pub fn inline(value: &Value) -> String {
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
