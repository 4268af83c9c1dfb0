//! Changes objects in their text, keeping comments, order, quoting and line ends.
//!
//! The edits are a guess that is then checked: each edited document is read again, and kept only
//! if it gives exactly the objects that were asked for.

mod block;
mod flow;
mod plan;
mod style;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::Value;

use super::{Error, Lines, Object, stream};
use plan::Plan;

/// An object and the value that it should have.
pub struct Change<T> {
    pub object: Object,
    pub wanted: Value,
    /// Whatever the caller wants back with the outcome.
    pub detail: T,
}

/// What became of a part of the file.
pub enum Outcome<T> {
    /// The object now has the wanted value, which may be the one it had.
    Done(Change<T>),
    /// The object's document is untouched, for this reason.
    LeftAlone(Change<T>, &'static str),
    Unreadable(Error),
}

const SHARED: &str =
    "an anchor, alias or merge key shares the text to change, so the edit would have other effects";
const UNUSUAL: &str = "the edited text would not read back as the patched object";
const BROKEN: &str = "a part of its document is unreadable";

/// Rewrites `text` so that each object has the value that `want` gives it.
pub fn rewrite<T>(
    file: &Arc<str>,
    text: &str,
    mut want: impl FnMut(&Object) -> (Value, T),
    mut report: impl FnMut(Outcome<T>),
) -> String {
    let mut rewritten = String::with_capacity(text.len());
    for (first_line, document) in documents(text) {
        let (mut changes, mut readable) = (Vec::new(), true);
        stream::objects(
            file,
            first_line,
            &mut document.as_bytes(),
            &mut |read| match read {
                Ok(object) => {
                    let (wanted, detail) = want(&object);
                    changes.push(Change {
                        object,
                        wanted,
                        detail,
                    });
                }
                Err(error) => {
                    readable = false;
                    report(Outcome::Unreadable(error));
                }
            },
        );
        let differs = |change: &Change<T>| change.object.value != change.wanted;
        let edited = match (changes.iter().any(differs), readable) {
            (false, _) => Ok(document.to_owned()),
            (true, false) => Err(BROKEN),
            (true, true) => edit(file, &Lines::new(document, first_line), &changes),
        };
        rewritten.push_str(edited.as_deref().unwrap_or(document));
        for change in changes {
            report(match edited {
                Err(reason) if differs(&change) => Outcome::LeftAlone(change, reason),
                _ => Outcome::Done(change),
            });
        }
    }
    rewritten
}

/// Each document, with the `---` that ends it, and the number of its first line.
fn documents(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut rest, mut next_line) = (text, 1);
    std::iter::from_fn(move || {
        let (first_line, mut length) = (next_line, 0);
        for line in rest.split_inclusive('\n') {
            (length, next_line) = (length + line.len(), next_line + 1);
            if line.starts_with("---") {
                break;
            }
        }
        let document;
        (document, rest) = rest.split_at(length);
        (length > 0).then_some((first_line, document))
    })
}

fn edit<T>(file: &Arc<str>, lines: &Lines, changes: &[Change<T>]) -> Result<String, &'static str> {
    let mut edits = Vec::new();
    for Change { object, wanted, .. } in changes {
        edits.extend(Plan::edits(lines, object, wanted));
    }
    let edited = plan::apply(lines.text, edits);
    let reads_back = |text: &String| {
        let mut reread = Vec::new();
        stream::objects(file, 1, &mut text.as_bytes(), &mut |read| {
            reread.push(read.ok().map(|object| object.value));
        });
        reread
            .iter()
            .map(Option::as_ref)
            .eq(changes.iter().map(|change| Some(&change.wanted)))
    };
    edited.filter(reads_back).ok_or_else(|| {
        let shared = changes
            .iter()
            .any(|change| change.object.layout.shares_text());
        if shared { SHARED } else { UNUSUAL }
    })
}
