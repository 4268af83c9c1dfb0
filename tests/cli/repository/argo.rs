//! Argo CD's Applications.

use serde_json::{Value, json};

use super::flux::{object, verdicts, with_chart};
use crate::sandbox::{Sandbox, pod};

/// It deploys into the namespace of its own name.
pub fn application(name: &str, mut spec: Value) -> String {
    spec["destination"] = json!({"server": "https://kubernetes.default.svc", "namespace": name});
    object("argoproj.io/v1alpha1", "Application", name, spec)
}

const CHECK: &str = "check . --level baseline --format json";

#[test]
fn a_directory_needs_no_program_and_gets_the_namespace_that_argo_cd_makes() {
    let sandbox = Sandbox::with_programs(&[]);
    sandbox.write("app/agent.yaml", pod("agent", "  hostPID: true\n"));
    let labels = json!({"labels": {"pod-security.kubernetes.io/enforce": "privileged"}});
    let app = |name, options| {
        let policy = json!({"syncOptions": options, "managedNamespaceMetadata": labels});
        application(name, json!({"source": {"path": "app"}, "syncPolicy": policy}))
    };
    sandbox
        .write("apps.yaml", app("made", json!(["CreateNamespace=true"])) + &app("kept", json!([])));
    let run = sandbox.run("check . --strict --format json");
    assert_eq!(verdicts(run.assert(1, "")), ["kept/agent!", "made/agent"]);
    assert_eq!(run.places("hostNamespaces"), ["app/agent.yaml:9:3"]);
}

#[test]
fn a_directory_gives_the_files_that_argo_cd_picks() {
    let sandbox = Sandbox::with_programs(&[]);
    sandbox.write("app/a.yaml", pod("a", "")).write("app/deep/b.yml", pod("b", ""));
    sandbox.write("app/c.yaml", pod("c\n  namespace: own", ""));
    for (directory, expected) in [
        (json!({}), ["default/b", "own/c", "shop/a"]),
        (json!({"recurse": true}), ["own/c", "shop/a", "shop/b"]),
        (json!({"recurse": true, "include": "*.yml"}), ["default/a", "own/c", "shop/b"]),
        (
            json!({"recurse": true, "exclude": "{a.yaml,deep/*}"}),
            ["default/a", "default/b", "own/c"],
        ),
    ] {
        let source = json!({"path": "app", "directory": directory});
        sandbox.write("apps.yaml", application("shop", json!({"source": source})));
        assert_eq!(verdicts(sandbox.run(CHECK).assert(0, "")), expected, "{directory}");
    }
}

#[test]
fn a_chart_gets_its_values_in_argo_cds_order() {
    let sandbox = Sandbox::with_programs(&["helm"]);
    with_chart(&sandbox, "chart");
    sandbox.tree("\n-- chart/prod.yaml\ntag: file\nhostPID: true\n-- env/values.yaml\ntag: lent");
    sandbox.write("chart/tag.txt", "text");
    let chart = |helm: Value| json!({"path": "chart", "helm": helm});
    let lender = json!({"repoURL": "https://example.com/ops", "ref": "own"});
    let parameters = json!([{"name": "tag", "value": "x,y"}, {"name": "hostPID", "value": "true"}]);
    let sources = [
        ("a", json!([{"path": "chart"}])),
        (
            "b",
            json!([chart(
                json!({"releaseName": "own", "valueFiles": ["prod.yaml", "/env/values.yaml"]})
            )]),
        ),
        ("c", json!([chart(json!({"valueFiles": ["prod.yaml"], "values": "tag: text"}))])),
        (
            "d",
            json!([chart(json!({"values": "hostPID: true", "valuesObject": {"tag": "object"}}))]),
        ),
        ("e", json!([chart(json!({"valuesObject": {"tag": "object"}, "parameters": parameters}))])),
        (
            "f",
            json!([
                chart(
                    json!({"valueFiles": ["$own/env/values.yaml", "absent.yaml"], "ignoreMissingValueFiles": true})
                ),
                lender
            ]),
        ),
        ("g", json!([chart(json!({"fileParameters": [{"name": "tag", "path": "tag.txt"}]}))])),
    ];
    sandbox.write(
        "apps.yaml",
        sources.map(|(name, all)| application(name, json!({"sources": all}))).concat(),
    );
    assert_eq!(
        verdicts(sandbox.run(&format!("{CHECK} --strict")).assert(1, "")),
        [
            "a/a.default",
            "b/own.lent!",
            "c/c.text!",
            "d/d.object",
            "e/e.x,y!",
            "f/f.lent",
            "g/g.text"
        ]
    );
}

#[test]
fn the_applications_that_a_chart_gives_are_followed() {
    let sandbox = Sandbox::with_programs(&["helm", "kustomize"]);
    sandbox
        .write("web/kustomization.yaml", "resources: [pod.yaml]")
        .write("web/pod.yaml", pod("web", ""));
    sandbox.write("apps/Chart.yaml", "apiVersion: v2\nname: apps\nversion: 1.0.0");
    let source = json!({"path": "web", "kustomize": {"nameSuffix": "-SUFFIX"}});
    let template = application("shop", json!({"source": source}));
    sandbox.write("apps/templates/web.yaml", template.replace("SUFFIX", "{{ .Release.Name }}"));
    assert_eq!(verdicts(&sandbox.run(CHECK)), ["shop/web-release-name"]);
    sandbox.write("root.yaml", application("prod", json!({"source": {"path": "apps"}})));
    assert_eq!(
        verdicts(sandbox.run(&format!("{CHECK} --strict")).assert(0, "")),
        ["shop/web-prod"]
    );
}

#[test]
fn what_only_argo_cd_can_build_is_skipped_with_the_reason() {
    let sandbox = Sandbox::with_programs(&["helm"]);
    with_chart(&sandbox, ".chart");
    sandbox.write("jsonnet/main.jsonnet", "{}").write("overridden/.argocd-source.yaml", "{}");
    let cases = [
        (json!({"path": "jsonnet"}), "Jsonnet"),
        (json!({"path": ".chart", "plugin": {}}), "plugin"),
        (json!({"path": "overridden"}), ".argocd-source"),
        (json!({"repoURL": "registry.example.invalid", "chart": "app"}), "--fetch"),
        (json!({"path": ".chart", "helm": {"valueFiles": ["absent.yaml"]}}), "absent.yaml"),
        (json!({"path": ".chart", "helm": {"valueFiles": ["https://example.invalid/a"]}}), "URL"),
    ];
    let apps = cases.iter().map(|(source, _)| application("shop", json!({"source": source})));
    sandbox.write("apps.yaml", String::from_iter(apps));
    let reasons = sandbox.run(CHECK).assert(0, "").skipped("reason");
    assert_eq!(reasons.len(), cases.len(), "{reasons:#?}");
    for (reason, (_, expected)) in reasons.iter().zip(cases) {
        assert!(reason.contains(expected), "{reason}");
    }
}
