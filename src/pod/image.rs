//! Patterns for images, as in an exemption and in the configuration.

use super::glob;

pub fn validate(image: &str) -> Result<(), String> {
    let has_name = !image.starts_with([':', '@']) && !image.split('/').any(str::is_empty);
    match !image.contains(char::is_whitespace) && !image.contains('?') && has_name {
        true => Ok(()),
        false => Err("is not a repository, a reference or a `*` glob".into()),
    }
}

/// An image's repository, and its `:tag` and `@digest` if any.
pub fn split(image: &str) -> (&str, &str) {
    let name_starts = image.rfind('/').map_or(0, |slash| slash + 1);
    let version_starts = image[name_starts..].find([':', '@']).map(|offset| name_starts + offset);
    image.split_at(version_starts.unwrap_or(image.len()))
}

/// Registry, path and version are matched apart, so that a `*` in one cannot swallow another:
/// `*.example.com/app` must not match `other.test/x.example.com/app`.
pub fn matches(allowed: &str, image: &str) -> bool {
    let ((wanted, wanted_version), (repository, version)) = (split(allowed), split(image));
    let same_repository = match (wanted.split_once('/'), repository.split_once('/')) {
        (Some(wanted), Some(given)) => {
            glob::matches(wanted.0, given.0) && glob::matches(wanted.1, given.1)
        }
        (None, Some(_)) => wanted == "*",
        (_, None) => glob::matches(wanted, repository),
    };
    same_repository && (wanted_version.is_empty() || glob::matches(wanted_version, version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_never_matched_by_prefix() {
        for (allowed, image, expected) in [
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
            assert_eq!(matches(allowed, image), expected, "{allowed} {image}");
        }
    }
}
