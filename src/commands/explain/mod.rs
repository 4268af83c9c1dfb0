//! `plimsoll explain`.

pub mod markdown;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::check::controls::controls;
use super::exit::Exit;
use super::output;
use crate::checks::Control;

/// Say why a control exists, and how to fix or exempt what it finds
#[derive(clap::Args)]
pub struct Args {
    /// The control's name; without one, list them all
    #[arg(value_parser = control_parser(), ignore_case = true, hide_possible_values = true)]
    control: Option<&'static Control>,
}

/// As possible values, the names are completed by the shell and suggested after a typo.
fn control_parser() -> impl TypedValueParser<Value = &'static Control> {
    PossibleValuesParser::new(controls().map(|control| control.name)).try_map(|name| {
        controls().find(|control| control.name.eq_ignore_ascii_case(&name)).ok_or("no such control")
    })
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let text = args.control.map_or_else(markdown::index, markdown::control);
    output::data(|out| out.write_all(text.as_bytes()))?;
    Ok(Exit::Fine)
}
