//! The `${NAME}` that Flux fills in once Kustomize has run.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::input::manifest::{self, Error, Object};

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// Longer than any variable with its default. It keeps the search for a `}` short.
const LONGEST: usize = 1000;

#[derive(Default, Hash)]
pub struct Variables {
    /// An encrypted one has no value.
    pub known: BTreeMap<String, Option<String>>,
    /// They come in part from an object that only the cluster has.
    pub is_incomplete: bool,
}

impl Variables {
    /// `printed` is the object's text. Flux substitutes in that, so a value can become a number.
    pub fn fill(&self, object: &mut Object, printed: &str) -> Result<(), Error> {
        let metadata = &object.value["metadata"];
        let opts_out =
            ["labels", "annotations"].iter().any(|field| metadata[field][OPT_OUT] == "disabled");
        if opts_out || !printed.contains('$') || self.known.is_empty() && !self.is_incomplete {
            return Ok(());
        }
        if let Some(filled) = manifest::documents_in(&object.file, &self.substitute(printed)).pop()
        {
            let blame = |error: Error| object.error(format!("with its variables, {}", error.cause));
            object.value = filled.map_err(blame)?.value;
        }
        Ok(())
    }

    /// What cannot be told is left as it is.
    fn substitute(&self, text: &str) -> String {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, from_dollar)) = rest.find('$').map(|at| rest.split_at(at)) {
            filled.push_str(before);
            let (length, value) = match closing_brace(from_dollar) {
                Some(end) => (end + 1, self.value(&from_dollar[2..end])),
                None => (if from_dollar.starts_with("$$") { 2 } else { 1 }, Some("$".into())),
            };
            filled.push_str(value.as_deref().unwrap_or(&from_dollar[..length]));
            rest = &from_dollar[length..];
        }
        filled + rest
    }

    fn value(&self, expression: &str) -> Option<String> {
        let operation = expression.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let value = match self.known.get(expression.strip_suffix(operation)?) {
            Some(known) => known.clone()?,
            None => (!self.is_incomplete).then(String::new)?,
        };
        let default = [":=", ":-", "="].iter().find_map(|sign| operation.strip_prefix(sign));
        match (operation, default) {
            (_, Some(default)) if value.is_empty() => Some(self.substitute(default)),
            ("", _) | (_, Some(_)) => Some(value),
            ("^^", _) => Some(value.to_uppercase()),
            (",,", _) => Some(value.to_lowercase()),
            _ => None,
        }
    }
}

fn closing_brace(from_dollar: &str) -> Option<usize> {
    let mut depth = 1;
    let closes = |byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    };
    Some(2 + from_dollar.strip_prefix("${")?.bytes().take(LONGEST).position(closes)?)
}

/// A field on which a verdict may depend, and which still holds a variable.
pub fn unfilled_field(value: &Value) -> Option<&str> {
    const DECISIVE: [&str; 5] =
        ["securityContext", "hostPath", "namespace", "serviceAccountName", "runtimeClassName"];
    const SWITCHES: [&str; 5] = ["hostNetwork", "hostPID", "hostIPC", "hostUsers", "hostPort"];
    let is_decisive =
        |key: &str| DECISIVE.contains(&key) || SWITCHES.contains(&key) || key.ends_with("/enforce");
    match value {
        Value::Array(items) => items.iter().find_map(unfilled_field),
        Value::Object(fields) => fields.iter().find_map(|(key, value)| {
            let is_unfilled = is_decisive(key) && value.to_string().contains("${");
            if is_unfilled { Some(key.as_str()) } else { unfilled_field(value) }
        }),
        _ => None,
    }
}
