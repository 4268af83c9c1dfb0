//! The two families of namespace labels, parsed as the built-in parses its own.

use std::fmt;

use super::{GoQuoted, Level, Standard, Version};

/// An object's labels, packed into one string: the server holds thousands of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    text: Box<str>,
    /// Where each key starts, its value starts and that ends, in the order of the keys.
    places: Box<[[u32; 3]]>,
}

impl Labels {
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.places.iter().map(|place| self.pair(place))
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        let first = self.places.partition_point(|place| self.pair(place).0 < wanted);
        let (key, value) = self.pair(self.places.get(first)?);
        (key == wanted).then_some(value)
    }

    fn pair(&self, place: &[u32; 3]) -> (&str, &str) {
        let [key, value, end] = place.map(|offset| offset as usize);
        (&self.text[key..value], &self.text[value..end])
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Labels {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_by_key(|(key, _)| *key);
        let mut text = String::new();
        let place = |(key, value)| {
            [key, value, ""].map(|part| {
                text.push_str(part);
                (text.len() - part.len()) as u32
            })
        };
        let places = pairs.into_iter().map(place).collect();
        Self { text: text.into(), places }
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

    fn level(self, text: &str) -> Result<Level, &'static str> {
        let built_in = || Level::BUILT_IN.into_iter().find(|level| level.name() == text);
        match self {
            Self::Plimsoll => text.parse(),
            Self::Upstream => built_in().ok_or("must be one of privileged, baseline, restricted"),
        }
    }

    /// What this family alone enforces, if it has an `enforce` label.
    pub fn enforces(self, labels: &Labels) -> Option<Standard> {
        let version = self.label(labels, "enforce-version").and_then(|it| it.parse().ok());
        Some(Standard {
            level: self.level(self.label(labels, "enforce")?).unwrap_or(Level::Restricted),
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
            if let Some((family, level)) = parsed.read(labels, mode.name(), Family::level) {
                // A typing error must not open a namespace, nor flood it with warnings.
                let fallback =
                    if mode == Mode::Enforce { Level::Restricted } else { Level::Privileged };
                parsed.policy[mode].level = level.unwrap_or(fallback);
                parsed.sources[mode as usize] = Some(family);
                enforce_is_valid |= mode == Mode::Enforce && level.is_some();
            }
            if let Some((_, version)) =
                parsed.read(labels, mode.version_key(), |_, text| text.parse::<Version>())
            {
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
    fn read<T>(
        &mut self,
        labels: &Labels,
        key: &str,
        parse: fn(Family, &str) -> Result<T, &'static str>,
    ) -> Option<(Family, Option<T>)> {
        let in_family = |family: Family| Some((family, family.label(labels, key)?));
        let (family, text) = Family::BOTH.into_iter().find_map(in_family)?;
        let value = parse(family, text).inspect_err(|cause| {
            self.errors.push(LabelError {
                field: format!("metadata.labels[{}{key}]", family.prefix()),
                message: format!("Invalid value: {}: {cause}", GoQuoted(text)),
            });
        });
        Some((family, value.ok()))
    }
}
