//! `scan`, `recommend` and `exemptions` against a real API server.

mod access;
mod audit;
mod changes;
mod journey;
mod ledger;
mod paging;
mod properties;
mod workloads;

use serde_json::Value;

use crate::harness::api::items;
use crate::harness::control_plane::ControlPlane;
use crate::harness::plimsoll;
use crate::harness::process::Scratch;

#[derive(Debug)]
struct Run {
    exit: i32,
    stdout: String,
    stderr: String,
}

/// `arguments` are separated by spaces.
fn run(kubeconfig: &str, arguments: &str) -> Run {
    let mut command = plimsoll::command();
    command.args(arguments.split_whitespace()).env("KUBECONFIG", kubeconfig);
    let output = command.env_remove("KUBERNETES_SERVICE_HOST").output().unwrap();
    Run {
        exit: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Run {
    #[track_caller]
    fn exiting(self, exit: i32) -> Self {
        assert_eq!(self.exit, exit, "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

#[track_caller]
fn by_name<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = items(list).iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    items(list).iter().map(|it| &it[key]).collect()
}

/// The administrator's kubeconfig, to be changed.
fn kubeconfig_of(cluster: &ControlPlane) -> Value {
    serde_json::from_slice(&std::fs::read(&cluster.kubeconfig).unwrap()).unwrap()
}

#[track_caller]
fn kubectl(cluster: &ControlPlane, arguments: &str) -> String {
    let output = cluster.kubectl().args(arguments.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn apply(cluster: &ControlPlane, manifests: &str) {
    let scratch = Scratch::default();
    kubectl(cluster, &format!("apply -f {}", scratch.write("applied.yaml", manifests)));
}

/// Runs the commands in the comments of what `recommend` printed, and counts them.
fn label(cluster: &ControlPlane, advice: &str) -> usize {
    let commands = advice.lines().filter_map(|line| line.strip_prefix("# kubectl "));
    commands.inspect(|command| _ = kubectl(cluster, command)).count()
}

#[track_caller]
fn assert_unhardened(admitted: &Value) {
    let patches = admitted["metadata"]["annotations"]["plimsoll.dev/patched"].as_str();
    let hardening = [
        "runAsUser",
        "runAsNonRoot",
        "allowPrivilegeEscalation",
        "dropCapabilities",
        "seccompProfile",
    ];
    let mut patches = patches.unwrap_or_default().split(',');
    assert!(!patches.any(|patch| hardening.contains(&patch)), "{admitted}");
}
