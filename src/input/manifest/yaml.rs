//! Tokens of one YAML document.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use granit_parser::{
    ErrorKind, Event, Marker, Options, Parser, ScalarStyle, ScanError, StructureStyle, Tag,
};

use super::dialect::{self, OldBreaks};
use super::error::Fault;
use super::layout::{Position, Span};
use super::lines::Lines;
use super::scalar;
use super::tree::{MOST_WEIGHT, TOO_LARGE, Token, TokenKind, Tokenizer};

type Parsed<'a> = Result<(Event<'a>, granit_parser::Span), ScanError>;

pub struct Yaml<'a> {
    events: Box<dyn Iterator<Item = Parsed<'a>> + 'a>,
    /// Empty when it is streamed.
    text: &'a str,
    first_line: usize,
    old_breaks: OldBreaks,
    /// The characters that the parser has taken since its last event, all of which it holds.
    pending: Rc<Cell<usize>>,
    begun: bool,
}

impl<'a> Yaml<'a> {
    pub fn whole(text: &'a str, first_line: usize) -> Self {
        if dialect::differs(text) {
            return Self::streamed(text.chars(), first_line);
        }
        let events = Box::new(Parser::new_from_str_with_options(text, options()));
        Self {
            events,
            text,
            first_line,
            old_breaks: OldBreaks::default(),
            pending: Rc::default(),
            begun: false,
        }
    }

    pub fn streamed(text: impl Iterator<Item = char> + 'a, first_line: usize) -> Self {
        let old_breaks = OldBreaks::default();
        let pending = Rc::new(Cell::new(0));
        let taken = pending.clone();
        let text = text.take_while(move |_| taken.replace(taken.get() + 1) < MOST_WEIGHT);
        let text = dialect::translate(text.inspect(old_breaks.watcher()));
        let events = Box::new(Parser::new_from_iter_with_options(text, options()));
        Self { events, text: "", first_line, old_breaks, pending, begun: false }
    }

    fn position(&self, marker: &Marker) -> Position {
        let line = self.first_line + marker.line().saturating_sub(1);
        self.old_breaks.discount(Position { line, column: marker.col() + 1 }, marker.index())
    }

    fn token(&mut self) -> Result<Option<Token>, Fault> {
        // An event is large, so it is read where it lies.
        while let Some(parsed) = &self.events.next() {
            if self.pending.take() > MOST_WEIGHT {
                return Err(Fault::new(Position::start_of(self.first_line), TOO_LARGE));
            }
            let (event, span) = parsed.as_ref().map_err(|error| self.fault(error))?;
            let span = Span { start: self.position(&span.start), end: self.position(&span.end) };
            let (kind, anchor) = match *event {
                Event::Scalar { ref value, style, anchor_id, ref tag, .. } => {
                    let kind = resolve(value, style, tag.as_deref());
                    (kind.map_err(|cause| Fault::new(span.start, cause))?, anchor_id)
                }
                Event::Alias { anchor_id, .. } => (TokenKind::Alias(anchor_id), 0),
                Event::SequenceStart { style, anchor_id, .. } => {
                    (TokenKind::Sequence { flow: matches!(style, StructureStyle::Flow) }, anchor_id)
                }
                Event::MappingStart { style, anchor_id, .. } => {
                    (TokenKind::Mapping { flow: matches!(style, StructureStyle::Flow) }, anchor_id)
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => (TokenKind::End, 0),
                _ => continue,
            };
            return Ok(Some(Token { kind, span, anchor: NonZeroUsize::new(anchor) }));
        }
        Ok(None)
    }

    fn fault(&self, error: &ScanError) -> Fault {
        let at = self.position(error.marker());
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => Fault::new(at, "nested too deeply"),
            // The parser points at the value before the tab.
            ErrorKind::TabInPlainScalar => {
                let tab = Lines::new(self.text, self.first_line).numbered().find(|(line, text)| {
                    *line > at.line && text.trim_start_matches(' ').starts_with('\t')
                });
                let at = tab.map_or(at, |(line, _)| Position::start_of(line));
                Fault::new(at, "invalid YAML: a tab in the indentation; use spaces")
            }
            _ => Fault::new(at, format!("invalid YAML: {}", error.info())),
        }
    }
}

impl Tokenizer for Yaml<'_> {
    fn begin(&mut self) -> Result<Option<Token>, Fault> {
        match self.token()? {
            Some(token) if self.begun => Err(Fault::new(
                token.span.start,
                "kubectl would ignore this document; put a line of `---` before it",
            )),
            token => {
                self.begun = true;
                Ok(token)
            }
        }
    }

    fn next(&mut self) -> Result<Token, Fault> {
        let start = Position::start_of(self.first_line);
        self.token()?.ok_or_else(|| Fault::new(start, "the document ends too early"))
    }
}

fn options() -> Options {
    granit_parser::options! { emit_comments: false }
}

fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<TokenKind, String> {
    let text = &*dialect::restore(text, matches!(style, ScalarStyle::DoubleQuoted { .. }));
    let plain = matches!(style, ScalarStyle::Plain { .. });
    let value = match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
        Some(Some(tag)) if tag == "merge" && text == "<<" => return Ok(TokenKind::Merge),
        Some(Some(tag)) => scalar::tagged(&tag, text)?,
        None if plain && text == "<<" => return Ok(TokenKind::Merge),
        None if plain => scalar::plain(text)?,
        Some(None) if text == "<<" && tag.is_some_and(|tag| tag.to_string() == "!") => {
            return Ok(TokenKind::Merge);
        }
        _ => text.into(),
    };
    Ok(TokenKind::Scalar(value))
}
