//! Flux's Kustomizations and HelmReleases.

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, pod};

pub fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> String {
    let metadata = json!({"name": name, "namespace": "flux-system"});
    let object =
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    format!("---\n{}", serde_saphyr::to_string(&object).unwrap())
}

pub fn source(kind: &str, name: &str, spec: Value) -> String {
    object("source.toolkit.fluxcd.io/v1", kind, name, spec)
}

pub fn kustomization(name: &str, mut spec: Value) -> String {
    if spec["sourceRef"].is_null() {
        spec["sourceRef"] = json!({"kind": "GitRepository", "name": "flux-system"});
    }
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec)
}

/// Of the chart that [`with_chart`] writes, unless `spec` names another.
pub fn release(name: &str, mut spec: Value) -> String {
    if spec["chart"].is_null() && spec["chartRef"].is_null() {
        let source = json!({"kind": "GitRepository", "name": "flux-system"});
        spec["chart"] = json!({"spec": {"chart": "./charts/app", "sourceRef": source}});
    }
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec)
}

/// Its pod is named after the release and the value `tag`, and `hostPID` is at line 9.
pub fn with_chart(sandbox: &Sandbox, folder: &str) {
    let name = "{{ .Release.Name }}.{{ .Values.tag }}";
    sandbox.write(&format!("{folder}/Chart.yaml"), "apiVersion: v2\nname: app\nversion: 1.0.0");
    sandbox.write(&format!("{folder}/values.yaml"), "tag: default\nhostPID: false");
    let template = pod(name, "  hostPID: {{ .Values.hostPID | default false }}\n");
    sandbox.write(&format!("{folder}/templates/pod.yaml"), template);
}

pub fn namespace(name: &str, level: &str) -> String {
    let metadata = json!({"name": name, "labels": {"plimsoll.dev/enforce": level}});
    format!("---\n{}\n", json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
}

/// `NAMESPACE/NAME` of each workload, sorted, with `!` after one that is refused.
pub fn verdicts(run: &Run) -> Vec<String> {
    let verdict = |it: Value| {
        let mark = if it["allowed"] == true { "" } else { "!" };
        format!("{}/{}{mark}", it["namespace"].as_str().unwrap(), it["name"].as_str().unwrap())
    };
    let mut verdicts: Vec<_> = run.results().into_iter().map(verdict).collect();
    verdicts.sort();
    verdicts
}

pub fn config_map(name: &str, data: Value) -> String {
    let metadata = json!({"name": name, "namespace": "flux-system"});
    let object =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    format!("---\n{object}\n")
}

const CHECK: &str = "check . --level baseline --format json";
const HOST_PID: &str = "- op: add\n  path: /spec/hostPID\n  value: true\n";

#[test]
fn a_folder_is_judged_as_it_is_deployed_and_not_also_bare() {
    for program in ["kustomize", "kubectl"] {
        let sandbox = Sandbox::with_programs(&[program]);
        sandbox.write(
            "app/kustomization.yaml",
            "resources: [web.yaml]\nnamespace: own\nnamePrefix: own-",
        );
        sandbox.write("app/web.yaml", pod("web", ""));
        let patches = json!([{"target": {"kind": "Pod", "name": "web"}, "patch": HOST_PID}]);
        let spec = json!({"path": "./app", "targetNamespace": "shop", "namePrefix": "a-", "patches": patches});
        let text = kustomization("a", spec) + &kustomization("b", json!({"path": "app"}));
        sandbox.write("sync.yaml", &text);
        let run = sandbox.run(&format!("{CHECK} --strict"));
        assert_eq!(verdicts(run.assert(1, "")), ["own/own-web", "shop/a-web!"]);
        assert_eq!(run.results()[0]["root"], "sync.yaml (Kustomization flux-system/a)");
        let line = text.lines().position(|line| line.ends_with("value: true")).unwrap() + 1;
        assert!(
            run.places("hostNamespaces")[0].starts_with(&format!("sync.yaml:{line}:")),
            "{run:#?}"
        );
    }
}

#[test]
fn a_folder_with_no_kustomization_gives_all_that_flux_would_list() {
    let sandbox = Sandbox::with_programs(&["kustomize"]);
    for name in ["a", "deep/b", ".hidden/c", "ignored/d", "base/e", "base/unlisted"] {
        sandbox.write(&format!("apps/{name}.yaml"), pod(name.rsplit('/').next().unwrap(), ""));
    }
    sandbox.write("apps/base/kustomization.yaml", "resources: [e.yaml]");
    sandbox.write(".sourceignore", "ignored/").write("apps/notes.yaml", "owner: shop");
    sandbox.write(
        "sync.yaml",
        kustomization("apps", json!({"path": "./apps", "targetNamespace": "shop"})),
    );
    assert_eq!(
        verdicts(sandbox.run(CHECK).assert(0, "")),
        ["default/d", "default/unlisted", "shop/a", "shop/b", "shop/c", "shop/e"]
    );
    assert_eq!(verdicts(&sandbox.run(&format!("{CHECK} --exclude apps"))), [""; 0]);
}

/// Each cluster deploys itself, labels one Namespace its own way, and has its own variables.
#[test]
fn each_cluster_of_a_bootstrapped_repository_gets_its_own_verdicts() {
    let sandbox = Sandbox::with_programs(&["kustomize", "helm"]);
    with_chart(&sandbox, "charts/app");
    let values = json!({"hostPID": true, "tag": "${CLUSTER}"});
    sandbox.write(
        "apps/release.yaml",
        release("web", json!({"targetNamespace": "shop", "values": values})),
    );
    sandbox.write("apps/kustomization.yaml", "resources: [release.yaml]");
    for (cluster, level) in [("prod", "baseline"), ("test", "privileged")] {
        let write =
            |file: &str, text: &str| sandbox.write(&format!("clusters/{cluster}/{file}"), text);
        let own = kustomization("flux-system", json!({"path": format!("./clusters/{cluster}")}));
        write("flux-system/sync.yaml", &own);
        write("flux-system/kustomization.yaml", "resources: [sync.yaml]");
        let variables = json!({"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]});
        write(
            "apps.yaml",
            &kustomization("apps", json!({"path": "./apps", "postBuild": variables})),
        );
        write("base.yaml", &kustomization("base", json!({"path": format!("./base/{cluster}")})));
        let settings = config_map("settings", json!({"CLUSTER": cluster}));
        sandbox.write(&format!("base/{cluster}/all.yaml"), namespace("shop", level) + &settings);
    }
    let run = sandbox.run("check . --strict --format json");
    assert_eq!(verdicts(run.assert(1, "")), ["shop/shop-web.prod!", "shop/shop-web.test"]);
    assert_eq!(run.places("hostNamespaces"), ["charts/app/templates/pod.yaml:9:3"]);
    let run = sandbox.run("check clusters/test --strict --format json");
    assert_eq!(verdicts(run.assert(0, "")), ["shop/shop-web.test"]);
}

#[test]
fn variables_are_filled_in_as_flux_does() {
    let sandbox = Sandbox::with_programs(&["kustomize", "flux"]);
    let names = ["${A}", "b${NONE}", "${NONE:=c}", "${EMPTY:-d}", "e${NONE=${A}}", "f${UPPER,,}"];
    let pods = names.map(|name| pod(name, "  hostPID: ${SHARE}\n"));
    let spared = pod("$${A}\n  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}", "");
    sandbox
        .write("app/pods.yaml", [&pods[..], &[spared, pod("g$${A}$A", "")]].concat().join("---\n"));
    let variables = json!({"A": "a", "EMPTY": "", "UPPER": "X", "SHARE": "true"});
    let spec = json!({"path": "./app", "postBuild": {"substitute": variables}});
    sandbox.write("sync.yaml", kustomization("app", spec));
    let built = sandbox.execute(
        "flux build kustomization app --path app --kustomization-file sync.yaml --dry-run",
    );
    let theirs = verdicts(&sandbox.pipe(built, "check - --level baseline --format json"));
    assert_eq!(theirs.len(), 8);
    assert_eq!(verdicts(&sandbox.run(CHECK)), theirs);
}

#[test]
fn a_variable_that_only_the_cluster_has_skips_only_what_it_decides() {
    let sandbox = Sandbox::with_programs(&["kustomize"]);
    sandbox.write(
        "app/a.yaml",
        pod("harmless", "    args: ['${TOKEN}']\n  hostPID: ${OPEN:=false}\n"),
    );
    sandbox.write("app/b.yaml", pod("decided", "  hostPID: ${TOKEN:=false}\n"));
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"},
        "stringData": {"TOKEN": "ENC[AES256_GCM,data:x,type:str]"}});
    sandbox.write("secret.json", secret.to_string());
    let from = |name| json!({"path": "./app", "postBuild": {"substituteFrom": [{"kind": "Secret", "name": name}]}});
    sandbox.write("sync.yaml", kustomization("app", from("s")));
    let run = sandbox.run(CHECK);
    assert_eq!(verdicts(run.assert(0, "")), ["default/harmless"]);
    assert_eq!(run.skipped("name"), ["decided"]);
    sandbox.write("sync.yaml", kustomization("app", from("absent")));
    assert_eq!(sandbox.run(CHECK).assert(0, "").skipped("name"), ["harmless", "decided"]);
}

#[test]
fn a_release_has_the_name_the_namespace_and_the_values_that_flux_gives_it() {
    let sandbox = Sandbox::with_programs(&["kustomize", "helm"]);
    with_chart(&sandbox, "charts/app");
    sandbox.write(
        "charts/app/templates/test.yaml",
        pod("test\n  annotations: {helm.sh/hook: test}", ""),
    );
    sandbox.write("charts/app/other.yaml", "hostPID: true");
    let from = |key: &str| json!({"kind": "ConfigMap", "name": "values", "valuesKey": key});
    let at_tag =
        json!({"kind": "ConfigMap", "name": "values", "valuesKey": "word", "targetPath": "tag"});
    let absent = json!({"kind": "Secret", "name": "absent", "optional": true});
    let files = json!({"chart": "charts/app", "valuesFiles": ["charts/app/other.yaml"]});
    let post =
        json!([{"kustomize": {"patches": [{"target": {"kind": "Pod"}, "patch": HOST_PID}]}}]);
    let text = [
        config_map(
            "values",
            json!({"one": "tag: one\nhostPID: true", "two": "tag: two", "word": "set"}),
        ),
        release("a", json!({})),
        release(
            "b",
            json!({"targetNamespace": "shop", "valuesFrom": [from("one"), from("two"), absent]}),
        ),
        release(
            "c",
            json!({"releaseName": "own", "valuesFrom": [from("two")], "values": {"tag": "inline"}}),
        ),
        release(
            "d",
            json!({"valuesFrom": [at_tag], "values": {"tag": "inline"}, "test": {"enable": true}}),
        ),
        release("e", json!({"chart": {"spec": files}})),
        release("f", json!({"postRenderers": post})),
        release(&"g".repeat(54), json!({})),
    ];
    sandbox.write("releases.yaml", text.concat());
    let hash = sandbox.execute(&format!("printf {} | sha256sum", "g".repeat(54)));
    let run = sandbox.run(&format!("{CHECK} --strict"));
    assert_eq!(
        verdicts(run.assert(1, "")),
        [
            "flux-system/a.default",
            "flux-system/d.set",
            "flux-system/e.!",
            "flux-system/f.default!",
            &format!("flux-system/{}-{}.default", "g".repeat(40), &hash[..12]),
            "flux-system/own.inline",
            "flux-system/test",
            "shop/shop-b.two!",
        ]
    );
    let places = run.places("hostNamespaces");
    assert!(places[2].starts_with("releases.yaml:"), "{places:?}");
}

#[test]
fn what_cannot_be_reproduced_is_skipped_with_the_reason() {
    let sandbox = Sandbox::with_programs(&["kustomize", "helm"]);
    with_chart(&sandbox, "charts/app");
    sandbox.write("app/web.yaml", pod("web", ""));
    sandbox.write(".git/config", "[remote \"origin\"]\n\turl = git@Example.com:shop/ops.git\n");
    let from = |kind: &str, name: &str| json!({"path": "./app", "sourceRef": {"kind": kind, "name": name}, "targetNamespace": name});
    let remote = |name| json!({"chart": {"spec": {"chart": "app", "sourceRef": {"kind": "HelmRepository", "name": name}}}});
    let cases = [
        (kustomization("a", from("GitRepository", "other")), "another Git repository"),
        (kustomization("b", from("OCIRepository", "artifact")), "OCIRepository \"artifact\""),
        (kustomization("c", json!({"path": "./absent"})), "not in this repository"),
        (kustomization("d", json!({"path": "../"})), "not in this repository"),
        (release("e", remote("charts")), "--fetch"),
        (release("f", remote("absent")), "HelmRepository \"absent\""),
        (release("g", json!({"valuesFrom": [{"kind": "Secret", "name": "s"}]})), "Secret \"s\""),
    ];
    let known = [
        source("GitRepository", "other", json!({"url": "https://example.com/shop/other"})),
        source("GitRepository", "own", json!({"url": "ssh://git@example.com:22/shop/ops"})),
        source("HelmRepository", "charts", json!({"url": "https://charts.example.invalid"})),
        kustomization("own", from("GitRepository", "own")),
    ];
    sandbox.write(
        "sync.yaml",
        known.concat() + &String::from_iter(cases.iter().map(|(text, _)| &**text)),
    );
    let run = sandbox.run(&format!("{CHECK} --exclude charts"));
    assert_eq!(verdicts(run.assert(0, "")), ["own/web"]);
    let reasons = run.skipped("reason");
    assert_eq!(reasons.len(), cases.len(), "{reasons:#?}");
    for (reason, (_, expected)) in reasons.iter().zip(cases) {
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn a_broken_file_in_a_deployed_folder_is_named_with_its_line() {
    let sandbox = Sandbox::with_programs(&["kustomize"]);
    sandbox.write("app/web.yaml", pod("web", "\thostPID: true\n"));
    sandbox.write("sync.yaml", kustomization("app", json!({"path": "app"})));
    sandbox.run(CHECK).assert(2, "error: app/web.yaml:9:");
}

#[test]
fn deployers_that_deploy_each_other_come_to_an_end() {
    let sandbox = Sandbox::with_programs(&["kustomize"]);
    for (own, other) in [("a", "b"), ("b", "a")] {
        let spec = json!({"path": other, "targetNamespace": other});
        sandbox.write(&format!("{own}/sync.yaml"), kustomization(other, spec));
        sandbox.write(&format!("{own}/pod.yaml"), pod(own, ""));
    }
    let mut judged = verdicts(sandbox.run(CHECK).assert(0, ""));
    judged.dedup();
    assert_eq!(judged, ["a/a", "b/b"]);
}
