//! Helm charts, rendered by the real `helm`.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::json;

use crate::sandbox::{ROOT, Sandbox, pod};

const TEMPLATE: &str = r#"{{- /* Two workloads
in one file. */ -}}
{{- range $name := list "first" "second" }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "labels" $ | nindent 4 }}
spec:
  {{- if $.Values.hostNetwork }}
  hostNetwork: true
  {{- end }}
  securityContext: {runAsUser: 1000}
  containers:
    - name: {{ $.Chart.Name }}
      image: "{{ $.Values.image }}:{{ $.Chart.Version }}"
      securityContext:
        {{- toYaml $.Values.security | nindent 8 }}
    - name: proxy
      image: proxy
      ports:
        - containerPort: 8080
          hostPort: {{ $.Values.port }}
{{- end }}
"#;

fn chart(sandbox: &Sandbox, folder: &str, name: &str) {
    let file = |path: &str, text: &str| sandbox.write(&format!("{folder}/{path}"), text);
    file("Chart.yaml", &format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"));
    file("values.yaml", "image: app\nhostNetwork: false\nport: 0\nsecurity: {}\n");
    file("templates/_helpers.tpl", r#"{{ define "labels" }}app: x{{ end }}"#);
    file("templates/pods.yaml", TEMPLATE);
    file("files/settings.yaml", "apiVersion: {{ .Values.image }}\n  kind: [");
}

#[test]
fn a_chart_is_rendered_with_the_values_given_and_findings_point_into_its_template() {
    for helm in ["helm", "helm3"] {
        let sandbox = Sandbox::with_programs(&[helm]);
        chart(&sandbox, "app", "other-name");
        sandbox
            .write("a,b.yaml", "hostNetwork: true\nport: 1")
            .write("c.yaml", "port: 8080\nsecurity: {privileged: true}");
        let run = sandbox.run("check . --level baseline -n shop --format json");
        let expected = |name| json!(["app/templates/pods.yaml", 5, "app/Chart.yaml", name]);
        let seen = run.assert(0, "").columns(&["file", "line", "root", "name"]);
        assert_eq!(seen, json!(["release-name-first", "release-name-second"].map(expected)));
        assert_eq!(run.results()[0]["namespace"], "shop");

        let run = sandbox
            .run("check app --level baseline --values a,b.yaml --values c.yaml --format json");
        run.assert(1, "");
        for (control, place) in
            [("hostNamespaces", "12:3"), ("privileged", "18:7"), ("hostPorts", "24:11")]
        {
            assert_eq!(
                run.places(control),
                [&*format!("app/templates/pods.yaml:{place}"); 2],
                "{helm}"
            );
        }
    }
}

#[test]
fn a_subchart_is_rendered_once_and_a_template_can_be_named_or_excluded() {
    let sandbox = Sandbox::with_programs(&["helm"]);
    chart(&sandbox, "app", "app");
    chart(&sandbox, "app/charts/cache", "cache");
    sandbox.write("app/templates/tests/probe.yaml", pod("probe", ""));
    sandbox.write("app/examples/plain.yaml", pod("example", ""));
    sandbox
        .write("common/Chart.yaml", "apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library");
    sandbox.write("common/templates/_pod.yaml", "{{ define \"pod\" }}kind: Pod{{ end }}");
    let files = |arguments: &str| {
        let run = sandbox.run(&format!("check --level baseline --format json {arguments}"));
        let files = run.assert(0, "").results().into_iter();
        let mut files: Vec<_> = files.map(|it| it["file"].as_str().unwrap().to_owned()).collect();
        files.sort();
        files
    };
    let [cache, example, own, probe] = [
        "app/charts/cache/templates/pods.yaml",
        "app/examples/plain.yaml",
        "app/templates/pods.yaml",
        "app/templates/tests/probe.yaml",
    ];
    assert_eq!(files("."), [cache, cache, example, own, own, probe]);
    assert_eq!(files(". --exclude tests --exclude app/charts"), [example, own, own]);
    assert_eq!(files(probe), [probe]);
    assert_eq!(files("app/charts/cache"), [cache, cache]);
}

#[test]
fn a_chart_that_cannot_be_rendered_is_one_error_and_without_helm_it_is_skipped() {
    let sandbox = Sandbox::with_programs(&["helm"]);
    chart(&sandbox, "good", "good");
    chart(&sandbox, "needy", "needy");
    sandbox.write("needy/templates/x.yaml", r#"{{ required "a token is needed" .Values.token }}"#);
    let run = sandbox.run("check . --level baseline --format json");
    run.assert(2, "needy/Chart.yaml: helm cannot build it").assert(2, "a token is needed");
    assert_eq!((run.stderr.lines().count(), run.results().len()), (1, 2));
    sandbox.run("check good --values absent.yaml").assert(2, "absent.yaml: No such file");

    let run = sandbox.using(&[]).run("check . --format json");
    assert_eq!(run.assert(0, "").skipped("name"), ["good", "needy"]);
}

#[test]
fn a_schema_is_not_fetched() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let sandbox = Sandbox::with_programs(&["helm"]);
    chart(&sandbox, "app", "app");
    let schema = json!({"$ref": format!("http://{}/schema.json", listener.local_addr().unwrap())});
    sandbox.write("app/values.schema.json", schema.to_string());
    assert_eq!(
        sandbox.run("check . --level baseline --format json").assert(0, "").results().len(),
        2
    );
    assert_eq!(listener.accept().map(drop).map_err(|it| it.kind()), Err(ErrorKind::WouldBlock));
}

#[test]
fn fix_never_edits_a_template_even_one_that_is_plain_yaml() {
    let plain = pod("plain", "");
    let sandbox = Sandbox::with_programs(&["helm"]);
    chart(&sandbox, "app", "app");
    sandbox.write("app/templates/plain.yaml", &plain);
    for paths in [".", "app/templates", "app/templates/plain.yaml"] {
        sandbox
            .run(&format!("fix --write {paths}"))
            .assert(1, "a chart's template is never edited");
    }
    assert!(!sandbox.run("check .").stdout.contains("fix`"));
    let sandbox = sandbox.using(&[]);
    sandbox.run("fix --write .").assert(0, "helm is not on the PATH");
    assert_eq!(
        [sandbox.read("app/templates/plain.yaml"), sandbox.read("app/templates/pods.yaml")],
        [&plain, TEMPLATE]
    );
}

#[test]
fn plimsolls_own_chart_and_kustomization_are_restricted() {
    let sandbox = Sandbox::with_programs(&["helm", "kustomize"]);
    let run = sandbox
        .run(&format!("check {ROOT}/charts {ROOT}/deploy -n plimsoll --strict --format json"));
    let deployments =
        run.assert(0, "").results().into_iter().filter(|it| it["kind"] == "Deployment");
    let files: Vec<_> = deployments.map(|it| it["file"].clone()).collect();
    assert_eq!(
        files,
        [
            format!("{ROOT}/deploy/server/plimsoll.yaml"),
            format!("{ROOT}/charts/plimsoll/templates/deployment.yaml")
        ]
    );
}

#[test]
fn a_finding_points_into_the_branch_that_was_taken() {
    let sandbox = Sandbox::with_programs(&["helm"]);
    chart(&sandbox, "app", "app");
    let volumes = "  volumes:\n  {{- if .Values.secret }}\n  - name: v\n    secret: {secretName: s}\n  {{- else }}\n  - name: v\n    hostPath: {path: /etc}\n  {{- end }}\n";
    let head = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers: [{name: c, image: c}]\n";
    sandbox.write("app/templates/pods.yaml", format!("{head}{volumes}"));
    let run = sandbox.run("check app --level baseline --format json");
    assert_eq!(run.places("hostPathVolumes"), ["app/templates/pods.yaml:12:5"]);
}

const PRIVILEGED: &str = "    securityContext: {privileged: true}\n";

fn bare_chart(helm: &str, more: &str) -> Sandbox {
    let sandbox = Sandbox::with_programs(&[helm]);
    sandbox.write("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: 1.0.0\n{more}"));
    sandbox
}

fn when(condition: &str, text: &str) -> String {
    format!("{{{{ if {condition} }}}}\n{text}{{{{ end }}}}\n")
}

#[test]
fn what_only_an_upgrade_an_api_or_the_crds_folder_gives_is_judged_once() {
    for helm in ["helm", "helm3"] {
        let sandbox = bare_chart(helm, "");
        let has = |api: &str| format!(".Capabilities.APIVersions.Has {api:?}");
        for (name, condition) in [
            ("upgrade", ".Release.IsUpgrade".to_owned()),
            ("install", ".Release.IsInstall".to_owned()),
            ("kind", has("apps/v1/DaemonSet")),
            ("old", has("policy/v1beta1/PodSecurityPolicy")),
            ("given", has("example.com/v1")),
        ] {
            sandbox.write(
                &format!("app/templates/{name}.yaml"),
                when(&condition, &pod(name, PRIVILEGED)),
            );
        }
        sandbox.write("app/crds/all.yaml", pod("crd", PRIVILEGED));
        sandbox.write(
            "app/templates/worse.yaml",
            pod("worse", &when(".Release.IsUpgrade", PRIVILEGED)),
        );
        sandbox
            .write("app/templates/random.yaml", pod("random", "    args: [x{{ randAlpha 9 }}]\n"));
        let names = |flags: &str| {
            let run = sandbox.run(&format!("check . --level baseline --format json {flags}"));
            let results = run.assert(1, "").results();
            assert!(results.iter().all(|it| it["allowed"] == (it["name"] == "random")), "{run:#?}");
            let mut names: Vec<_> = results.iter().map(|it| it["name"].as_str().unwrap()).collect();
            names.sort_unstable();
            names.join(" ")
        };
        assert_eq!(names(""), "crd install kind random upgrade worse");
        assert_eq!(
            names("--kube-version v1.24 --api-versions a/v1,example.com/v1"),
            "crd given install kind old random upgrade worse"
        );
    }
}

#[test]
fn a_chart_that_refuses_an_upgrade_is_still_judged_as_an_install() {
    let sandbox = bare_chart("helm", "");
    let refusal = when(".Release.IsUpgrade", "{{ fail \"give the old password\" }}");
    sandbox.write("app/templates/pod.yaml", pod("web", &refusal));
    let run = sandbox.run("check . --level baseline --format json");
    assert_eq!(run.assert(0, "").columns(&["name"]), json!([["web"]]));
    assert!(run.skipped("reason")[0].contains("give the old password"));
}

#[test]
fn a_missing_dependency_is_named_and_one_in_the_repository_is_used() {
    for helm in ["helm", "helm3"] {
        let dependencies = "dependencies:
- {name: db, version: 1.0.0, repository: 'https://charts.example.invalid'}
- {name: agent, version: 1.0.0, repository: 'file://../shared/.agent', alias: edge}";
        let sandbox = bare_chart(helm, dependencies);
        sandbox.write("app/templates/pod.yaml", pod("own", PRIVILEGED));
        sandbox.write("shared/.agent/Chart.yaml", "apiVersion: v2\nname: agent\nversion: 1.0.0");
        sandbox.write("shared/.agent/templates/pod.yaml", pod("{{ .Chart.Name }}", PRIVILEGED));
        let run = sandbox.run("check . --level baseline --format json");
        assert_eq!(run.assert(1, "").columns(&["name"]), json!([["edge"], ["own"]]));
        let places = ["shared/.agent/templates/pod.yaml:9:23", "app/templates/pod.yaml:9:23"];
        assert_eq!(run.places("privileged"), places);
        assert!(run.skipped("reason")[0].contains("lacks the dependency db"), "{run:#?}");
        assert!(!sandbox.path("app/charts").exists());
    }
}

#[test]
fn a_package_can_be_named_and_a_subchart_is_found_by_its_name() {
    let sandbox = bare_chart("helm", "");
    sandbox.write("app/charts/folder/Chart.yaml", "apiVersion: v2\nname: inner\nversion: 1.0.0");
    sandbox.write("app/charts/folder/templates/pod.yaml", pod("{{ .Release.Name }}", PRIVILEGED));
    let judged = |path: &str| {
        let run = sandbox
            .run(&format!("check {path} --level baseline --release-name shop --format json"));
        run.assert(1, "").columns(&["file", "name"])
    };
    assert_eq!(judged("app"), json!([["app/charts/folder/templates/pod.yaml", "shop"]]));
    sandbox.execute("helm package app");
    assert_eq!(judged("app-1.0.0.tgz"), json!([["app-1.0.0.tgz", "shop"]]));
    sandbox.write("top/Chart.yaml", "apiVersion: v2\nname: top\nversion: 1.0.0");
    sandbox.execute("helm package app --destination top/charts");
    assert_eq!(judged("top"), json!([["top/charts/app-1.0.0.tgz", "shop"]]));
}

#[test]
fn a_finding_keeps_its_line_whatever_actions_come_before_it() {
    let sandbox = bare_chart("helm", "");
    let annotations = [
        "script: |\n      {{- if .Chart }}\n      echo\n      {{- end }}",
        "class: {{ if not .Chart }}\"\"{{ else }}{{ .Chart.Name }}{{ end }}",
        "{{ if .Chart }}role: {{ .Chart.Name }}{{ end }}",
        "{{ printf \"%s:\" .Chart.Name }} text",
        "list: {{ \"'\" }}a: b'",
    ];
    let mut expected = Vec::new();
    for (index, annotation) in annotations.iter().enumerate() {
        let name = format!("p{index}\n  annotations:\n    {annotation}\n    other: b");
        let (file, text) = (format!("app/templates/{index}.yaml"), pod(&name, "  hostPID: true\n"));
        expected.push(format!("{file}:{}:3", text.lines().count()));
        sandbox.write(&file, text);
    }
    let run = sandbox.run("check . --level baseline --format json");
    assert_eq!(run.assert(1, "").places("hostNamespaces"), expected);
}

#[test]
fn a_made_up_release_name_enters_no_exemption_in_silence() {
    let sandbox = bare_chart("helm", "");
    let more = "  hostNetwork: true\n  serviceAccountName: {{ .Release.Name }}-agent\n";
    sandbox.write("app/templates/pod.yaml", pod("agent", more));
    let recommend =
        |flags| sandbox.run(&format!("recommend . --level baseline --reason r --owner o {flags}"));
    recommend("").assert(0, "give --release-name");
    let named = recommend("--release-name mon");
    assert!(named.stdout.contains("mon-agent") && !named.stderr.contains("release"), "{named:#?}");
}
