//! A template as it reads without its actions, which tells the line that wrote a field.

use std::sync::Arc;

use crate::input::manifest::{self, ACTION, Layer, Object, Quotable};

const LINE_ENDS: [char; 2] = ['\n', '\r'];
/// How many lines that make no sense without their actions are passed over.
const MOST_MENDS: usize = 20;

pub struct Outline {
    page: Arc<Quotable>,
    documents: Vec<Layer>,
}

impl Outline {
    pub fn new(page: Arc<Quotable>) -> Self {
        let masked = without_actions(&page.text().replace("\r\n", "\n"));
        let mut lines: Vec<_> = masked.split(LINE_ENDS).map(str::trim_end).collect();
        let mut read = Vec::new();
        for _ in 0..=MOST_MENDS {
            read = manifest::documents_in(&page.name, &lines.join("\n"));
            let faults = read.iter().filter_map(|document| document.as_ref().err()?.position);
            let Some(fault) = faults.min() else {
                break;
            };
            let up_to_fault = lines.iter_mut().take(fault.line);
            up_to_fault.rev().find(|line| !line.is_empty()).map(std::mem::take);
        }
        let documents =
            read.into_iter().flatten().map(|document| Layer::new(page.clone(), document)).collect();
        Self { page, documents }
    }

    /// The document that most resembles the object, or else the template's first line.
    pub fn defining(&self, object: &Object) -> Layer {
        let Self { page, documents } = self;
        let likeness = |it: &&Layer| {
            let written = &it.written;
            let fixed_parts =
                written.name().split(ACTION).filter(|part| object.name().contains(part));
            let has_same_name = written.name() == object.name();
            (
                written.kind() == object.kind(),
                has_same_name,
                fixed_parts.map(str::len).sum::<usize>(),
            )
        };
        let best = documents.iter().rev().max_by_key(likeness).cloned();
        best.unwrap_or_else(|| Layer::new(page.clone(), Object::blank(page.name.clone())))
    }
}

/// Overwrites each action, and leaves every other character in its line and, as far as it can, in
/// its column. An action that may print nothing, or whole lines, becomes spaces.
fn without_actions(template: &str) -> String {
    const SILENT: [&str; 8] = ["if ", "else", "end", "range ", "with ", "define ", "block ", "/*"];
    let (mut masked, mut rest) = (String::with_capacity(template.len()), template);
    let mut opens_value = true;
    let mut opens_line = true;
    while let Some((text, from_action)) = rest.find("{{").map(|at| rest.split_at(at)) {
        let body = from_action.trim_start_matches(['{', '-', ' ']);
        let close = if body.starts_with("/*") { from_action.find("*/").unwrap_or(0) } else { 0 };
        let mut end =
            from_action[close..].find("}}").map_or(from_action.len(), |at| close + at + 2);

        let on_line = text.rsplit(LINE_ENDS).next().unwrap_or_default();
        opens_line = on_line.trim().is_empty() && (opens_line || text.contains(LINE_ENDS));
        opens_value = match on_line.trim() {
            "" => opens_value || text.contains(LINE_ENDS),
            before => before == "-" || before.ends_with(':') && on_line.ends_with(' '),
        };
        // Of two branches on one line, the first is enough.
        if body.starts_with("else") && !opens_line {
            end += from_action[end..].find(LINE_ENDS).unwrap_or(from_action.len() - end);
        }
        let action;
        (action, rest) = from_action.split_at(end);
        let after = rest.trim_start_matches(' ');
        let ends_value =
            after.is_empty() || after.starts_with(['\n', '\r', '#']) || after.starts_with("{{");
        let is_blank =
            SILENT.iter().any(|word| body.starts_with(word)) || opens_value && ends_value;
        opens_value &= is_blank;
        opens_line &= is_blank;

        masked.push_str(text);
        let mut filler = if is_blank { ' ' } else { ACTION };
        for c in action.chars() {
            filler = if LINE_ENDS.contains(&c) { ' ' } else { filler };
            if LINE_ENDS.contains(&c) {
                masked.push(c);
            } else if !opens_line {
                // Spaces at the start of a line would indent what follows.
                masked.push(filler);
            }
        }
    }
    masked + rest
}

#[cfg(test)]
mod tests {
    use super::without_actions;

    #[test]
    fn a_template_without_its_actions_keeps_its_keys_in_place() {
        for (template, masked) in [
            ("a: {{ .x }}\nb: 1", "a:         \nb: 1"),
            ("{{- if .x }}\n- {{ .y }}\n{{- end }}", "\n-         \n"),
            ("a: {{.x}}:{{.y}}", "a: ¤¤¤¤¤¤:¤¤¤¤¤¤"),
            ("{{$k}}: \"{{$v}}\"{{end}}", "¤¤¤¤¤¤: \"¤¤¤¤¤¤\"       "),
            ("{{/* }}\nb: 1 */}}\nc: {{ é", "\n\nc:     "),
            (
                "  {{ if .a }}b: 1{{ else }}b: 2{{ end }}\nc: 3",
                "  b: 1                       \nc: 3",
            ),
        ] {
            for end in ["\n", "\r\n", "\r"] {
                assert_eq!(
                    without_actions(&template.replace('\n', end)),
                    masked.replace('\n', end)
                );
            }
        }
    }
}
