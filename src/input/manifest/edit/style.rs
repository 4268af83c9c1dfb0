//! Writes new values the way the rest of the object is written.

use serde_json::{Map, Value};

use crate::input::manifest::layout::{Layout, Shape};
use crate::input::manifest::{Lines, scalar};

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    WhereNeeded,
    Single,
    Double,
}

#[derive(Clone, Copy)]
pub struct Style {
    line_end: &'static str,
    /// A space, or a tab in JSON that is indented with tabs.
    blank: &'static str,
    /// How much deeper than its key a mapping is indented.
    step: usize,
    /// How much deeper than its key a list's dashes are.
    dash_step: usize,
    quotes: Quotes,
}

impl Style {
    pub fn of(lines: &Lines, object: &Layout) -> Self {
        let first_key = match &object.shape {
            Shape::Mapping(entries) => entries.first().map(|entry| entry.key_span.start),
            _ => None,
        };
        let first_key = first_key.unwrap_or(object.span.start);
        let line = lines.bounds(first_key.line);
        let ends_line = |end: &&str| lines.text[line.end..].starts_with(end);
        let json = object.flow && lines.after(first_key).starts_with('"');
        let step = |of_list| indentation(lines, object, of_list);
        Self {
            line_end: ["\r\n", "\r"].into_iter().find(ends_line).unwrap_or("\n"),
            blank: if lines.text[line].starts_with('\t') { "\t" } else { " " },
            step: step(false).filter(|&step| step > 0).unwrap_or(2),
            dash_step: step(true).unwrap_or(0),
            quotes: if json { Quotes::Double } else { Quotes::WhereNeeded },
        }
    }

    /// This style with the quotes that `neighbour` begins with.
    pub fn quoting_as(self, neighbour: &str) -> Self {
        match neighbour.chars().next() {
            Some('"') => Self { quotes: Quotes::Double, ..self },
            Some('\'') => Self { quotes: Quotes::Single, ..self },
            _ => self,
        }
    }

    pub fn new_line(self, indent: usize) -> String {
        format!("{}{}", self.line_end, self.blank.repeat(indent))
    }

    /// The lines below a key at `indent`, unless the value is one to write beside its key.
    pub fn block(self, value: &Value, indent: usize) -> Option<String> {
        match value {
            Value::Object(members) if !members.is_empty() => {
                Some(self.block_members(members, indent + self.step))
            }
            Value::Array(items) if !items.is_empty() => {
                Some(self.block_items(items, indent + self.dash_step))
            }
            _ => None,
        }
    }

    pub fn block_members(self, members: &Map<String, Value>, indent: usize) -> String {
        let member = |(key, value): (&String, &Value)| {
            let value =
                self.block(value, indent).unwrap_or_else(|| format!(" {}", self.inline(value)));
            format!("{}{}:{value}", self.new_line(indent), self.text(key))
        };
        members.iter().map(member).collect()
    }

    pub fn block_items(self, items: &[Value], indent: usize) -> String {
        items
            .iter()
            .map(|item| format!("{}- {}", self.new_line(indent), self.inline(item)))
            .collect()
    }

    /// Items that are mappings, with a line for each member.
    pub fn block_mappings(self, items: &[Value], indent: usize) -> String {
        let item = |item: &Value| match item.as_object().filter(|members| !members.is_empty()) {
            Some(members) => {
                let lines = members.iter().map(|(key, value)| self.flow_member(key, value, None));
                lines.collect::<Vec<_>>().join(&self.new_line(indent + 2))
            }
            None => self.inline(item),
        };
        items.iter().map(|value| format!("{}- {}", self.new_line(indent), item(value))).collect()
    }

    pub fn inline(self, value: &Value) -> String {
        self.flow(value, None)
    }

    /// In braces or brackets: on one line, or spread below a line that has the given indentation.
    pub fn flow(self, value: &Value, indent: Option<usize>) -> String {
        let inner = indent.map(|indent| indent + self.step);
        let (open, parts, close): (_, Vec<_>, _) = match value {
            Value::Object(members) => {
                ('{', members.iter().map(|(k, v)| self.flow_member(k, v, inner)).collect(), '}')
            }
            Value::Array(items) => ('[', items.iter().map(|v| self.flow(v, inner)).collect(), ']'),
            Value::String(text) => return self.text(text),
            _ => return value.to_string(),
        };
        match indent.zip(inner).filter(|_| !parts.is_empty()) {
            Some((indent, inner)) => {
                let (outer, inner) = (self.new_line(indent), self.new_line(inner));
                format!("{open}{inner}{}{outer}{close}", parts.join(&format!(",{inner}")))
            }
            None => format!("{open}{}{close}", parts.join(", ")),
        }
    }

    pub fn flow_member(self, key: &str, value: &Value, indent: Option<usize>) -> String {
        format!("{}: {}", self.text(key), self.flow(value, indent))
    }

    fn text(self, text: &str) -> String {
        let simple = text.starts_with(char::is_alphabetic)
            && text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
            && scalar::plain(text).is_ok_and(|value| value.is_string());
        match self.quotes {
            Quotes::WhereNeeded if simple => text.to_owned(),
            Quotes::Single if simple => format!("'{text}'"),
            _ => Value::from(text).to_string(),
        }
    }
}

/// How much deeper than its key the first mapping, or list, that starts on a later line is.
fn indentation(lines: &Lines, layout: &Layout, of_list: bool) -> Option<usize> {
    let entries = match &layout.shape {
        _ if layout.alias.is_some() => return None,
        Shape::Scalar => return None,
        Shape::Sequence(items) => {
            return items.iter().find_map(|item| indentation(lines, item, of_list));
        }
        Shape::Mapping(entries) => entries,
    };
    entries.iter().filter(|entry| !entry.merged).find_map(|entry| {
        let line = match &entry.value.shape {
            Shape::Mapping(inner) if !of_list => {
                inner.first().map(|first| first.key_span.start.line)
            }
            Shape::Sequence(_) if of_list => Some(entry.value.span.start.line),
            _ => None,
        };
        let key = entry.key_span.start;
        line.filter(|&line| line > key.line)
            .and_then(|line| lines.line(line).find(|c| c != ' ' && c != '\t'))
            .and_then(|indent| indent.checked_sub(key.column - 1))
            .or_else(|| indentation(lines, &entry.value, of_list))
    })
}
