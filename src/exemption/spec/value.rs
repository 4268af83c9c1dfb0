//! What the `values` of an entry match.

use std::ops::RangeInclusive;

use super::limits;
use crate::checks::{Control, Finding, Values};
use crate::pod::{Os, Pod};

pub fn validate(control: &Control, value: &str) -> Result<(), String> {
    let (is_valid, wanted) = match control.values {
        Values::Inexcusable | Values::None => {
            return Err(format!("is of no use: {} takes no values", control.name));
        }
        Values::OneOf(names) => (names.contains(&value), format!("one of {}", names.join(", "))),
        Values::Ports => (ports(value).is_some(), "a port or a range such as 8000-8100".into()),
        Values::HostPaths => (
            (value.starts_with('/') || is_windows_path(value))
                && !climbs(value)
                && !value.contains('*'),
            "an absolute path without `..` or wildcards".into(),
        ),
        Values::Names(what) => {
            (is_word(value) && !value.contains('*'), format!("{what}, without wildcards"))
        }
    };
    if is_valid { Ok(()) } else { Err(format!("is not {wanted}")) }
}

/// Whether an entry that the CRD takes can list this value of a finding.
pub fn can_name(control: &Control, value: &str) -> bool {
    value.chars().count() <= limits::VALUE && validate(control, value).is_ok()
}

pub fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_whitespace)
}

pub fn ports(value: &str) -> Option<RangeInclusive<u16>> {
    let port = |text: &str| text.parse().ok().filter(|_| !text.starts_with(['0', '+']));
    let (first, last) = value.split_once('-').unwrap_or((value, value));
    Some(port(first)?..=port(last)?).filter(|range| !range.is_empty())
}

pub fn is_windows_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..])
}

/// Either separator counts, as the node's system may not be known; Windows also trims spaces.
fn climbs(path: &str) -> bool {
    path.split(['/', '\\'])
        .any(|step| step.contains("..") && step.trim_matches(['.', ' ']).is_empty())
}

/// A finding's value, read once however many values it is held against.
pub enum Given<'a> {
    Name(&'a str),
    Port(Option<u16>),
    /// `None` for one that climbs, which nothing names.
    Path(Option<Box<Path<'a>>>),
}

impl<'a> Given<'a> {
    pub fn of(finding: &'a Finding, pod: &Pod) -> Self {
        let text = finding.value.as_deref().unwrap_or_default();
        match finding.control.values {
            Values::Ports => Self::Port(text.parse().ok()),
            Values::HostPaths => {
                Self::Path(Path::new(text, pod.declared_os() == Some(Os::Windows)))
            }
            _ => Self::Name(text),
        }
    }

    /// With `or_below`, a path is also named by those above it.
    pub fn is_named_by(&self, allowed: &str, or_below: bool) -> bool {
        match self {
            Self::Name(name) => allowed == *name,
            Self::Port(port) => {
                ports(allowed).zip(*port).is_some_and(|(all, it)| all.contains(&it))
            }
            Self::Path(path) => path.as_ref().is_some_and(|it| it.is(allowed, or_below)),
        }
    }
}

/// Whether a read-only grant of the host path `allowed` extends to `path`.
pub fn extends_to(allowed: &str, path: &str) -> bool {
    Given::Path(Path::new(path, false)).is_named_by(allowed, true)
}

pub struct Path<'a> {
    pod_is_windows: bool,
    on_windows: bool,
    root: usize,
    /// No more than tell it from the longest value.
    steps: Vec<&'a str>,
}

impl<'a> Path<'a> {
    fn new(path: &'a str, pod_is_windows: bool) -> Option<Box<Self>> {
        let on_windows = pod_is_windows || is_windows_path(path);
        let (root, steps) = split_path(path, on_windows);
        let steps = steps.take(limits::VALUE).collect();
        (!climbs(path)).then(|| Box::new(Self { pod_is_windows, on_windows, root, steps }))
    }

    fn is(&self, allowed: &str, or_below: bool) -> bool {
        let (root, mut steps) = split_path(allowed, self.on_windows);
        let same = |a: &str, b: &str| a == b || (self.on_windows && a.eq_ignore_ascii_case(b));
        let mut given = self.steps.iter();
        (self.pod_is_windows || self.on_windows == is_windows_path(allowed))
            && root == self.root
            && steps.all(|step| given.next().is_some_and(|it| same(step, it)))
            && (given.len() == 0 || (or_below && !self.enters_process(given.len())))
    }

    /// Whether its last `steps` lead from `/proc` into a process, whose `root` is the node's.
    fn enters_process(&self, steps: usize) -> bool {
        let [folder, process, rest @ ..] = &self.steps[..] else {
            return false;
        };
        let is = |step: &str, name| step.eq_ignore_ascii_case(name);
        let is_number = process.bytes().all(|it| it.is_ascii_digit());
        steps == rest.len() + 1
            && is(folder, "proc")
            && (is_number || is(process, "self") || is(process, "thread-self"))
    }
}

/// The leading separators tell `/pipe` from `\\.\pipe` and from the relative `pipe`.
fn split_path(path: &str, on_windows: bool) -> (usize, impl Iterator<Item = &str>) {
    let separators: &[char] = if on_windows { &['/', '\\'] } else { &['/'] };
    let leading = path.len() - path.trim_start_matches(separators).len();
    let steps = path.split(separators).filter(|step| !matches!(*step, "" | "."));
    (leading.min(separators.len()), steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path_matches(allowed: &str, path: &str, or_below: bool, pod_is_windows: bool) -> bool {
        Given::Path(Path::new(path, pod_is_windows)).is_named_by(allowed, or_below)
    }

    #[test]
    fn paths_match_by_whole_segments_and_never_through_dots() {
        for (allowed, path, exact, below) in [
            ("/var/log", "/var/log", true, true),
            ("/var/log/", "//var/./log", true, true),
            ("/var/log", "/var/log/pods", false, true),
            ("/var/log", "/var/logs", false, false),
            ("/var/log", "/var", false, false),
            ("/var/log", "var/log", false, false),
            ("/var/log", "/VAR/log", false, false),
            ("/var/log", "/var/log/../../etc", false, false),
            ("/var/log", r"/var/log/x\..\..", false, false),
            ("/var/log", "/var/log/..data", false, true),
            (r"C:\var\log", "c:/VAR/log/", true, true),
            (r"C:\var\log", r"C:\var\log\.. \x", false, false),
            (r"C:\var\log", r"D:\var\log", false, false),
            (r"\var\log", "/var/log", false, false),
            (r"\pipe\csi", r"\\.\pipe\csi", false, false),
            ("/", "/etc", false, true),
            ("/proc", "/proc/sys/net", false, true),
            ("/proc", "/proc/1", false, false),
            ("/proc/", "//proc/./1/root/etc", false, false),
            ("/proc", "/proc/self/root", false, false),
            ("/proc", "/proc/thread-self/cwd", false, false),
            ("/proc/1/ns", "/proc/1/ns/net", false, true),
        ] {
            assert_eq!(path_matches(allowed, path, false, false), exact, "{allowed} {path}");
            assert_eq!(path_matches(allowed, path, true, false), below, "{allowed} {path}");
        }
        assert!(path_matches("/var/log", r"\Var\Log", false, true));
    }

    #[test]
    fn ports_are_single_or_a_rising_range() {
        let is_in_range = |port| Given::Port(Some(port)).is_named_by("8000-8100", false);
        assert!(is_in_range(8100) && !is_in_range(8101));
        for bad in ["0", "65536", "9-8", "80-", "+80", "080", "http", ""] {
            assert_eq!(ports(bad), None, "{bad}");
        }
    }
}
