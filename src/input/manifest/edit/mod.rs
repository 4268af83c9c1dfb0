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

use std::cell::LazyCell;
use std::sync::Arc;

use serde_json::Value;

use super::{Lines, Object, Position, read_text, split_documents};
use plan::Plan;

/// What became of an object.
pub struct Rewritten<T> {
    /// Where it began.
    pub position: Position,
    /// Whatever the caller gave with the wanted value.
    pub detail: T,
    pub is_changed: bool,
    /// Why the object's document is untouched, though the object should have changed.
    pub left_alone: Option<&'static str>,
}

const SIGNED: &str = "SOPS has signed it, and an edit would break the signature";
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
    let mut rewritten = String::with_capacity(text.len());
    let mut all = Vec::new();
    for (first_line, document) in split_documents(text) {
        let lines = LazyCell::new(|| Lines::new(document, first_line));
        let first = all.len();
        let mut draft = Draft::default();
        read_text(file, first_line, document, |read| {
            let Ok(object) = read else {
                return draft.is_broken = true;
            };
            let (wanted, detail) = want(&object);
            let is_changed = wanted != object.value;
            if is_changed {
                draft.splices.extend(Plan::edits(&lines, &object, &wanted));
            }
            draft.shares_text |= object.shares_text();
            draft.wanted.push(wanted);
            all.push(Rewritten {
                position: object.position(),
                detail,
                is_changed,
                left_alone: None,
            });
        });
        let mut changed = all[first..].iter_mut().filter(|outcome| outcome.is_changed).peekable();
        match changed.peek().map(|_| draft.apply(file, document)) {
            Some(Ok(edited)) => rewritten.push_str(&edited),
            Some(Err(reason)) => {
                rewritten.push_str(document);
                for outcome in changed {
                    outcome.is_changed = false;
                    outcome.left_alone = Some(reason);
                }
            }
            None => rewritten.push_str(document),
        }
    }
    (rewritten, all)
}

/// The edits of one document, and the objects that they should lead to.
#[derive(Default)]
struct Draft {
    splices: Vec<plan::Splice>,
    wanted: Vec<Value>,
    shares_text: bool,
    is_broken: bool,
}

impl Draft {
    fn apply(self, file: &Arc<str>, document: &str) -> Result<String, &'static str> {
        if self.is_broken {
            return Err(BROKEN);
        }
        // The text is asked, as the `sops` key of a List is in none of its items.
        if document.contains("sops") && document.contains("ENC[") {
            return Err(SIGNED);
        }
        let reads_back = |text: &String| {
            let mut wanted = self.wanted.iter();
            let mut agrees = true;
            read_text(file, 1, text, |read| {
                agrees &= read.is_ok_and(|object| Some(&object.value) == wanted.next());
            });
            agrees && wanted.next().is_none()
        };
        let edited = plan::apply(document, self.splices).filter(reads_back);
        edited.ok_or(if self.shares_text { SHARED } else { UNUSUAL })
    }
}
