//! Without `--fetch`, nothing is fetched, and nothing outside the repository is read.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::argo::application;
use super::flux::{kustomization, release, verdicts, with_chart};
use super::server::Server;
use crate::sandbox::{Sandbox, pod};

const CHECK: &str = "check repo --level baseline --format json";

/// Whatever is read of `outside` puts the word `private` into the output.
fn repository() -> Sandbox {
    let sandbox = Sandbox::with_programs(&["kustomize", "helm"]);
    sandbox.write("repo/.git/config", "").write("outside/pod.yaml", pod("private", ""));
    sandbox.write("outside/kustomization.yaml", "resources: [pod.yaml]\nnamespace: private");
    sandbox.write("outside/values.yaml", "tag: private");
    with_chart(&sandbox, "outside/chart");
    sandbox.write("outside/chart/values.yaml", "tag: private");
    sandbox
}

#[test]
fn no_path_and_no_link_leads_out_of_the_repository() {
    let sandbox = repository();
    let outside = sandbox.path("outside").display().to_string();
    let link = |from: &str, to: &str| {
        std::fs::create_dir_all(sandbox.path(from).parent().unwrap()).unwrap();
        symlink(format!("{outside}/{to}"), sandbox.path(from)).unwrap();
    };
    for (folder, text) in [
        ("base", "resources: [../../outside]".to_owned()),
        ("file", format!("resources: [{outside}/pod.yaml]")),
        ("linked", "resources: [pod.txt]".to_owned()),
        ("data", "configMapGenerator: [{name: a, envs: [../../outside/values.yaml]}]".to_owned()),
    ] {
        sandbox.write(&format!("repo/{folder}/kustomization.yaml"), text);
    }
    link("repo/linked/pod.txt", "pod.yaml");
    link("repo/own/kustomization.yaml", "kustomization.yaml");
    link("repo/folder", "");
    link("repo/pod.yaml", "pod.yaml");
    with_chart(&sandbox, "repo/prints");
    link("repo/prints/link", "values.yaml");
    sandbox.write("repo/prints/templates/x.yaml", "{{ fail (.Files.Get \"link\") }}");
    with_chart(&sandbox, "repo/charts/app");
    let dependency =
        json!({"name": "app", "version": "1.0.0", "repository": "file://../../outside/chart"});
    let about = json!({"apiVersion": "v2", "name": "needy", "version": "1.0.0", "dependencies": [dependency]});
    sandbox
        .write("repo/needy/Chart.yaml", about.to_string())
        .write("repo/needy/templates/NOTES.txt", "");

    let values = "../../../outside/values.yaml";
    let helm = |helm| json!({"source": {"path": "charts/app", "helm": helm}});
    let deployers = [
        kustomization("a", json!({"path": "./folder"})),
        release("b", json!({"chart": {"spec": {"chart": "../outside/chart"}}})),
        release(
            "c",
            json!({"chart": {"spec": {"chart": "charts/app", "valuesFiles": ["../outside/values.yaml"]}}}),
        ),
        application("d", helm(json!({"valueFiles": [values]}))),
        application("e", helm(json!({"fileParameters": [{"name": "tag", "path": values}]}))),
    ];
    sandbox.write("repo/sync.yaml", deployers.concat());

    let run = sandbox.run(CHECK);
    assert!(!format!("{run:?}").contains("private"), "{run:#?}");
    assert_eq!(
        run.assert(0, "").skipped("name").join(" "),
        "base data file folder linked needy kustomization.yaml pod.yaml prints a b c d e"
    );
    assert_eq!(sandbox.run("check repo/pod.yaml --format json").skipped("kind"), ["Link"]);
    assert!(!format!("{:?}", sandbox.run("fix repo")).contains("private"));
}

#[test]
fn a_file_outside_a_kustomizations_folder_is_built_if_it_is_in_the_repository() {
    let sandbox = repository();
    sandbox.write("repo/shared/web.yaml", pod("web", "  hostPID: true\n"));
    sandbox
        .write("repo/prod/kustomization.yaml", "resources: [../shared/web.yaml]\nnamespace: shop");
    let run = sandbox.run(CHECK);
    assert_eq!(verdicts(run.assert(1, "")), ["shop/web!"]);
    assert_eq!(run.places("hostNamespaces"), ["repo/shared/web.yaml:9:3"]);
}

#[test]
fn an_entry_that_is_both_yaml_and_the_name_of_a_file_is_left_out() {
    let sandbox = repository();
    let server = Server::start(sandbox.path("outside"));
    let fetching = format!(
        "{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: t}}, path: 'http://{}/pod.yaml'}}",
        server.host
    );
    let harmless = "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: t}}";
    let unmarked = format!("a: b\n{}", fetching.trim_matches(['{', '}']).replace(", ", "\n"));
    let cases = [
        ("{a: b}", &*fetching),
        (&fetching, harmless),
        (harmless, &fetching),
        (&unmarked, harmless),
    ];
    for (index, (entry, file)) in cases.into_iter().enumerate() {
        let own = json!({"transformers": [entry]});
        sandbox.write(&format!("repo/{index}/kustomization.yaml"), own.to_string());
        sandbox.write(&format!("repo/{index}/{entry}"), file);
    }
    let run = sandbox.run(CHECK);
    assert_eq!(run.assert(0, "").skipped("name"), ["0", "1", "2", "3"]);
    assert_eq!(server.connections(), 0);
}

/// The second guard: this `kustomize` is given an address behind plimsoll's back.
#[test]
fn kustomize_cannot_fetch_even_an_address_that_it_finds_by_itself() {
    let sandbox = repository();
    let server = Server::start(sandbox.path("outside"));
    let real = sandbox.path(".programs/kustomize").canonicalize().unwrap();
    let sandbox = sandbox.using(&[]);
    sandbox.write("repo/kustomization.yaml", "resources: []");
    sandbox.write(
        "remote/kustomization.yaml",
        format!("resources: ['http://{}/pod.yaml']", server.host),
    );
    sandbox.script("kustomize", &format!("exec {} build remote", real.display()));
    sandbox.run(CHECK).assert(2, "kustomize cannot build it");
    assert_eq!(server.connections(), 0);
    assert!(sandbox.execute("kustomize").contains("private"));
}

#[test]
fn gits_own_folder_is_not_read() {
    let sandbox = repository();
    sandbox.write("repo/.git/config", "private=token");
    with_chart(&sandbox, "repo");
    sandbox.write("repo/templates/x.yaml", pod("x{{ .Files.Get \".git/config\" }}", ""));
    sandbox.write(
        "repo/data/kustomization.yaml",
        "configMapGenerator: [{name: a, envs: [../.git/config]}]",
    );
    let run = sandbox.run(CHECK);
    assert_eq!(verdicts(&run), ["default/release-name.default", "default/x"]);
    assert_eq!(run.skipped("name"), ["data"]);
}
