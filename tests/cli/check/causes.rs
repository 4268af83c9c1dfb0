//! Where one thing keeps an exemption from excusing a pod, `check` says that thing, once.

use crate::sandbox::{Run, Sandbox};

const AGENT: &str = "apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      serviceAccountName: agent
      hostNetwork: true
      containers:
      - name: agent
        image: example.com/agent:1
        args:
        - --port=9100
        ports: [{containerPort: 9100}, {containerPort: 9101}]
";

const EXEMPTION: &str = "apiVersion: plimsoll.dev/v1
kind: PodSecurityExemption
metadata: {name: agent}
spec:
  reason: Measures the node.
  owner: sre
  expires: 2030-01-01T00:00:00Z
  match: {namespaces: [default], serviceAccounts: [agent]}
  allow:
  - {control: hostNamespaces, values: [hostNetwork]}
  - {control: hostPorts, values: [9100-9101]}
  pins:
  - {image: example.com/agent, args: [--port=9100]}
";

fn check(agent: &str, flags: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("agent.yaml", agent).write("exemption.yaml", EXEMPTION);
    sandbox.run(&format!("check . --level baseline {flags}"))
}

fn upgraded() -> String {
    AGENT.replace("- --port=9100\n", "- --port=9100\n        - --verbose\n")
}

#[test]
fn an_added_argument() {
    check(AGENT, "--now 2029-01-01").assert(0, "");
    insta::assert_snapshot!(check(&upgraded(), "--now 2029-01-01").assert(1, "").stdout);
}

#[test]
fn an_expiry() {
    insta::assert_snapshot!(check(AGENT, "--now 2031-01-01").assert(1, "").stdout);
}

#[test]
fn a_moved_image() {
    let moved = AGENT.replace("example.com", "mirror.example");
    insta::assert_snapshot!(check(&moved, "--now 2029-01-01").assert(1, "").stdout);
}

#[test]
fn what_the_exemption_never_allowed_is_still_said() {
    let run = check(&(upgraded() + "      hostPID: true\n"), "--now 2029-01-01 --format json");
    assert_eq!(run.assert(1, "").places("hostNamespaces"), ["agent.yaml:16:11", "agent.yaml:18:7"]);
    assert!(run.places("hostPorts").is_empty());
}
