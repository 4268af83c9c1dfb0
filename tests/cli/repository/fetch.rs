//! `--fetch`, against a chart repository, an OCI registry and a Git server on loopback.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::argo::application;
use super::flux::{release, source, verdicts, with_chart};
use super::server::Server;
use crate::sandbox::{Sandbox, pod};

const CHECK: &str = "check repo --level baseline --format json";

/// It serves version 1.0.0 of the chart `app`, in `/charts` and in the registry.
fn with_server(helm: &str) -> (Sandbox, Server) {
    let sandbox = Sandbox::with_programs(&[helm, "kustomize"]);
    let server = Server::start(sandbox.path("www"));
    with_chart(&sandbox, "source");
    sandbox.execute("helm package source --destination www/charts && helm repo index www/charts");

    sandbox.write(
        "config",
        json!({"apiVersion": "v2", "name": "app", "version": "1.0.0"}).to_string(),
    );
    let publish = |file: &str, folder: &str, media_type: &str| {
        let bytes = std::fs::read(sandbox.path(file)).unwrap();
        let digest = format!("sha256:{}", &sandbox.execute(&format!("sha256sum {file}"))[..64]);
        sandbox.write(&format!("www/v2/shop/app/{folder}/{digest}"), &bytes);
        json!({"mediaType": media_type, "digest": digest, "size": bytes.len()})
    };
    let config = publish("config", "blobs", "application/vnd.cncf.helm.config.v1+json");
    let content = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
    let layer = publish("www/charts/app-1.0.0.tgz", "blobs", content);
    let manifest = json!({"schemaVersion": 2, "config": config, "layers": [layer]});
    sandbox.write("www/v2/shop/app/manifests/1.0.0", manifest.to_string());
    publish("www/v2/shop/app/manifests/1.0.0", "manifests", "");
    sandbox.write("www/v2/shop/app/tags/list", json!({"tags": ["1.0.0"]}).to_string());
    (sandbox, server)
}

fn from_repository(name: &str, repository: &str, chart: &str, version: &str) -> String {
    let source = json!({"kind": "HelmRepository", "name": repository});
    let chart = json!({"spec": {"chart": chart, "version": version, "sourceRef": source}});
    release(name, json!({"chart": chart, "values": {"hostPID": name == "a"}}))
}

fn needing(repository: &str) -> Value {
    let dependency = json!({"name": "app", "version": "^1", "repository": repository});
    json!({"apiVersion": "v2", "name": "top", "version": "1.0.0", "dependencies": [dependency]})
}

#[test]
fn charts_are_fetched_only_on_request_once_and_never_into_the_repository() {
    for helm in ["helm", "helm3"] {
        let (sandbox, server) = with_server(helm);
        let (charts, registry) =
            (format!("http://{}/charts", server.host), format!("{}/shop", server.host));
        let from = |url: &str| json!({"source": {"repoURL": url, "chart": "app", "targetRevision": "1.0.0"}});
        let artifact = json!({"url": format!("oci://{registry}/app"), "ref": {"tag": "1.0.0"}});
        let objects = [
            from_repository("a", "charts", "app", "1.0.0"),
            from_repository("b", "registry", "app", "1.0.0"),
            release("c", json!({"chartRef": {"kind": "OCIRepository", "name": "app"}})),
            application("d", from(&charts)),
            application("e", from(&registry)),
            source("HelmRepository", "charts", json!({"url": charts})),
            source(
                "HelmRepository",
                "registry",
                json!({"url": format!("oci://{registry}"), "type": "oci"}),
            ),
            source("OCIRepository", "app", artifact),
        ];
        sandbox.write("repo/all.yaml", objects.concat());
        sandbox.write("repo/top/Chart.yaml", serde_saphyr::to_string(&needing(&charts)).unwrap());
        sandbox.write("repo/top/Chart.lock", "dependencies: [{name: app, version: 1.0.0}]");
        let files = sandbox.execute("find repo");

        for is_cached in [false, true] {
            assert_eq!(sandbox.run(CHECK).assert(0, "").skipped("name").join(" "), "a b c d e top");
            assert_eq!(server.connections(), 0);
            let run = sandbox.run(&format!("{CHECK} --fetch --strict"));
            let expected = "d/d.default default/release-name.default e/e.default flux-system/a.default! \
                            flux-system/b.default flux-system/c.default";
            assert_eq!(verdicts(run.assert(1, "")).join(" "), expected, "{helm}");
            assert!(run.places("hostNamespaces")[0].starts_with("repo/all.yaml:"));
            assert_eq!(server.connections() == 0, is_cached);
        }
        assert_eq!(sandbox.execute("find repo"), files);
    }
}

#[test]
fn a_range_follows_the_repository() {
    let (sandbox, server) = with_server("helm");
    let charts = source(
        "HelmRepository",
        "charts",
        json!({"url": format!("http://{}/charts", server.host)}),
    );
    sandbox.write("repo/all.yaml", charts + &from_repository("b", "charts", "app", ">=1.0.0"));
    let judged = || verdicts(&sandbox.run(&format!("{CHECK} --fetch")));
    assert_eq!(judged(), ["flux-system/b.default"]);
    sandbox.write("source/values.yaml", "tag: newer");
    sandbox
        .execute("helm package source --version 1.1.0 -d www/charts && helm repo index www/charts");
    assert_eq!(judged(), ["flux-system/b.newer"]);
}

#[test]
fn a_remote_base_and_a_remote_file_are_fetched_and_patched() {
    let sandbox = Sandbox::with_programs(&["kustomize"]);
    let server = Server::start(sandbox.path("www"));
    sandbox.write("www/ops.git/base/kustomization.yaml", "resources: [pod.yaml]");
    sandbox
        .write("www/ops.git/base/pod.yaml", pod("base", ""))
        .write("www/v1.0.0/pod.yaml", pod("file", ""));
    sandbox.script("git", &format!("PATH='{}' exec git \"$@\"", std::env::var("PATH").unwrap()));
    sandbox.execute(
        "cd www/ops.git && git init -q && git add . && \
         git -c user.name=t -c user.email=t@example.com commit -qm base && git tag v1.0.0",
    );
    let resources = ["ops.git//base?ref=v1.0.0", "v1.0.0/pod.yaml"]
        .map(|it| format!("http://{}/{it}", server.host));
    let patch = json!({"target": {"name": "base"}, "patch": "- {op: add, path: /spec/hostPID, value: true}"});
    let own = json!({"resources": resources, "namespace": "shop", "patches": [patch]});
    sandbox.write("repo/kustomization.yaml", own.to_string());
    assert_eq!(sandbox.run(CHECK).skipped("name"), ["repo"]);
    assert_eq!(server.connections(), 0);
    for is_cached in [false, true] {
        let run = sandbox.run(&format!("{CHECK} --fetch --strict"));
        assert_eq!(verdicts(run.assert(1, "")), ["shop/base!", "shop/file"]);
        assert_eq!(server.connections() == 0, is_cached);
    }
}

#[test]
fn a_source_that_fails_or_stalls_is_one_line_with_no_password() {
    let (sandbox, server) = with_server("helm");
    let stalled = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.write("repo/plain.yaml", pod("plain", ""));
    for (url, cause, seconds) in [
        (format!("http://user:secret@{}/absent", server.host), "404", 60),
        (format!("http://{}", stalled.local_addr().unwrap()), "it took over 1 s", 1),
        ("s3://bucket".to_owned(), "only http, https and oci", 60),
    ] {
        let releases = ["a", "b", "c"].map(|name| from_repository(name, "charts", name, "1.0.0"));
        sandbox.write(
            "repo/all.yaml",
            source("HelmRepository", "charts", json!({"url": url})) + &releases.concat(),
        );
        let run = sandbox.run(&format!("{CHECK} --fetch --build-timeout {seconds}"));
        run.assert(2, "repo/all.yaml:2:1: cannot fetch").assert(2, cause);
        assert!(
            run.stderr.lines().count() == 1 && !format!("{run:?}").contains("secret"),
            "{run:#?}"
        );
        assert_eq!(verdicts(&run), ["default/plain"]);
        assert_eq!(run.skipped("name"), ["a", "b", "c"]);
    }
}
