//! Compares an object with what it should be, and plans an edit for each difference.

use std::ops::Range;

use serde_json::{Map, Value};

use super::style::Style;
use crate::input::manifest::layout::{Layout, Pair, Shape, Span};
use crate::input::manifest::{Lines, Object};

pub struct Splice {
    range: Range<usize>,
    text: String,
}

/// The edited text, unless edits overlap. Insertions at one place keep their order.
pub fn apply(text: &str, mut edits: Vec<Splice>) -> Option<String> {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut edited = String::new();
    let mut done = 0;
    for edit in edits {
        edited.push_str(text.get(done..edit.range.start)?);
        edited.push_str(&edit.text);
        done = edit.range.end;
    }
    Some(edited + text.get(done..)?)
}

/// A mapping's entries as they are written, and what is to become of them.
pub struct Members<'a> {
    pub layout: &'a Layout,
    pub written: Vec<&'a Pair>,
    pub wanted: &'a Map<String, Value>,
    pub added: Map<String, Value>,
}

impl Members<'_> {
    pub fn keeps(&self, entry: &Pair) -> bool {
        self.wanted.contains_key(&*entry.key)
    }
}

pub struct Plan<'a> {
    pub lines: &'a Lines<'a>,
    pub style: Style,
    edits: Vec<Splice>,
}

impl<'a> Plan<'a> {
    pub fn edits(lines: &'a Lines<'a>, object: &Object, wanted: &Value) -> Vec<Splice> {
        let mut plan = Self { lines, style: Style::of(lines, &object.layout), edits: Vec::new() };
        plan.value(&object.layout, None, &object.value, wanted);
        plan.edits
    }

    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.edits.push(Splice { range, text: text.into() });
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// `owner` is the entry that holds the value, with whether that is in flow style.
    fn value(&mut self, layout: &Layout, owner: Option<(&Pair, bool)>, old: &Value, new: &Value) {
        // What an alias names is edited where it is written, if it needs the same change there.
        if old == new || layout.alias.is_some() {
            return;
        }
        let block_entry = owner.and_then(|(entry, flow)| (!flow).then_some(entry));
        match (&layout.shape, old, new) {
            (Shape::Mapping(entries), Value::Object(old), Value::Object(new))
                if !old.is_empty() =>
            {
                self.mapping(layout, block_entry, entries, old, new);
            }
            (Shape::Sequence(items), Value::Array(old), Value::Array(new))
                if !old.is_empty() && old.len() <= new.len() =>
            {
                for ((item, old), new) in items.iter().zip(old).zip(new) {
                    self.value(item, None, old, new);
                }
                match (items.last(), &new[old.len()..]) {
                    (None, _) | (_, []) => {}
                    (Some(last), added) if layout.flow => self.append_in_flow(last, added),
                    (Some(last), added) => self.append_in_block(layout, last, added),
                }
            }
            (Shape::Sequence(items), Value::Array(old), Value::Array(new))
                if let Some(kept) = survivors(old, new) =>
            {
                match layout.flow {
                    true => self.remove_items_in_flow(layout, items, &kept),
                    false => self.remove_items_in_block(items, &kept),
                }
            }
            _ => match (block_entry, owner) {
                (Some(entry), _) => self.replace_in_block(entry, new),
                (None, Some((entry, _))) => self.replace_in_flow(entry, new),
                (None, None) => self.replace(self.lines.range(layout.span), self.style.inline(new)),
            },
        }
    }

    fn mapping(
        &mut self,
        layout: &Layout,
        block_entry: Option<&Pair>,
        entries: &[Pair],
        old: &Map<String, Value>,
        wanted: &Map<String, Value>,
    ) {
        let mut added = Map::new();
        for (key, new) in wanted {
            match old.get(key) {
                Some(old) if old == new => {}
                Some(old) => {
                    if let Some(entry) = layout.entry(key).filter(|entry| !entry.merged) {
                        self.value(&entry.value, Some((entry, layout.flow)), old, new);
                    }
                }
                None => added.extend([(key.clone(), new.clone())]),
            }
        }
        let written = entries.iter().filter(|entry| !entry.merged).collect();
        let members = Members { layout, written, wanted, added };
        if layout.flow {
            self.members_in_flow(&members);
        } else {
            self.members_in_block(&members, block_entry);
        }
    }

    /// Just after an entry's colon.
    pub fn after_colon(&self, entry: &Pair) -> usize {
        let rest = self.lines.after(entry.key_span.end);
        let colon = rest.trim_start().strip_prefix(':').unwrap_or(rest);
        self.lines.offset(entry.key_span.end) + rest.len() - colon.len()
    }

    /// From an entry's key to the end of its value.
    pub fn extent(&self, entry: &Pair) -> Range<usize> {
        let written = entry.value.written();
        let start = self.lines.offset(entry.key_span.start);
        let end = self.lines.offset(written.end).max(self.after_colon(entry)).max(start);
        start..start + self.lines.text[start..end].trim_end().len()
    }

    /// The comments in `range`, which holds `layout` or a part of it.
    pub fn comments(&self, range: Range<usize>, layout: &Layout) -> Vec<&'a str> {
        let mut scalars = Vec::new();
        scalar_spans(layout, &mut scalars);
        let scalars: Vec<_> = scalars.into_iter().map(|span| self.lines.range(span)).collect();
        let mut comments = Vec::new();
        let mut from = range.start;
        while let Some(found) = self.lines.text.get(from..range.end).and_then(|rest| rest.find('#'))
        {
            let at = from + found;
            from = at + 1;
            if !scalars.iter().any(|scalar| scalar.contains(&at)) {
                let comment = self.lines.to_line_end(at..range.end);
                from = at + comment.len();
                comments.push(comment);
            }
        }
        comments
    }
}

/// Which items of `old` stay, if `new` is some of them and nothing else.
fn survivors(old: &[Value], new: &[Value]) -> Option<Vec<bool>> {
    let mut wanted = new.iter().peekable();
    let kept = old.iter().map(|item| wanted.next_if_eq(&item).is_some()).collect();
    (!new.is_empty() && wanted.next().is_none()).then_some(kept)
}

fn scalar_spans(layout: &Layout, spans: &mut Vec<Span>) {
    match &layout.shape {
        Shape::Scalar => spans.push(layout.span),
        Shape::Sequence(items) => items.iter().for_each(|item| scalar_spans(item, spans)),
        Shape::Mapping(entries) => {
            for entry in entries {
                spans.push(entry.key_span);
                scalar_spans(&entry.value, spans);
            }
        }
    }
}
