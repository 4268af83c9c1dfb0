//! The files of a release, and the GitHub Action that installs from them.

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
