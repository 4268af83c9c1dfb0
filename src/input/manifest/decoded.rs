//! A whole file in memory, for quoting and editing.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use super::{Error, Position, Span};

/// The last byte of each line end. As in an editor, that is LF, CRLF or a carriage return alone.
pub(super) fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|at| !text[*at..].starts_with(b"\r\n"))
}

/// Text that can be addressed by position. A position past the end of a line means its end.
pub struct Lines<'a> {
    pub text: &'a str,
    first_line: usize,
    starts: Cow<'a, [usize]>,
    /// Columns are then byte offsets, which keeps one very long line cheap.
    ascii: bool,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, first_line: usize) -> Self {
        let starts =
            std::iter::once(0).chain(line_ends(text.as_bytes()).map(|at| at + 1)).collect();
        Self { text, first_line, starts, ascii: text.is_ascii() }
    }

    /// The bytes of a line, without its line end.
    pub fn bounds(&self, line: usize) -> Range<usize> {
        let index = line.saturating_sub(self.first_line);
        let start = self.starts.get(index).copied().unwrap_or(self.text.len());
        let end = self.starts.get(index + 1).map_or(self.text.len(), |next| next - 1);
        start..end - usize::from(self.text[start..end].ends_with('\r'))
    }

    pub fn line(&self, line: usize) -> &'a str {
        &self.text[self.bounds(line)]
    }

    /// Every line, after its number.
    pub fn numbered(&self) -> impl Iterator<Item = (usize, &'a str)> {
        (self.first_line..).take(self.starts.len()).map(|line| (line, self.line(line)))
    }

    pub fn offset(&self, at: Position) -> usize {
        let (line, before) = (self.bounds(at.line), at.column - 1);
        if self.ascii {
            return line.end.min(line.start + before);
        }
        let mut rest = self.text[line.clone()].chars();
        rest.nth(before).map_or(line.end, |c| line.end - rest.as_str().len() - c.len_utf8())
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
    starts: Vec<usize>,
    ascii: bool,
}

impl Quotable {
    pub fn new(name: Arc<str>, text: String) -> Self {
        let Lines { starts, ascii, .. } = Lines::new(&text, 1);
        Self { name, starts: starts.into_owned(), ascii, text }
    }

    /// A repository can link a name to a device or a pipe, which might never end.
    pub fn read(path: &Path, name: Arc<str>) -> Result<Self, Error> {
        if path.metadata().is_ok_and(|it| !it.is_file()) {
            return Err(Error::of_file(&name, "it is not a regular file"));
        }
        let bytes = std::fs::read(path).map_err(|error| Error::of_file(&name, error))?;
        Ok(Self::new(name, Decoded::new(&bytes).content))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn lines(&self) -> Lines<'_> {
        Lines { text: &self.text, first_line: 1, starts: (&self.starts).into(), ascii: self.ascii }
    }
}

/// A file's text, and how it was encoded.
pub struct Decoded {
    pub content: String,
    /// Some bytes were not valid, so the text cannot be written back as it was.
    pub lossy: bool,
    marked: Option<&'static Encoding>,
}

impl Decoded {
    pub fn new(bytes: &[u8]) -> Self {
        let (content, _, lossy) = UTF_8.decode(bytes);
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Self { content: content.into_owned(), lossy, marked }
    }

    /// Encodes other text as this was, byte-order mark included.
    pub fn encode(&self, content: &str) -> Vec<u8> {
        let Some(encoding) = self.marked else {
            return content.into();
        };
        let marked = format!("\u{feff}{content}");
        if encoding == UTF_8 {
            return marked.into();
        }
        let bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        marked.encode_utf16().flat_map(bytes).collect()
    }
}
