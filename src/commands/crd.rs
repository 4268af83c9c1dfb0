//! `plimsoll crd`.

use super::exit::Exit;
use super::output;
use crate::exemption::spec::crd::crd;

/// Print the CustomResourceDefinition of PodSecurityExemption
#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> anyhow::Result<Exit> {
    output::data(|out| out.write_all(crd().as_bytes()))?;
    Ok(Exit::Fine)
}
