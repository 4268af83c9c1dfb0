//! Reviews of exemptions: one that cannot work is refused, and one that will not is warned of.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::reply::Reply;
use super::request::{Object, Request};
use crate::exemption::{Exemption, GROUP, KIND};
use crate::pod::Unreadable;
use crate::standard::{LabelError, Namespace, Release};

/// More than the API server stores in one object, and little enough to read whole.
const MOST_BYTES: usize = 3 << 20;

pub fn validate(
    request: &Request,
    namespaces: &[Arc<Namespace>],
    release: Release,
    now: Timestamp,
) -> Reply {
    let object = match read(&request.object) {
        Ok(object) => object,
        Err(error) => return Reply::unreadable("object", &error),
    };
    let exemption = match Exemption::from_value(&object) {
        Ok(exemption) => exemption,
        // A stored one that is broken must still be able to lose its finalizers.
        Err(_) if read(&request.old_object).is_ok_and(|old| old["spec"] == object["spec"]) => {
            return Reply::allow();
        }
        Err(Unreadable { path, cause }) => {
            return Reply::invalid(
                GROUP,
                KIND,
                &request.name,
                &[LabelError { field: path, message: cause }],
            );
        }
    };
    let mut reply = Reply::allow();
    if let Some(expires) = exemption.spec.expires.filter(|_| exemption.is_expired(now)) {
        reply
            .warnings
            .advise(format_args!("spec.expires: it expired at {expires}, and excuses nothing"));
    }
    let matched = namespaces.iter().filter(|namespace| exemption.matches_namespace(namespace));
    let mut shadows: Vec<_> = matched.filter_map(|it| exemption.shadow_in(it, release)).collect();
    shadows.sort_by(|a, b| a.namespace.cmp(&b.namespace));
    for shadow in shadows {
        reply.warnings.advise(format_args!("spec.match: the exemption is Shadowed: {shadow}"));
    }
    reply
}

fn read(object: &Object) -> Result<Value, Unreadable> {
    let text: &serde_json::value::RawValue = object.read()?;
    if text.get().len() > MOST_BYTES {
        return Err(Unreadable::at("", "larger than the API server can store"));
    }
    object.read()
}
