//! Polling for conditions that other processes bring about.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine; a passing test never waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Calls `probe` until it gives `Ok`, and panics with its last error when patience runs out.
#[track_caller]
pub fn eventually<T, E: Debug>(what: &str, mut probe: impl FnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(10);
    loop {
        match probe() {
            Ok(value) => return value,
            Err(last) if Instant::now() > deadline => {
                panic!("gave up waiting for {what}: {last:?}")
            }
            Err(_) => std::thread::sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(250));
    }
}

/// Reads a value until `wanted` accepts it.
#[track_caller]
pub fn until<T: Debug>(what: &str, mut read: impl FnMut() -> T, wanted: impl Fn(&T) -> bool) -> T {
    eventually(what, || {
        let value = read();
        if wanted(&value) { Ok(value) } else { Err(value) }
    })
}
