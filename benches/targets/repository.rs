//! `plimsoll check` on a repository: beside Kyverno's CLI, and beside the programs that it calls.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::control_plane::ControlPlane;
use crate::harness::plimsoll;
use crate::harness::process::{Scratch, memory_mib, tool};
use crate::pods;
use crate::table::{against, heading, median, ratio};

const MANIFESTS: usize = 1000;
const ROOTS: usize = 8;
const WORKLOADS_IN_A_ROOT: usize = 12;
const ROUNDS: usize = 5;

const POLICY: &str = "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: restricted}
spec:
  rules:
  - name: restricted
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Enforce
      podSecurity: {level: restricted, version: latest}
";

pub fn run(_: &ControlPlane) {
    let scratch = Scratch::default();
    beside_kyverno(&scratch);
    // Kustomize is given a base only if it is in the overlay's repository.
    fs::create_dir(scratch.path(".git")).unwrap();
    let title = format!("`check` of roots with {WORKLOADS_IN_A_ROOT} workloads each");
    heading(&title, &["", "The program alone", "`check`", "Ratio", "Target"]);
    let overlays: Vec<_> = (0..ROOTS).map(|index| overlay(&scratch, index)).collect();
    let charts: Vec<_> = (0..ROOTS).map(|index| chart(&scratch, index)).collect();
    for count in [1, ROOTS] {
        let (overlays, charts) = (&overlays[..count], &charts[..count]);
        let title = |what: &str| format!("{what}, {count}");
        beside_program(&title("`kustomize build`"), "kustomize", &builds(overlays), overlays);
        beside_program(
            &title("`helm template`, install and upgrade"),
            "helm",
            &renders(charts),
            charts,
        );
    }
    let sync = |(index, folder): (usize, &PathBuf)| {
        let file = PathBuf::from(scratch.path(&format!("flux/{index}.yaml")));
        write(&file, &flux_kustomization(&folder.file_name().unwrap().to_string_lossy()));
        file
    };
    let deployers: Vec<_> = overlays.iter().enumerate().map(sync).collect();
    beside_program(
        &format!("Flux Kustomizations, {ROOTS}"),
        "kustomize",
        &builds(&overlays),
        &deployers,
    );
    growth(&scratch);
}

type Call<'a> = Vec<&'a OsStr>;

fn builds(overlays: &[PathBuf]) -> Vec<Call<'_>> {
    overlays.iter().map(|folder| vec!["build".as_ref(), folder.as_ref()]).collect()
}

fn renders(charts: &[PathBuf]) -> Vec<Call<'_>> {
    let both = |folder| {
        ["--include-crds", "--is-upgrade"]
            .map(|flag| vec!["template".as_ref(), folder, flag.as_ref()])
    };
    charts.iter().map(|folder| folder.as_os_str()).flat_map(both).collect()
}

fn growth(scratch: &Scratch) {
    let columns = ["", "100", "1,000", "Time", "Target", "Memory", "Target"];
    heading(
        "`check` of overlays for two clusters, which label each Namespace differently",
        &columns,
    );
    for (title, is_deployed) in [("Bare", false), ("Deployed by Flux", true)] {
        let [few, many] = [100, 1000].map(|count| {
            let top = PathBuf::from(scratch.path(&format!("growth-{count}-{is_deployed}")));
            two_clusters(&top, count, is_deployed);
            cost(&top, count)
        });
        let [time, memory] = [many.0 / few.0, many.1 / few.1]
            .map(|it| format!("{it:.1} | {}", against(it, Some(12.0))));
        let [few, many] = [few, many].map(|(seconds, mib)| format!("{seconds:.1} s, {mib:.0} MiB"));
        println!("| {title} | {few} | {many} | {time} | {memory} |");
    }
}

/// Each team has a Namespace, and an overlay for each cluster. Only the stricter cluster refuses.
fn two_clusters(top: &Path, overlays: usize, is_deployed: bool) {
    write(&top.join(".git/config"), "");
    write(&top.join("base/app.yaml"), &deployment(2));
    write(&top.join("base/kustomization.yaml"), "resources: [app.yaml]");
    for (cluster, level) in [("prod", "restricted"), ("staging", "privileged")] {
        for team in (0..overlays / 2).map(|index| format!("team-{index}")) {
            let folder = format!("{cluster}-{team}");
            let metadata = json!({"name": team, "labels": {"plimsoll.dev/enforce": level}});
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            write(&top.join(&folder).join("namespace.json"), &namespace.to_string());
            let own = json!({"resources": ["../base", "namespace.json"], "namespace": team});
            write(&top.join(&folder).join("kustomization.yaml"), &own.to_string());
            if is_deployed {
                write(
                    &top.join(format!("clusters/{cluster}/{team}.yaml")),
                    &flux_kustomization(&folder),
                );
            }
        }
    }
}

/// Seconds, and the peak MiB of `check` itself.
fn cost(top: &Path, overlays: usize) -> (f64, f64) {
    let report = top.join(".report");
    let mut check = plimsoll::command();
    check.arg("check").arg(top).env("PATH", tool("kustomize").parent().unwrap());
    let started = Instant::now();
    let mut child = check.stdout(fs::File::create(&report).unwrap()).spawn().unwrap();
    let samples = std::iter::from_fn(|| {
        std::thread::sleep(Duration::from_millis(2));
        memory_mib(child.id(), "VmHWM")
    });
    let peak = samples.last().unwrap();
    child.wait().unwrap();
    let summary = format!("{0} allowed, {0} refused", overlays / 2);
    assert!(fs::read_to_string(report).unwrap().contains(&summary));
    (started.elapsed().as_secs_f64(), peak)
}

fn flux_kustomization(path: &str) -> String {
    let spec = json!({"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}});
    let api = "kustomize.toolkit.fluxcd.io/v1";
    json!({"apiVersion": api, "kind": "Kustomization", "metadata": {"name": path}, "spec": spec})
        .to_string()
}

fn beside_kyverno(scratch: &Scratch) {
    let folder = PathBuf::from(scratch.path("plain"));
    (0..MANIFESTS)
        .for_each(|index| write(&folder.join(format!("{index}.yaml")), &deployment(index)));
    let mut kyverno = Command::new(tool("kyverno"));
    kyverno.args(["apply", &scratch.write("policy.yaml", POLICY), "--resource"]).arg(&folder);
    kyverno.env("KUBECONFIG", "/dev/null");
    let mut check = plimsoll::command();
    check.arg("check").arg(&folder);

    // Both must refuse the same two thirds.
    let (allowed, refused) = (MANIFESTS.div_ceil(3), MANIFESTS - MANIFESTS.div_ceil(3));
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        theirs.push(seconds(&mut kyverno, &format!("pass: {allowed}, fail: {refused},")));
        let summary = format!("{allowed} allowed, {refused} refused");
        ours.push(median(&[(); ROUNDS].map(|()| seconds(&mut check, &summary))));
    }
    let times = ratio(&theirs, &ours);
    heading(
        &format!("{MANIFESTS} Deployments, a file each, at `restricted`"),
        &["`kyverno apply`", "`check`", "Times as fast"],
    );
    let (theirs, ours) = (median(&theirs) * 1e3, median(&ours) * 1e3);
    println!("| {theirs:.0} ms | {ours:.0} ms | {times:.1} |");
}

/// The program alone gets as many processes at a time as there are cores, as it does under `check`.
fn beside_program(title: &str, program: &str, calls: &[Call], roots: &[PathBuf]) {
    let (path, cores) = (tool(program), std::thread::available_parallelism().unwrap().get());
    let alone = || {
        let started = Instant::now();
        std::thread::scope(|scope| {
            for share in calls.chunks(calls.len().div_ceil(cores)) {
                let build = |call| seconds(Command::new(&path).args(call), "kind: Deployment");
                scope.spawn(move || share.iter().map(build).sum::<f64>());
            }
        });
        started.elapsed().as_secs_f64()
    };
    let mut check = plimsoll::command();
    check.arg("check").args(roots).env("PATH", path.parent().unwrap());
    let summary = format!("Checked {} workloads", roots.len() * WORKLOADS_IN_A_ROOT);
    let rounds = (0..ROUNDS * 2 + 1).map(|_| (alone(), seconds(&mut check, &summary)));
    let (theirs, ours): (Vec<f64>, Vec<f64>) = rounds.unzip();
    let times = ratio(&ours, &theirs);
    let (theirs, ours, target) =
        (median(&theirs) * 1e3, median(&ours) * 1e3, against(times, Some(1.2)));
    println!("| {title} | {theirs:.0} ms | {ours:.0} ms | {times:.2} | {target} |");
}

fn seconds(command: &mut Command, expected: &str) -> f64 {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).stdout(Stdio::piped()).output().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        printed.contains(expected),
        "{command:?} did not print {expected:?}: {:?}",
        printed.lines().next_back()
    );
    seconds
}

fn overlay(scratch: &Scratch, index: usize) -> PathBuf {
    let (base, folder) = (
        PathBuf::from(scratch.path("base")),
        PathBuf::from(scratch.path(&format!("overlay-{index}"))),
    );
    let files: Vec<_> = (0..WORKLOADS_IN_A_ROOT).map(|it| format!("{it}.yaml")).collect();
    files.iter().enumerate().for_each(|(index, file)| write(&base.join(file), &deployment(index)));
    write(&base.join("kustomization.yaml"), &json!({"resources": files}).to_string());
    let patch =
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: app-0}\nspec: {replicas: 3}";
    write(&folder.join("patch.yaml"), patch);
    let own = json!({"resources": ["../base"], "namespace": format!("team-{index}"), "patches": [{"path": "patch.yaml"}]});
    write(&folder.join("kustomization.yaml"), &own.to_string());
    folder
}

fn chart(scratch: &Scratch, index: usize) -> PathBuf {
    let folder = PathBuf::from(scratch.path(&format!("chart-{index}")));
    write(&folder.join("Chart.yaml"), "apiVersion: v2\nname: app\nversion: 1.0.0");
    write(&folder.join("values.yaml"), "replicas: 3");
    for index in 0..WORKLOADS_IN_A_ROOT {
        let template = deployment(index).replace("replicas: 2", "replicas: {{ .Values.replicas }}");
        write(&folder.join(format!("templates/{index}.yaml")), &template);
    }
    folder
}

/// A third each pass, lack hardening, and ask for a privilege.
fn deployment(index: usize) -> String {
    let pod: Value = [pods::compliant, pods::unhardened, pods::violating][index % 3]();
    let (name, labels) = (format!("app-{index}"), json!({"app": format!("app-{index}")}));
    let template = json!({"metadata": {"labels": labels}, "spec": pod["spec"]});
    let spec = json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": template});
    let object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec});
    serde_saphyr::to_string(&object).unwrap()
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}
