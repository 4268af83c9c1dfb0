//! Fixed manifests as a diff, or as one stream.

use std::path::Path;

use serde_json::value::RawValue;
use similar::TextDiff;

use crate::commands::output::terminal::printable;
use crate::input::manifest::Decoded;

/// For `git apply`, which sees a byte-order mark, and ends lines only at a line feed.
pub fn diff(file: &str, before: &Decoded, after: &str) -> String {
    let texts = [&before.content, after].map(|text| [before.mark, text].concat());
    let [old, new] = texts.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let here = std::env::current_dir().unwrap_or_default();
    let relative = Path::new(file).strip_prefix(here).ok().and_then(Path::to_str);
    let file = printable(relative.unwrap_or(file).trim_start_matches('/'));
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
    diff.unified_diff().header(&format!("a/{file}"), &format!("b/{file}")).to_string()
}

/// In a YAML stream, kubectl reads only the first of the JSON values in a document.
pub fn as_part_of_stream(text: &str) -> String {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    match values
        .try_fold(String::new(), |all, read| read.map(|json| all + &as_document(json.get())))
    {
        Ok(documents) => documents,
        Err(_) => as_document(text),
    }
}

fn as_document(text: &str) -> String {
    let separator = if text.starts_with("---") { "" } else { "---\n" };
    let line_end = if text.ends_with('\n') { "" } else { "\n" };
    format!("{separator}{text}{line_end}")
}
