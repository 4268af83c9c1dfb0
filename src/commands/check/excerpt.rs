//! The line that a diagnostic quotes.

use std::ops::Range;

use crate::commands::output::terminal::is_unprintable;
use crate::input::manifest::{Lines, Position, Source, Span};

/// Bytes kept on each side of the caret's start. Minified JSON is one line, however large.
const CONTEXT: usize = 120;

pub struct Excerpt {
    pub span: Span,
    /// Safe to print.
    pub text: String,
    pub marked: Range<usize>,
    /// Whether `text` starts where the line does.
    pub from_line_start: bool,
}

impl Excerpt {
    /// It has no text yet.
    pub fn new(span: Span) -> Self {
        Self { span, text: String::new(), marked: 0..0, from_line_start: true }
    }

    /// The column after the last marked one.
    pub fn end_column(&self) -> usize {
        self.span.start.column + self.text[self.marked.clone()].chars().count()
    }

    /// Takes its text from a part of the file that begins at `first`.
    pub fn fill(&mut self, lines: &Lines, first: Position) {
        let cut = |at: Position| if at.line == first.line { first.column - 1 } else { 0 };
        let within = |at: Position| Position { column: at.column - cut(at), ..at };
        let Span { start, end } = self.span;
        let marked = lines.range(Span { start: within(start), end: within(end.max(start)) });
        let line = lines.bounds(start.line);
        let from =
            lines.text.ceil_char_boundary(marked.start.saturating_sub(CONTEXT)).max(line.start);
        let to = lines.text.floor_char_boundary(marked.start + CONTEXT).min(line.end);
        let safe = |range: Range<usize>| {
            lines.text[range].replace(|c| c != '\t' && is_unprintable(c), "\u{fffd}")
        };
        let before = safe(from..marked.start);
        let caret = safe(marked.start..marked.end.min(to));
        self.marked = before.len()..before.len() + caret.len();
        self.from_line_start = from == line.start && cut(start) == 0;
        self.text = before + &caret + &safe(marked.end.min(to)..to);
    }
}

/// Fills excerpts by reading their file once more, which spares keeping it in memory.
pub fn quote(source: &mut Source, mut excerpts: Vec<&mut Excerpt>) {
    if excerpts.is_empty() {
        return;
    }
    excerpts.sort_by_key(|excerpt| excerpt.span.start);
    let mut excerpts = excerpts.into_iter().peekable();
    let mut first = Position { line: 1, column: 1 };
    for piece in source.pieces() {
        let lines = Lines::new(&piece, first.line);
        let line = lines.last();
        let column = if line == first.line { first.column } else { 1 };
        let next = Position { line, column: column + lines.line(line).chars().count() };
        while let Some(excerpt) = excerpts.next_if(|excerpt| excerpt.span.start < next) {
            excerpt.fill(&lines, first);
        }
        first = next;
    }
}
