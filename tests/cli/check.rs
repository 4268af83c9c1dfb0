//! What `check` judges, at which level, and with which exemptions.

use serde_json::json;

use crate::sandbox::{Sandbox, piped, pod};

fn namespace(name: &str, labels: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n  labels: {{{labels}}}\n"
    )
}

fn exemption(allow: &str) -> String {
    format!(
        "apiVersion: plimsoll.dev/v1
kind: PodSecurityExemption
metadata: {{name: agent}}
spec:
  reason: Reads the node's processes.
  owner: sre
  expires: 2030-01-01T00:00:00Z
  match: {{namespaces: [default]}}
  allow:
  - {{control: hostNamespaces, values: [hostPID]}}
{allow}"
    )
}

#[test]
fn the_level_comes_from_the_flag_then_the_labels_then_the_configuration() {
    let sandbox = Sandbox::new();
    sandbox.write("config.yaml", "defaults: {enforce: baseline, enforce-version: v1.20}");
    let labelled = namespace("shop", "plimsoll.dev/enforce: baseline");
    let upstream = namespace("default", "pod-security.kubernetes.io/enforce: privileged");
    for (after, flags, policy, exit) in [
        ("", "", "restricted:latest", 1),
        ("", "--config config.yaml", "baseline:v1.20", 0),
        (&labelled, "", "restricted:latest", 1),
        (&labelled, "-n shop --config config.yaml", "baseline:v1.20", 0),
        (&labelled, "--namespace shop", "baseline:latest", 0),
        (&labelled, "--namespace shop --level restricted:v1.30", "restricted:v1.30", 1),
        (&upstream, "", "privileged:latest", 0),
    ] {
        let run = sandbox.pipe(pod("a", after), &format!("check - --format json {flags}"));
        assert_eq!(run.assert(exit, "").results()[0]["policy"], policy, "{flags}");
    }
}

#[test]
fn latest_means_the_clusters_version() {
    let probing = pod("a", "    livenessProbe: {tcpSocket: {host: example.com, port: 80}}\n");
    piped(&probing, "check --level baseline").assert(1, "");
    piped(&probing, "check --level baseline --kube-version v1.33").assert(0, "");
}

#[test]
fn patched_judges_what_a_managed_namespace_would_admit() {
    let manifest = pod("a", "  securityContext: {runAsUser: 1000}\n");
    let run = piped(&manifest, "check --format json");
    let findings = run.assert(1, "").results()[0]["findings"].as_array().unwrap().clone();
    assert!(
        findings.len() == 4 && findings.iter().all(|it| it["fixable"] == true),
        "{findings:#?}"
    );
    piped(&manifest, "check --patched").assert(0, "");
    piped(pod("root", ""), "check --patched").assert(1, "");
}

#[test]
fn a_declined_patch_is_a_note_that_says_why() {
    let run = piped(pod("a", ""), "check --patched");
    let note = "= note: not patched: container \"app\" names no UID";
    assert!(run.assert(1, "").stdout.contains(note), "{run:#?}");
}

#[test]
fn an_exemption_in_a_later_file_excuses_until_it_expires() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", pod("a", "  hostPID: true\n")).write("z/b.yml", exemption(""));
    let check = |now| sandbox.run(&format!("check . --level baseline --format json --now {now}"));

    let result = &check("2029-12-31T23:59:59Z").assert(0, "").results()[0];
    assert_eq!(result["violation"], json!(null));
    assert_eq!(result["findings"][0]["exemption"], "agent");

    let finding = &check("2030-01-02").assert(1, "").results()[0]["findings"][0];
    assert_eq!(finding["exemption"], json!(null));
    assert!(finding["notes"][0].as_str().unwrap().contains("expired"), "{finding}");
}

#[test]
fn an_unreadable_exemption_grants_nothing_and_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", pod("a", "  hostPID: true\n"));
    sandbox.write("b.yaml", exemption("  - control: priviledged\n"));
    let run = sandbox.run("check . --level baseline --format json --now 2029-01-01");
    run.assert(2, "b.yaml:11:5: PodSecurityExemption \"agent\": spec.allow[1].control");
    assert_eq!(run.results()[0]["allowed"], false);
}

#[test]
fn a_bad_label_or_configuration_is_reported_at_its_line() {
    let manifest = pod("a", &namespace("default", "plimsoll.dev/enforce: Baseline"));
    piped(manifest, "check")
        .assert(2, "<stdin>:14:12: Namespace \"default\": metadata.labels[plimsoll.dev/enforce]");

    let sandbox = Sandbox::new();
    sandbox.write("config.yaml", "manage: all\npatches:\n  fsGroup: sometimes\n");
    sandbox
        .pipe(pod("a", ""), "check - --config config.yaml")
        .assert(2, "config.yaml:3:3: patches.fsGroup");
}

#[test]
fn a_mistyped_security_field_is_a_warning_and_has_no_effect() {
    let run = piped(
        pod("a", "    securityContext:\n      Privileged: true\n"),
        "check --level baseline --format json",
    );
    let finding = &run.assert(0, "").results()[0]["findings"][0];
    assert_eq!(
        json!([finding["control"], finding["severity"], finding["line"]]),
        json!(["unknownField", "warning", 10])
    );
    assert!(finding["message"].as_str().unwrap().contains("did you mean `privileged`?"));

    piped(pod("a", "").replace("containers", "Containers"), "check")
        .assert(2, "did you mean `containers`?");
}

#[test]
fn finding_no_workload_is_said_aloud() {
    for manifest in
        ["", "# nothing\n---\n", "apiVersion: batch.example.com/v1\nkind: Job\nspec: {x: 1}\n"]
    {
        for command in ["check", "check --format json", "fix"] {
            piped(manifest, command).assert(0, "no workloads found");
        }
    }
}

#[test]
fn a_namespace_given_twice_has_the_labels_of_both() {
    let (labelled, bare) =
        (namespace("default", "plimsoll.dev/enforce: baseline"), namespace("default", ""));
    for namespaces in [format!("{labelled}{bare}"), format!("{bare}{labelled}")] {
        piped(pod("a", "") + &namespaces, "check").assert(0, "");
    }
}

#[test]
fn a_charts_values_may_have_a_kind() {
    piped("kind: Deployment\nreplicaCount: 1\n", "check").assert(0, "no workloads found");
}

#[test]
fn no_patch_hides_a_field_for_which_the_template_is_refused() {
    let deployment = "apiVersion: apps/v1\nkind: Deployment\nspec:\n  template:\n    spec:
      os: {name: windows}
      nodeSelector: {kubernetes.io/os: windows}
      containers: [{name: a, securityContext: {readOnlyRootFilesystem: true}}]";
    let finding = &piped(deployment, "check --patched --level baseline --format json").results()[0]
        ["findings"][0];
    assert_eq!(
        (&finding["control"], &finding["fixable"]),
        (&json!("linuxFieldsOnWindows"), &json!(true))
    );
    assert!(finding["message"].as_str().unwrap().contains("the API server refuses"), "{finding}");
}

#[test]
fn a_windows_pod_is_advised_no_linux_field() {
    let windows = pod("a", "  nodeSelector: {kubernetes.io/os: windows}\n");
    let results = piped(windows, "check --format json").results();
    let findings = results[0]["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 4);
    for help in findings.iter().map(|it| it["help"].as_str().unwrap()) {
        assert!(help.contains("spec.os.name") || help.contains("runAsUserName"), "{help}");
    }
}
