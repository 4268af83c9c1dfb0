//! The annotations in which plimsoll records who did something, and that only it may write.

use jiff::SignedDuration;
use serde_json::json;

use super::reply::Reply;
use crate::patch::Patch;
use crate::pod::Scope;

/// A record this fresh is our own, seen again on reinvocation.
pub const REINVOCATION: SignedDuration = SignedDuration::from_secs(5);
/// The two phases may run on replicas whose clocks differ.
pub const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(120);

/// The patch that gives each of `keys` its wanted value, or takes it away.
pub fn rewriting(
    keys: [&'static str; 3],
    given: [Option<&str>; 3],
    wanted: [Option<&str>; 3],
    has_annotations: bool,
) -> Reply {
    let mut patch = Patch::default();
    if !has_annotations && wanted != given {
        patch.add(Scope::Metadata.field("annotations"), json!({}));
    }
    for (key, (given, wanted)) in keys.into_iter().zip(given.into_iter().zip(wanted)) {
        let path = Scope::Metadata.field("annotations.$").key(key);
        match wanted {
            _ if wanted == given => {}
            Some(value) => patch.add(path, value.into()),
            None => patch.remove(path),
        }
    }
    Reply { patch: patch.operations, ..Reply::allow() }
}
