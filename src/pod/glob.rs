//! Patterns in which `*` stands for any text, and `\*` for a star. Nothing else is special.

use std::borrow::Cow;

/// The pattern that matches this text and no other.
pub fn escape(text: &str) -> String {
    text.replace('*', r"\*")
}

/// Each literal part is searched for once, so the time is linear in the text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let mut parts = literal_parts(pattern);
    let Some(mut rest) = parts.next().and_then(|first| text.strip_prefix(&*first)) else {
        return false;
    };
    let Some(mut last) = parts.next() else {
        return rest.is_empty();
    };
    for part in parts {
        let Some((_, after)) = rest.split_once(&*last) else {
            return false;
        };
        (rest, last) = (after, part);
    }
    rest.ends_with(&*last)
}

/// The texts between its stars.
pub fn literal_parts(pattern: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let mut pieces = pattern.split('*');
    std::iter::from_fn(move || {
        let mut part = Cow::from(pieces.next()?);
        while let Some(piece) = part.ends_with('\\').then(|| pieces.next()).flatten() {
            part.to_mut().pop();
            part.to_mut().extend(["*", piece]);
        }
        Some(part)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_star_is_special() {
        for (pattern, text, expected) in [
            ("--port=*", "--port=", true),
            ("--port=*", "--port=80 --debug", true),
            ("--port=*", "--ports=80", false),
            ("a*a", "a", false),
            ("*b*b*", "abab", true),
            ("*b*b*", "aba", false),
            ("a?", "ab", false),
            (r"/tmp/\*", "/tmp/*", true),
            (r"/tmp/\*", "/tmp/x", false),
            (r"\**", "*.log", true),
            (r"C:\logs", r"C:\logs", true),
        ] {
            assert_eq!(matches(pattern, text), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn escaped_text_matches_itself_alone() {
        let texts = ["", "*", "**", r"\*", r"\\*", r"*\", r"C:\*\x", r"C:\a\x", "x"];
        for pattern in texts {
            for text in texts {
                assert_eq!(matches(&escape(pattern), text), pattern == text, "{pattern} {text}");
            }
        }
    }
}
