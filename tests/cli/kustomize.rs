//! Kustomize overlays, built by the real `kustomize` and `kubectl`.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, pod};

/// `app` is at line 11, and `helper` at line 14. It needs every patch but the one for a UID.
const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
      - name: app
        image: app
        # a comment
      - name: helper
        image: helper
";

/// Its seventh line is the first of `spec`.
fn patch(spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("      {line}\n")).collect();
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec:\n  template:\n    spec:\n{spec}"
    )
}

fn repository() -> Sandbox {
    let sandbox = Sandbox::with_programs(&["kustomize"]);
    sandbox.write("base/kustomization.yaml", "resources: [web.yaml]").write("base/web.yaml", WEB);
    sandbox
}

fn overlay(sandbox: &Sandbox, name: &str, spec: &str) {
    let kustomization =
        format!("resources: [../base]\nnamespace: {name}\npatches: [{{path: patch.yaml}}]");
    sandbox.write(&format!("{name}/kustomization.yaml"), kustomization);
    sandbox.write(&format!("{name}/patch.yaml"), patch(spec));
}

const RESOURCES: &str = "containers: [{name: helper, resources: {limits: {cpu: 1}}}]";
const PRIVILEGED: &str = "containers:\n- name: helper\n  securityContext:\n    privileged: true";

#[test]
fn each_root_is_judged_once_and_a_patch_is_no_workload() {
    for program in ["kustomize", "kubectl"] {
        let sandbox = repository().using(&[program]);
        overlay(&sandbox, "dev", RESOURCES);
        overlay(&sandbox, "prod", PRIVILEGED);
        sandbox.write("plain.yaml", pod("plain", ""));
        let run = sandbox.run("check . --level baseline --format json");
        let seen = run.assert(1, "").columns(&["file", "root", "namespace", "allowed"]);
        let expected = json!([
            ["plain.yaml", null, "default", true],
            ["base/web.yaml", "dev/kustomization.yaml", "dev", true],
            ["base/web.yaml", "prod/kustomization.yaml", "prod", false],
        ]);
        assert_eq!(seen, expected, "{program}");
        assert_eq!(run.places("privileged"), ["prod/patch.yaml:10:11"]);
    }
}

#[test]
fn a_patch_that_is_named_alone_is_neither_judged_nor_edited() {
    let sandbox = repository();
    overlay(&sandbox, "dev", RESOURCES);
    let run = sandbox.run("check dev/patch.yaml --format json");
    assert_eq!(run.assert(0, "").results(), [] as [Value; 0]);
    assert_eq!(run.json()["skipped"][0]["file"], "dev/patch.yaml");
    assert_eq!(sandbox.run("fix dev/patch.yaml").assert(0, "skipped").stdout, patch(RESOURCES));
    sandbox
        .write("dev/kustomization.yaml", "resources: [../base]\n# patches: [{path: patch.yaml}]");
    sandbox.run("fix --write .").assert(0, "seems to be a patch");
    assert_eq!(sandbox.read("dev/patch.yaml"), patch(RESOURCES));
}

#[test]
fn an_unlisted_file_is_a_manifest_unless_it_is_as_incomplete_as_a_patch() {
    let sandbox = repository();
    let new_image = patch("containers: [{name: app, image: newer}]");
    sandbox.write("base/old-patch.yaml", &new_image).write("base/unlisted.yaml", WEB);
    let run = sandbox.run("check . --format json");
    assert_eq!(run.columns(&["file"]), json!([["base/unlisted.yaml"], ["base/web.yaml"]]));
    assert_eq!(run.skipped("file"), ["base/old-patch.yaml"]);
    sandbox.run("fix --write .").assert(0, "it lacks a selector");
    assert_eq!(sandbox.read("base/old-patch.yaml"), new_image);
    assert_ne!(sandbox.read("base/unlisted.yaml"), WEB);
}

#[test]
fn a_finding_is_placed_where_its_field_was_set() {
    let operation = "- op: add\n  path: /spec/template/spec/containers/1/securityContext\n  value:\n    privileged: true\n";
    let indented = |text: &str| text.lines().map(|it| format!("    {it}\n")).collect::<String>();
    let inline = format!("patches:\n- patch: |\n{}", indented(&patch(PRIVILEGED)));
    let inline_operation = format!(
        "patches:\n- target: {{kind: Deployment, name: 'w.*'}}\n  patch: |-\n{}",
        indented(operation)
    );
    let transformer =
        "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npath: patch.yaml";
    let appended = "patches:\n- target: {kind: Deployment}\n  patch: '- {op: add, path: /spec/template/spec/containers/-, value: {name: c, image: c, securityContext: {privileged: true}}}'";
    let sandbox = repository();
    sandbox.write("base/kustomization.yaml", "resources: [web.yaml]\nnamePrefix: a-");
    sandbox.write("part/kustomization.yaml", "kind: Component\npatches: [{path: p.yaml}]");
    sandbox.write("part/p.yaml", patch(PRIVILEGED));
    let cases = [
        ("patchesStrategicMerge: [patch.yaml]\nnameSuffix: -z", "0/patch.yaml:10:11"),
        ("patches: [{path: ops.yaml, target: {name: web}}]", "1/ops.yaml:4:5"),
        (&inline, "2/kustomization.yaml:13:15"),
        (&inline_operation, "3/kustomization.yaml:8:9"),
        ("transformers: [transformer.yaml]", "4/patch.yaml:10:11"),
        (appended, "5/kustomization.yaml:4:3"),
        ("components: [../part]", "part/p.yaml:10:11"),
    ];
    for (index, (more, _)) in cases.iter().enumerate() {
        sandbox
            .write(&format!("{index}/kustomization.yaml"), format!("resources: [../base]\n{more}"));
        for (file, text) in [
            ("patch.yaml", &*patch(PRIVILEGED)),
            ("ops.yaml", operation),
            ("transformer.yaml", transformer),
        ] {
            if more.contains(file) || more.contains("transformer") && file != "ops.yaml" {
                sandbox.write(&format!("{index}/{file}"), text);
            }
        }
    }
    let run = sandbox.run("check . --format json");
    assert_eq!(run.assert(1, "").places("privileged"), cases.map(|(_, place)| place));
    // A patch moves its container to the front, and what is missing is still the base's to add.
    let first = &run.results()[0]["findings"];
    let lacking = first.as_array().unwrap().iter().filter(|it| it["control"] == "runAsNonRoot");
    let lacking: Vec<_> = lacking.map(|it| json!([it["file"], it["line"]])).collect();
    assert_eq!(lacking, [json!(["0/patch.yaml", 9]), json!(["base/web.yaml", 11])]);
    assert!(sandbox.run("check 2").stdout.contains("13 |               privileged: true\n"));
}

#[test]
fn a_finding_is_placed_at_the_replacement_or_the_annotation_that_caused_it() {
    const APPARMOR: &str = "container.apparmor.security.beta.kubernetes.io/app";
    let replacement = |name: &str, path: &str| {
        format!(
            "- source: {{kind: Deployment, fieldPath: spec.paused}}\n  targets:\n  - select: {{name: {name}}}\n    \
             options: {{create: true}}\n    fieldPaths:\n    - spec.template.{path}\n"
        )
    };
    let privileged = |item: &str| format!("spec.containers.{item}.securityContext.privileged");
    let inline = |name, path: &str| format!("replacements:\n{}", replacement(name, path));
    let (app, second) = (privileged("[name=app]"), privileged("1"));
    let cases = [
        (inline("web", &app), "privileged", "top/kustomization.yaml:8:7"),
        (inline("a-web", &second) + "namePrefix: a-", "privileged", "top/kustomization.yaml:8:7"),
        (
            inline("web", &app) + &replacement("other", &app),
            "privileged",
            "top/kustomization.yaml:8:7",
        ),
        ("replacements: [{path: copies.yaml}]".into(), "hostNamespaces", "top/copies.yaml:6:7"),
        (
            inline("web", &format!("metadata.annotations.[{APPARMOR}]"))
                .replace("spec.paused", "kind"),
            "appArmorProfile",
            "top/kustomization.yaml:8:7",
        ),
        (
            format!("commonAnnotations:\n  team: shop\n  {APPARMOR}: other"),
            "appArmorProfile",
            "top/kustomization.yaml:4:3",
        ),
    ];
    for (more, control, place) in cases {
        let sandbox = repository();
        sandbox.write("base/web.yaml", format!("{WEB}  paused: true\n"));
        sandbox.write("top/kustomization.yaml", format!("resources: [../base]\n{more}"));
        if more.contains("copies.yaml") {
            sandbox.write("top/copies.yaml", replacement("web", "spec.hostPID"));
        }
        let run = sandbox.run("check . --level baseline --format json");
        assert_eq!(run.assert(1, "").places(control), [place], "{more}");
    }
}

#[test]
fn a_replacement_selects_list_items_as_kustomize_does() {
    let own = "securityContext: {privileged: false, capabilities: {add: [CHOWN, NET_RAW]}}\n        \
               ports: [{containerPort: 80, hostPort: 0}]";
    let places = |source: &str, path: &str, control: &str| {
        let sandbox = repository();
        let web = WEB.replace("# a comment", own);
        sandbox.write("base/web.yaml", format!("{web}  paused: true\n  replicas: 3\n"));
        sandbox.write("top/kustomization.yaml", "resources: [../base]\nreplacements: [{path: r}]");
        sandbox.write(
            "top/r",
            format!(
                "source: {{kind: Deployment, fieldPath: {source}}}\ntargets:\n- select: {{name: web}}\n  \
                 fieldPaths:\n  - spec.template.spec.containers.{path}\n"
            ),
        );
        sandbox.run("check . --level baseline --format json").assert(1, "").places(control)
    };
    for item in ["[name=ap]", "[name=^app$]", "[name=a.*]", "[name=x|app]", "[name=ap+]"] {
        let path = format!("{item}.securityContext.privileged");
        assert_eq!(places("spec.paused", &path, "privileged"), ["top/r:5:5"], "{item}");
    }
    for item in ["[containerPort=80]", "[hostPort=0]"] {
        let path = format!("0.ports.{item}.hostPort");
        assert_eq!(places("spec.replicas", &path, "hostPorts"), ["top/r:5:5"], "{item}");
    }
    let added = places("kind", "0.securityContext.capabilities.add.[=CHOWN]", "capabilities");
    assert_eq!(added, ["base/web.yaml:13:74", "top/r:5:5"]);
}

#[test]
fn a_missing_field_is_placed_at_the_patch_that_replaced_its_parent() {
    for (directive, place) in [("replace", "top/patch.yaml:9:9"), ("merge", "base/web.yaml:13:9")] {
        let sandbox = repository();
        sandbox
            .write("base/web.yaml", WEB.replace("# a comment", "securityContext: {runAsUser: 1}"));
        let context = format!("securityContext: {{$patch: {directive}, runAsGroup: 1}}");
        overlay(&sandbox, "top", &format!("containers:\n- name: app\n  {context}"));
        let places = sandbox.run("check . --format json").places("allowPrivilegeEscalation");
        assert!(places.iter().any(|it| it == place), "{directive}: {places:?}");
    }
}

#[test]
fn overlays_that_label_one_namespace_differently_each_get_their_own_level() {
    let sandbox = repository();
    for level in ["baseline", "restricted"] {
        let labels = json!({"plimsoll.dev/enforce": level});
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}});
        sandbox.write(&format!("{level}/namespace.json"), namespace.to_string());
        sandbox.write(
            &format!("{level}/kustomization.yaml"),
            "resources: [../base, namespace.json]\nnamespace: shop",
        );
    }
    let run = sandbox.run("check . --as-written --format json");
    assert_eq!(
        run.columns(&["policy", "allowed"]),
        json!([["baseline:latest", true], ["restricted:latest", false]])
    );
    sandbox.run("fix --write .").assert(0, "baseline/kustomization.yaml uses it too");
    assert_eq!(sandbox.read("base/web.yaml"), WEB);
}

#[test]
fn nothing_is_fetched_and_no_plugin_is_run() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/a/b", listener.local_addr().unwrap());
    let builtin = |rest: &str| {
        format!("{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: t}}, {rest}}}")
    };
    let cases = [
        format!("resources: ['{url}']"),
        format!("Reſources: ['{url}.git//c?ref=v1']"),
        format!("bases: ['git::{url}']"),
        format!("components: ['{url}']"),
        format!("crds: ['{url}']"),
        format!("configurations: ['{url}']"),
        format!("openapi: {{path: '{url}'}}"),
        format!("patches: [{{path: \"{url}#\\n\"}}]"),
        format!("patchesStrategicMerge: ['{url}']"),
        format!("patchesJson6902: [{{path: '{url}', target: {{name: a}}}}]"),
        format!("replacements: [{{path: '{url}'}}]"),
        format!("configMapGenerator: [{{name: a, files: ['key={url}']}}]"),
        format!("secretGenerator: [{{name: a, envs: ['{url}']}}]"),
        format!("transformers: ['{url}']"),
        format!("transformers: [\"{}\"]", builtin(&format!("path: '{url}'"))),
        "validators: [../shared/remote.yaml]".into(),
        "transformers: [../shared/listed]".into(),
        "transformers: [../shared/edited]".into(),
        "resources: [../shared/base]".into(),
        "generators: [../shared/plugin.yaml]".into(),
        format!("helmCharts: [{{name: a, repo: '{url}'}}]"),
    ];
    let sandbox = Sandbox::with_programs(&["kustomize"]);
    sandbox.write("shared/remote.yaml", builtin(&format!("path: '{url}'")));
    sandbox.write("shared/listed/kustomization.yaml", "resources: [t.yaml]");
    sandbox.write("shared/listed/t.yaml", builtin(&format!("path: '{url}'")));
    let operation = format!("- {{op: add, path: /path, value: '{url}'}}");
    sandbox.write(
        "shared/edited/kustomization.yaml",
        format!("resources: [t.yaml]\npatches: [{{target: {{name: t}}, patch: \"{operation}\"}}]"),
    );
    sandbox.write("shared/edited/t.yaml", builtin("target: {}"));
    sandbox.write("shared/base/kustomization.yaml", format!("resources: ['{url}']"));
    sandbox.write(
        "shared/plugin.yaml",
        "{apiVersion: example.com/v1, kind: Secrets, metadata: {name: s}}",
    );
    for (index, case) in cases.iter().enumerate() {
        sandbox.write(&format!("{index:02}/kustomization.yaml"), case);
    }
    sandbox.write("plain.yaml", pod("plain", ""));

    let run = sandbox.run("check . --level baseline --format json --build-timeout 5");
    assert_eq!(listener.accept().map(drop).map_err(|it| it.kind()), Err(ErrorKind::WouldBlock));
    let expected: Vec<_> =
        (0..cases.len()).map(|it| format!("{it:02}/kustomization.yaml")).collect();
    assert_eq!(run.assert(0, "").skipped("file"), expected);
    assert_eq!(run.columns(&["name"]), json!([["plain"]]));
    sandbox.run("check . --level baseline --strict").assert(2, "--strict");
}

#[test]
fn a_root_that_cannot_be_built_is_one_error_and_the_rest_is_judged() {
    let sandbox = repository();
    overlay(&sandbox, "good", RESOURCES);
    sandbox.write("absent/kustomization.yaml", "resources:\n- nowhere.yaml");
    sandbox.write("loop/a/kustomization.yaml", "resources: [../b]");
    sandbox.write("loop/b/kustomization.yaml", "resources: [../a]");
    sandbox
        .write("syntax/kustomization.yaml", "patches: [{path: p.yaml}")
        .write("syntax/p.yaml", patch(RESOURCES));
    sandbox.write("unknown/kustomization.yaml", "resource: [../base]");
    let run = sandbox.run("check . --level baseline --format json");
    assert_eq!(run.columns(&["namespace"]), json!([["good"]]));
    let starts = [
        "error: absent/kustomization.yaml:2:3: nowhere.yaml: No such file",
        "error: loop/a/kustomization.yaml: kustomize cannot build it:",
        "error: syntax/kustomization.yaml:",
        "error: unknown/kustomization.yaml: kustomize cannot build it:",
    ];
    let lines: Vec<_> = run.assert(2, "cycle").stderr.lines().collect();
    assert!(
        lines.len() == 4 && lines.iter().zip(starts).all(|(it, start)| it.starts_with(start)),
        "{run:#?}"
    );
    sandbox.run("fix --write .").assert(2, "syntax/kustomization.yaml cannot be read");
    assert_eq!(
        [sandbox.read("base/web.yaml"), sandbox.read("syntax/p.yaml")],
        [WEB, &patch(RESOURCES)]
    );
}

#[test]
fn a_build_that_does_not_end_is_stopped() {
    let sandbox = repository().using(&[]);
    sandbox.script("kustomize", "exec /bin/sleep 600");
    sandbox.run("check . --build-timeout 1").assert(2, "it took over 1 s");
}

#[test]
fn with_no_program_resources_are_judged_as_they_are() {
    let sandbox = repository().using(&[]);
    overlay(&sandbox, "prod", PRIVILEGED);
    for path in [".", "prod"] {
        let run = sandbox.run(&format!("check {path} --level baseline --format json"));
        assert_eq!(
            run.assert(0, "").columns(&["file", "allowed"]),
            json!([["base/web.yaml", true]])
        );
        assert_eq!(run.skipped("file"), ["prod/kustomization.yaml"]);
    }
    sandbox.run("fix --write .").assert(1, "prod/kustomization.yaml uses it and was not built");
    assert_eq!(
        [sandbox.read("base/web.yaml"), sandbox.read("prod/patch.yaml")],
        [WEB, &patch(PRIVILEGED)]
    );
}

#[test]
fn an_excluded_resource_is_left_out_of_its_root_but_an_excluded_base_is_not() {
    let sandbox = repository();
    overlay(&sandbox, "prod", PRIVILEGED);
    assert_eq!(sandbox.run("check . --exclude base --format json").results().len(), 1);
    assert_eq!(sandbox.run("check . --exclude web.yaml --format json").results().len(), 0);
    let run = sandbox.run("check . --exclude prod/ --format json");
    assert_eq!(run.columns(&["root"]), json!([["base/kustomization.yaml"]]));
}

/// Fixes, and holds the result against a fresh build and a second run.
fn fix(sandbox: &Sandbox, paths: &str) -> Run {
    let foreseen = sandbox.run(&format!("fix --diff {paths}"));
    let run = sandbox.run(&format!("fix --write {paths}"));
    assert_eq!(
        foreseen.stderr.matches("not fixed").count(),
        run.stderr.matches("not fixed").count()
    );
    assert_eq!(
        [foreseen.exit, run.exit],
        [sandbox.run(&format!("check {paths}")).exit; 2],
        "{run:#?}"
    );
    assert_eq!(sandbox.run(&format!("fix --diff {paths}")).stdout, "");
    run
}

#[test]
fn fix_edits_the_base_where_every_overlay_agrees() {
    let sandbox = repository();
    overlay(&sandbox, "dev", RESOURCES);
    overlay(
        &sandbox,
        "prod",
        "containers: [{name: app, securityContext: {allowPrivilegeEscalation: false}}]",
    );
    fix(&sandbox, ".").assert(0, "changed 2 of 2 workloads");
    assert_eq!(sandbox.read("dev/patch.yaml"), patch(RESOURCES));
    assert!(sandbox.read("base/web.yaml").contains("# a comment"));
}

#[test]
fn fix_makes_no_edit_that_one_overlay_could_not_take() {
    let escalation = "allowPrivilegeEscalation";
    for (spec, field, times) in [
        (PRIVILEGED, escalation, 1),
        ("containers: [{name: app, securityContext: {runAsUser: 0}}]", "drop", 1),
        ("containers: [{name: app, securityContext: {runAsUser: 0}}]", "runAsNonRoot", 1),
        ("os: {name: windows}\nsecurityContext: null", escalation, 0),
        (
            "containers: [{name: app, securityContext: {$patch: replace, runAsGroup: 1}}]",
            escalation,
            1,
        ),
        ("containers: [{name: extra, image: extra}]", escalation, 2),
    ] {
        // The overlay counts even if only the base's file is named, as a pre-commit hook names it.
        for paths in [".", "base/web.yaml"] {
            let sandbox = repository();
            overlay(&sandbox, "dev", RESOURCES);
            overlay(&sandbox, "prod", spec);
            let run = fix(&sandbox, paths);
            run.assert(run.exit, "is left alone as to").assert(run.exit, "prod/");
            assert_eq!(
                sandbox.read("base/web.yaml").matches(field).count(),
                times,
                "{spec} {run:#?}"
            );
            assert_eq!(sandbox.read("prod/patch.yaml"), patch(spec));
        }
    }
}

#[test]
fn fix_keeps_to_its_paths_and_out_of_a_json_patchs_way() {
    let sandbox = repository();
    let operation = "- {op: add, path: /spec/template/spec/containers/0/securityContext, value: {runAsGroup: 1}}";
    sandbox.write(
        "prod/kustomization.yaml",
        format!("resources: [../base]\npatches: [{{target: {{name: web}}, patch: '{operation}'}}]"),
    );
    fix(&sandbox, "prod").assert(1, "its file is not among the PATHs");
    assert_eq!(sandbox.read("base/web.yaml"), WEB);
    fix(&sandbox, ".").assert(1, "prod/kustomization.yaml writes there too");
    let fixed = sandbox.read("base/web.yaml");
    let (app, helper) = fixed.split_once("name: helper").unwrap();
    assert!(!app.contains("runAsNonRoot") && helper.contains("runAsNonRoot"), "{fixed}");
}

#[test]
fn fix_keeps_out_of_what_a_replacement_overwrites() {
    let sandbox = repository();
    let spec = "spec.template.spec";
    let replacement = json!({
        "source": {"kind": "Deployment", "fieldPath": format!("{spec}.securityContext")},
        "targets": [{
            "select": {"kind": "Deployment"}, "options": {"create": true},
            "fieldPaths": [format!("{spec}.containers.[name=app].securityContext")],
        }],
    });
    let kustomization = json!({"resources": ["../base"], "replacements": [replacement]});
    sandbox.write("prod/kustomization.yaml", kustomization.to_string());
    sandbox.run("fix --write .").assert(1, "prod/kustomization.yaml writes there too");
    let fixed = sandbox.read("base/web.yaml");
    let (app, helper) = fixed.split_once("name: helper").unwrap();
    assert!(!app.contains("runAsNonRoot") && helper.contains("runAsNonRoot"), "{fixed}");
}

#[test]
fn check_promises_a_fix_only_where_no_overlay_can_stand_in_its_way() {
    let sandbox = repository();
    sandbox.write("plain.yaml", WEB);
    assert!(sandbox.run("check plain.yaml").stdout.contains("fix` does this."));
    assert!(sandbox.run("check base").stdout.contains("does this, if it suits every overlay."));
}

#[test]
fn fix_judges_an_edit_by_what_flux_and_argo_cd_deploy() {
    let patches = json!([{"target": {"kind": "Deployment"}, "patch": patch(PRIVILEGED)}]);
    let object = |api: &str, kind: &str, spec| json!({"apiVersion": api, "kind": kind, "metadata": {"name": "apps"}, "spec": spec});
    let flux = |spec| object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", spec);
    let argo = |kind, spec| object("argoproj.io/v1alpha1", kind, spec);
    let source = |path| json!({"path": path, "kustomize": {"patches": patches}});
    let generated = json!({"template": {"spec": {"source": source("plain/{{name}}")}}});
    // In how many of its two containers each file may forbid escalation.
    for (deployer, edits) in [
        (flux(json!({"path": "./dev/", "patches": patches})), [1, 2]),
        (flux(json!({"path": "./plain", "components": ["../root"]})), [2, 1]),
        (argo("Application", json!({"source": source("dev")})), [1, 2]),
        (argo("Application", json!({"sources": [source("dev")]})), [1, 2]),
        (argo("ApplicationSet", generated), [2, 0]),
        (flux(json!({"path": "./dev", "patches": []})), [2, 2]),
        (flux(json!({"path": "./elsewhere", "patches": patches})), [2, 2]),
    ] {
        for paths in [".", "base/web.yaml plain/web.yaml"] {
            let sandbox = repository();
            overlay(&sandbox, "dev", RESOURCES);
            sandbox.write("plain/web.yaml", WEB).write("clusters/apps.yaml", deployer.to_string());
            let component = json!({"kind": "Component", "patches": patches});
            sandbox.write("root/kustomization.yaml", component.to_string());
            let run = sandbox.run(&format!("fix --write {paths}"));

            let count = |file| sandbox.read(file).matches("allowPrivilegeEscalation").count();
            assert_eq!(["base/web.yaml", "plain/web.yaml"].map(count), edits, "{paths} {run:#?}");
        }
    }
}

#[test]
fn what_can_be_built_without_a_remote_part_is_judged() {
    let remote = "resources: [../base, 'https://git.example.invalid/a/b?ref=v1']\nnamespace: shop";
    let for_remote = patch("hostPID: true").replace("name: web", "name: theirs");
    for (more, namespace, allowed) in [
        ("patches: [{path: own.yaml}]", "shop", false),
        ("patches: [{path: own.yaml}, {path: theirs.yaml}]", "shop", false),
        // This cannot be built at all, so the base is judged as it is written.
        ("replicas: [{name: theirs, count: 2}]", "default", true),
    ] {
        let sandbox = repository();
        sandbox.write("all/kustomization.yaml", format!("{remote}\n{more}"));
        for (file, text) in [("own.yaml", &patch(PRIVILEGED)), ("theirs.yaml", &for_remote)] {
            if more.contains(file) {
                sandbox.write(&format!("all/{file}"), text);
            }
        }
        let run = sandbox.run("check . --level baseline --format json");
        let seen = run.columns(&["name", "namespace", "allowed"]);
        assert_eq!(seen, json!([["web", namespace, allowed]]), "{run:#?}");
        assert_eq!(run.skipped("file"), ["all/kustomization.yaml"]);
        assert!(run.skipped("reason")[0].contains("--fetch fetches (all/kustomization.yaml:1)"));
    }
}

#[test]
fn kubectl_is_used_beside_a_kustomize_that_cannot_be_run() {
    let sandbox = repository().using(&["kubectl"]);
    let judged = || sandbox.run("check . --level baseline --strict").assert(0, "").stdout.clone();
    sandbox.write(".programs/kustomize", "not executable");
    assert!(judged().contains("1 allowed"));
    sandbox.script("kustomize", "echo no version is set >&2; exit 126");
    assert!(judged().contains("1 allowed"));
}

#[test]
fn overlays_share_their_surroundings_only_where_they_agree() {
    let sandbox = repository();
    let mut expected = Vec::new();
    for team in ["a", "b"] {
        for level in ["baseline", "privileged", "restricted"] {
            let metadata = json!({"name": team, "labels": {"plimsoll.dev/enforce": level}});
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            let own = json!({"resources": ["../base", "namespace.json"], "namespace": team});
            sandbox.write(&format!("{team}-{level}/namespace.json"), namespace.to_string());
            sandbox.write(&format!("{team}-{level}/kustomization.yaml"), own.to_string());
            expected.push(json!([team, format!("{level}:latest")]));
        }
    }
    let run = sandbox.run("check . --format json");
    assert_eq!(run.columns(&["namespace", "policy"]), json!(expected));
}

#[test]
fn fix_edits_no_disused_patch_and_no_resource_of_a_broken_root() {
    let sandbox = repository();
    let broken = format!("{WEB}        image: twice\n");
    sandbox.write("base/web.yaml", &broken).write("patches/old.yaml", patch(RESOURCES));
    let run = sandbox.run("fix --write .");
    run.assert(2, "uses it and was not built").assert(2, "it may be a patch");
    assert_eq!(sandbox.read("base/web.yaml"), broken);
    assert_eq!(sandbox.read("patches/old.yaml"), patch(RESOURCES));
}

#[test]
fn a_patch_replaces_the_containers_of_a_custom_resource_so_fix_edits_none() {
    let rollout = |text: &str| {
        text.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout")
    };
    let sandbox = repository();
    overlay(&sandbox, "dev", "");
    sandbox.write("base/web.yaml", rollout(WEB));
    sandbox.write("dev/patch.yaml", rollout(&patch("containers: [{name: app, image: newer}]")));
    fix(&sandbox, ".").assert(1, "dev/patch.yaml writes there too");
    assert!(!sandbox.read("base/web.yaml").contains("allowPrivilegeEscalation"));
    assert!(!sandbox.run("check .").stdout.contains("can fix"));
}

#[test]
fn scan_and_recommend_read_what_is_built() {
    let sandbox = repository();
    overlay(&sandbox, "prod", PRIVILEGED);
    let scan = sandbox.run("scan . --level baseline --format json").json();
    assert_eq!(
        [&scan["namespaces"][0]["name"], &scan["namespaces"][1]],
        [&json!("prod"), &Value::Null]
    );
    let advice = sandbox.run("recommend . --level baseline --reason r --owner o");
    sandbox.write("exemptions.yaml", &advice.assert(0, "").stdout);
    let run = sandbox.run("check . --level baseline --format json");
    assert_eq!(run.assert(0, "").places("privileged"), ["prod/patch.yaml:10:11"]);
}
