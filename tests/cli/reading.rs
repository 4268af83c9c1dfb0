//! Files as people save them, and files that are broken.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, piped, pod, utf16};

fn column(run: &Run, key: &str) -> Value {
    run.results().iter().map(|result| result[key].clone()).collect()
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let text = format!("# é\n---\n{}", pod("a", "  hostPID: yes\n"));
    let plain = piped(&text, "check");
    assert!(plain.assert(1, "").stdout.contains("11 |   hostPID: yes\n"));
    let windows = text.replace('\n', "\r\n");
    let latin1 = text.chars().map(|c| c as u8).collect();
    for bytes in
        [format!("\u{feff}{text}").into_bytes(), utf16(&windows), windows.into_bytes(), latin1]
    {
        assert_eq!(piped(bytes, "check").stdout, plain.stdout);
    }
    assert_eq!(piped(text.replace('\n', "\r"), "check").stdout, plain.stdout);
}

#[test]
fn lines_are_counted_as_an_editor_counts_them() {
    let place = |text: String| {
        let run = piped(&text, "check --level baseline");
        assert!(run.assert(1, "").stdout.contains("hostPID: yes\n"), "{text:?}: {}", run.stdout);
        piped(&text, "check --level baseline --format json").places("hostNamespaces")
    };
    let shared = pod("a", "  hostPID: yes\n");
    // kubectl ends a comment at these, which are pasted from documents and chats.
    for pasted in ['\u{85}', '\u{2028}', '\u{2029}'] {
        assert_eq!(place(format!("# é{pasted}{pasted}\n{shared}")), ["<stdin>:10:3"]);
        let hidden = shared.replace("  hostPID", &format!("# é{pasted}  hostPID"));
        assert_eq!(place(hidden), ["<stdin>:9:7"]);
    }
    assert_eq!(place(format!("# a\r# b\n---\n# c\r{shared}")), ["<stdin>:13:3"]);
}

#[test]
fn a_directory_gives_its_manifests_in_order_and_each_once() {
    let sandbox = Sandbox::new();
    let as_json =
        json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "c"}]}});
    sandbox.write("d/b/c.json", as_json.to_string()).write("d/a.YML", pod("a", ""));
    sandbox.write("d/notes.txt", "{{").write("d/.git/x.yaml", "{{");
    sandbox.write("d/values.yaml", "replicas: 2").write("d/Chart.yaml", "apiVersion: v2\nname: x");
    sandbox.write("named.txt", pod("z", ""));
    symlink(".", sandbox.path("d/loop")).unwrap();
    let run = sandbox.run("check ./d named.txt d/a.YML --level baseline --format json");
    assert_eq!(column(run.assert(0, ""), "file"), json!(["d/a.YML", "d/b/c.json", "named.txt"]));
}

#[test]
fn a_pipe_given_by_name_is_read_like_a_file() {
    let run = Sandbox::new().pipe(pod("a", ""), "check /dev/stdin --format json");
    assert_eq!(column(run.assert(1, ""), "name"), json!(["a"]));
}

#[test]
fn a_broken_input_gets_file_line_and_cause_and_the_rest_is_still_checked() {
    let bomb = (1..30).map(|n| format!("x{n}: &x{n} [*x{0}, *x{0}, *x{0}]\n", n - 1));
    let bomb = format!("x0: &x0 lol\n{}", bomb.collect::<String>());
    for (more, place, cause) in [
        ("\thostPID: true\n", "bad.yaml:9:", "invalid YAML"),
        ("    args: [a\n", "bad.yaml:9:", "invalid YAML"),
        ("    workingDir: {{ .Values.dir }}\n", "bad.yaml:9:17:", "unrendered template"),
        (
            "    {{- with .Values.x }}\n    tty: true\n    {{- end }}\n",
            "bad.yaml:9:5:",
            "unrendered template",
        ),
        ("  hostPID: \"true\"\n", "bad.yaml:9:3:", "spec.hostPID: expected true or false"),
        ("    env: [{name: A, value: 1}]\n", "bad.yaml:9:21:", "env[0].value: expected text"),
        ("    securityContext: {runAsUser: 1.5}\n", "bad.yaml:9:23:", "expected a whole number"),
        ("  os:\u{a0}{}\n  hostPID: true\n", "bad.yaml:9:6:", "no-break space"),
        ("kind: Ｐｏｄ\n", "bad.yaml:9:1:", "not ASCII"),
        ("kind: pod\n", "bad.yaml:9:1:", "did you mean Pod of v1?"),
        ("apiVersion: app/v1\nkind: Deployment\n", "bad.yaml:10:1:", "Deployment of apps/v1?"),
        ("  volumes: *nowhere\n", "bad.yaml:9:12:", "anchor"),
        (&bomb, "bad.yaml:", "aliases expand"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("bad.yaml", pod("bad", more) + "---\n" + &pod("next", ""));
        sandbox.write("good.yaml", pod("good", ""));
        let run = sandbox.run("check . --format json");
        run.assert(2, place).assert(2, cause);
        assert_eq!(run.json()["errors"].as_array().unwrap().len(), 1, "{more}");
        assert_eq!(column(&run, "name"), json!(["next", "good"]), "{more}");
    }
}

#[test]
fn a_large_file_is_passed_over_if_it_is_no_manifest_and_refused_if_it_is_one() {
    let numbers = |count| format!("[{}0]", "0,".repeat(count));
    let typed = r#""apiVersion": "v1", "kind": "ConfigMap""#;
    let past_first_limit = numbers(70_000);
    for (text, is_refused) in [
        (numbers(600_000), false),
        (format!(r#"{{"items": {past_first_limit}, "kind": "x"}}"#), false),
        (format!(r#"{{{typed}, "data": {past_first_limit}}}"#), false),
        (format!(r#"{{"data": {past_first_limit}, {typed}}}"#), true),
        (format!(r#"{{"items": [{{{typed}, "data": {}}}]}}"#, numbers(600_000)), true),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("large.json", &text).write("pod.yaml", pod("a", ""));
        let run = sandbox.run("check . --level baseline --format json");
        run.assert(if is_refused { 2 } else { 0 }, if is_refused { "too large" } else { "" });
        assert_eq!(column(&run, "name"), json!(["a"]), "{text:.40}");
    }
}

#[test]
fn another_tools_template_is_skipped_and_its_settings_are_passed_over() {
    let sandbox = Sandbox::new();
    sandbox
        .write("tasks.yaml", "tasks:\n- name: web\n  when: {{ env \"WEB\" | default \"true\" }}\n");
    sandbox
        .write("tsconfig.json", "// why\n{\"options\": {\n  /* how */\n  \"strict\": true,\n}}\n");
    sandbox.write("pod.yaml", pod("a", ""));
    for command in ["check", "scan"] {
        let run = sandbox.run(&format!("{command} . --level baseline --format json"));
        assert_eq!(run.assert(0, "").skipped("file"), ["tasks.yaml"]);
    }
}

#[test]
fn each_finding_of_a_long_list_quotes_its_own_line() {
    let item = |index| {
        let spec =
            json!({"containers": [{"name": "c", "image": "é".repeat(400)}], "hostPID": true});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("p{index}")}, "spec": spec})
    };
    let list =
        json!({"apiVersion": "v1", "items": Vec::from_iter((0..400).map(item)), "kind": "List"});
    for (text, least) in [(format!("{list:#}"), 400), (list.to_string(), 395)] {
        let run = piped(text, "check --level baseline");
        let lines = Vec::from_iter(run.assert(1, "").stdout.lines());
        let is_marked = |pair: &&[&str]| {
            let quoted = || pair[0].chars().skip(pair[1].find('^').unwrap()).collect::<String>();
            pair[1].contains('^') && quoted().starts_with("\"hostPID\"")
        };
        // A field can lie where a very long line is cut.
        assert!(lines.windows(2).filter(is_marked).count() >= least, "{:.2000}", run.stdout);
    }
}

#[test]
fn a_missing_file_does_not_stop_the_others() {
    let run = Sandbox::new().pipe(pod("a", ""), "check absent.yaml - --format json");
    assert_eq!(column(run.assert(2, "absent.yaml: No such file"), "name"), json!(["a"]));
}

#[test]
fn a_very_long_line_is_quoted_in_part() {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"a": "é".repeat(300_000)}},
                     "spec": {"hostPID": true, "containers": [{"name": "c"}]}});
    let run = piped(pod.to_string(), "check --level baseline");
    assert!(
        run.stdout.contains("<stdin>:1:300077") && run.stdout.contains(r#""hostPID":true"#),
        "{run:#?}"
    );
    assert!(run.stdout.len() < 2000);
}
