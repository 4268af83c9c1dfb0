//! Edits to collections in braces and brackets, which is all of JSON.

use std::ops::Range;

use serde_json::Value;

use super::plan::{Members, Plan};
use crate::input::manifest::Position;
use crate::input::manifest::layout::{Layout, Pair};

impl Plan<'_> {
    pub(super) fn members_in_flow(&mut self, members: &Members) {
        let Members { layout, written, added, .. } = members;
        let Some(last_kept) = written.iter().rposition(|entry| members.keeps(entry)) else {
            return self.renew_flow(members);
        };
        let parts = written
            .iter()
            .map(|entry| (entry.key_span.start, self.extent(entry), members.keeps(entry)));
        self.remove_from_flow(layout, &parts.collect::<Vec<_>>());
        let last = written[last_kept];
        let indent = self.own_line(last.key_span.start);
        let members = added.iter().map(|(key, value)| self.style.flow_member(key, value, indent));
        let text = self.continuation(members, indent);
        self.insert(self.extent(last).end, text);
    }

    pub(super) fn remove_items_in_flow(
        &mut self,
        layout: &Layout,
        items: &[Layout],
        kept: &[bool],
    ) {
        let spans = items.iter().map(Layout::written).zip(kept);
        let parts = spans.map(|(span, kept)| (span.start, self.lines.range(span), *kept));
        self.remove_from_flow(layout, &parts.collect::<Vec<_>>());
    }

    /// Each part comes with its start, its text, and whether it stays. At least one does.
    fn remove_from_flow(&mut self, layout: &Layout, parts: &[(Position, Range<usize>, bool)]) {
        let last_kept = parts.iter().rposition(|(.., is_kept)| *is_kept).unwrap_or_default();
        for (index, (start, text, _)) in parts.iter().enumerate().filter(|(_, part)| !part.2) {
            // One comma goes with the part: the one after it, or at the end the one before.
            let range = if index < last_kept {
                text.start..parts[index + 1].1.start
            } else {
                parts[index - 1].1.end..text.end
            };
            let next_line = self.style.new_line(start.column - 1);
            let comments = self.comments(range.clone(), layout);
            let kept: String = comments.iter().map(|text| format!(" {text}{next_line}")).collect();
            self.replace(range, kept);
        }
    }

    /// Edits a mapping in which no written entry is to stay.
    fn renew_flow(&mut self, members: &Members) {
        let whole = self.lines.range(members.layout.span);
        if members.written.is_empty() {
            let member =
                |(key, value): (&String, _)| self.style.flow_member(key, value, None) + ", ";
            self.insert(whole.start + 1, members.added.iter().map(member).collect::<String>());
        } else if self.comments(whole.clone(), members.layout).is_empty() {
            self.replace(whole, self.style.inline(&Value::Object(members.wanted.clone())));
        }
    }

    pub(super) fn append_in_flow(&mut self, last: &Layout, added: &[Value]) {
        let last = last.written();
        let style = self.style.quoting_as(self.lines.after(last.start));
        let indent = self.own_line(last.start);
        let text = self.continuation(added.iter().map(|item| style.flow(item, indent)), indent);
        self.insert(self.lines.offset(last.end), text);
    }

    pub(super) fn replace_in_flow(&mut self, entry: &Pair, new: &Value) {
        let text = self.style.flow(new, self.own_line(entry.key_span.start));
        let old = self.lines.range(entry.value.span);
        if old.is_empty() {
            self.replace(old.start..self.after_colon(entry), format!(": {text}"));
        } else {
            self.replace(old, text);
        }
    }

    /// The indentation of what stands at `at`, if it is the first thing on its line.
    fn own_line(&self, at: Position) -> Option<usize> {
        self.lines.before(at).trim_start().is_empty().then_some(at.column - 1)
    }

    fn continuation(&self, parts: impl Iterator<Item = String>, indent: Option<usize>) -> String {
        let gap = indent.map_or(" ".to_owned(), |indent| self.style.new_line(indent));
        parts.map(|part| format!(",{gap}{part}")).collect()
    }
}
