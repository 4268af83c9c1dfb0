//! What a repository holds besides manifests, and what CI asks of the output.

mod argo;
mod boundary;
mod changed;
mod fetch;
mod flux;
mod server;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, piped, pod, utf16};

#[test]
fn ignore_files_and_exclude_leave_out_all_but_what_is_named() {
    let sandbox = Sandbox::new();
    for name in
        ["a", "k8s/b", "k8s/old/c", "k8s/old.test", "k8s/kept.test", "k8s/deep/d", "rendered/e"]
    {
        sandbox.write(&format!("{name}.yaml"), pod(name.rsplit('/').next().unwrap(), ""));
    }
    sandbox.write(".gitignore", "rendered/").write("k8s/deep/.plimsollignore", utf16("d.yaml\r\n"));
    sandbox.write(".plimsollignore", "\u{feff}old/\r\n# tests\r*.test.yaml\r\n!kept.*\r\n");
    let names = |arguments: &str| {
        let run = sandbox.run(&format!("check --level baseline --format json {arguments}"));
        let results = run.assert(0, "").results();
        results.iter().map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names("."), "a b kept.test e");
    assert_eq!(names("k8s"), "b kept.test");
    assert_eq!(names("k8s/old k8s/old.test.yaml --exclude *.test.yaml"), "c old.test");
    assert_eq!(names(". --exclude ./rendered --exclude k8s/b.yaml"), "a kept.test");
    assert_eq!(names("k8s --exclude /b.yaml"), "kept.test");
    sandbox.run("check . --exclude {a").assert(2, "--exclude");
}

#[test]
fn a_placeholder_is_an_error_only_where_a_rule_reads_it() {
    let check = |more: &str| piped(pod("a", more), "check --level baseline");
    let port = "    ports:\n    - containerPort: ${PORT:=80}\n";
    for more in [
        port,
        "    tty: $TTY\n",
        "  priority: ${PRIORITY}\n",
        "  activeDeadlineSeconds: $(LIMIT)\n",
    ] {
        check(more).assert(0, "");
        check(&format!("{more}  hostPID: true\n")).assert(1, "");
        assert!(piped(pod("a", more), "fix").stdout.contains(more));
    }
    check("  hostPID: ${SHARE}\n")
        .assert(2, "<stdin>:9:3")
        .assert(2, "\"${SHARE}\" must be filled in");
    check(&format!("{port}  hostNetwork: true\n"))
        .assert(2, "containerPort: a rule reads this field");
    check("  priority: high\n").assert(2, "expected a whole number");
}

#[test]
fn the_api_servers_admission_configuration_is_read_in_place_or_by_path() {
    let own = json!({"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration",
                     "defaults": {"enforce": "baseline"}});
    let sandbox = Sandbox::new();
    sandbox.write("pod.yaml", pod("a", "")).write("etc/psa.yaml", own.to_string());
    let check = |plugin: Value| {
        let file = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
                          "plugins": [{"name": "EventRateLimit", "path": "absent.yaml"}, plugin]});
        sandbox.write("etc/admission.yaml", file.to_string());
        sandbox.run("check pod.yaml --config etc/admission.yaml")
    };
    check(json!({"name": "PodSecurity", "configuration": own})).assert(0, "");
    check(json!({"name": "PodSecurity", "path": "psa.yaml"})).assert(0, "");
    check(json!({"name": "PodSecurity", "path": "other.yaml"}))
        .assert(2, "etc/other.yaml: No such file");
    check(json!({"name": "PodSecurity", "configuration": {"defaults": {"enforce": "strict"}}}))
        .assert(2, "plugins[1].configuration.defaults.enforce");
    check(json!({"name": "Other"})).assert(2, "no plugin here is called PodSecurity");
}

#[test]
fn a_namespace_counts_however_its_kind_is_spelt() {
    let labelled = "metadata: {name: default, labels: {plimsoll.dev/enforce: baseline}}";
    for head in ["kind: Namespace\n", "kind: \"N\\x61mespace\"\n", "kind: !!binary TmFtZXNwYWNl\n"]
    {
        piped(format!("{}---\napiVersion: v1\n{head}{labelled}", pod("a", "")), "check")
            .assert(0, "");
    }
    piped(
        format!("{}---\napiVersion: v1\nkind: NamespaceList\nitems:\n- {labelled}", pod("a", "")),
        "check",
    )
    .assert(0, "");
}

#[test]
fn exempted_findings_can_be_hidden() {
    let exemption = json!({"apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": "e"},
        "spec": {"reason": "r", "owner": "o", "match": {"namespaces": ["default"]}, "allow": [{"control": "hostNamespaces"}]}});
    let text = format!("{}---\n{exemption}", pod("a", "  hostPID: true\n"));
    for (flag, count) in [("", 1), ("--hide-exempted", 0)] {
        let run = |format| {
            piped(&text, &format!("check --level baseline --format {format} {flag}")).json()
        };
        assert_eq!(run("sarif")["runs"][0]["results"].as_array().unwrap().len(), count);
        assert_eq!(run("json")["results"][0]["findings"].as_array().unwrap().len(), count);
    }
}

#[test]
fn the_assumed_version_is_said() {
    let run =
        |format| piped(pod("a", ""), &format!("check --kube-version v1.31 --format {format}"));
    assert!(run("text").stdout.contains(" Assumed Kubernetes v1.31.\n"));
    assert_eq!(run("json").json()["kubeVersion"], "v1.31");
}

#[test]
fn junit_names_differ_and_sarif_names_standard_input_as_a_path() {
    let twins = [pod("a", ""), pod("a", "")].join("---\n");
    let junit = piped(&twins, "check --format junit").stdout;
    assert!(
        junit.contains(r#"name="Pod default/a" "#)
            && junit.contains(r#"name="Pod default/a (2)" "#)
    );
    for (flag, uri) in [("", "stdin"), ("--stdin-name out/all.yaml", "out/all.yaml")] {
        let sarif = piped(&twins, &format!("check --format sarif {flag}")).json();
        let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
        assert_eq!(location["artifactLocation"]["uri"], uri);
    }
}

#[test]
fn scan_counts_the_misspelt_fields_that_it_does_not_name() {
    let pods: Vec<_> = (0..30).map(|n| pod(&format!("p{n}"), "  hostPid: true\n")).collect();
    let run = piped(pods.join("---\n"), "scan --level baseline");
    run.assert(0, "unknown fields not named here: 10");
    assert_eq!(run.stderr.matches("hostPid is unknown").count(), 20);
}

#[test]
fn a_helmfile_is_skipped() {
    let sandbox = Sandbox::new();
    let files = ["helmfile.d/web.yaml", "helmfile.yaml", "more/helmfile.yaml.gotmpl"];
    for file in files {
        sandbox
            .write(file, "releases:\n- name: web\n  installed: {{ env \"WEB\" | default true }}");
    }
    assert_eq!(sandbox.run("check . --format json").assert(0, "").skipped("file"), files);
}
