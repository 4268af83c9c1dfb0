//! Tokens of a stream of JSON values.
//!
//! serde_json tells no positions, so the punctuation is read here and only scalars go to it.

use std::iter::Peekable;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::error::Fault;
use super::layout::{Position, Span};
use super::scalar;
use super::tree::{MOST_WEIGHT, Token, TokenKind, Tokenizer};

/// Whether a document that begins with `head` is JSON, and not YAML in flow style.
pub fn is_json(head: &str) -> bool {
    let mut values = serde_json::Deserializer::from_str(head).into_iter::<IgnoredAny>();
    head.trim_start().starts_with(['{', '['])
        && match values.next() {
            Some(Err(error)) => error.is_eof(),
            _ => {
                matches!(head[values.byte_offset()..].trim_start().chars().next(), None | Some('{'))
            }
        }
}

/// What was last read in an open collection.
#[derive(Clone, Copy)]
enum After {
    Bracket,
    Item,
    Brace,
    Key,
    Member,
}

pub struct Json<I: Iterator<Item = char>> {
    text: Peekable<I>,
    at: Position,
    open: Vec<After>,
    literal: String,
}

impl<I: Iterator<Item = char>> Json<I> {
    pub fn new(text: I, first_line: usize) -> Self {
        Self {
            text: text.peekable(),
            at: Position::start_of(first_line),
            open: Vec::new(),
            literal: String::new(),
        }
    }

    fn take_if(&mut self, wanted: impl FnOnce(&char) -> bool) -> Option<char> {
        let c = self.text.next_if(wanted)?;
        self.at.column += 1;
        if c == '\n' || c == '\r' && self.text.peek() != Some(&'\n') {
            self.at = Position::start_of(self.at.line + 1);
        }
        Some(c)
    }

    /// The next character that is not white space.
    fn peek(&mut self) -> Option<char> {
        while self.take_if(char::is_ascii_whitespace).is_some() {}
        self.text.peek().copied()
    }

    fn expected(&mut self, what: &str) -> Fault {
        let found = self.peek().map_or("the end".to_owned(), |c| format!("{c:?}"));
        Fault::new(self.at, format!("invalid JSON: expected {what}, found {found}"))
    }

    fn punctuation(&mut self, mark: char) -> Result<(), Fault> {
        match self.take_if(|&c| c == mark) {
            Some(_) => Ok(()),
            None => Err(self.expected(&format!("{mark:?}"))),
        }
    }

    fn token(&self, kind: TokenKind, start: Position) -> Token {
        Token { kind, span: Span { start, end: self.at }, anchor: None }
    }

    fn value(&mut self) -> Result<Token, Fault> {
        self.peek();
        let start = self.at;
        let kind = match self.take_if(|c| matches!(c, '{' | '[' | '"')) {
            Some('{') => {
                self.open.push(After::Brace);
                TokenKind::Mapping { flow: true }
            }
            Some('[') => {
                self.open.push(After::Bracket);
                TokenKind::Sequence { flow: true }
            }
            Some(_) => TokenKind::Scalar(self.string(start)?),
            None => TokenKind::Scalar(self.word(start)?),
        };
        Ok(self.token(kind, start))
    }

    fn string(&mut self, start: Position) -> Result<Value, Fault> {
        self.literal.clear();
        let mut escaped = false;
        while let Some(c) = self.take_if(|&c| c >= ' ' && (escaped || c != '"')) {
            escaped = !escaped && c == '\\';
            // No object can hold a longer one, so its rest does not matter.
            self.literal.extend((self.literal.len() <= MOST_WEIGHT).then_some(c));
        }
        self.punctuation('"')?;
        if self.literal.len() > MOST_WEIGHT || !self.literal.contains('\\') {
            return Ok(self.literal.as_str().into());
        }
        serde_json::from_str(&format!("\"{}\"", self.literal))
            .map_err(|_| Fault::new(start, "invalid JSON: the string has a bad escape"))
    }

    fn word(&mut self, start: Position) -> Result<Value, Fault> {
        self.literal.clear();
        while let Some(c) = self.take_if(|&c| c.is_alphanumeric() || "+-.".contains(c)) {
            self.literal.push(c);
        }
        match serde_json::from_str::<Value>(&self.literal) {
            Ok(value) if value.is_f64() => Ok(value.as_f64().map_or(value, scalar::float)),
            Ok(value) => Ok(value),
            Err(_) if self.literal.is_empty() => Err(self.expected("a value")),
            Err(_) => Err(Fault::new(start, format!("invalid JSON: {} is no value", self.literal))),
        }
    }
}

impl<I: Iterator<Item = char>> Tokenizer for Json<I> {
    fn begin(&mut self) -> Result<Option<Token>, Fault> {
        self.peek().map(|_| self.value()).transpose()
    }

    fn next(&mut self) -> Result<Token, Fault> {
        let next = self.peek();
        let start = self.at;
        let Some(after) = self.open.pop() else {
            return self.value();
        };
        match (after, next) {
            (After::Bracket | After::Item, Some(close @ ']'))
            | (After::Brace | After::Member, Some(close @ '}')) => {
                self.punctuation(close)?;
                return Ok(self.token(TokenKind::End, start));
            }
            (After::Item | After::Member, _) => self.punctuation(',')?,
            (After::Key, _) => self.punctuation(':')?,
            (After::Bracket | After::Brace, _) => {}
        }
        let reading = match after {
            After::Bracket | After::Item => After::Item,
            After::Key => After::Member,
            After::Brace | After::Member if self.peek() == Some('"') => After::Key,
            After::Brace | After::Member => return Err(self.expected("a key")),
        };
        self.open.push(reading);
        self.value()
    }
}
