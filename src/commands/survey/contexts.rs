//! The two questions that are asked of a namespace: what it does today, and what it will do.

use crate::commands::setting::Setting;
use crate::context::Context;

/// What the namespace enforces now, which may be nothing.
pub fn enforced_today<'a>(setting: Setting<'a>, namespace: &str) -> Context<'a> {
    let mut context = setting.today(namespace);
    if context.namespace.is_excluded {
        context.namespace = context.namespace.left_to_built_in().into();
    }
    context
}

/// Once it has opted in at its target level, and has an upstream label that refuses nothing.
pub fn at_target<'a>(setting: Setting<'a>, namespace: &str) -> Context<'a> {
    let context = setting.context(namespace);
    context.enforcing(context.namespace.enforced())
}
