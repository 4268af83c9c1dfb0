//! Runs the user's own `kustomize`, `kubectl` or `helm`.

use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// A template can loop, and print without end.
const MOST_OUTPUT_MIB: u64 = 128;
/// Kustomize wraps a cause in one clause for each base, so the end of a complaint is kept.
const MOST_COMPLAINT_BYTES: usize = 600;

pub struct Tool {
    pub name: &'static str,
    path: PathBuf,
}

impl Tool {
    /// A relative entry of PATH is passed over, as it would name a file of the repository.
    pub fn find(name: &'static str) -> Option<Self> {
        let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
        let folders = std::env::var_os("PATH")?;
        let mut paths = std::env::split_paths(&folders).map(|folder| folder.join(&file));
        paths.find(|path| path.is_absolute() && path.is_file()).map(|path| Self { name, path })
    }

    /// It gets no way to a cluster, and so runs no credential plugin. Nor can a `git` below it fetch.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.env("KUBECONFIG", if cfg!(windows) { "NUL" } else { "/dev/null" });
        command.env("GIT_ALLOW_PROTOCOL", "none").stdin(Stdio::null()).stdout(Stdio::piped());
        command
    }

    /// What the command printed, or one line on why it failed.
    pub fn output(&self, mut command: Command, limit: Duration) -> Result<String, String> {
        let mut run = || {
            let mut stderr = tempfile::tempfile()?;
            let mut child = command.stderr(stderr.try_clone()?).spawn()?;
            let (status, printed) = finish(&mut child, limit).inspect_err(|_| {
                let _ = child.kill().and_then(|()| child.wait());
            })?;
            if status.success() {
                return Ok(String::from_utf8_lossy(&printed).into_owned());
            }
            let mut said = Vec::new();
            stderr.rewind()?;
            stderr.take(1 << 20).read_to_end(&mut said)?;
            Err(io::Error::other(complaint(&String::from_utf8_lossy(&said), status)))
        };
        run().map_err(|cause| format!("{} cannot build it: {cause}", self.name))
    }
}

fn finish(child: &mut Child, limit: Duration) -> io::Result<(ExitStatus, Vec<u8>)> {
    let started = Instant::now();
    let too_slow =
        || io::Error::other(format!("it took over {} s; raise --build-timeout", limit.as_secs()));
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut printed = Vec::new();
        let read = stdout.take(MOST_OUTPUT_MIB << 20).read_to_end(&mut printed);
        sender.send(read.map(|_| printed))
    })?;
    let printed = receiver.recv_timeout(limit).map_err(|_| too_slow())??;
    if printed.len() as u64 == MOST_OUTPUT_MIB << 20 {
        return Err(io::Error::other(format!("it printed over {MOST_OUTPUT_MIB} MiB")));
    }
    // Its output ends a moment before it does.
    while started.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok((status, printed));
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    Err(too_slow())
}

fn complaint(stderr: &str, status: ExitStatus) -> String {
    const ASIDES: [&str; 4] = ["# Warning:", "WARNING:", "level=WARN", "Use --debug"];
    let lines = stderr.lines().filter(|line| !ASIDES.iter().any(|it| line.starts_with(it)));
    let text = lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    let text = text.trim_start_matches("Error: ").trim_start_matches("error: ");
    match text.len().checked_sub(MOST_COMPLAINT_BYTES) {
        Some(excess) => format!("...{}", &text[text.ceil_char_boundary(excess)..]),
        None if text.is_empty() => status.to_string(),
        None => text.to_owned(),
    }
}
