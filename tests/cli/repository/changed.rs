//! `--changed`, with which a hook names the files of a commit.

use serde_json::json;

use super::flux::{config_map, kustomization, namespace, release, verdicts, with_chart};
use crate::sandbox::{Sandbox, pod};

fn repository() -> Sandbox {
    let sandbox = Sandbox::with_programs(&["kustomize", "helm"]);
    with_chart(&sandbox, "chart");
    sandbox.tree(
        "
-- .plimsollignore
vendor/
-- base/kustomization.yaml
resources: [web.yaml]
-- dev/kustomization.yaml
resources: [../base]
namespace: dev
-- prod/kustomization.yaml
resources: [../base]
patches: [{path: patch.yaml, target: {kind: Pod}}]
-- prod/patch.yaml
- {op: add, path: /spec/hostPID, value: true}
-- broken/kustomization.yaml
resources: [absent.yaml]
-- README.md
Not: [YAML",
    );
    for name in ["base/web", "plain", "vendor/theirs"] {
        sandbox.write(&format!("{name}.yaml"), pod(name.rsplit('/').next().unwrap(), ""));
    }
    sandbox
        .write("namespaces.yaml", namespace("prod", "privileged") + &namespace("dev", "baseline"));
    sandbox.write(
        "sync.yaml",
        kustomization("prod", json!({"path": "prod", "targetNamespace": "prod"})),
    );
    sandbox
}

#[test]
fn only_what_a_changed_file_feeds_is_judged_in_the_whole_repositorys_surroundings() {
    let sandbox = repository();
    let chart = "default/release-name.default!";
    for (paths, expected, exit) in [
        ("chart/values.yaml", &[chart][..], 1),
        ("chart/templates/pod.yaml plain.yaml", &["default/plain!", chart], 1),
        ("prod/patch.yaml", &["prod/web"], 0),
        ("sync.yaml", &["prod/web"], 0),
        ("base/web.yaml", &["dev/web", "prod/web"], 0),
        ("vendor/theirs.yaml README.md", &[], 0),
        ("broken/kustomization.yaml", &[], 2),
        ("namespaces.yaml", &["default/plain!", chart, "dev/web", "prod/web"], 2),
    ] {
        let run = sandbox.run(&format!("check --changed --format json {paths}"));
        assert_eq!(verdicts(run.assert(exit, "")), expected, "{paths}");
    }
}

#[test]
fn a_config_map_feeds_the_release_that_takes_values_from_it() {
    let sandbox = Sandbox::with_programs(&["helm"]);
    with_chart(&sandbox, "charts/app");
    let from = json!({"valuesFrom": [{"kind": "ConfigMap", "name": "values"}]});
    sandbox.write("releases.yaml", release("a", from) + &release("b", json!({})));
    sandbox.write("settings.yaml", config_map("values", json!({"values.yaml": "tag: new"})));
    let run = sandbox.run("check --changed settings.yaml --level baseline --format json");
    assert_eq!(verdicts(&run), ["flux-system/a.new"]);
}

#[test]
fn fix_edits_only_the_changed_files_that_are_not_ignored() {
    let sandbox = repository();
    sandbox.write("other.yaml", pod("other", ""));
    sandbox.run("fix --write --changed plain.yaml vendor/theirs.yaml namespaces.yaml");
    assert_ne!(sandbox.read("plain.yaml"), pod("plain", ""));
    assert_eq!(sandbox.read("vendor/theirs.yaml"), pod("theirs", ""));
    assert_eq!(sandbox.read("other.yaml"), pod("other", ""));
}
