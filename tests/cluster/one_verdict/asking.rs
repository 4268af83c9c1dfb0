//! The two ways to ask about a world: its webhook, and the commands.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::world::{Tenant, UPSTREAM, USER, World, stream};
use crate::harness::plimsoll::{Plimsoll, Serve, command};
use crate::support::objects::{merged, namespace, patch_of, pod_review};

pub struct Webhook<'w> {
    world: &'w World,
    server: Plimsoll,
}

/// The namespace that stands in for the built-in at a level and a version. Other tests show that
/// the two agree, and this one can be of any release.
fn built_in(level: &str, version: &str) -> String {
    format!("built-in-{level}-{}", version.replace('.', "-"))
}

impl<'w> Webhook<'w> {
    /// `more` is manifests besides the world's own.
    pub fn of(world: &'w World, more: &str) -> Self {
        let versions = ["latest", "v1.24", "v1.30", "v1.31", "v1.34", "v1.37"];
        let stand_ins = ["privileged", "baseline", "restricted"].into_iter().flat_map(|level| {
            versions.map(|version| {
                let labels =
                    json!({"plimsoll.dev/enforce": level, "plimsoll.dev/enforce-version": version});
                namespace(&built_in(level, version), labels)
            })
        });
        let manifests = format!("{}{}---\n{more}", world.surroundings(), stream(stand_ins));
        let serve = Serve::standalone(&manifests).config(&world.config.to_string());
        Self { world, server: serve.args(&["--kube-version", &world.release]).start() }
    }

    pub fn review(&self, route: &str, tenant: &Tenant, object: &Value) -> Value {
        let mut review = pod_review(&tenant.name, object);
        let kind = object["kind"].as_str().unwrap();
        let user = if tenant.kind == kind { USER } else { "system:kube-controller-manager" };
        let group = if kind == "Pod" { "" } else { "apps" };
        let resource = format!("{}s", kind.to_lowercase());
        review = merged(
            review,
            json!({"request": {
                "userInfo": {"username": user}, "kind": {"group": group, "kind": kind},
                "resource": {"group": group, "resource": resource},
            }}),
        );
        self.server.review(route, &review)
    }

    pub fn patched(&self, tenant: &Tenant, mut pod: Value) -> Value {
        let patch = patch_of(&self.review("/mutate", tenant, &pod));
        json_patch::patch(&mut pod, &patch).unwrap();
        pod
    }

    pub fn passes_built_in(&self, tenant: &Tenant, level: &str, pod: &Value) -> bool {
        let version = tenant.label(&format!("{UPSTREAM}-version")).unwrap_or("latest");
        let response = self.server.review("/validate", &pod_review(&built_in(level, version), pod));
        !response["status"]["message"]
            .as_str()
            .is_some_and(|it| it.contains("violates PodSecurity"))
    }

    /// Whether the built-in and then plimsoll let a pod in, as it stands.
    pub fn validates(&self, tenant: &Tenant, pod: &Value) -> bool {
        let verdict = self.review("/validate", tenant, pod);
        // The built-in has the same static exemptions, and is switched off beside `manage: all`.
        let is_spared = verdict["auditAnnotations"]["exempt"].is_string()
            || self.world.config["manage"] == "all";
        let floor = tenant.label(UPSTREAM).unwrap_or("privileged");
        verdict["allowed"] == true && (is_spared || self.passes_built_in(tenant, floor, pod))
    }

    /// Each pod goes the API server's way: to be patched, to the built-in, and to be validated.
    pub fn admits(&self, tenant: &Tenant) -> bool {
        let mut pods = self.world.pods(tenant).into_iter();
        pods.all(|pod| self.validates(tenant, &self.patched(tenant, pod)))
    }
}

pub struct Commands<'w> {
    world: &'w World,
    folder: TempDir,
}

pub struct Said {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl<'w> Commands<'w> {
    pub fn of(world: &'w World) -> Self {
        let commands = Self { world, folder: TempDir::new().unwrap() };
        commands.write("config.json", &world.config.to_string());
        commands.write("surroundings.yaml", &world.surroundings());
        commands.write("workloads.yaml", &world.workloads());
        commands
    }

    pub fn write(&self, file: &str, text: &str) {
        std::fs::write(self.folder.path().join(file), text).unwrap();
    }

    pub fn run(&self, call: &str) -> Said {
        let mut command = command();
        command.current_dir(&self.folder).args(call.split_whitespace());
        command.args(["--config=config.json", "--as", USER, "--kube-version", &self.world.release]);
        let output = command.args(["surroundings.yaml", "workloads.yaml"]).output().unwrap();
        let said = Said {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        };
        assert!(said.status < 2, "{call}: {}", said.stderr);
        said
    }

    pub fn json(&self, call: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{call} --format json")).stdout).unwrap()
    }

    /// The namespaces whose workload `check` allows.
    pub fn allowed(&self, flags: &str) -> BTreeSet<String> {
        let results = self.json(&format!("check {flags}"))["results"].take();
        let results = results.as_array().unwrap();
        assert_eq!(results.len(), self.world.tenants.len());
        namespaces(results.iter().filter(|result| result["allowed"] == true))
    }
}

pub fn namespaces<'v>(rows: impl IntoIterator<Item = &'v Value>) -> BTreeSet<String> {
    rows.into_iter().map(|row| row["namespace"].as_str().unwrap().to_owned()).collect()
}
