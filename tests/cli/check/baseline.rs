//! `--write-baseline` and `--baseline`.

use super::exemption;
use crate::sandbox::{Run, Sandbox, pod};

const OLD: &str = "    securityContext: {capabilities: {add: [NET_ADMIN]}}\n  hostPID: true\n";

fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", pod("a", OLD));
    sandbox.run("check . --level baseline --write-baseline known.json").assert(0, "");
    sandbox
}

fn check(sandbox: &Sandbox, format: &str) -> Run {
    sandbox.run(&format!("check . --level baseline --baseline known.json --format {format}"))
}

#[test]
fn a_recorded_finding_fails_no_format_wherever_it_moves() {
    let sandbox = recorded();
    sandbox.write("a.yaml", "").write("moved/b.yaml", format!("# new\n\n{}", pod("a", OLD)));
    let expected = "Checked 1 workload: 0 allowed, 1 refused (1 in the baseline). \
                    Assumed Kubernetes v1.37.\nIn the baseline: 1 capabilities, 1 hostNamespaces.\n";
    assert_eq!(check(&sandbox, "text").assert(0, "").stdout, expected);
    assert_eq!(check(&sandbox, "github").assert(0, "").stdout, "");
    assert!(!check(&sandbox, "junit").assert(0, "").stdout.contains("<failure"));
    assert_eq!(check(&sandbox, "json").assert(0, "").results()[0]["allowed"], false);
}

#[test]
fn another_workload_container_control_or_value_is_new() {
    let sandbox = recorded();
    for (manifest, new) in [
        (pod("b", OLD), 2),
        (pod("a", OLD).replace("name: a\n", "name: a\n  namespace: shop\n"), 2),
        (pod("a", OLD).replace("name: app", "name: other"), 1),
        (pod("a", OLD).replace("NET_ADMIN", "NET_ADMIN, SYS_ADMIN"), 1),
        (pod("a", OLD).replace("hostPID", "hostIPC"), 1),
        (pod("a", OLD).replace("{capabilities", "{privileged: true, capabilities"), 1),
        (format!("{0}---\n{0}", pod("a", OLD)), 2),
    ] {
        let run = check(sandbox.write("a.yaml", &manifest), "github");
        assert_eq!(run.assert(1, "").stdout.lines().count(), new, "{manifest}");
    }
}

#[test]
fn an_entry_that_is_gone_is_named() {
    let sandbox = recorded();
    sandbox.write("a.yaml", pod("a", "  hostPID: true\n"));
    let gone = "note: gone, though the baseline records it: \
                capabilities \"NET_ADMIN\" in container \"app\" of Pod default/a\n";
    assert_eq!(check(&sandbox, "json").assert(0, "").stderr, gone);
}

#[test]
fn it_does_not_outlast_an_exemption() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", pod("a", "  hostPID: true\n")).write("e.yaml", exemption(""));
    let check = |flags: &str| sandbox.run(&format!("check . --level baseline {flags}"));
    check("--now 2029-01-01 --write-baseline known.json").assert(0, "");
    check("--now 2031-01-01 --baseline known.json").assert(1, "");
}

#[test]
fn a_missing_or_damaged_baseline_is_an_error() {
    let sandbox = recorded();
    sandbox.run("check a.yaml --baseline absent").assert(2, "cannot read the baseline absent");
    sandbox.run("check a.yaml --baseline a.yaml").assert(2, "a.yaml is no baseline");
    sandbox.write(
        "known.json",
        format!("\u{feff}{}", sandbox.read("known.json").replace('\n', "\r\n")),
    );
    check(&sandbox, "text").assert(0, "");
}
