//! Levels and versions of the Pod Security Standards, and how a namespace chooses among them.

mod labels;
mod namespace;

use std::fmt;
use std::str::FromStr;

pub use labels::{Family, LabelError, Labels, Mode, Policy};
pub use namespace::{Namespace, PATCH_LABEL};

/// Ordered from lax to strict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
    /// plimsoll's own, which the built-in does not know.
    Hardened,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Privileged, Self::Baseline, Self::Restricted, Self::Hardened];
    /// Those that an upstream label can hold.
    pub const BUILT_IN: [Self; 3] = [Self::Privileged, Self::Baseline, Self::Restricted];

    pub fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
            Self::Hardened => "hardened",
        }
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let level = Self::ALL.into_iter().find(|level| level.name() == text);
        level.ok_or("must be one of privileged, baseline, restricted, hardened")
    }
}

impl fmt::Display for Level {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// A policy version as a label gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Version {
    #[default]
    Latest,
    Minor(i64),
}

impl Version {
    /// The minor version whose rules apply. None is newer than the cluster, so that upgrading
    /// plimsoll refuses nothing new.
    pub fn on(self, release: Release) -> i64 {
        let newest = release.0.min(Release::NEWEST.0);
        match self {
            Self::Latest => newest,
            Self::Minor(minor) => minor.min(newest),
        }
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "latest" => Ok(Self::Latest),
            _ => minor_of(text).map(Self::Minor).ok_or(r#"must be "latest" or "v1.x""#),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Latest => out.write_str("latest"),
            Self::Minor(minor) => write!(out, "v1.{minor}"),
        }
    }
}

fn minor_of(version: &str) -> Option<i64> {
    let digits = version.strip_prefix("v1.")?;
    let minor: i64 = digits.parse().ok()?;
    (minor >= 0 && minor.to_string() == digits).then_some(minor)
}

/// The minor version of the cluster's Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub i64);

impl Release {
    /// The newest release whose checks are known.
    pub const NEWEST: Self = Self(37);

    /// What to tell the user of a cluster whose built-in may have checks that are not known here.
    pub fn warning(self) -> Option<String> {
        let newest = Self::NEWEST;
        (self > newest).then(|| {
            format!(
                "the cluster runs Kubernetes {self}, and this plimsoll knows the Pod Security \
                 Standards only up to {newest}, by which it judges; upgrade plimsoll"
            )
        })
    }
}

impl FromStr for Release {
    type Err = &'static str;

    /// Takes what `kubectl version` prints too: `v1.34.3-eks-1`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '+', '-']).next()?.parse().ok());
        minor.map(Self).ok_or("must be a Kubernetes version such as v1.34")
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "v1.{}", self.0)
    }
}

/// A level at a version: `restricted:v1.34`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

impl Standard {
    pub fn is_privileged(self) -> bool {
        self.level == Level::Privileged
    }

    /// As `--level` takes it: without a version that goes without saying.
    pub fn brief(self) -> String {
        if self.version == Version::Latest { self.level.to_string() } else { self.to_string() }
    }

    /// Whether going from `self` to `new` gives up a level or a version.
    pub fn drops_to(self, new: Self, release: Release) -> bool {
        new.level < self.level
            || (!self.is_privileged() && new.version.on(release) < self.version.on(release))
    }
}

impl From<Level> for Standard {
    fn from(level: Level) -> Self {
        Self { level, version: Version::Latest }
    }
}

impl FromStr for Standard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (level, version) = text.split_once(':').unwrap_or((text, "latest"));
        Ok(Self {
            level: level.parse().map_err(|cause| format!("the level {cause}"))?,
            version: version.parse().map_err(|cause| format!("the version {cause}"))?,
        })
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.level, self.version)
    }
}

/// At most the first `letters` of a text.
pub fn shortened(text: &str, letters: usize) -> &str {
    let end = (text.len() > letters).then(|| text.char_indices().nth(letters)).flatten();
    end.map_or(text, |(end, _)| &text[..end])
}

/// Text as Go's `%q` prints it, which the built-in's messages use.
pub struct GoQuoted<'a>(pub &'a str);

impl fmt::Display for GoQuoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("\"")?;
        for letter in self.0.chars() {
            let code = u32::from(letter);
            // After another letter, Rust's escape leaves just what Go calls printable.
            let printable = || format!("a{letter}").escape_debug().count() == 2;
            match letter {
                '"' | '\\' => write!(out, "\\{letter}")?,
                ' '..='~' => fmt::Write::write_char(out, letter)?,
                '\x07'..='\r' => write!(out, "\\{}", char::from(b"abtnvfr"[code as usize - 7]))?,
                _ if letter.is_ascii() => write!(out, "\\x{code:02x}")?,
                _ if printable() => write!(out, "{letter}")?,
                '\0'..='\u{ffff}' => write!(out, "\\u{code:04x}")?,
                _ => write!(out, "\\U{code:08x}")?,
            }
        }
        out.write_str("\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_parse_as_the_built_in_does() {
        for good in ["latest", "v1.0", "v1.34", "v1.9223372036854775807"] {
            assert_eq!(good.parse::<Version>().unwrap().to_string(), good);
        }
        let too_large = "v1.9223372036854775808";
        for bad in ["", "Latest", "1.34", "v1.034", "v1.+3", "v1.-1", "v1.3.1", "v2.0", too_large] {
            assert!(bad.parse::<Version>().is_err(), "{bad}");
        }
    }

    #[test]
    fn no_version_is_newer_than_the_cluster_or_the_known_checks() {
        assert_eq!(Version::Latest.on(Release(34)), 34);
        assert_eq!(Version::Minor(37).on(Release(34)), 34);
        assert_eq!(Version::Minor(20).on(Release(34)), 20);
        assert_eq!(Version::Latest.on(Release(99)), Release::NEWEST.0);
    }

    #[test]
    fn quoting_follows_go() {
        let quoted = GoQuoted("a\"\\'\n\t\x07\x01\x7fé\u{301}\u{a0}\u{200b}\u{e0001}").to_string();
        assert_eq!(quoted, "\"a\\\"\\\\'\\n\\t\\a\\x01\\x7fé\u{301}\\u00a0\\u200b\\U000e0001\"");
    }
}
