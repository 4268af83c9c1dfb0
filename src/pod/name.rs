//! The forms that Kubernetes allows for names.

/// A namespace's or a container's name.
pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_word(name)
}

/// The name of most other objects.
pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_word)
}

fn is_word(word: &str) -> bool {
    let is_edge = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    word.starts_with(is_edge)
        && word.ends_with(is_edge)
        && word.chars().all(|it| is_edge(it) || it == '-')
}

pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

pub fn is_label_value(value: &str) -> bool {
    const MARKS: [char; 3] = ['-', '_', '.'];
    value.len() <= 63
        && value.trim_matches(MARKS) == value
        && value.chars().all(|it| it.is_ascii_alphanumeric() || MARKS.contains(&it))
}
