//! Edits to indented collections.
//!
//! A new line goes in before the line end of the one above, so a file that lacks its last line
//! end still does.

use serde_json::Value;

use super::plan::{Members, Plan};
use crate::input::manifest::Position;
use crate::input::manifest::layout::{Layout, Pair, Shape};

impl Plan<'_> {
    pub(super) fn members_in_block(&mut self, members: &Members, owner: Option<&Pair>) {
        for entry in members.written.iter().filter(|entry| !members.keeps(entry)) {
            self.remove_from_block(entry);
        }
        // With no entries left, it would read as null.
        if let (true, Some(owner)) = (members.wanted.is_empty(), owner) {
            self.insert(self.after_colon(owner), " {}");
        }
        if !members.added.is_empty() {
            let Layout { span, .. } = members.layout;
            let first = members.written.first().map_or(span.start, |entry| entry.key_span.start);
            let indent = first.column - 1;
            let text = self.style.block_members(&members.added, indent);
            self.insert(self.end_of_block(span.end, indent), text);
        }
    }

    pub(super) fn append_in_block(&mut self, sequence: &Layout, last: &Layout, added: &[Value]) {
        let dash_line = self.lines.line(sequence.span.start.line);
        let indent = dash_line.len() - dash_line.trim_start().len();
        let style = self.style.quoting_as(self.lines.after(last.written().start));
        let text = match last.shape {
            Shape::Mapping(_) if !last.flow => style.block_mappings(added, indent),
            _ => style.block_items(added, indent),
        };
        self.insert(self.end_of_block(sequence.span.end, indent), text);
    }

    /// Their comments stay, on lines of their own.
    pub(super) fn remove_items_in_block(&mut self, items: &[Layout], kept: &[bool]) {
        for (item, _) in items.iter().zip(kept).filter(|(_, kept)| !**kept) {
            let written = item.written();
            let indent_of = |line: &str| line.len() - line.trim_start().len();
            let has_dash = |line: &usize| self.lines.line(*line).trim_start().starts_with('-');
            let first = (1..=written.start.line).rfind(has_dash).unwrap_or(written.start.line);
            let indent = indent_of(self.lines.line(first));
            let start = self.lines.bounds(first - 1).end;
            let range = start..self.end_of_block(written.end, indent);
            let new_line = self.style.new_line(indent);
            let comments = self.comments(range.clone(), item);
            self.replace(
                range,
                comments.iter().flat_map(|text| [&new_line, *text]).collect::<String>(),
            );
        }
    }

    pub(super) fn replace_in_block(&mut self, entry: &Pair, new: &Value) {
        let indent = entry.key_span.start.column - 1;
        let old = self.after_colon(entry)..self.extent(entry).end;
        let in_brackets = entry.value.flow && new.is_array();
        match self.style.block(new, indent).filter(|_| !in_brackets) {
            Some(below) => {
                let comments = self.comments(old.clone(), &entry.value).join(" ");
                let gap = if comments.is_empty() { "" } else { " " };
                self.replace(old, format!("{gap}{comments}"));
                self.insert(self.end_of_block(entry.value.span.end, indent), below);
            }
            None => self.replace(old, format!(" {}", self.style.inline(new))),
        }
    }

    /// Removes an entry. Its comments stay, on lines of their own.
    fn remove_from_block(&mut self, entry: &Pair) {
        let key = entry.key_span.start;
        let mut range = self.extent(entry);
        range.end += self.lines.to_line_end(range.end..self.lines.text.len()).len();
        let comments = self.comments(range.clone(), &entry.value);
        if comments.is_empty() && self.lines.before(key).trim().is_empty() {
            range.start = self.lines.bounds(key.line - 1).end.min(range.start);
        }
        self.replace(range, comments.join(&self.style.new_line(key.column - 1)));
    }

    /// The end of the last line of a block whose text ends at `end`. Comments that are indented
    /// deeper than the block belong to its last value.
    fn end_of_block(&self, end: Position, indent: usize) -> usize {
        // A `|` scalar reaches to the start of whatever follows it.
        let mut last = end.line - usize::from(self.lines.before(end).trim().is_empty());
        let belongs = |line: &str| {
            let comment = line.trim_start();
            comment.starts_with('#') && line.len() - comment.len() > indent
        };
        while belongs(self.lines.line(last + 1)) {
            last += 1;
        }
        self.lines.bounds(last).end
    }
}
