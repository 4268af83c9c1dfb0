//! `plimsoll grant`.

mod profile;
mod text;

use anyhow::Context;
use jiff::Timestamp;

use super::exit::Exit;
use super::flags::words;
use super::output;
use crate::config::Lifetime;
use crate::exemption::Spec;
use profile::{Debugger, Profile};

/// Write an exemption that lets one person run `kubectl debug` in a namespace, for a while
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("who").args(["user", "group"]).required(true))]
pub struct Args {
    /// The namespace of the pods to debug, or for the pod that debugs a node
    #[arg(short, long)]
    namespace: String,

    /// Who may debug, as `kubectl auth whoami` names them
    #[arg(long, value_name = "NAME", value_parser = words::<256>)]
    user: Option<String>,

    /// A group whose members may, in place of --user
    #[arg(long, value_name = "NAME", value_parser = words::<256>)]
    group: Option<String>,

    /// For how long from now, such as 30m, 1h or 2d
    #[arg(long = "for", value_name = "DURATION")]
    lifetime: Lifetime,

    /// The profile of `kubectl debug`: legacy, baseline, general, netadmin or sysadmin; or node, for `kubectl debug node/NAME`
    #[arg(long)]
    profile: Profile,

    /// Why it is needed
    #[arg(long, value_name = "TEXT", value_parser = words::<4096>)]
    reason: String,

    /// Who answers for it [default: the user or the group]
    #[arg(long, value_name = "TEXT", value_parser = words::<256>)]
    owner: Option<String>,

    /// Where the decision is recorded, such as a ticket
    #[arg(long, value_name = "URL", value_parser = words::<2048>)]
    link: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let Args { namespace, user, group, lifetime, profile, reason, owner, link } = args;
    let debugger = Debugger { is_group: group.is_some(), name: user.or(group).unwrap_or_default() };
    let now = Timestamp::from_second(Timestamp::now().as_second())?;
    let expires = now.checked_add(lifetime.0).ok().context("--for is too long")?;
    let owner = owner.unwrap_or_else(|| debugger.name.clone());
    let terms = Spec { reason, owner, link, expires: Some(expires), ..Spec::default() };
    let exemption = debugger.exemption(&namespace, profile, terms)?;
    let clean_up = text::clean_up(&exemption.name, &namespace, profile)?;
    output::data(|out| text::write(&exemption, &debugger, &clean_up, out))?;
    Ok(Exit::Fine)
}
