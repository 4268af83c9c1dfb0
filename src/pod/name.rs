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
