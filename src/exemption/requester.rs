//! Who sends a pod.

use crate::pod::Text;

/// Who sends a pod, which matters to exemptions for `users` and `groups`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Requester<'a> {
    User {
        name: &'a str,
        groups: &'a [Text<'a>],
    },
    /// A controller will create the pod, so no person's exemption is for it.
    Controller,
    /// The pod runs, so whoever created or debugged it was let in.
    Forgotten,
}

impl<'a> Requester<'a> {
    /// Empty unless it is a user.
    pub fn name(self) -> &'a str {
        match self {
            Self::User { name, .. } => name,
            _ => "",
        }
    }
}
