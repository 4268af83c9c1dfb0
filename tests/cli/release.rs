//! The files of a release, the GitHub Action that installs from them, and the pre-commit hooks.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

use crate::sandbox::{ROOT, Sandbox, pod};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const IMAGE: &str = "registry.example/team/plimsoll";
const PLATFORMS: [&str; 4] = ["linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"];

static PATH: LazyLock<String> = LazyLock::new(|| {
    let mut tools = Command::new(format!("{ROOT}/tests/scripts/tools"));
    let found = printed(tools.args(["helm", "kubectl"]));
    format!("{}:{}", found.trim_end(), std::env::var("PATH").unwrap())
});

#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// A folder that stands for GitHub, with one release in it, and for a job's workspace.
struct Forge {
    sandbox: Sandbox,
    url: String,
    release: String,
}

impl Forge {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        for platform in PLATFORMS {
            // Far quicker to compress than the binary.
            let binary = env!("CARGO_BIN_EXE_plimsoll");
            let script = format!("#!/bin/sh\necho {platform} >&2\nexec '{binary}' \"$@\"\n");
            sandbox.write(&format!("built/{platform}/plimsoll"), script);
        }
        let url = format!("file://{}", sandbox.path("forge").display());
        let release = format!("forge/team/plimsoll/releases/download/v{VERSION}");
        let forge = Self { sandbox, url, release };
        let mut assemble =
            forge.bash(&format!("'{ROOT}/.github/release/assemble' {} built", forge.release));
        assemble.env("HOMEPAGE", format!("{}/team/plimsoll", forge.url));
        printed(assemble.env("VERSION", VERSION).env("IMAGE", IMAGE));
        forge
    }

    fn bash(&self, line: &str) -> Command {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", line]).current_dir(self.sandbox.path(""));
        bash.env("PATH", &*PATH).env("KUBECONFIG", "/dev/null");
        bash
    }

    /// Runs the steps of action.yml, at the release's tag, as far as a runner would.
    fn act(&self, inputs: &[(&str, &str)]) -> Output {
        let action: Value = serde_saphyr::from_str(include_str!("../../action.yml")).unwrap();
        let evaluate = |expression: &str| match expression.trim_matches(['$', '{', '}', ' ']) {
            "github.action_ref" => format!("v{VERSION}"),
            "github.action_repository" => "team/plimsoll".to_owned(),
            input => {
                let name = input.strip_prefix("inputs.").unwrap();
                let default = action["inputs"][name]["default"].as_str().unwrap();
                inputs.iter().find(|it| it.0 == name).map_or(default, |it| it.1).to_owned()
            }
        };
        self.sandbox.write("path", "");
        let mut last = None;
        for step in action["runs"]["steps"].as_array().unwrap() {
            let mut bash = self.bash(step["run"].as_str().unwrap());
            for (name, value) in step["env"].as_object().unwrap() {
                bash.env(name, evaluate(value.as_str().unwrap()));
            }
            bash.env("PATH", self.sandbox.read("path").replace('\n', ":") + &PATH);
            bash.envs([("GITHUB_ACTION_PATH", ROOT), ("GITHUB_SERVER_URL", &self.url)]);
            bash.envs([("RUNNER_OS", "macOS"), ("RUNNER_ARCH", "ARM64")]);
            bash.env("GITHUB_PATH", self.sandbox.path("path"));
            let output = bash.env("RUNNER_TEMP", self.sandbox.path(".temp")).output().unwrap();
            if !last.insert(output).status.success() {
                break;
            }
        }
        last.unwrap()
    }
}

#[track_caller]
fn assert_ended(output: &Output, exit: i32, on_stdout: &str) {
    let says_it = String::from_utf8_lossy(&output.stdout).contains(on_stdout);
    assert!(output.status.code() == Some(exit) && says_it, "{output:?}");
}

#[test]
fn the_krew_manifest_leads_each_platform_to_its_own_binary() {
    let forge = Forge::new();
    let manifest = forge.sandbox.read(&format!("{}/krew.yaml", forge.release));
    assert!(!manifest.contains('$'), "{manifest}");
    let manifest: Value = serde_saphyr::from_str(&manifest).unwrap();
    assert_eq!(manifest["spec"]["version"], format!("v{VERSION}"));
    let platforms = manifest["spec"]["platforms"].as_array().unwrap().iter().map(|platform| {
        let text = |pointer| platform.pointer(pointer).unwrap().as_str().unwrap();
        let archive = text("/uri").strip_prefix("file://").unwrap();
        let sum = printed(&mut forge.bash(&format!("tar -xzf {archive}; shasum -a 256 {archive}")));
        assert_eq!(sum.split(' ').next(), Some(text("/sha256")));
        let mode = fs::metadata(forge.sandbox.path(text("/bin"))).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o755);
        let name =
            format!("{}-{}", text("/selector/matchLabels/os"), text("/selector/matchLabels/arch"));
        assert!(forge.sandbox.read(text("/bin")).contains(&name));
        name
    });
    assert_eq!(platforms.collect::<Vec<_>>(), PLATFORMS);
}

#[test]
fn the_chart_and_the_manifests_name_the_released_image() {
    let forge = Forge::new();
    let chart = format!("helm template plimsoll plimsoll-{VERSION}.tgz --namespace plimsoll");
    for call in [&chart, "cat plimsoll.yaml", "cat plimsoll-server.yaml"] {
        let text = printed(&mut forge.bash(&format!("cd {}; {call}", forge.release)));
        let images = text
            .lines()
            .filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("image: "));
        let mut images: Vec<_> = images.map(|it| it.trim_matches('"')).collect();
        images.dedup();
        assert_eq!(images, [format!("{IMAGE}:{VERSION}")], "{call}");
    }
    for (file, has_crds) in [("plimsoll.yaml", true), ("plimsoll-server.yaml", false)] {
        let text = forge.sandbox.read(&format!("{}/{file}", forge.release));
        assert_eq!(text.contains("kind: CustomResourceDefinition"), has_crds, "{file}");
    }
}

#[test]
fn the_action_installs_the_runners_binary_and_passes_its_inputs_on() {
    let forge = Forge::new();
    let uid_only = pod("app", "    securityContext: {runAsUser: 7}\n");
    forge.sandbox.write("my app/a.yaml", uid_only).write("-b.yaml", pod("root", ""));

    let refused = forge.act(&[("paths", "my app")]);
    assert_ended(&refused, 1, "::error file=my app/a.yaml,");
    assert!(refused.stderr.starts_with(b"darwin-arm64\n"), "{refused:?}");
    assert_ended(
        &forge.act(&[("paths", "my app"), ("args", "--patched\n--now 2030-01-01\n")]),
        0,
        "",
    );
    let call = "check --write-baseline known.json my\\ app";
    printed(&mut forge.bash(&format!("'{}' {call}", env!("CARGO_BIN_EXE_plimsoll"))));
    let flags = [
        ("paths", "my app"),
        ("baseline", "known.json"),
        ("kube-version", "v1.31"),
        ("as-written", "true"),
        ("fetch", "true"),
        ("release-name", "shop"),
        ("api-versions", "example.com/v1,example.org/v1"),
        ("format", "text"),
    ];
    assert_ended(&forge.act(&flags), 0, "(1 in the baseline). Assumed Kubernetes v1.31.");
    assert_ended(&forge.act(&[("paths", "$(touch ran)")]), 2, "");
    assert!(!forge.sandbox.path("ran").exists());

    let both = ("paths", "my app\n\n-b.yaml\n");
    let inputs = [both, ("level", "baseline"), ("format", "json"), ("output", "report")];
    assert_ended(&forge.act(&inputs), 0, "");
    let report: Value = serde_json::from_str(&forge.sandbox.read("report")).unwrap();
    assert_eq!(report["results"].as_array().unwrap().len(), 2);
}

#[test]
fn the_action_stops_at_a_missing_release_or_a_damaged_archive() {
    let forge = Forge::new();
    assert_ended(&forge.act(&[("version", "9.9.9")]), 1, "/v9.9.9/plimsoll-darwin-arm64.tar.gz");
    let swap = format!("cd {}; cp plimsoll-{{linux,darwin}}-arm64.tar.gz", forge.release);
    printed(&mut forge.bash(&swap));
    assert_ended(&forge.act(&[]), 1, "does not match the release's SHA256SUMS");
}

/// Runs a hook as pre-commit does: on the changed files that its pattern picks.
fn hook(sandbox: &Sandbox, id: &str, changed: &str) -> Output {
    let hooks: Vec<Value> =
        serde_saphyr::from_str(include_str!("../../.pre-commit-hooks.yaml")).unwrap();
    let hook = hooks.iter().find(|hook| hook["id"] == id).unwrap();
    let mut picking = Command::new("bash");
    picking.args(["-c", r#"grep -E "$0" <<<"$1""#, hook["files"].as_str().unwrap(), changed]);
    let call = hook["entry"].as_str().unwrap().strip_prefix("plimsoll ").unwrap();
    let mut command = sandbox.command(&format!("{call} {}", printed(&mut picking)));
    command.env("PATH", &*PATH).output().unwrap()
}

#[test]
fn the_hooks_judge_what_a_changed_file_feeds_and_leave_what_is_ignored() {
    let sandbox = Sandbox::new();
    let fixable = pod("fixable", "  securityContext: {runAsUser: 7}\n");
    sandbox.write("chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    sandbox.write("chart/templates/pod.yaml", pod("a", "  hostPID: {{ .Values.hostPID }}\n"));
    sandbox.write("chart/values.yaml", "hostPID: true\n").write("package.json", "{}");
    sandbox.write(".plimsollignore", "vendor/\n").write("vendor/a.yaml", &fixable);
    sandbox.write("changed.yaml", &fixable).write("unchanged.yaml", &fixable);

    assert_ended(&hook(&sandbox, "plimsoll-check", "chart/values.yaml"), 1, "hostPID=true");
    for file in ["vendor/a.yaml", "package.json"] {
        let run = hook(&sandbox, "plimsoll-check", file);
        assert!(run.status.success() && run.stderr.is_empty(), "{run:?}");
    }
    assert_ended(&hook(&sandbox, "plimsoll-fix", "vendor/a.yaml\nchanged.yaml"), 0, "");
    let is_kept = |file| sandbox.read(file) == fixable;
    assert_eq!(
        ["vendor/a.yaml", "unchanged.yaml", "changed.yaml"].map(is_kept),
        [true, true, false]
    );
}
