//! What the tests are made of.

pub mod corpus;
pub mod generator;
pub mod objects;
pub mod site;

/// Asserts that `text` contains each of `parts`.
#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

/// The warning that contains each of `parts`.
#[track_caller]
pub fn warning_with<'a>(warnings: &'a [String], parts: &[&str]) -> &'a str {
    let found = warnings.iter().find(|warning| parts.iter().all(|part| warning.contains(part)));
    found.unwrap_or_else(|| panic!("no warning has {parts:?}: {warnings:#?}"))
}

/// The warnings that the built-in would give too, without those about operating systems and patches.
pub fn violations(warnings: &[String]) -> Vec<&str> {
    warnings.iter().map(String::as_str).filter(|text| text.starts_with("would violate")).collect()
}
