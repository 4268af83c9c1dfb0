//! Builds values from tokens, expanding aliases and merge keys as kubectl does.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use serde_json::{Map, Value};

use super::error::Fault;
use super::layout::{Layout, Pair, Position, Shape, Span};

/// Far deeper than any custom resource definition, and shallow enough for recursion.
pub const MAX_DEPTH: usize = 128;

/// What a node weighs beyond its text, in bytes.
const NODE_WEIGHT: usize = 32;
/// What one object may weigh. The API server accepts 3 MiB of JSON.
pub const MOST_WEIGHT: usize = 16 << 20;
/// A document that shows no `apiVersion` within this weight is no manifest, and is not kept.
const WEIGHT_BEFORE_API_VERSION: usize = 2 << 20;
pub const TOO_LARGE: &str =
    "the object is too large: one may hold 16 MiB, of which 2 MiB before its `apiVersion`";
/// What anchors and aliases may copy for one object.
const COPIES_PER_OBJECT: usize = 4 << 20;
/// What they may copy over a whole List, as a multiple of the weight of what is written.
const COPIES_PER_WRITTEN: usize = 100;

pub enum TokenKind {
    Scalar(Value),
    /// An unquoted `<<`.
    Merge,
    Alias(usize),
    Sequence {
        flow: bool,
    },
    Mapping {
        flow: bool,
    },
    End,
}

pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
    pub anchor: Option<NonZeroUsize>,
}

/// A parser's output, in which collections are known to be balanced.
pub trait Tokenizer {
    /// The first token of the next top-level value, if there is one.
    fn begin(&mut self) -> Result<Option<Token>, Fault>;
    /// The next token of the value begun.
    fn next(&mut self) -> Result<Token, Fault>;
}

#[derive(Clone)]
pub struct Subtree {
    pub value: Value,
    pub layout: Layout,
}

/// Is offered the items of a List one by one, with the List's fields that came before them. What it
/// gives back stays in the List.
pub type ItemSink<'a> = &'a mut dyn FnMut(Subtree, &Map<String, Value>) -> Option<Subtree>;

struct Anchored {
    node: Subtree,
    weight: usize,
    depth: usize,
}

pub struct TreeBuilder<'a> {
    tokens: &'a mut dyn Tokenizer,
    anchors: HashMap<usize, Anchored>,
    written: usize,
    copied: usize,
    copied_before_object: usize,
    /// The weight of the current top-level value, without the items that were taken from it.
    held: usize,
    content: Content,
}

/// What the current top-level value has shown itself to be.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Unknown,
    Manifest,
    Other,
}

impl<'a> TreeBuilder<'a> {
    pub fn new(tokens: &'a mut dyn Tokenizer) -> Self {
        Self {
            tokens,
            anchors: HashMap::new(),
            written: 0,
            copied: 0,
            copied_before_object: 0,
            held: 0,
            content: Content::Unknown,
        }
    }

    /// The next top-level value. Without a sink for its `items`, all of it is kept.
    pub fn root(&mut self, sink: Option<ItemSink>) -> Result<Option<Subtree>, Fault> {
        let Some(token) = self.tokens.begin()? else {
            return Ok(None);
        };
        self.held = 0;
        self.content = if sink.is_some() { Content::Unknown } else { Content::Manifest };
        match token.kind {
            TokenKind::Mapping { flow } => self.mapping(token.span, flow, 0, sink),
            _ => self.node(token, 0),
        }
        .map(Some)
    }

    fn node(&mut self, token: Token, depth: usize) -> Result<Subtree, Fault> {
        let Token { kind, span, anchor } = token;
        check_depth(depth, span.start)?;
        let node = match kind {
            TokenKind::Scalar(value) => scalar(value, span),
            TokenKind::Merge => scalar("<<".into(), span),
            TokenKind::Alias(anchor) => self.alias(anchor, span, depth)?,
            TokenKind::Mapping { flow } => self.mapping(span, flow, depth, None)?,
            TokenKind::Sequence { flow } => self.sequence(span, flow, depth, None)?,
            TokenKind::End => return Err(Fault::new(span.start, "a value is missing")),
        };
        self.weigh(NODE_WEIGHT + node.value.as_str().map_or(0, str::len), span.start)?;
        if let Some(anchor) = anchor {
            let (weight, depth) = measure(&node.layout, &node.value);
            self.copy(weight, span.start)?;
            self.anchors.insert(anchor.get(), Anchored { node: node.clone(), weight, depth });
        }
        Ok(node)
    }

    fn weigh(&mut self, weight: usize, at: Position) -> Result<(), Fault> {
        self.written += weight;
        self.held += weight;
        match self.content {
            Content::Manifest if self.held > MOST_WEIGHT => return Err(Fault::new(at, TOO_LARGE)),
            Content::Unknown if self.held > WEIGHT_BEFORE_API_VERSION => {
                self.content = Content::Other;
            }
            _ => {}
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Subtree, Fault> {
        let Some(anchored) = self.anchors.get(&anchor) else {
            return Err(Fault::new(span.start, "the alias is part of the value that it names"));
        };
        check_depth(depth + anchored.depth, span.start)?;
        let mut node = anchored.node.clone();
        let weight = anchored.weight;
        self.copy(weight, span.start)?;
        node.layout.alias = Some(Box::new(span));
        Ok(node)
    }

    fn copy(&mut self, weight: usize, at: Position) -> Result<(), Fault> {
        self.copied += weight;
        if self.copied - self.copied_before_object > COPIES_PER_OBJECT
            || self.copied > COPIES_PER_OBJECT + self.written * COPIES_PER_WRITTEN
        {
            return Err(Fault::new(at, "aliases expand to more than an object can hold"));
        }
        Ok(())
    }

    fn sequence(
        &mut self,
        mut span: Span,
        flow: bool,
        depth: usize,
        mut sink: Option<&mut dyn FnMut(Subtree) -> Option<Subtree>>,
    ) -> Result<Subtree, Fault> {
        let (mut values, mut items) = (Vec::new(), Vec::new());
        while let Some(token) = self.inside(&mut span, flow)? {
            let held = self.held;
            let item = self.node(token, depth + 1)?;
            span.end = item.layout.written().end;
            let kept = match &mut sink {
                _ if self.content == Content::Other => continue,
                Some(sink) => sink(item),
                None => Some(item),
            };
            if let Some(item) = kept {
                values.push(item.value);
                items.push(item.layout);
            } else {
                self.held = held;
                self.copied_before_object = self.copied;
            }
        }
        let layout = Layout { span, shape: Shape::Sequence(items), flow, alias: None };
        Ok(Subtree { value: Value::Array(values), layout })
    }

    fn mapping(
        &mut self,
        mut span: Span,
        flow: bool,
        depth: usize,
        mut sink: Option<ItemSink>,
    ) -> Result<Subtree, Fault> {
        let mut mapping = Mapping::default();
        while let Some(token) = self.inside(&mut span, flow)? {
            let key_span = token.span;
            let merges = matches!(token.kind, TokenKind::Merge);
            let key = key_text(self.node(token, depth + 1)?.value, key_span.start)?;
            // That of an item of a List counts too.
            if key == "apiVersion" && depth <= 2 {
                if self.content == Content::Other {
                    return Err(Fault::new(key_span.start, TOO_LARGE));
                }
                self.content = Content::Manifest;
            }
            let sink = sink.as_mut().filter(|_| key == "items");
            // Items that were handed over cannot be taken back.
            if sink.is_some() && mapping.values.contains_key(&key) {
                return Err(Fault::new(key_span.start, format!("duplicate key {key:?}")));
            }
            let token = self.tokens.next()?;
            let mut node = match (&token.kind, sink) {
                (&TokenKind::Sequence { flow }, Some(sink)) => {
                    let mut sink = |item| sink(item, &mapping.values);
                    self.sequence(token.span, flow, depth + 1, Some(&mut sink))?
                }
                _ => self.node(token, depth + 1)?,
            };
            // The parser places an omitted value at whatever comes next.
            if node.value.is_null() && node.layout.span.start == node.layout.span.end {
                node.layout.span = Span { start: key_span.end, end: key_span.end };
            }
            span.end = node.layout.written().end;
            if self.content == Content::Other {
                continue;
            } else if merges {
                mapping.merge(node)?;
            } else {
                let entry =
                    Pair { key: key.as_str().into(), key_span, value: node.layout, merged: false };
                mapping.entries.push(entry);
                mapping.values.insert(key, node.value);
            }
        }
        let layout = Layout { span, shape: Shape::Mapping(mapping.entries), flow, alias: None };
        Ok(Subtree { value: Value::Object(mapping.values), layout })
    }

    /// The next token of a collection, or nothing at its end.
    fn inside(&mut self, span: &mut Span, flow: bool) -> Result<Option<Token>, Fault> {
        let token = self.tokens.next()?;
        if !matches!(token.kind, TokenKind::End) {
            return Ok(Some(token));
        }
        if flow {
            span.end = token.span.end;
        }
        Ok(None)
    }
}

#[derive(Default)]
struct Mapping {
    values: Map<String, Value>,
    entries: Vec<Pair>,
}

impl Mapping {
    /// Against the YAML specification, kubectl lets a merge override the keys written before it.
    fn merge(&mut self, node: Subtree) -> Result<(), Fault> {
        let at = node.layout.written().start;
        let sources = match (node.value, node.layout.shape) {
            (Value::Array(values), Shape::Sequence(items)) => {
                values.into_iter().zip(items.into_iter().map(|item| item.shape)).collect()
            }
            single => vec![single],
        };
        for source in sources.into_iter().rev() {
            let (Value::Object(values), Shape::Mapping(entries)) = source else {
                return Err(Fault::new(at, "`<<` takes a mapping or a list of mappings"));
            };
            self.values.extend(values);
            self.entries.extend(entries.into_iter().map(|entry| Pair { merged: true, ..entry }));
        }
        Ok(())
    }
}

fn scalar(value: Value, span: Span) -> Subtree {
    Subtree { value, layout: Layout::scalar(span) }
}

fn key_text(key: Value, at: Position) -> Result<String, Fault> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Number(_) => Ok(key.to_string()),
        _ => Err(Fault::new(at, "a key must be text")),
    }
}

fn check_depth(depth: usize, at: Position) -> Result<(), Fault> {
    if depth > MAX_DEPTH {
        return Err(Fault::new(at, format!("nested more than {MAX_DEPTH} levels deep")));
    }
    Ok(())
}

/// The weight and depth of a node. It follows the layout, which also holds overridden entries.
fn measure(layout: &Layout, value: &Value) -> (usize, usize) {
    let add = |(weight, depth): (usize, usize), (child_weight, child_depth): (usize, usize)| {
        (weight + child_weight, depth.max(child_depth + 1))
    };
    let own = (NODE_WEIGHT + value.as_str().map_or(0, str::len), 0);
    match &layout.shape {
        Shape::Scalar => own,
        Shape::Sequence(items) => {
            items.iter().enumerate().map(|(i, item)| measure(item, &value[i])).fold(own, add)
        }
        Shape::Mapping(entries) => entries
            .iter()
            .map(|entry| {
                let (weight, depth) = measure(&entry.value, &value[&*entry.key]);
                (weight + entry.key.len(), depth)
            })
            .fold(own, add),
    }
}
