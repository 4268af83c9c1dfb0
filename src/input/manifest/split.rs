//! Cuts a stream into documents at each line of `---`.
//!
//! kubectl does so before it parses, which keeps a broken document from spoiling the next.

use std::io::BufRead;

use super::error::Fault;
use super::json::{Json, is_json};
use super::layout::Position;
use super::lines::{Lines, line_ends};
use super::text::{PIECE_BYTES, next_piece};
use super::tree::Tokenizer;
use super::yaml::Yaml;

/// A document up to this size is parsed from memory, which is faster than streaming it.
const HEAD_BYTES: usize = 256 << 10;

pub struct Document {
    pub first_line: usize,
    pub head: String,
    /// Otherwise its rest is still in the stream.
    pub is_whole: bool,
    fault: Option<Fault>,
}

pub struct Documents<'a> {
    text: &'a mut dyn BufRead,
    piece: String,
    /// The bytes of `piece` that have been passed on, and those of the whole text.
    used: usize,
    offset: usize,
    line: usize,
    mid_line: bool,
    in_document: bool,
    has_ended: bool,
    fault: Option<Fault>,
}

impl<'a> Documents<'a> {
    pub fn new(text: &'a mut dyn BufRead, first_line: usize) -> Self {
        Self {
            text,
            piece: String::new(),
            used: 0,
            offset: 0,
            line: first_line,
            mid_line: false,
            in_document: false,
            has_ended: false,
            fault: None,
        }
    }

    /// More of the current document, if there is more.
    fn more(&mut self) -> Option<&str> {
        if !self.in_document {
            return None;
        }
        let at = Position::start_of(self.line);
        if self.used == self.piece.len() {
            let read = next_piece(self.text);
            self.fault = read.as_ref().err().map(|error| Fault::new(at, error));
            self.piece = read.unwrap_or_default();
            self.used = 0;
        }
        let rest = &self.piece[self.used..];
        let is_separator = !self.mid_line && rest.starts_with("---");
        let end =
            memchr::memmem::find(rest.as_bytes(), if is_separator { b"\n" } else { b"\n---" });
        let part = &rest[..end.map_or(rest.len(), |end| end + 1)];
        self.has_ended = part.is_empty();
        if let Some(nul) = part.find('\0') {
            let at = Position::start_of(at.line + line_ends(&part[..nul]).count());
            let cause = "a NUL byte: this is not text, or is UTF-16 without a byte-order mark";
            self.fault = Some(Fault::new(at, cause));
            self.has_ended = true;
        } else if is_separator && !is_comment(&part[3..]) {
            self.fault = Some(Fault::new(at, "only a comment may follow `---` on its line"));
        }
        self.used += part.len();
        self.offset += part.len();
        self.line += line_ends(part).count();
        self.mid_line = !part.ends_with('\n');
        self.in_document = !self.has_ended && !is_separator;
        self.in_document.then_some(part)
    }

    /// Passes over what is left of the current document.
    fn finish(&mut self) -> Option<Fault> {
        while self.more().is_some() {}
        self.fault.take()
    }
}

/// Or blank. One that is longer than a piece may have been cut short.
fn is_comment(text: &str) -> bool {
    text.len() < PIECE_BYTES && text.trim_start().chars().next().is_none_or(|c| c == '#')
}

impl Iterator for Documents<'_> {
    type Item = Document;

    fn next(&mut self) -> Option<Document> {
        self.finish();
        if self.has_ended {
            return None;
        }
        self.in_document = true;
        let first_line = self.line;
        let mut head = String::new();
        while head.len() < HEAD_BYTES
            && let Some(part) = self.more()
        {
            head.push_str(part);
        }
        Some(Document { first_line, head, is_whole: !self.in_document, fault: self.fault.take() })
    }
}

impl Document {
    /// Has `parse` read it. A whole one can do without the stream that it came from.
    pub fn parse(
        &mut self,
        mut stream: Option<&mut Documents>,
        parse: impl FnOnce(&mut dyn Tokenizer) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let more = || Some(Vec::from_iter(stream.as_mut()?.more()?.chars()));
        let text = self.head.chars().chain(std::iter::from_fn(more).flatten());
        let parsed = if is_json(&self.head) {
            parse(&mut Json::new(text, self.first_line))
        } else if self.is_whole {
            parse(&mut Yaml::whole(&self.head, self.first_line))
        } else {
            parse(&mut Yaml::streamed(text, self.first_line))
        };
        match self.fault.take().or_else(|| stream?.finish()) {
            Some(fault) => Err(fault),
            None => parsed.map_err(|fault| blame(fault, &self.head, self.first_line)),
        }
    }
}

/// Each document, with the `---` that ends it, and the number of its first line.
pub fn split_documents(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut bytes = text.as_bytes();
    let mut documents = Documents::new(&mut bytes, 1);
    let mut all = Vec::new();
    let mut start = 0;
    while let Some(document) = documents.next() {
        documents.finish();
        // Reading stops at a NUL, so what follows one belongs to no other document.
        let end = if documents.has_ended { text.len() } else { documents.offset };
        all.extend((start < end).then(|| (document.first_line, &text[start..end])));
        start = end;
    }
    all.into_iter()
}

/// A syntax error is often a symptom. Points at its likely cause, if that is in sight.
fn blame(fault: Fault, text: &str, first_line: usize) -> Fault {
    const TEMPLATE: &str = "is this an unrendered template? Render it first, as in `helm template . | plimsoll check -`";
    const PASTED: &str = "this is a no-break space, which YAML does not take for a space";
    const OLD_MAC: &str = "a carriage return alone ends lines here; save the file with LF or CRLF";
    const COMMENT: &str = "`//` starts no comment in JSON or YAML";
    let lines = Lines::new(text, first_line);
    let suspect =
        lines.numbered().take_while(|(line, _)| *line <= fault.at.line).find_map(|(line, text)| {
            let before = |mark| text.split_once(mark).map(|(before, _)| before);
            let action = before("{{")
                .or(before("{%"))
                .filter(|text| line == fault.at.line || text.trim().is_empty());
            let pasted = before("\u{a0}")
                .filter(|text| text.trim().is_empty() || text.ends_with([':', '-']));
            let old_mac = lines.text[lines.bounds(line).end..].starts_with("\r---").then_some(text);
            let comment = before("//").filter(|text| text.trim().is_empty());
            let suspects =
                [(comment, COMMENT), (action, TEMPLATE), (pasted, PASTED), (old_mac, OLD_MAC)];
            let (before, hint) =
                suspects.into_iter().find_map(|(text, hint)| Some((text?, hint)))?;
            Some((Position { line, column: before.chars().count() + 1 }, hint))
        });
    match suspect {
        Some((at, hint)) => Fault::new(at, format!("{}; {hint}", fault.cause)),
        None => fault,
    }
}
