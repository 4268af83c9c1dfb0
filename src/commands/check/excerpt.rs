//! The line that a diagnostic quotes.

use std::ops::Range;

use crate::commands::output::terminal::is_unprintable;
use crate::input::manifest::{Lines, Span};

/// Bytes kept on each side of the caret's start. Minified JSON is one line, however large.
const CONTEXT: usize = 120;

#[derive(Default)]
pub struct Excerpt {
    /// Safe to print.
    pub text: String,
    pub marked: Range<usize>,
    /// The column after the last marked one.
    pub end_column: usize,
    /// Whether `text` starts where the line does.
    pub from_line_start: bool,
}

impl Excerpt {
    pub fn new(lines: &Lines, span: Span) -> Self {
        let (line, marked) = (lines.bounds(span.start.line), lines.range(span));
        let start =
            lines.text.ceil_char_boundary(marked.start.saturating_sub(CONTEXT)).max(line.start);
        let end = lines.text.floor_char_boundary(marked.start + CONTEXT).min(line.end);
        let marked = marked.start..marked.end.min(end);
        let safe = |range: Range<usize>| {
            lines.text[range].replace(|c| c != '\t' && is_unprintable(c), "\u{fffd}")
        };
        let (before, within) = (safe(start..marked.start), safe(marked.clone()));
        Self {
            marked: before.len()..before.len() + within.len(),
            end_column: span.start.column + within.chars().count(),
            from_line_start: start == line.start,
            text: before + &within + &safe(marked.end..end),
        }
    }
}
