//! Text in memory that can be addressed by position, for quoting and editing.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::error::Error;
use super::layout::{Position, Span};
use super::text::Decoded;

/// The last byte of each line end. As in an editor, that is LF, CRLF or a carriage return alone.
pub(super) fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text.as_bytes())
        .filter(|at| !text[*at..].starts_with("\r\n"))
}

/// A position past the end of a line means its end.
pub struct Lines<'a> {
    pub text: &'a str,
    first_line: usize,
    index: Cow<'a, Index>,
}

/// Finds a position without reading its line, which can be all of a large file.
#[derive(Clone, Debug)]
struct Index {
    starts: Vec<usize>,
    /// Each byte that continues a character: its offset, and how many characters begin before it.
    continuations: Vec<(usize, usize)>,
}

impl Index {
    fn new(text: &str) -> Self {
        let starts = std::iter::once(0).chain(line_ends(text).map(|at| at + 1)).collect();
        let searched = if text.is_ascii() { 0 } else { text.len() };
        let offsets = (0..searched).filter(|at| !text.is_char_boundary(*at));
        let continuations = offsets.enumerate().map(|(earlier, at)| (at, at - earlier)).collect();
        Self { starts, continuations }
    }
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, first_line: usize) -> Self {
        Self { text, first_line, index: Cow::Owned(Index::new(text)) }
    }

    /// The bytes of a line, without its line end.
    pub fn bounds(&self, line: usize) -> Range<usize> {
        let index = line.saturating_sub(self.first_line);
        let start = self.index.starts.get(index).copied().unwrap_or(self.text.len());
        let end = self.index.starts.get(index + 1).map_or(self.text.len(), |next| next - 1);
        start..end - usize::from(self.text[start..end].ends_with('\r'))
    }

    pub fn line(&self, line: usize) -> &'a str {
        &self.text[self.bounds(line)]
    }

    /// Every line, after its number.
    pub fn numbered(&self) -> impl Iterator<Item = (usize, &'a str)> {
        (self.first_line..=self.last()).map(|line| (line, self.line(line)))
    }

    pub fn last(&self) -> usize {
        self.first_line + self.index.starts.len() - 1
    }

    pub fn offset(&self, at: Position) -> usize {
        let line = self.bounds(at.line);
        let continuations = &self.index.continuations;
        let above = line.start - continuations.partition_point(|(offset, _)| *offset < line.start);
        let before = above + at.column - 1;
        line.end.min(before + continuations.partition_point(|(_, begun)| *begun <= before))
    }

    pub fn range(&self, span: Span) -> Range<usize> {
        let start = self.offset(span.start);
        start..self.offset(span.end).max(start)
    }

    /// These bytes, as far as the first line end among them.
    pub fn to_line_end(&self, range: Range<usize>) -> &'a str {
        self.text[range].split(['\r', '\n']).next().unwrap_or_default()
    }

    /// The part of a line before a position.
    pub fn before(&self, at: Position) -> &'a str {
        &self.text[self.bounds(at.line).start..self.offset(at)]
    }

    /// The part of a line from a position on.
    pub fn after(&self, at: Position) -> &'a str {
        &self.text[self.offset(at)..self.bounds(at.line).end]
    }
}

/// A file's text that is kept, so that its lines can be quoted later.
#[derive(Debug)]
pub struct Quotable {
    pub name: Arc<str>,
    text: String,
    index: Index,
}

impl Quotable {
    pub fn new(name: Arc<str>, text: String) -> Self {
        Self { name, index: Index::new(&text), text }
    }

    /// A repository can link a name to a device or a pipe, which might never end.
    pub fn read(path: &Path, name: Arc<str>) -> Result<Self, Error> {
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(Error::of_file(&name, "it is not a regular file"));
        }
        let bytes = std::fs::read(path).map_err(|error| Error::of_file(&name, error))?;
        Ok(Self::new(name, Decoded::new(&bytes).content))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn lines(&self) -> Lines<'_> {
        Lines { text: &self.text, first_line: 1, index: Cow::Borrowed(&self.index) }
    }
}
