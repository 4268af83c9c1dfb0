//! Columns as kubectl prints them.

use std::io::{self, Write};

use comfy_table::{Table, presets};

/// Only the last column may hold colours, since they count towards a cell's width.
pub fn write<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}
