//! The formats of `plimsoll preview`.

use std::io::{self, Write};

use super::comparison::{Preview, Turned};
use crate::commands::output::columns;
use crate::commands::output::phrases::counted;
use crate::commands::output::terminal::printable;

pub fn json(preview: &Preview, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, preview)?;
    writeln!(out)
}

pub fn text(Preview { refused, admitted }: &Preview, out: &mut dyn Write) -> io::Result<()> {
    if refused.is_empty() && admitted.is_empty() {
        return writeln!(out, "No workload's verdict would change.");
    }
    let rows = refused.iter().map(|it| row("refused", it));
    let rows = rows.chain(admitted.iter().map(|it| row("admitted", it)));
    columns::write(["WOULD BE", "NAMESPACE", "WORKLOAD", "CONTROLS"], rows, out)?;
    let refused = counted(refused.len(), "workload");
    writeln!(out, "\n{refused} would be newly refused, and {} newly admitted.", admitted.len())
}

fn row(verdict: &str, Turned { namespace, kind, name, controls }: &Turned) -> [String; 4] {
    let cells = [verdict, namespace, &format!("{kind} {name}"), &controls.join(", ")];
    cells.map(|cell| printable(cell).into_owned())
}
