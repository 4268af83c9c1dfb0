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

use super::{Lines, Object, split_documents, stream};
use plan::Plan;

/// What became of an object.
pub struct Rewritten<T> {
    /// As it was read.
    pub object: Object,
    pub wanted: Value,
    /// Whatever the caller gave with the wanted value.
    pub detail: T,
    /// Why the object's document is untouched, though the object should have changed.
    pub left_alone: Option<&'static str>,
}

impl<T> Rewritten<T> {
    fn differs(&self) -> bool {
        self.object.value != self.wanted
    }
}

const SHARED: &str =
    "an anchor, alias or merge key shares the text to change, so the edit would have other effects";
const UNUSUAL: &str = "the edited text would not read back as the patched object";
const BROKEN: &str = "a part of its document is unreadable";

/// Rewrites `text` so that each object has the value that `want` gives it. Unreadable documents
/// stay as they are.
pub fn rewrite<T>(
    file: &Arc<str>,
    text: &str,
    mut want: impl FnMut(&Object) -> (Value, T),
) -> (String, Vec<Rewritten<T>>) {
    let (mut rewritten, mut all) = (String::with_capacity(text.len()), Vec::new());
    for (first_line, document) in split_documents(text) {
        let (mut outcomes, mut readable) = (Vec::new(), true);
        stream::objects(file, first_line, &mut document.as_bytes(), &mut |read| match read {
            Ok(object) => {
                let (wanted, detail) = want(&object);
                outcomes.push(Rewritten { object, wanted, detail, left_alone: None });
            }
            Err(_) => readable = false,
        });
        let edited = match (outcomes.iter().any(Rewritten::differs), readable) {
            (false, _) => Ok(document.to_owned()),
            (true, false) => Err(BROKEN),
            (true, true) => edit(file, &Lines::new(document, first_line), &outcomes),
        };
        rewritten.push_str(edited.as_deref().unwrap_or(document));
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.differs()) {
            outcome.left_alone = edited.as_ref().err().copied();
        }
        all.append(&mut outcomes);
    }
    (rewritten, all)
}

fn edit<T>(
    file: &Arc<str>,
    lines: &Lines,
    outcomes: &[Rewritten<T>],
) -> Result<String, &'static str> {
    let mut edits = Vec::new();
    for Rewritten { object, wanted, .. } in outcomes {
        edits.extend(Plan::edits(lines, object, wanted));
    }
    let edited = plan::apply(lines.text, edits);
    let reads_back = |text: &String| {
        let mut reread = Vec::new();
        stream::objects(file, 1, &mut text.as_bytes(), &mut |read| {
            reread.push(read.ok().map(|object| object.value));
        });
        reread.iter().map(Option::as_ref).eq(outcomes.iter().map(|outcome| Some(&outcome.wanted)))
    };
    edited.filter(reads_back).ok_or_else(|| {
        let shared = outcomes.iter().any(|outcome| outcome.object.layout.shares_text());
        if shared { SHARED } else { UNUSUAL }
    })
}
