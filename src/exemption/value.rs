//! What the `values` and `images` of an entry match.

use std::ops::RangeInclusive;

use wildmatch::WildMatch;

use crate::checks::{Control, Values};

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
    value.chars().count() <= 256 && validate(control, value).is_ok()
}

pub fn validate_image(image: &str) -> Result<(), String> {
    let has_name = !image.starts_with([':', '@']) && !image.split('/').any(str::is_empty);
    match is_word(image) && !image.contains('?') && has_name {
        true => Ok(()),
        false => Err("is not a repository, a reference or a `*` glob".into()),
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_whitespace)
}

fn ports(value: &str) -> Option<RangeInclusive<u16>> {
    let port = |text: &str| text.parse().ok().filter(|_| !text.starts_with(['0', '+']));
    let (first, last) = value.split_once('-').unwrap_or((value, value));
    Some(port(first)?..=port(last)?).filter(|range| !range.is_empty())
}

pub fn port_matches(allowed: &str, port: &str) -> bool {
    ports(allowed).zip(port.parse().ok()).is_some_and(|(range, port)| range.contains(&port))
}

fn is_windows_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..])
}

/// Either separator counts, as the node's system may not be known; Windows also trims spaces.
fn climbs(path: &str) -> bool {
    path.split(['/', '\\'])
        .any(|step| step.contains("..") && step.trim_matches(['.', ' ']).is_empty())
}

/// Whether `path` is `allowed` or, with `or_below`, lies under it.
pub fn path_matches(allowed: &str, path: &str, or_below: bool, pod_is_windows: bool) -> bool {
    let on_windows = pod_is_windows || (is_windows_path(allowed) && is_windows_path(path));
    let separators: &[char] = if on_windows { &['/', '\\'] } else { &['/'] };
    let steps = |path| str::split(path, separators).filter(|step| !matches!(*step, "" | "."));
    // Tells `/pipe` from `\\.\pipe` and from the relative `pipe`.
    let root = |path: &str| {
        let leading = path.len() - path.trim_start_matches(separators).len();
        leading.min(if on_windows { 2 } else { 1 })
    };
    let same = |a: &str, b: &str| a == b || (on_windows && a.eq_ignore_ascii_case(b));
    let mut given = steps(path);
    !climbs(path)
        && root(allowed) == root(path)
        && steps(allowed).all(|step| given.next().is_some_and(|it| same(step, it)))
        && (or_below || given.next().is_none())
}

/// An image's repository, and its `:tag` and `@digest` if any.
fn split_image(image: &str) -> (&str, &str) {
    let name_starts = image.rfind('/').map_or(0, |slash| slash + 1);
    let version_starts = image[name_starts..].find([':', '@']).map(|offset| name_starts + offset);
    image.split_at(version_starts.unwrap_or(image.len()))
}

/// Registry, path and version are matched apart, so that a `*` in one cannot swallow another:
/// `*.example.com/app` must not match `other.test/x.example.com/app`.
pub fn image_matches(allowed: &str, image: &str) -> bool {
    let glob = |pattern: &str, text: &str| match pattern.contains('*') {
        true => WildMatch::new(pattern).matches(text),
        false => pattern == text,
    };
    let ((wanted, wanted_version), (repository, version)) =
        (split_image(allowed), split_image(image));
    let same_repository = match (wanted.split_once('/'), repository.split_once('/')) {
        (Some(wanted), Some(given)) => glob(wanted.0, given.0) && glob(wanted.1, given.1),
        (None, Some(_)) => wanted == "*",
        (_, None) => glob(wanted, repository),
    };
    same_repository && (wanted_version.is_empty() || glob(wanted_version, version))
}

#[cfg(test)]
mod tests {
    use super::*;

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
        ] {
            assert_eq!(path_matches(allowed, path, false, false), exact, "{allowed} {path}");
            assert_eq!(path_matches(allowed, path, true, false), below, "{allowed} {path}");
        }
        assert!(path_matches("/var/log", r"\Var\Log", false, true));
    }

    #[test]
    fn an_image_is_never_matched_by_prefix() {
        for (allowed, image, matches) in [
            ("reg.test/mesh/init", "reg.test/mesh/init", true),
            ("reg.test/mesh/init", "reg.test/mesh/init:v2@sha256:ab", true),
            ("reg.test/mesh/init", "reg.test/mesh/init-evil", false),
            ("reg.test/mesh/init", "reg.test/mesh/init/evil", false),
            ("reg.test/mesh/init:v1", "reg.test/mesh/init:v1", true),
            ("reg.test/mesh/init:v1", "reg.test/mesh/init:v10", false),
            ("reg.test/mesh/init:v1", "reg.test/mesh/init:v1@sha256:ab", false),
            ("reg.test/mesh/init:v1.*", "reg.test/mesh/init:v1.2", true),
            ("reg.test:5000/app", "reg.test:5000/app:v1", true),
            ("reg.test", "reg.test:5000/app", false),
            ("reg.test/*", "reg.test/a/b:v1", true),
            ("reg.test/*", "reg.test.evil.test/a", false),
            ("reg.test/*-agent", "reg.test/evil:v1-agent", false),
            ("*.reg.test/app", "eu.reg.test/app", true),
            ("*.reg.test/app", "evil.test/eu.reg.test/app", false),
            ("busybox*", "busybox.evil.test/x", false),
            ("*", "reg.test/a:b", true),
        ] {
            assert_eq!(image_matches(allowed, image), matches, "{allowed} {image}");
        }
    }

    #[test]
    fn ports_are_single_or_a_rising_range() {
        assert!(port_matches("8000-8100", "8100") && !port_matches("8000-8100", "8101"));
        for bad in ["0", "65536", "9-8", "80-", "+80", "080", "http", ""] {
            assert_eq!(ports(bad), None, "{bad}");
        }
    }
}
