//! Writing a proposal to the directory, and saying on standard error what that changed.

use anyhow::Context;

use super::directory::Directory;
use super::proposal::{Proposal, Surplus, beyond};
use super::text;
use crate::commands::output::phrases::{endangering, some_of};
use crate::commands::output::{note, warning};
use crate::exemption::Exemption;

pub fn save(proposal: &Proposal, directory: &Directory, prunes: bool) -> anyhow::Result<()> {
    let exemption = proposal.exemption();
    let path = directory.file(&exemption.name);
    let file = path.display();
    let danger = endangering(exemption.risk());
    match proposal.earlier() {
        None => {
            let mut written = Vec::new();
            text::file(proposal, &mut written)?;
            directory.create(&exemption.name, &written)?;
            note(format_args!("created {file}, with danger {danger}"));
        }
        Some(earlier) if proposal.is_changed() => {
            directory.revise(proposal)?;
            note(format_args!("revised {file}, with danger {danger}"));
            tell_changes(earlier, proposal);
        }
        Some(_) => {}
    }
    match &proposal.surplus {
        Surplus::All if !directory.is_revisable(exemption) => {
            warning(format_args!("nothing needs {} in {file} now", exemption.name));
        }
        Surplus::All if prunes => {
            std::fs::remove_file(&path).with_context(|| format!("cannot remove {file}"))?;
            note(format_args!(
                "removed {file}, which nothing needs; delete it from the cluster too"
            ));
        }
        Surplus::All => warning(format_args!("nothing needs {file} now; --prune removes it")),
        Surplus::Parts(parts) if !parts.is_empty() => {
            let parts = some_of(parts);
            note(format_args!("in {file}, nothing needs {parts} any more; --prune removes that"));
        }
        _ => {}
    }
    Ok(())
}

fn tell_changes(earlier: &Exemption, proposal: &Proposal) {
    let exemption = proposal.exemption();
    let (before, after) = (&earlier.spec, &exemption.spec);
    for (verb, parts) in [("added", beyond(after, before)), ("removed", beyond(before, after))] {
        if !parts.is_empty() {
            note(format_args!("  {verb} {}", some_of(&parts)));
        }
    }
    if exemption.danger() > earlier.danger() {
        warning(format_args!(
            "the danger of {} rose from {} to {}, so it has this run's reason, owner and link",
            exemption.name,
            earlier.danger(),
            exemption.danger()
        ));
    }
    if proposal.gains_pins() {
        warning(format_args!(
            "{} now has pins for the versions that this run saw; any other will be refused",
            exemption.name
        ));
    }
    if let Some(expires) = after.expires.filter(|_| after.expires != before.expires) {
        note(format_args!("  it now expires at {expires}"));
    }
}
