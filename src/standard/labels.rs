//! The two families of namespace labels, parsed as the built-in parses its own.

use std::fmt;
use std::str::FromStr;

use super::{GoQuoted, Level, Standard, Version};

/// An object's labels, packed into one string: the server holds thousands of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(Box<str>);

impl Labels {
    /// No valid key or value has this character.
    const SEPARATOR: char = '\0';

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut parts = self.0.split_terminator(Self::SEPARATOR);
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.pairs().find(|(key, _)| *key == wanted).map(|(_, value)| value)
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Labels {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let mut packed = String::new();
        for part in pairs.into_iter().flat_map(|(key, value)| [key, value]) {
            packed.push_str(&part.replace(Self::SEPARATOR, "\u{fffd}"));
            packed.push(Self::SEPARATOR);
        }
        Self(packed.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Plimsoll,
    Upstream,
}

impl Family {
    /// In order of precedence.
    pub const BOTH: [Self; 2] = [Self::Plimsoll, Self::Upstream];

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Plimsoll => "plimsoll.dev/",
            Self::Upstream => "pod-security.kubernetes.io/",
        }
    }

    pub fn label<'a>(self, labels: &'a Labels, key: &str) -> Option<&'a str> {
        let mut pairs = labels.pairs();
        let found = pairs.find(|(full, _)| full.strip_prefix(self.prefix()) == Some(key));
        found.map(|(_, value)| value)
    }

    /// What this family alone enforces, if it has an `enforce` label.
    pub fn enforces(self, labels: &Labels) -> Option<Standard> {
        let version = self.label(labels, "enforce-version").and_then(|it| it.parse().ok());
        Some(Standard {
            level: self.label(labels, "enforce")?.parse().unwrap_or(Level::Restricted),
            version: version.unwrap_or_default(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Enforce,
    Audit,
    Warn,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Enforce, Self::Audit, Self::Warn];

    /// The mode's name, which is also the key of its level's label.
    pub fn name(self) -> &'static str {
        ["enforce", "audit", "warn"][self as usize]
    }

    pub fn version_key(self) -> &'static str {
        ["enforce-version", "audit-version", "warn-version"][self as usize]
    }
}

/// A standard for each mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy(pub [Standard; 3]);

impl std::ops::Index<Mode> for Policy {
    type Output = Standard;

    fn index(&self, mode: Mode) -> &Standard {
        &self.0[mode as usize]
    }
}

impl std::ops::IndexMut<Mode> for Policy {
    fn index_mut(&mut self, mode: Mode) -> &mut Standard {
        &mut self.0[mode as usize]
    }
}

impl Policy {
    pub fn is_privileged(&self) -> bool {
        self.0.iter().all(|standard| standard.is_privileged())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelError {
    pub field: String,
    pub message: String,
}

impl fmt::Display for LabelError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.field, self.message)
    }
}

/// What a namespace's labels say, before the work is divided with the built-in.
pub(super) struct Labelled {
    pub policy: Policy,
    /// For each mode, the family that its level came from.
    pub sources: [Option<Family>; 3],
    pub errors: Vec<LabelError>,
}

impl Labelled {
    pub fn parse(labels: &Labels, defaults: Policy) -> Self {
        let mut parsed = Self { policy: defaults, sources: [None; 3], errors: Vec::new() };
        let mut enforce_is_valid = false;
        let mut has_warn_version = false;
        for mode in Mode::ALL {
            if let Some((family, level)) = parsed.read::<Level>(labels, mode.name()) {
                // A typing error must not open a namespace, nor flood it with warnings.
                let fallback =
                    if mode == Mode::Enforce { Level::Restricted } else { Level::Privileged };
                parsed.policy[mode].level = level.unwrap_or(fallback);
                parsed.sources[mode as usize] = Some(family);
                enforce_is_valid |= mode == Mode::Enforce && level.is_some();
            }
            if let Some((_, version)) = parsed.read::<Version>(labels, mode.version_key()) {
                parsed.policy[mode].version = version.unwrap_or_default();
                has_warn_version |= mode == Mode::Warn;
            }
        }
        let enforce = parsed.policy[Mode::Enforce];
        let [enforce_source, _, warn_source] = &mut parsed.sources;
        let warn = &mut parsed.policy[Mode::Warn];
        if warn_source.is_none() && enforce_is_valid && enforce.level > warn.level {
            *warn_source = *enforce_source;
            warn.level = enforce.level;
            if !has_warn_version {
                warn.version = enforce.version;
            }
        }
        parsed
    }

    /// The label's family and, if it is valid, its value.
    fn read<T>(&mut self, labels: &Labels, key: &str) -> Option<(Family, Option<T>)>
    where
        T: FromStr<Err = &'static str>,
    {
        let in_family = |family: Family| Some((family, family.label(labels, key)?));
        let (family, text) = Family::BOTH.into_iter().find_map(in_family)?;
        let value = text.parse().inspect_err(|cause| {
            self.errors.push(LabelError {
                field: format!("metadata.labels[{}{key}]", family.prefix()),
                message: format!("Invalid value: {}: {cause}", GoQuoted(text)),
            });
        });
        Some((family, value.ok()))
    }
}
