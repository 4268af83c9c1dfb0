//! Bad input, bad clients and a failing API server.

mod bad_input;
mod cost;
mod desk;
mod entering;
mod fairness;
mod kubeconfigs;
mod outage;
mod overload;
mod relay;
mod replicas;
mod soak;
mod staleness;
mod stubs;

use serde_json::json;

use crate::harness::plimsoll::{Plimsoll, Serve};
use crate::support::objects::{host_pid_pod, merged, pod_review};

/// A server that enforces restricted, and patches, in every namespace.
fn strict_server() -> Plimsoll {
    Serve::standalone("").config("defaults: {enforce: restricted}\nmanage: all").start()
}

/// The review of a hostPID pod, padded to `size` bytes as the API server would pad it: with `<`,
/// each of which it escapes to six bytes.
fn padded_review(size: usize) -> Vec<u8> {
    let pod = merged(host_pid_pod(), json!({"metadata": {"annotations": {"pad": "PAD"}}}));
    pod_review("shop", &pod).to_string().replace("PAD", &"\\u003c".repeat(size / 6)).into_bytes()
}

/// Does something while the server stands still.
fn while_hung(server: &Plimsoll, act: impl FnOnce()) {
    let signal = |name| {
        let command = format!("kill -{name} {}", server.process.pid());
        assert!(
            std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success()
        );
    };
    signal("STOP");
    act();
    signal("CONT");
}
