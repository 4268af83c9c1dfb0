//! Child processes and scratch folders that never outlive the test binary.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::wait::eventually;

/// The path of a program that `tests/scripts/tools` installs.
pub fn tool(name: &str) -> PathBuf {
    static FOUND: LazyLock<Mutex<HashMap<String, PathBuf>>> = LazyLock::new(Mutex::default);
    let install = || {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts/tools");
        let output = Command::new(script).arg(name).stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "could not install {name}");
        Path::new(String::from_utf8(output.stdout).unwrap().trim()).join(name)
    };
    FOUND.lock().entry(name.to_owned()).or_insert_with(install).clone()
}

/// A free loopback port below the kernel's ephemeral range, so that no outgoing connection takes
/// it before, or between, its owner's runs.
pub fn free_port() -> u16 {
    static TAKEN: Mutex<Vec<u16>> = Mutex::new(Vec::new());
    let mut taken = TAKEN.lock();
    let port = std::iter::repeat_with(|| fastrand::u16(12_000..30_000))
        .take(1000)
        .find(|port| !taken.contains(port) && TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .expect("a free port");
    taken.push(port);
    port
}

/// Runs a command if the test binary ends while this value is alive. Statics are never dropped and
/// a killed binary drops nothing, but the pipe to the waiting shell closes either way.
struct AtExit(Child);

impl AtExit {
    fn run(command: &[&OsStr]) -> Self {
        let shell = Command::new("sh")
            .args(["-c", r#"read -r _ || "$@""#, "sh"])
            .args(command)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self(shell.expect("sh starts"))
    }
}

impl Drop for AtExit {
    fn drop(&mut self) {
        if let Some(stdin) = &mut self.0.stdin {
            let _ = stdin.write_all(b"\n");
        }
        let _ = self.0.wait();
    }
}

/// A temporary folder.
pub struct Scratch {
    folder: tempfile::TempDir,
    _removal: AtExit,
}

impl Default for Scratch {
    fn default() -> Self {
        let folder = tempfile::Builder::new().prefix("plimsoll-test-").tempdir().unwrap();
        // The pause lets the processes that write here be killed first.
        let script = r#"sleep 1; rm -rf "$0""#;
        let removal =
            AtExit::run(&["sh".as_ref(), "-c".as_ref(), script.as_ref(), folder.path().as_ref()]);
        Self { folder, _removal: removal }
    }
}

impl Scratch {
    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    /// Writes a file and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::write(&path, content).unwrap();
        path
    }
}

/// A child whose output goes to a file. Killed when dropped.
pub struct Process {
    child: Child,
    log: String,
    killer: Option<AtExit>,
}

impl Process {
    pub fn spawn(command: &mut Command, log: String) -> Self {
        let file = File::create(&log).unwrap();
        let child = command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let pid = child.id().to_string();
        let killer = AtExit::run(&["kill".as_ref(), "-KILL".as_ref(), pid.as_ref()]);
        Self { child, log, killer: Some(killer) }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// The end of the log, for failure messages.
    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(15)..].join("\n")
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().unwrap();
        if status.is_some() {
            // The pid may now be given to someone else.
            self.killer = None;
        }
        status
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        if let Some(status) = self.exit_status() {
            panic!("{} ended with {status}:\n{}", self.log, self.log_tail());
        }
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process to end", || self.exit_status().ok_or_else(|| self.log_tail()))
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(&mut self) -> ExitStatus {
        self.assert_running();
        let sent =
            Command::new("sh").args(["-c", r#"kill -TERM "$0""#, &self.pid().to_string()]).status();
        assert!(sent.unwrap().success());
        self.wait()
    }

    pub fn memory_mib(&self, figure: &str) -> f64 {
        memory_mib(self.pid(), figure).expect("the process is alive")
    }
}

/// A memory figure of `/proc/PID/status` in MiB: `VmRSS` is the current, `VmHWM` the peak.
pub fn memory_mib(pid: u32, figure: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(figure))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1024.0)
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.killer = None;
        let _ = self.child.wait();
    }
}
