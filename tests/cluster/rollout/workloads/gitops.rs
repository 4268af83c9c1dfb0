//! `check .` of a Flux and of an Argo CD repository, beside an API server that is given what those
//! tools would render.

#[path = "../../../cli/repository/server.rs"]
mod server;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::api::items;
use crate::harness::plimsoll;
use crate::harness::process::{Scratch, tool};
use crate::harness::wait::until;
use crate::support::site::{STOCK, api};
use server::Server;

struct Repository {
    scratch: Scratch,
    site: String,
    server: Server,
}

impl Repository {
    /// Each file starts with a line `-- NAME`.
    fn new(own: &str) -> Self {
        let scratch = Scratch::default();
        let server = Server::start(scratch.path(".www").into());
        let repository = Self { scratch, site: STOCK.name(), server };
        for files in [include_str!("shared.txt"), own] {
            for file in repository.filled(files).split("\n-- ").skip(1) {
                let (name, contents) = file.split_once('\n').unwrap();
                let path = repository.scratch.path(name);
                std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
                repository.scratch.write(name, format!("{contents}\n"));
            }
        }
        repository.shell("helm package charts/gateway --destination .www && helm repo index .www");
        repository
    }

    fn filled(&self, text: &str) -> String {
        text.replace("SITE", &self.site).replace("//HOST", &format!("//{}", self.server.host))
    }

    fn in_folder(&self, mut command: Command) -> Command {
        let folders = ["flux", "helm", "kustomize"].map(|it| tool(it).parent().unwrap().to_owned());
        let path = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path)));
        command.current_dir(self.scratch.path("")).env("PATH", path.unwrap());
        command.env("KUBECONFIG", "/dev/null").env("XDG_CACHE_HOME", self.scratch.path(".cache"));
        command
    }

    fn shell(&self, line: &str) -> String {
        let output =
            self.in_folder(Command::new("sh")).args(["-c", &self.filled(line)]).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The objects that a command prints. One that names no namespace goes into this one.
    fn render(&self, namespace: &str, line: &str) -> Vec<Value> {
        let mut objects: Vec<Value> = serde_saphyr::from_multiple(&self.shell(line)).unwrap();
        for object in objects.iter_mut().filter(|it| it["metadata"]["namespace"].is_null()) {
            if !namespace.is_empty() {
                object["metadata"]["namespace"] = self.filled(namespace).into();
            }
        }
        objects
    }

    /// Gives how many workloads were allowed, and how many refused.
    fn agrees_with_the_cluster(&self, rendered: &[Value]) -> [usize; 2] {
        let mut check = self.in_folder(plimsoll::command());
        let output =
            check.args(["check", ".", "--fetch", "--strict", "--format=json"]).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(self.server.connections() > 0);
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let name =
            |it: &Value| ["namespace", "name"].map(|key| it[key].as_str().unwrap().to_owned());
        let results = items(&report["results"]);
        let ours: BTreeMap<_, _> =
            results.iter().map(|it| (name(it), it["allowed"] == true)).collect();
        assert_eq!(ours.len(), results.len(), "a workload is judged twice");

        let of_kind = |kind: &'static str| rendered.iter().filter(move |it| it["kind"] == kind);
        for metadata in of_kind("Namespace").map(|it| &it["metadata"]) {
            api().namespace(metadata["name"].as_str().unwrap(), metadata["labels"].clone());
        }
        of_kind("PodSecurityExemption").for_each(|exemption| drop(api().create(exemption).ok()));
        let admit = |workload: &Value| {
            let mut pod = workload["spec"]["template"].clone();
            pod["apiVersion"] = "v1".into();
            pod["kind"] = "Pod".into();
            pod["metadata"]["name"] = "pod".into();
            let name = name(&workload["metadata"]);
            let reply = api().dry_run().create_in(&name[0], &pod);
            assert!(reply.is_ok() || reply.refused(403).contains("PodSecurity"));
            (name, reply.is_ok())
        };
        let theirs = || of_kind("Deployment").map(admit).collect::<BTreeMap<_, _>>();
        until(&format!("the verdicts {ours:?}"), theirs, |theirs| *theirs == ours);
        [true, false].map(|verdict| ours.values().filter(|it| **it == verdict).count())
    }
}

#[test]
fn a_flux_repository_gets_the_clusters_verdicts() {
    let repository = Repository::new(include_str!("flux.txt"));
    let mut rendered = Vec::new();
    for (name, path) in [
        ("policy", "policy"),
        ("shop", "apps/overlay"),
        ("agents", "apps/overlay"),
        ("patched", "apps/base"),
        ("releases", "releases"),
    ] {
        let file = format!("--kustomization-file cluster/{name}.yaml");
        let line = format!("flux build kustomization {name} --path {path} {file} --dry-run");
        rendered.extend(repository.render("", &line));
    }
    // The `flux` command renders no chart.
    for (release, name, namespace) in [
        ("edge", "edge", "SITE-agents"),
        ("other", "other", "SITE-agents"),
        ("local", "SITE-shop-local", "SITE-shop"),
    ] {
        let object = rendered
            .iter()
            .find(|it| it["kind"] == "HelmRelease" && it["metadata"]["name"] == release);
        let values =
            repository.scratch.write(".values", object.unwrap()["spec"]["values"].to_string());
        let line = format!("helm template {name} charts/gateway --values {values}");
        rendered.extend(repository.render(namespace, &line));
    }
    assert_eq!(repository.agrees_with_the_cluster(&rendered), [5, 4]);
}

#[test]
fn an_argo_cd_repository_gets_the_clusters_verdicts() {
    let repository = Repository::new(include_str!("argo.txt"));
    // The commands that Argo CD runs.
    let edited = "cp -r apps .copy && cd .copy/overlay && kustomize edit set nameprefix -- node- && \
                  kustomize edit set image example.com/probe=mirror.example.com/probe:2 && \
                  kustomize edit set namespace -- SITE-agents && \
                  kustomize edit add component ../debug && kustomize build";
    let commands = [
        ("", "cat policy/namespaces.yaml && echo --- && cat policy/exemptions.yaml"),
        ("SITE-shop", "kustomize build apps/base"),
        ("SITE-shop", edited),
        ("SITE-open", "helm template open charts/gateway --values charts/gateway/values-edge.yaml"),
        ("SITE-agents", "helm template edge .www/gateway-1.0.0.tgz --set-json hostNetwork=true"),
        ("SITE-agents", "helm template other .www/gateway-1.0.0.tgz --set hostNetwork=true"),
    ];
    let mut rendered =
        commands.map(|(namespace, line)| repository.render(namespace, line)).concat();
    let labels = json!({"plimsoll.dev/enforce": "privileged"});
    let metadata = json!({"name": repository.filled("SITE-open"), "labels": labels});
    rendered.push(json!({"kind": "Namespace", "metadata": metadata}));
    assert_eq!(repository.agrees_with_the_cluster(&rendered), [4, 3]);
}

#[test]
fn charts_are_told_of_the_kinds_that_the_api_server_serves() {
    let groups = api().get("/apis").ok();
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    let versions =
        versions.map(|version| format!("apis/{}", version["groupVersion"].as_str().unwrap()));
    let mut served = BTreeSet::new();
    for path in versions.chain(["api/v1".to_owned()]) {
        let version = path.split_once('/').unwrap().1;
        let group = version.split_once('/').map_or("", |(group, _)| group);
        if !group.contains('.') || group.ends_with(".k8s.io") {
            let list = api().get(&format!("/{path}")).ok();
            let own =
                items(&list["resources"]).iter().filter(|it| !it["name"].to_string().contains('/'));
            served.extend(own.map(|it| format!("{version}/{}", it["kind"].as_str().unwrap())));
        }
    }
    assert!(served.len() > 50);

    let repository = Repository::new("");
    let template = "{{ range .Capabilities.APIVersions }}\n---\n\
                    {apiVersion: v1, kind: Pod, metadata: {name: '{{ . }}'}, spec: {containers: [{name: a, image: a}]}}\n{{ end }}";
    repository.scratch.write("charts/gateway/templates/apis.yaml", template);
    let minor = api().get("/version").ok()["minor"].as_str().unwrap().to_owned();
    let mut check = repository.in_folder(plimsoll::command());
    check.args(["check", "charts", "--format=json", &format!("--kube-version=v1.{minor}")]);
    let report: Value = serde_json::from_slice(&check.output().unwrap().stdout).unwrap();
    let names = items(&report["results"]).iter().map(|it| it["name"].as_str().unwrap().to_owned());
    assert_eq!(
        names.filter(|name| name.contains(char::is_uppercase)).collect::<BTreeSet<_>>(),
        served
    );
}
