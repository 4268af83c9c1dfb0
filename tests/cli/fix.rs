//! `fix`: what it changes, what it keeps, and what it says.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, corpus, piped, pod, utf16};

const BEFORE: &str = "    securityContext: # who
      runAsUser: 1000 # not root
      capabilities: {drop: ['NET_RAW']}

  restartPolicy: \"Never\"
";

const AFTER: &str = "    securityContext: # who
      runAsUser: 1000 # not root
      capabilities: {drop: ['NET_RAW', 'ALL']}
      runAsNonRoot: true
      allowPrivilegeEscalation: false

  restartPolicy: \"Never\"
  securityContext:
    seccompProfile:
      type: RuntimeDefault
";

#[test]
fn it_prints_the_fixed_manifest_and_points_out_risks() {
    let run = piped(pod("a", BEFORE), "fix");
    run.assert(0, "<stdin>:11:22: Pod \"a\": dropCapabilities can change how the image runs");
    assert_eq!(run.stdout, pod("a", AFTER));
}

#[test]
fn line_ends_and_a_byte_order_mark_are_kept_and_utf16_becomes_utf8() {
    let windows = |body| pod("é", body).replace('\n', "\r\n");
    assert_eq!(piped(utf16(&windows(BEFORE)), "fix").bytes, windows(AFTER).as_bytes());
    let marked = |body| format!("\u{feff}{}", windows(body));
    assert_eq!(piped(marked(BEFORE), "fix").stdout, marked(AFTER));

    let latin1: Vec<u8> = pod("é", BEFORE).chars().map(|c| c as u8).collect();
    piped(latin1, "fix").assert(2, "save it as UTF-8");
}

#[test]
fn what_it_cannot_fix_is_listed_at_its_line_in_the_file_on_disk() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", pod("a", &format!("{BEFORE}  hostPID: true\n")));
    sandbox.run("fix a.yaml").assert(1, "a.yaml:14:3: not fixed [hostNamespaces]");
    sandbox.run("fix a.yaml --write").assert(1, "a.yaml:16:3: not fixed [hostNamespaces]");
}

#[test]
fn a_document_whose_edit_would_mean_something_else_is_left_alone() {
    let shared = pod("shared", "    <<: {securityContext: {runAsUser: 1000}}\n");
    let broken = "a: b: c\n";
    let run = piped(format!("{shared}---\n{}", pod("a", BEFORE)), "fix");
    run.assert(1, "<stdin>:1:1: Pod \"shared\" is left alone: an anchor, alias or merge key");
    assert_eq!(run.stdout, format!("{shared}---\n{}", pod("a", AFTER)));

    let run = piped(format!("{broken}---\n{}", pod("a", BEFORE)), "fix");
    assert_eq!(run.assert(2, "<stdin>:1:5").stdout, format!("{broken}---\n{}", pod("a", AFTER)));
}

#[test]
fn what_sops_has_signed_is_never_edited() {
    let signature = "sops: {mac: 'ENC[AES256_GCM,data:AA,type:str]'}\n";
    let signed =
        pod("a", &format!("{BEFORE}  priority: ENC[AES256_GCM,data:AA,type:int]\n{signature}"));
    let item = pod("a", BEFORE).replace('\n', "\n  ");
    let list = format!("apiVersion: v1\nkind: List\nitems:\n- {item}\n{signature}");
    let sandbox = Sandbox::new();
    for text in [&list, &signed] {
        sandbox.write("a.yaml", text).run("fix a.yaml --write").assert(1, "SOPS has signed it");
        assert_eq!(&sandbox.read("a.yaml"), text);
    }
    assert!(!sandbox.run("check a.yaml").assert(1, "").stdout.contains("fix` "));
}

#[test]
fn write_replaces_the_file_whole_and_only_when_it_must() {
    let sandbox = Sandbox::new();
    sandbox.write("real/a.yaml", pod("a", BEFORE));
    let (real, link) = (sandbox.path("real/a.yaml"), sandbox.path("link.yaml"));
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    fs::hard_link(&real, sandbox.path("old")).unwrap();

    assert_eq!(sandbox.run("fix link.yaml --write").assert(0, "changed 1 of 1").stdout, "");
    assert_eq!(sandbox.read("real/a.yaml"), pod("a", AFTER));
    assert_eq!(sandbox.read("old"), pod("a", BEFORE), "written in place");
    let written = real.metadata().unwrap();
    assert!(link.is_symlink() && written.mode() & 0o777 == 0o640);
    assert_eq!(fs::read_dir(sandbox.path("real")).unwrap().count(), 1);

    sandbox.run("fix link.yaml --write").assert(0, "changed 0 of 1");
    assert_eq!(real.metadata().unwrap().ino(), written.ino());
}

#[test]
fn write_refuses_a_pipe_and_a_read_only_file() {
    piped(pod("a", BEFORE), "fix --write").assert(2, "--write needs files");
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", pod("a", BEFORE)).write("b.yaml", pod("b", BEFORE));
    fs::set_permissions(sandbox.path("a.yaml"), Permissions::from_mode(0o444)).unwrap();
    sandbox.run("fix . --write").assert(2, "a.yaml: cannot write: the file is read-only");
    assert_eq!(
        [sandbox.read("a.yaml"), sandbox.read("b.yaml")],
        [pod("a", BEFORE), pod("b", AFTER)]
    );
}

#[test]
fn the_diff_applies_with_git() {
    let sandbox = Sandbox::new();
    let marked = |body: &str| {
        format!(
            "\u{feff}{{apiVersion: v1, kind: Pod,\r\n spec: {{containers: [{{name: a}}], nodeSelector: {{kubernetes.io/os: linux}}{body}}}}}"
        )
    };
    sandbox.write("d/a b.yaml", pod("a", BEFORE)).write("d/c.yaml", marked(""));
    let diff = sandbox.run("fix d --diff").stdout;
    let expected = sandbox.run("fix d/c.yaml").stdout;
    assert_ne!(expected, marked(""));
    assert_eq!(sandbox.read("d/a b.yaml"), pod("a", BEFORE));

    sandbox.write("fix.diff", &diff);
    let mut git = std::process::Command::new("git");
    assert!(
        git.args(["apply", "fix.diff"]).current_dir(sandbox.path("")).status().unwrap().success(),
        "{diff}"
    );
    assert_eq!([sandbox.read("d/a b.yaml"), sandbox.read("d/c.yaml")], [pod("a", AFTER), expected]);
}

#[test]
fn several_files_become_one_stream() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", pod("a", BEFORE).trim_end()).write("b.yaml", utf16(&pod("b", BEFORE)));
    sandbox.write("values.yaml", "replicas: 1");
    assert_eq!(
        sandbox.run("fix .").stdout,
        format!("---\n{}---\n{}", pod("a", AFTER), pod("b", AFTER))
    );
}

/// Each workload's verdict, without its places.
#[test]
fn json_values_in_a_row_become_documents_of_their_own() {
    let sandbox = Sandbox::new();
    let pod =
        |name| json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": name}]}});
    let [a, b, c] = ["a", "b", "c"].map(pod);
    sandbox.write("1.json", format!("{a}\n{b}\n")).write("2.json", c.to_string());
    assert_eq!(
        sandbox.run("fix . --level baseline").stdout,
        format!("---\n{a}\n---\n{b}\n---\n{c}\n")
    );
}

#[test]
fn a_removed_field_is_named() {
    let windows = "  nodeSelector: {kubernetes.io/os: windows}\n  securityContext: {fsGroup: 1}\n";
    piped(pod("a", windows), "fix --level baseline")
        .assert(0, "spec.securityContext.fsGroup is removed");
}

#[test]
fn a_diff_names_its_file_as_git_does_and_warns_of_utf16() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", utf16(&pod("a", BEFORE)));
    let run = sandbox.run(&format!("fix --diff {}", sandbox.path("a.yaml").display()));
    assert!(run.assert(0, "use --write").stdout.starts_with("--- a/a.yaml\n"), "{run:#?}");
}

fn verdicts(run: &Run) -> Vec<Value> {
    let outline = |result: &Value| {
        let findings = result["findings"].as_array().unwrap().iter();
        let mut findings: Vec<_> =
            findings.map(|it| format!("{} {}", it["control"], it["path"])).collect();
        findings.sort();
        json!([result["name"], result["allowed"], result["violation"], findings])
    };
    run.results().iter().map(outline).collect()
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn on_real_manifests_it_agrees_with_the_webhook_keeps_the_text_and_settles() {
    let files = corpus();
    let sandbox = Sandbox::new();
    sandbox.write("eager.yaml", "patches: {runAsUser: 1000, defaultOS: linux, fsGroup: always}");
    let mut changed = 0;
    for flags in ["", "--config eager.yaml"] {
        for (file, before) in &files {
            let run = |text: &str, command| sandbox.pipe(text, &format!("{command} - {flags}"));
            let fixed = run(before, "fix");
            let after = &fixed.stdout;
            assert!(!fixed.stderr.contains("left alone"), "{file}: {}", fixed.stderr);
            changed += usize::from(after != before);

            let patched = run(before, "check --patched --format json");
            assert_eq!(verdicts(&run(after, "check --format json")), verdicts(&patched), "{file}");
            assert_eq!(fixed.exit, patched.exit, "{file}");
            assert_eq!(&run(after, "fix").stdout, after, "{file}: a second run changed it");

            let comments = |text: &str| -> Vec<String> {
                text.lines().filter_map(|line| Some(line.split_once('#')?.1.to_owned())).collect()
            };
            assert_eq!(comments(after), comments(before), "{file}");
            let bare_line_feeds = |text: &str| text.replace("\r\n", "").contains('\n');
            assert_eq!(bare_line_feeds(after), bare_line_feeds(before), "{file}");
            assert_eq!(after.ends_with('\n'), before.ends_with('\n'), "{file}");
        }
    }
    assert!(changed > files.len(), "only {changed} files changed");
}
