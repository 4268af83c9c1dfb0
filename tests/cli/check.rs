//! What `check` judges, at which level, and with which exemptions.

mod baseline;
mod causes;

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
fn patches_apply_where_the_namespace_is_given_and_managed() {
    let managed = "plimsoll.dev/enforce: restricted";
    for (name, labels, flags, exit) in [
        ("default", managed, "", 0),
        ("default", managed, "--level restricted:v1.30", 0),
        ("default", managed, "--as-written", 1),
        ("default", managed, "--as-written --patched", 2),
        ("other", managed, "", 1),
        ("default", "plimsoll.dev/enforce: restricted, plimsoll.dev/patch: 'false'", "", 1),
        ("default", "pod-security.kubernetes.io/enforce: restricted", "", 1),
        ("default", "", "--level restricted", 1),
    ] {
        let manifest =
            pod("a", "  securityContext: {runAsUser: 1000}\n") + &namespace(name, labels);
        piped(manifest, &format!("check {flags}")).assert(exit, "");
    }
}

#[test]
fn a_verdict_that_rests_on_the_assumed_version_says_so() {
    let sandboxed = pod("a", "    securityContext: {procMount: Unmasked}\n  hostUsers: false\n");
    let probing = pod("a", "    livenessProbe: {tcpSocket: {host: example.com, port: 80}}\n");
    let assumed = "Kubernetes v1.37 is assumed, as no --kube-version is given";
    let findings = |manifest: &str, flags: &str, exit| {
        let run = piped(manifest, &format!("check --format json --level {flags}"));
        run.assert(exit, "").results()[0]["findings"].clone()
    };
    let warning = &findings(&sandboxed, "baseline", 0)[0];
    assert_eq!(warning["control"], "assumedVersion");
    assert_eq!(warning["message"], format!("{assumed}; v1.34 would refuse the pod for procMount"));
    let note = format!("{assumed}; v1.33 would allow the pod");
    assert_eq!(findings(&probing, "baseline", 1)[0]["notes"], json!([note]));

    assert_eq!(findings(&sandboxed, "baseline --kube-version v1.37", 0), json!([]));
    assert_eq!(findings(&probing, "baseline:v1.30", 0), json!([]));
    assert!(!findings(&probing, "restricted", 1).to_string().contains(assumed));
}

#[test]
fn a_key_that_is_given_twice_is_a_warning_and_the_last_counts() {
    let twice = "    securityContext: {privileged: true}\n    securityContext: {}\n";
    let run = piped(pod("a", twice), "check --level baseline --format json");
    assert_eq!(run.assert(0, "").places("duplicateKey"), ["<stdin>:10:5"]);
    let finding = &run.results()[0]["findings"][0];
    assert_eq!(finding["path"], "spec.containers[0].securityContext");
    assert!(finding["message"].as_str().unwrap().contains("the one at line 9 is lost"));

    let overridden = "    <<: {tty: true}\n    tty: false\n";
    let run = piped(pod("a", overridden), "check --level baseline --format json");
    assert_eq!(run.results()[0]["findings"], json!([]));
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
fn hardened_is_shown_in_every_format_and_fix_patches_none_of_its_controls() {
    let manifest = pod("a", "  securityContext: {runAsUser: 1000}\n");
    let fixed = piped(&manifest, "fix --level hardened");
    assert_eq!(fixed.stdout, piped(&manifest, "fix --level restricted").assert(0, "").stdout);
    for control in ["readOnlyRootFilesystem", "rootGroup", "defaultAccountToken"] {
        fixed.assert(1, &format!("not fixed [{control}]"));
    }
    for format in ["text", "concise", "json", "sarif", "junit", "github"] {
        let run = piped(&fixed.stdout, &format!("check --level hardened --format {format}"));
        let shown = &run.assert(1, "").stdout;
        assert!(shown.contains("rootGroup") && !shown.contains("fix` can"), "{run:#?}");
    }
    let windows = pod("a", "  nodeSelector: {kubernetes.io/os: windows}\n");
    let results = piped(windows, "check --level hardened --format json").results();
    for finding in results[0]["findings"].as_array().unwrap() {
        let advises_os = finding["help"].as_str().unwrap().contains("spec.os.name");
        let is_for_windows_too = ["runAsNonRoot", "defaultAccountToken"].map(|name| json!(name));
        assert_eq!(advises_os, !is_for_windows_too.contains(&finding["control"]), "{finding}");
    }
}

#[test]
fn a_privileged_container_is_not_advised_what_the_api_server_would_refuse() {
    let usual = "help: Set `securityContext.allowPrivilegeEscalation: false`";
    for (security, is_advised) in [("{}", true), ("{privileged: true}", false)] {
        let run = piped(pod("a", &format!("    securityContext: {security}\n")), "check");
        assert_eq!(run.assert(1, "").stdout.contains(usual), is_advised, "{run:#?}");
    }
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
