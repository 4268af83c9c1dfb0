//! Each format of `check`, read back.

use quick_xml::events::Event;
use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, piped, pod};

/// One refused pod, one allowed with a warning, and one unreadable file.
fn check(format: &str) -> Run {
    let sandbox = Sandbox::new();
    let pods = pod("a", "  hostPID: true\n---\n") + &pod("b", "  hostpid: true\n");
    sandbox.write("my app,1.yaml", pods).write("z.yaml", "a: 1\nb: c: d\n");
    let run = sandbox.run(&format!("check . --level baseline:v1.34 --format {format}"));
    run.assert(2, "error: z.yaml:2:5: invalid YAML");
    run
}

/// The elements of a well-formed document, each with its attributes.
fn elements(xml: &str) -> Vec<(String, Value)> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut elements = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                let attributes = tag.attributes().map(Result::unwrap).map(|it| {
                    (
                        it.key.as_ref().to_owned(),
                        quick_xml::escape::unescape(&it.value).unwrap().into_owned(),
                    )
                });
                elements.push((tag.name().as_ref().to_owned(), attributes.collect()));
            }
            Event::Eof => return elements,
            _ => {}
        }
    }
}

#[test]
fn text_shows_the_line_a_caret_the_fix_and_a_summary() {
    let run =
        piped(pod("a", "    securityContext: {privileged: true}\n"), "check --level baseline");
    let expected = r#"error[privileged]: privileged (container "app" must not set securityContext.privileged=true)
 --> <stdin>:9:23
  |
9 |     securityContext: {privileged: true}
  |                       ^^^^^^^^^^^^^^^^ spec.containers[0].securityContext.privileged
  |
  = note: in Pod default/a, at baseline:latest
  = help: Remove `privileged: true`, and add only the capabilities that the program needs.

Checked 1 workload: 0 allowed, 1 refused. Assumed Kubernetes v1.37.
Violations: 1 privileged.
"#;
    assert_eq!(run.assert(1, "").stdout, expected);
}

#[test]
fn concise_has_a_line_for_each_workload_and_the_summary_counts_by_control() {
    let expected = "\
my app,1.yaml:1: refused: Pod default/a; violations: 1 hostNamespaces
my app,1.yaml:11: allowed: Pod default/b; warnings: 1 unknownField
Checked 2 workloads: 1 allowed, 1 refused. 1 unreadable input. Assumed Kubernetes v1.37.
Violations: 1 hostNamespaces.
Warnings: 1 unknownField.
";
    assert_eq!(check("concise").stdout, expected);
    let several =
        pod("a", "    securityContext: {privileged: true, capabilities: {add: [A, B]}}\n");
    let run = piped(several, "check --level baseline --format concise");
    assert!(run.stdout.ends_with("Violations: 2 capabilities, 1 privileged.\n"), "{run:#?}");
}

#[test]
fn sarif_stays_within_what_github_takes_and_drops_warnings_first() {
    let ports: Vec<_> = (1..=5).map(|port| json!({"hostPort": port})).collect();
    let mistyped = vec![json!({"hostport": 1}); 24_999];
    let pod = |ports| json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "c", "ports": ports}]}});
    let run = piped(
        format!("{:#}{:#}", pod(mistyped), pod(ports)),
        "check --level baseline --format sarif",
    );
    let log = run.assert(1, "the 4 mildest are left out").json();
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert_eq!(results.len(), 25_000);
    assert_eq!(results.iter().filter(|result| result["level"] == "error").count(), 5);
    for rule in log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap() {
        assert!(rule["fullDescription"]["text"].as_str().unwrap().len() <= 1024, "{rule}");
    }
}

#[test]
fn colour_can_be_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", pod("a", ""));
    let output = sandbox.command("check a.yaml").env("CLICOLOR_FORCE", "1").output().unwrap();
    assert!(output.stdout.starts_with(b"\x1b["));
}

#[test]
fn json_has_its_documented_keys() {
    let report = check("json").json();
    let finding = &report["results"][0]["findings"][0];
    let expected = json!({
        "file": "my app,1.yaml", "line": 1, "kind": "Pod", "namespace": "default", "name": "a",
        "policy": "baseline:v1.34", "allowed": false, "violation": "host namespaces (hostPID=true)",
        "findings": [{
            "control": "hostNamespaces", "severity": "error", "message": "host namespaces (hostPID=true)",
            "path": "spec.hostPID", "file": "my app,1.yaml", "line": 9, "column": 3, "exemption": null,
            "help": finding["help"].as_str().unwrap(), "fixable": false, "notes": [],
        }],
    });
    assert_eq!(report["results"][0], expected);
    assert_eq!(report["results"][1]["line"], 11);
    assert_eq!(
        json!([report["errors"][0]["file"], report["errors"][0]["line"]]),
        json!(["z.yaml", 2])
    );
}

#[test]
fn sarif_results_name_a_declared_rule_and_a_place() {
    let log = check("sarif").json();
    assert_eq!(log["version"], "2.1.0");
    let run = &log["runs"][0];
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let results = run["results"].as_array().unwrap();
    assert!(results.iter().all(|result| rules.iter().any(|rule| rule["id"] == result["ruleId"])));
    assert_eq!(results.iter().map(|it| &it["level"]).collect::<Vec<_>>(), ["error", "warning"]);
    let place = json!({"artifactLocation": {"uri": "my%20app%2C1.yaml"}, "region": {"startLine": 9, "startColumn": 3, "endColumn": 16}});
    assert_eq!(results[0]["locations"][0]["physicalLocation"], place);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn junit_has_a_case_for_each_workload_and_unreadable_input() {
    let elements = elements(&check("junit").stdout);
    let names: Vec<_> = elements.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(
        names.join(" "),
        "testsuites testsuite testcase failure testcase system-out testcase error"
    );
    assert_eq!(
        elements[1].1,
        json!({"name": "plimsoll", "tests": "3", "failures": "1", "errors": "1", "skipped": "0"})
    );
    assert_eq!(elements[3].1["message"], "host namespaces (hostPID=true)");
}

#[test]
fn github_gets_one_command_a_line() {
    let run = check("github");
    let commands: Vec<_> =
        run.stdout.lines().map(|line| line.split("::").nth(1).unwrap()).collect();
    let expected = [
        "error file=my app%2C1.yaml,line=9,col=3,endColumn=16,title=hostNamespaces",
        "warning file=my app%2C1.yaml,line=19,col=3,endColumn=16,title=unknownField",
        "error file=z.yaml,line=2,col=5,title=Unreadable input",
    ];
    assert_eq!(commands, expected);
}

#[test]
fn hostile_text_stays_text_everywhere() {
    let name = r#""\e[2J\n::error::x%0A\r</testcase>]]>&\"\u009b\u202e\0[a](b)""#;
    let manifest = pod(name, "    securityContext: {privileged: true} # \u{202e}\n")
        .replace("name: app", &format!("name: {name}"));
    let sandbox = Sandbox::new();
    sandbox.write("\x1b[2J\n::error::.yaml", &manifest);
    sandbox.write("\x1b[2J\n::error::.yml", pod(name, &format!("  hostPID: {name}\n")));
    let obeyed = |c: char| c != '\n' && c.is_control() || c == '\u{202e}';

    for command in [
        "check",
        "check --format concise",
        "check --format github",
        "check --format junit",
        "check --format sarif",
        "fix --write",
    ] {
        let run = sandbox.run(&format!("{command} . --level baseline"));
        let both = run.assert(2, r"\u{1b}[2J\n::error::.yml:9:3").stdout.clone() + &run.stderr;
        assert!(both.contains("privileged") && !both.contains(obeyed), "{command}: {both:?}");
        assert!(!both.contains("\n::error::"), "{command}: {both}");
    }
    let junit = elements(&sandbox.run("check . --level baseline --format junit").stdout);
    assert_eq!(junit.len(), 6);
    assert!(junit[2].1["name"].as_str().unwrap().contains("</testcase>]]>&\""));
    assert!(sandbox.run("check . --format github").stdout.contains("%0A::error::x%250A%0D"));
    assert_eq!(
        sandbox.run("check . --format json").results()[0]["name"],
        "\x1b[2J\n::error::x%0A\r</testcase>]]>&\"\u{9b}\u{202e}\0[a](b)"
    );
}
