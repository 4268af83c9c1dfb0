//! Standard output and standard error. Unlike `println!`, these survive a closed pipe.

pub mod columns;
pub mod command_name;
pub mod phrases;
pub mod terminal;
pub mod yaml;

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Context;

use crate::input::manifest::Decoded;
use terminal::printable;

/// The `--format` of a command that has no others.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

/// Writes to standard output, byte for byte.
pub fn data(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    deliver(io::stdout().lock(), write)
}

/// Writes a user's own text: unchanged to a file or a pipe, and made safe for a terminal.
pub fn document(bytes: &[u8]) -> anyhow::Result<()> {
    if !io::stdout().is_terminal() {
        return data(|out| out.write_all(bytes));
    }
    let text = Decoded::new(bytes).content;
    data(|out| text.lines().try_for_each(|line| writeln!(out, "{}", printable(line))))
}

/// Writes to standard output, dropping colours unless it is a terminal that wants them.
pub fn styled(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    deliver(anstream::stdout().lock(), write)
}

pub fn is_coloured() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// A reader that has seen enough, such as `head`, is no failure: the exit status stays the verdict.
fn deliver(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    let mut out = BufWriter::new(out);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn error(message: impl Display) {
    remark("error", message);
}

pub fn warning(message: impl Display) {
    remark("warning", message);
}

pub fn note(message: impl Display) {
    remark("note", message);
}

/// One line on standard error. If that fails, there is nowhere left to say so.
fn remark(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {}", printable(&message.to_string()));
}
