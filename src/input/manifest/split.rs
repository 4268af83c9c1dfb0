//! Cuts a stream into documents at each line of `---`.
//!
//! kubectl does so before it parses, which keeps a broken document from spoiling the next.

use std::io::{self, BufRead, Read};

use super::decoded::{Lines, line_ends};
use super::error::Fault;
use super::json::{Json, is_json};
use super::layout::Position;
use super::tree::Tokenizer;
use super::yaml::Yaml;

/// A document up to this size is parsed from memory, which is faster than streaming it.
const HEAD_BYTES: usize = 256 << 10;
/// A longer line is read in pieces: minified JSON is a single one.
const PIECE_BYTES: u64 = 16 << 10;

pub struct Documents<'a> {
    reader: &'a mut dyn BufRead,
    piece: Vec<u8>,
    line: usize,
    mid_line: bool,
    document_ended: bool,
    stream_ended: bool,
    fault: Option<Fault>,
    /// Says from a document's text whether it is worth parsing.
    pub is_wanted: fn(&str) -> bool,
}

impl<'a> Documents<'a> {
    pub fn new(reader: &'a mut dyn BufRead, first_line: usize) -> Self {
        Self {
            reader,
            piece: Vec::new(),
            line: first_line,
            mid_line: false,
            document_ended: false,
            stream_ended: false,
            fault: None,
            is_wanted: |_| true,
        }
    }

    /// Has `parse` read the next document. Gives nothing at the end of the stream.
    pub fn next(
        &mut self,
        parse: impl FnOnce(&mut dyn Tokenizer) -> Result<(), Fault>,
    ) -> Option<Result<(), Fault>> {
        if self.stream_ended {
            return None;
        }
        self.document_ended = false;
        let first_line = self.line;
        let mut head = String::new();
        while head.len() < HEAD_BYTES && (self.read_lines(&mut head) || self.read_piece(&mut head))
        {
        }

        let parsed = if self.document_ended && !(self.is_wanted)(&head) {
            Ok(())
        } else if is_json(&head) {
            parse(&mut Json::new(self.text_from(&head), first_line))
        } else if self.document_ended {
            parse(&mut Yaml::whole(&head, first_line))
        } else {
            parse(&mut Yaml::streamed(self.text_from(&head), first_line))
        };
        while self.read_piece(&mut String::new()) {}
        Some(match self.fault.take() {
            Some(fault) => Err(fault),
            None => parsed.map_err(|fault| blame(fault, &head, first_line)),
        })
    }

    /// The characters of `head`, and then of the rest of the document.
    fn text_from(&mut self, head: &str) -> impl Iterator<Item = char> + use<'_, 'a> {
        let (mut text, mut at) = (head.to_owned(), 0);
        std::iter::from_fn(move || {
            if at == text.len() {
                text.clear();
                at = 0;
                self.read_piece(&mut text);
            }
            let c = text[at..].chars().next()?;
            at += c.len_utf8();
            Some(c)
        })
    }

    /// Appends at once the whole lines at hand that need no closer look, if there are any.
    fn read_lines(&mut self, text: &mut String) -> bool {
        let bytes = self.reader.fill_buf().unwrap_or_default();
        if self.mid_line || bytes.starts_with(b"---") {
            return false;
        }
        let bytes = &bytes[..bytes.len().min(HEAD_BYTES)];
        let bytes =
            &bytes[..memchr::memmem::find(bytes, b"\n---").map_or(bytes.len(), |at| at + 1)];
        let bytes = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
        let length = memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1);
        text.push_str(&encoding_rs::UTF_8.decode_without_bom_handling(&bytes[..length]).0);
        self.line += line_ends(&bytes[..length]).count();
        self.reader.consume(length);
        length > 0
    }

    /// Appends more of the document to `text`, if there is more.
    fn read_piece(&mut self, text: &mut String) -> bool {
        if self.document_ended {
            return false;
        }
        let at = Position::start_of(self.line);
        if let Err(cause) = self.fill_piece() {
            self.fault = Some(Fault::new(at, cause));
            self.piece.clear();
        }
        // Like kubectl, read a stray byte in a comment as U+FFFD.
        let piece = String::from_utf8_lossy(&self.piece);
        let separator = piece.strip_prefix("---").filter(|_| !self.mid_line).map(str::trim);
        if separator.is_some_and(|rest| !rest.is_empty() && !rest.starts_with('#')) {
            self.fault = Some(Fault::new(at, "only a comment may follow `---` on its line"));
        }
        self.mid_line = !piece.ends_with('\n');
        self.line += line_ends(&self.piece).count();
        self.stream_ended = piece.is_empty();
        self.document_ended = piece.is_empty() || separator.is_some();
        if !self.document_ended {
            text.push_str(&piece);
        }
        !self.document_ended
    }

    fn fill_piece(&mut self) -> io::Result<()> {
        self.piece.clear();
        (&mut self.reader).take(PIECE_BYTES).read_until(b'\n', &mut self.piece)?;
        if !self.mid_line && self.piece.starts_with(b"---") && !self.piece.ends_with(b"\n") {
            self.reader.read_until(b'\n', &mut self.piece)?;
        }
        // Never stop inside a character or a line end.
        while let Some(&byte) = self.reader.fill_buf()?.first()
            && (matches!(byte, 0x80..0xC0) || byte == b'\n' && self.piece.ends_with(b"\r"))
        {
            self.piece.push(byte);
            self.reader.consume(1);
        }
        if self.piece.contains(&0) {
            let cause = "a NUL byte: this is not text, or is UTF-16 without a byte-order mark";
            return Err(io::Error::other(cause));
        }
        Ok(())
    }
}

/// Each document, with the `---` that ends it, and the number of its first line.
pub fn split_documents(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut rest, mut next_line) = (text, 1);
    std::iter::from_fn(move || {
        let separator = match rest.starts_with("---") {
            true => Some(0),
            false => memchr::memmem::find(rest.as_bytes(), b"\n---").map(|at| at + 1),
        };
        let end = separator.and_then(|at| Some(at + rest[at..].find('\n')? + 1));
        // The loader reads no further than a NUL, so what follows belongs to no other document.
        let length = end.filter(|end| !rest[..*end].contains('\0')).unwrap_or(rest.len());
        let first_line = next_line;
        next_line += line_ends(&rest.as_bytes()[..length]).count();
        let document;
        (document, rest) = rest.split_at(length);
        (length > 0).then_some((first_line, document))
    })
}

/// A syntax error is often a symptom. Points at its likely cause, if that is in sight.
fn blame(fault: Fault, text: &str, first_line: usize) -> Fault {
    const TEMPLATE: &str = "is this an unrendered template? Render it first, as in `helm template . | plimsoll check -`";
    const PASTED: &str = "this is a no-break space, which YAML does not take for a space";
    const OLD_MAC: &str = "a carriage return alone ends lines here; save the file with LF or CRLF";
    let lines = Lines::new(text, first_line);
    let suspect =
        lines.numbered().take_while(|(line, _)| *line <= fault.at.line).find_map(|(line, text)| {
            let before = |mark| text.split_once(mark).map(|(before, _)| before);
            let action = before("{{")
                .or(before("{%"))
                .filter(|it| line == fault.at.line || it.trim().is_empty());
            let pasted =
                before("\u{a0}").filter(|it| it.trim().is_empty() || it.ends_with([':', '-']));
            let old_mac = lines.text[lines.bounds(line).end..].starts_with("\r---").then_some(text);
            let suspects = [(action, TEMPLATE), (pasted, PASTED), (old_mac, OLD_MAC)];
            let (before, hint) = suspects.into_iter().find_map(|(it, hint)| Some((it?, hint)))?;
            Some((Position { line, column: before.chars().count() + 1 }, hint))
        });
    match suspect {
        Some((at, hint)) => Fault::new(at, format!("{}; {hint}", fault.cause)),
        None => fault,
    }
}
