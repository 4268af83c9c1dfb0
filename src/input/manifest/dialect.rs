//! Translates kubectl's YAML, character for character, where a YAML 1.2 parser would differ.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use super::layout::Position;

/// Line breaks of YAML 1.1. For kubectl they still end a comment, so what follows one must not be
/// overlooked.
const OLD_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

// Unicode reserves these two for use inside a program.
/// Stands in for the dash of `[cat, -]`, which YAML 1.2 forbids.
const LONE_DASH: char = '\u{fdd0}';
/// Stands in for the backslash of `"it\'s"`, which is no escape in YAML 1.2.
const QUOTE_ESCAPE: char = '\u{fdd1}';

fn is_lone_dash(before: char, after: char) -> bool {
    (before.is_ascii_whitespace() || matches!(before, '[' | '{' | ','))
        && matches!(after, ']' | '}' | ',')
}

/// Whether [`translate`] would change anything.
pub fn differs(text: &str) -> bool {
    let bytes = text.as_bytes();
    let mut inner_dashes =
        memchr::memchr_iter(b'-', bytes).filter(|&at| at > 0 && at + 1 < bytes.len());
    inner_dashes.any(|at| is_lone_dash(bytes[at - 1].into(), bytes[at + 1].into()))
        || text.contains("\\'")
        || !text.is_ascii() && text.contains(OLD_BREAKS)
}

pub fn translate(text: impl Iterator<Item = char>) -> impl Iterator<Item = char> {
    let mut text = text.peekable();
    let mut before = '\0';
    let mut escaped = false;
    std::iter::from_fn(move || {
        before = match text.next()? {
            '-' if text.peek().is_some_and(|&after| is_lone_dash(before, after)) => LONE_DASH,
            '\\' if !escaped && text.peek() == Some(&'\'') => QUOTE_ESCAPE,
            c if OLD_BREAKS.contains(&c) => '\n',
            c => c,
        };
        escaped = !escaped && before == '\\';
        Some(before)
    })
}

/// The old breaks that the parser has passed, each by its index among the characters and its column.
/// They start no line in an editor, and so none in a position.
#[derive(Default)]
pub struct OldBreaks(Rc<RefCell<Vec<(usize, usize)>>>);

impl OldBreaks {
    /// To be shown each character before it is translated.
    pub fn watcher(&self) -> impl FnMut(&char) + use<> {
        let seen = self.0.clone();
        let mut index = 0;
        let mut column = 0;
        let mut before = '\0';
        move |&c| {
            column = if matches!(c, '\n' | '\r') { 0 } else { column + 1 };
            // After a carriage return, the parser takes it for the second half of CRLF.
            if OLD_BREAKS.contains(&c) && before != '\r' {
                seen.borrow_mut().push((index, column));
            }
            (index, before) = (index + 1, c);
        }
    }

    /// Corrects the parser's position of the character that has this index.
    pub fn discount(&self, at: Position, index: usize) -> Position {
        let seen = self.0.borrow();
        let passed = &seen[..seen.partition_point(|(its, _)| *its < index)];
        let on_its_line = passed.last().filter(|(its, _)| its + at.column == index);
        let column = at.column + on_its_line.map_or(0, |(_, column)| *column);
        Position { line: at.line.saturating_sub(passed.len()), column }
    }
}

/// The text of a scalar that went through [`translate`].
pub fn restore(text: &str, double_quoted: bool) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let backslash = if double_quoted { "" } else { "\\" };
    text.replace(LONE_DASH, "-").replace(QUOTE_ESCAPE, backslash).into()
}
