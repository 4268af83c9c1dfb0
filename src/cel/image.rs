//! An entry's `images` as one regular expression.

use crate::exemption::spec::image::split;

/// As in the webhook, no `*` reaches from the registry into the path, or from there into the tag.
pub fn regex(images: &[String]) -> String {
    // This escapes a star, which no image that can be pulled has.
    let images = images.iter().filter(|image| !image.contains(r"\*"));
    format!("^({})$", images.map(|image| one(image)).collect::<Vec<_>>().join("|"))
}

fn one(image: &str) -> String {
    let (repository, version) = split(image);
    let repository = match repository.split_once('/') {
        Some((registry, path)) => format!("{}/{}", glob(registry, "[^/]*"), glob(path, "[^:@]*")),
        None if repository == "*" => "([^/]*/)?[^:@]*".into(),
        None => glob(repository, "[^/:@]*"),
    };
    match version {
        "" => repository + "([:@][^/]*)?",
        _ => repository + &glob(version, "[^/]*"),
    }
}

fn glob(pattern: &str, star: &str) -> String {
    pattern.split('*').map(escape).collect::<Vec<_>>().join(star)
}

/// The regular expression for this very text.
pub fn escape(text: &str) -> String {
    let is_special = |letter| r"\.*+?()|[]{}^$".contains(letter);
    text.chars().flat_map(|it| is_special(it).then_some('\\').into_iter().chain([it])).collect()
}
