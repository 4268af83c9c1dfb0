//! A scratch folder to run `plimsoll` in, and what tests share.

use std::fmt;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// If a sandbox has this folder, it is the whole PATH.
pub const PROGRAMS: &str = ".programs";

pub struct Sandbox(TempDir);

pub struct Run {
    pub exit: i32,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Writes several files. Each starts with a line `-- NAME`.
    pub fn tree(&self, files: &str) -> &Self {
        for file in files.split("\n-- ").skip(1) {
            let (name, contents) = file.split_once('\n').unwrap_or((file, ""));
            self.write(name, format!("{contents}\n"));
        }
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `arguments` are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.env("XDG_CACHE_HOME", self.path(".cache"));
        if self.path(PROGRAMS).exists() {
            command.env("PATH", self.path(PROGRAMS));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.pipe("", arguments)
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, arguments: &str) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        // A bad call ends without reading its input.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        let output = child.wait_with_output().unwrap();
        Run {
            exit: output.status.code().expect("killed by a signal"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            bytes: output.stdout,
        }
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "exit {}\n{}\n{}", self.exit, self.stdout, self.stderr)
    }
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The workloads of `check --format json`.
    pub fn results(&self) -> Vec<Value> {
        self.json()["results"].as_array().unwrap().clone()
    }

    /// For each workload, the values of these keys.
    pub fn columns(&self, keys: &[&str]) -> Value {
        let row = |result: Value| keys.iter().map(|key| result[key].clone()).collect::<Value>();
        self.results().into_iter().map(row).collect()
    }

    /// `FILE:LINE:COLUMN` of each finding of a control.
    pub fn places(&self, control: &str) -> Vec<String> {
        let findings =
            self.results().into_iter().flat_map(|it| it["findings"].as_array().unwrap().clone());
        let place =
            |it: Value| format!("{}:{}:{}", it["file"].as_str().unwrap(), it["line"], it["column"]);
        findings.filter(|it| it["control"] == control).map(place).collect()
    }

    /// For each thing that was skipped, the text of this key.
    pub fn skipped(&self, key: &str) -> Vec<String> {
        let skipped = self.json()["skipped"].as_array().unwrap().clone();
        skipped.iter().map(|it| it[key].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn assert(&self, exit: i32, on_stderr: &str) -> &Self {
        assert!(
            self.exit == exit && self.stderr.contains(on_stderr),
            "expected {exit} and {on_stderr:?}: {self:#?}"
        );
        self
    }
}

/// Runs a command on a manifest given as standard input.
pub fn piped(manifest: impl AsRef<[u8]>, arguments: &str) -> Run {
    Sandbox::new().pipe(manifest, &format!("{arguments} -"))
}

/// A pod of eight lines, which baseline allows, followed by `more`.
pub fn pod(name: &str, more: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\nspec:\n  containers:\n  - name: app\n    image: app\n{more}"
    )
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The corpus of real manifests, by file name. A test that reads it is marked `#[ignore]`.
pub fn corpus() -> Vec<(String, String)> {
    let entries = fs::read_dir(format!("{ROOT}/../shared/corpus")).expect("../shared/corpus");
    let paths = entries.map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        (path.file_name().unwrap().to_str().unwrap().to_owned(), fs::read_to_string(&path).unwrap())
    };
    let mut files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "yaml")).map(read).collect();
    files.sort();
    assert!(files.len() > 50);
    files
}
