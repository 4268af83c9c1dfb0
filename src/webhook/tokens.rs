//! Reviews of TokenRequests: whose are judged, and what each mode does with the result.

use super::reply::Reply;
use super::request::Request;
use super::warnings::shortened;
use crate::config::{TokenMode, Tokens};
use crate::pod::Unreadable;
use crate::token::{Broken, Caller, TokenRequest, TokenSpec};

const NODE_NAME: &str = "authentication.kubernetes.io/node-name";

pub enum Refusal {
    Broken(Broken),
    /// The cluster could not be read, for this cause.
    Undecided(String),
}

impl From<Broken> for Refusal {
    fn from(broken: Broken) -> Self {
        Self::Broken(broken)
    }
}

/// `None` where the rules do not apply.
pub fn caller<'r>(request: &'r Request, config: &Tokens) -> Option<Caller<'r>> {
    let user = &request.user;
    let node = match user.extra.get(NODE_NAME).map(|names| &names[..]) {
        Some([node]) => Some(&**node),
        _ => None,
    };
    Caller::identify(&user.name, &user.groups, node, config)
        .filter(|_| config.mode != TokenMode::Off)
}

pub fn spec<'a>(request: &Request<'a>) -> Result<TokenSpec<'a>, Unreadable> {
    let object: TokenRequest = request.object.read()?;
    object.spec.ok_or_else(|| Unreadable::at("spec", "is missing"))
}

/// A dry run is judged alike, since it returns a working token.
pub fn reply(request: &Request, mode: TokenMode, judged: Result<(), Refusal>) -> Reply {
    let mut reply = Reply::allow();
    let (rule, why) = match &judged {
        Ok(()) => ("ok", String::new()),
        Err(Refusal::Broken(it)) => (it.rule(), format!("token rule {}: {it}", it.rule())),
        Err(Refusal::Undecided(cause)) => {
            ("undecided", format!("the token rules could not be checked: {cause}"))
        }
    };
    let why = shortened(&why, 512);
    reply.outcome.token_rule = Some(rule);
    let Err(refusal) = judged else {
        return reply;
    };
    reply.audit.push(("token", why.to_owned()));
    if let Refusal::Undecided(_) = refusal {
        reply.outcome.error = Some("token_lookup");
    }
    match (mode, refusal) {
        (TokenMode::Enforce, Refusal::Broken(_)) => {
            reply.forbid("serviceaccounts", &request.name, why)
        }
        (TokenMode::Enforce, Refusal::Undecided(_)) => {
            reply.deny_for_now("serviceaccounts", &request.name, format!("{why}; try again"));
        }
        _ => reply.warnings.advise(format_args!("this would be refused in enforce mode: {why}")),
    }
    reply
}
