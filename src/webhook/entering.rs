//! Reviews of `exec` and `attach`: a shell in a pod has all that the pod's exemptions grant.

use super::reply::Reply;
use super::request::Request;
use super::warnings::shortened;
use crate::exemption::{GROUP, RESOURCE};
use crate::standard::GoQuoted;

/// The RBAC verb, on an exemption, that lets somebody into the pods that rely on it.
pub const VERB: &str = "enter";

const MOST_NAMED: usize = 3;

pub fn refusal(request: &Request, exemptions: &[String]) -> Reply {
    let named: Vec<_> = exemptions.iter().take(MOST_NAMED).map(|it| format!("\"{it}\"")).collect();
    let why = format!(
        "it relies on exemption {}, so {} needs the verb \"{VERB}\" on that object of \
         {RESOURCE}.{GROUP}, which user {} lacks",
        named.join(" or "),
        request.sub_resource,
        GoQuoted(shortened(&request.user.name, 253)),
    );
    let mut reply = Reply::allow();
    reply.forbid("pods", &request.name, &why);
    reply
}
