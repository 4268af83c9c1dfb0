//! Logs go to standard error through a buffer, so that a stuck collector never holds up a review.

use std::io::{self, Write};
use std::time::Duration;

use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const MOST_BYTES: usize = 1 << 20;
const FLUSH_EVERY: Duration = Duration::from_millis(50);

static PENDING: Mutex<Pending> = Mutex::new(Pending { bytes: Vec::new(), dropped: 0 });

struct Pending {
    bytes: Vec<u8>,
    dropped: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Json,
    Text,
}

/// Flushes what is left when dropped.
pub struct Log(());

pub fn start(level: LevelFilter, format: Format) -> io::Result<Log> {
    // Libraries' own debugging can hold whole objects.
    let filter =
        Targets::new().with_target("plimsoll", level).with_default(level.min(LevelFilter::ERROR));
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(|| Buffer);
    let lines = match format {
        Format::Json => {
            lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed()
        }
        Format::Text => lines.boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
    std::thread::Builder::new().name("log".into()).spawn(|| {
        loop {
            flush();
            std::thread::sleep(FLUSH_EVERY);
        }
    })?;
    Ok(Log(()))
}

impl Drop for Log {
    fn drop(&mut self) {
        flush();
    }
}

fn flush() {
    let mut out = io::stderr().lock();
    let Pending { bytes, dropped } =
        std::mem::replace(&mut *PENDING.lock(), Pending { bytes: Vec::new(), dropped: 0 });
    // If this fails, there is nowhere left to say so.
    let _ = out.write_all(&bytes);
    if dropped > 0 {
        tracing::warn!(
            dropped,
            "log lines were dropped, as standard error was not read fast enough"
        );
    }
}

/// Takes one whole line a call.
struct Buffer;

impl Write for Buffer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut pending = PENDING.lock();
        if pending.bytes.len() < MOST_BYTES {
            pending.bytes.extend_from_slice(line);
        } else {
            pending.dropped += 1;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
