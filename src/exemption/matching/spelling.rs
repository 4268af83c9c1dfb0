//! Images and capabilities compare as written. This finds those that differ in nothing else.

use crate::checks::baseline::capabilities;
use crate::exemption::spec::image;
use crate::exemption::{Entry, Exemption};

impl Exemption {
    /// The field of each capability that is not spelt as pods spell it, and a warning about it.
    pub fn misspellings(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        let entries = self.entries().enumerate();
        for (index, entry) in entries.filter(|(_, it)| it.control == &capabilities::CONTROL) {
            for (position, value) in entry.allow.values.iter().flatten().enumerate() {
                let usual = bare(value).to_ascii_uppercase();
                if *value != usual {
                    let warning = format!(
                        "{value:?} matches only that very spelling, and pods usually write {usual:?}"
                    );
                    found.push((format!("spec.allow[{index}].values[{position}]"), warning));
                }
            }
        }
        found
    }
}

/// The entry's value that is the same capability as `given`.
pub(in crate::exemption) fn of_capability<'a>(entry: Entry<'a>, given: &str) -> Option<&'a str> {
    let values = entry.allow.values.as_ref().filter(|_| entry.control == &capabilities::CONTROL)?;
    values.iter().map(String::as_str).find(|it| bare(it).eq_ignore_ascii_case(bare(given)))
}

fn bare(capability: &str) -> &str {
    match capability.split_at_checked(4) {
        Some((prefix, rest)) if prefix.eq_ignore_ascii_case("CAP_") => rest,
        _ => capability,
    }
}

/// Whether they would match if both were written in full, as Docker and containerd complete them.
pub(in crate::exemption) fn is_same_image(allowed: &str, image: &str) -> bool {
    let tag = if image::split(image).1.is_empty() { ":latest" } else { "" };
    image::matches(&in_full(allowed), &(in_full(image) + tag))
}

/// Whether the last steps of their repositories agree, as they do when an image moves to a mirror.
pub(in crate::exemption) fn has_same_name(allowed: &str, image: &str) -> bool {
    let name = |image| image::split(image).0.rsplit('/').next();
    name(allowed) == name(image)
}

fn in_full(image: &str) -> String {
    let is_registry = |first: &str| first.contains(['.', ':']) || first == "localhost";
    let named = image.split_once('/').filter(|(first, _)| is_registry(first));
    let (registry, path) = named.unwrap_or(("docker.io", image));
    match &*registry.to_ascii_lowercase() {
        "docker.io" | "index.docker.io" | "registry-1.docker.io" => {
            format!("docker.io/{}{path}", if path.contains('/') { "" } else { "library/" })
        }
        registry => format!("{registry}/{path}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_image_agree_only_in_full() {
        for (allowed, image, is_same) in [
            ("docker.io/library/redis", "redis:7", true),
            ("redis", "index.docker.io/redis:7", true),
            ("istio/proxyv2:1.*", "docker.io/istio/proxyv2:1.24", true),
            ("redis:latest", "redis", true),
            ("Reg.test/app", "reg.test/app", true),
            ("redis", "quay.io/redis", false),
            ("redis:6", "docker.io/library/redis:7", false),
        ] {
            assert!(!image::matches(allowed, image), "{allowed} {image}");
            assert_eq!(is_same_image(allowed, image), is_same, "{allowed} {image}");
        }
    }
}
