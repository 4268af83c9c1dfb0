//! Fixed manifests as a diff, or as one stream.

use std::path::Path;

use diffy::{DiffOptions, PatchFormatter};
use serde_json::value::RawValue;

use crate::commands::output::terminal::printable;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// For `git apply`, so it must match the file's `bytes`, its byte-order mark among them.
pub fn diff(file: &str, bytes: &[u8], before: &str, after: &str) -> String {
    let mark = if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
    let [before, after] = [before, after].map(|text| format!("{mark}{text}"));
    let here = std::env::current_dir().unwrap_or_default();
    let relative = Path::new(file).strip_prefix(here).ok().and_then(Path::to_str);
    let file = printable(relative.unwrap_or(file).trim_start_matches('/'));
    let mut options = DiffOptions::new();
    options.set_original_filename(format!("a/{file}")).set_modified_filename(format!("b/{file}"));
    let patch = options.create_patch(&before, &after);
    match patch.hunks() {
        [] => String::new(),
        _ => PatchFormatter::new().suppress_blank_empty(false).fmt_patch(&patch).to_string(),
    }
}

/// In a YAML stream, kubectl reads only the first of the JSON values in a document.
pub fn as_part_of_stream(text: &str) -> String {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    match values.try_fold(String::new(), |all, it| it.map(|it| all + &as_document(it.get()))) {
        Ok(documents) => documents,
        Err(_) => as_document(text),
    }
}

fn as_document(text: &str) -> String {
    let separator = if text.starts_with("---") { "" } else { "---\n" };
    let line_end = if text.ends_with('\n') { "" } else { "\n" };
    format!("{separator}{text}{line_end}")
}
