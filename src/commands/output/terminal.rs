//! Text from manifests and clusters, made safe to show.

use std::borrow::Cow;

use clap::builder::styling::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Escapes whatever a terminal or a log viewer would obey instead of showing: control characters,
/// line breaks among them, and the marks that reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    // With no early exit, this compiles to vector instructions.
    let is_plain = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(is_unprintable) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        if is_unprintable(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// For the start of a line, where a CI runner would obey `::error::` and its like.
pub fn leading(text: &str) -> Cow<'_, str> {
    match text.starts_with(char::is_alphanumeric) {
        true => printable(text),
        false => format!("\"{}\"", printable(text)).into(),
    }
}

pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn only_what_would_be_obeyed_is_escaped() {
        assert_eq!(printable(r#"é "C:\k" <b>"#), r#"é "C:\k" <b>"#);
        assert_eq!(printable("\x1b[2J\n\u{9b}\u{202e}"), r"\u{1b}[2J\n\u{9b}\u{202e}");
    }
}
