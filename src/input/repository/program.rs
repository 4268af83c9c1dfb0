//! Runs the user's own `kustomize`, `kubectl` or `helm`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use process_control::{ChildExt, Control, Output};

/// A template can loop, and print without end.
const MOST_OUTPUT_MIB: usize = 128;
/// Kustomize wraps a cause in one clause for each base, so the end of a complaint is kept.
const MOST_COMPLAINT_BYTES: usize = 600;
const NOTHING: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

/// What cuts a Go program off from the network, should it find an address that plimsoll missed.
const OFFLINE: [(&str, &str); 8] = [
    // No port has this number, so no connection is tried.
    ("HTTP_PROXY", "http://127.0.0.1:99999"),
    ("HTTPS_PROXY", "http://127.0.0.1:99999"),
    ("NO_PROXY", ""),
    ("no_proxy", ""),
    // Go goes to loopback without a proxy. But as a CGI script it sends no plain HTTP at all,
    ("REQUEST_METHOD", "GET"),
    // and with no authority to trust it sends no request over TLS.
    ("SSL_CERT_FILE", NOTHING),
    ("SSL_CERT_DIR", NOTHING),
    ("GIT_ALLOW_PROTOCOL", "none"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    Cut,
    Open,
}

pub struct Program {
    pub name: &'static str,
    path: PathBuf,
    limit: Duration,
}

pub struct Programs {
    limit: Duration,
    kustomize: OnceLock<Vec<Program>>,
    helm: OnceLock<Option<Program>>,
}

impl Programs {
    pub fn new(limit: Duration) -> Self {
        Self { limit, kustomize: OnceLock::new(), helm: OnceLock::new() }
    }

    /// A relative entry of PATH is passed over, as it would name a file of the repository.
    fn find(&self, name: &'static str) -> Option<Program> {
        let folders = std::env::var_os("PATH")?;
        let absolute = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
        let path =
            which::which_in_global(name, std::env::join_paths(absolute).ok()).ok()?.next()?;
        Some(Program { name, path, limit: self.limit })
    }

    pub fn helm(&self) -> Result<&Program, &'static str> {
        self.helm.get_or_init(|| self.find("helm")).as_ref().ok_or("helm is not on the PATH")
    }

    pub fn kustomize(&self) -> Result<Kustomize<'_>, &'static str> {
        let find =
            || ["kustomize", "kubectl"].into_iter().flat_map(|name| self.find(name)).collect();
        match &self.kustomize.get_or_init(find)[..] {
            [] => Err("neither kustomize nor kubectl is on the PATH"),
            [first, rest @ ..] => Ok(Kustomize { first, second: rest.first() }),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Kustomize<'a> {
    first: &'a Program,
    second: Option<&'a Program>,
}

impl Kustomize<'_> {
    /// The error has the name of the program that failed, and why.
    pub fn build(self, folder: &Path, network: Network) -> Result<String, (&'static str, String)> {
        let build = |program: &Program| {
            let verb = if program.name == "kubectl" { "kustomize" } else { "build" };
            let printed = program.output(program.command(network).arg(verb).arg(folder));
            printed.map_err(|cause| (program.name, cause))
        };
        let is_broken = || self.first.output(self.first.command(network).arg("version")).is_err();
        match (build(self.first), self.second) {
            (Err(_), Some(second)) if is_broken() => build(second),
            (built, _) => built,
        }
    }
}

impl Program {
    /// It gets no way to a cluster, and so runs no credential plugin. Nor does Helm find a plugin.
    pub fn command(&self, network: Network) -> Command {
        let mut command = Command::new(&self.path);
        command.envs([("KUBECONFIG", NOTHING), ("HELM_PLUGINS", NOTHING)]);
        command.env("GIT_TERMINAL_PROMPT", "0");
        if network == Network::Cut {
            command.envs(OFFLINE);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// What the command printed, or one line on why it failed.
    pub fn output(&self, command: &mut Command) -> Result<String, String> {
        let finished = command.spawn().and_then(|child| {
            let child = child.controlled_with_output().time_limit(self.limit);
            child.terminate_for_timeout().stdout_filter(capped()).stderr_filter(capped()).wait()
        });
        match finished.map_err(|error| error.to_string())? {
            Some(output) if output.status.success() => {
                Ok(String::from_utf8_lossy(&output.stdout).into_owned())
            }
            Some(output) => Err(complaint(&output)),
            None => Err(format!("it took over {} s; {TOO_SLOW}", self.limit.as_secs())),
        }
    }
}

pub const TOO_SLOW: &str = "raise --build-timeout";

fn capped() -> impl FnMut(&[u8]) -> io::Result<bool> + Send + 'static {
    let mut total = 0;
    move |printed| {
        total += printed.len();
        let too_much = || io::Error::other(format!("it printed over {MOST_OUTPUT_MIB} MiB"));
        if total > MOST_OUTPUT_MIB << 20 { Err(too_much()) } else { Ok(true) }
    }
}

fn complaint(output: &Output) -> String {
    const ASIDES: [&str; 5] = ["# Warning:", "WARNING:", "level=WARN", "level=INFO", "Use --debug"];
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines = stderr.lines().filter(|line| !ASIDES.iter().any(|aside| line.starts_with(aside)));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).map(without_password).collect();
    let text = words.join(" ");
    let text = text.trim_start_matches("Error: ").trim_start_matches("error: ");
    match text.len().checked_sub(MOST_COMPLAINT_BYTES) {
        Some(excess) => format!("...{}", &text[text.ceil_char_boundary(excess)..]),
        None if text.is_empty() => output.status.to_string(),
        None => text.to_owned(),
    }
}

/// An address without its user, which may be a token, and its password.
pub fn without_password(word: &str) -> String {
    let (scheme, rest) = word.split_at(word.find("://").map_or(word.len(), |at| at + 3));
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}
