//! `recommend` as a repository uses it: again and again, into a directory.

mod revisions;

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, corpus};
use crate::scan::{list, object, with};

const RECOMMEND: &str = "recommend in.json --level baseline --reason r --owner o";

fn app(name: &str, labels: Value, spec: Value) -> Value {
    with(
        object("Deployment", name, spec),
        json!({"spec": {"template": {"metadata": {"labels": labels}}}}),
    )
}

fn web(ports: &[u16], spec: Value) -> Value {
    let ports =
        Value::from_iter(ports.iter().map(|it| json!({"containerPort": it, "hostPort": it})));
    app(
        "web",
        json!({"app": "web"}),
        with(spec, json!({"containers": [{"name": "app", "ports": ports}]})),
    )
}

fn driver() -> Value {
    let containers = json!([{"name": "app", "securityContext": {"privileged": true}}]);
    app(
        "driver",
        json!({"app": "driver", "helm.sh/chart": "driver-1.0"}),
        json!({"containers": containers}),
    )
}

fn recommend(sandbox: &Sandbox, workloads: &[Value], flags: &str) -> Run {
    sandbox.write("in.json", list(workloads)).run(&format!("{RECOMMEND} --output-dir out {flags}"))
}

/// By name.
fn files(sandbox: &Sandbox) -> Vec<(String, String)> {
    let names = fs::read_dir(sandbox.path("out"))
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut files: Vec<_> =
        names.map(|name| (name.clone(), sandbox.read(&format!("out/{name}")))).collect();
    files.sort();
    files
}

fn admits(sandbox: &Sandbox, workload: Value) -> bool {
    sandbox.write("trial.json", list(&[workload])).run("check --level baseline trial.json out").exit
        == 0
}

#[test]
fn a_workload_gains_nothing_from_those_that_share_its_service_account() {
    let (stable, canary) = (json!({"app": "api"}), json!({"app": "api", "track": "canary"}));
    let spec = |field: &str| json!({field: true});
    let workloads = [
        app("stable", stable.clone(), spec("hostPID")),
        app("canary", canary.clone(), spec("hostIPC")),
        app("bare", json!({}), spec("hostNetwork")),
        app("fine", json!({"app": "fine"}), json!({})),
    ];
    let sandbox = Sandbox::new();
    recommend(&sandbox, &workloads, "").assert(0, "");
    let names: Vec<_> = files(&sandbox).into_iter().map(|it| it.0).collect();
    assert_eq!(names, ["bare", "canary", "stable"].map(|it| format!("default.default.{it}.yaml")));
    for (labels, own) in [
        (stable, "hostPID"),
        (canary, "hostIPC"),
        (json!({}), "hostNetwork"),
        (json!({"app": "fine"}), ""),
    ] {
        for field in ["hostPID", "hostIPC", "hostNetwork"] {
            assert_eq!(
                admits(&sandbox, app("x", labels.clone(), spec(field))),
                field == own,
                "{labels} {field}"
            );
        }
    }
}

#[test]
fn workloads_that_no_label_tells_apart_share_an_exemption_and_are_named() {
    let twins = [object("Job", "a", json!({"hostPID": true})), object("Job", "b", json!({}))];
    let run = Sandbox::new().write("in.json", list(&twins)).run(RECOMMEND);
    run.assert(0, "default.default grants Job b more than it needs");
}

#[test]
fn a_newcomer_on_the_account_gets_a_file_of_its_own_and_no_name_changes() {
    let sandbox = Sandbox::new();
    recommend(&sandbox, &[web(&[80], json!({}))], "").assert(0, "");
    let first = files(&sandbox);
    recommend(&sandbox, &[driver(), web(&[80], json!({}))], "").assert(0, "");
    let both = files(&sandbox);
    assert_eq!([&*both[0].0, &both[1].0], ["default.default.driver.yaml", "default.default.yaml"]);
    assert!(
        both[0].1.contains("matchLabels: {app: driver}") && both[1].1 == first[0].1,
        "{both:?}"
    );
    recommend(&sandbox, &[driver()], "").assert(0, "nothing needs out/default.default.yaml");
    assert_eq!(files(&sandbox), both);
    recommend(&sandbox, &[driver()], "--prune").assert(0, "removed out/default.default.yaml");
    assert_eq!(files(&sandbox), both[..1]);
}

#[test]
fn too_dangerous_a_workload_is_left_out_unless_its_file_was_agreed() {
    let (sandbox, both) = (Sandbox::new(), [driver(), web(&[80], json!({}))]);
    let run = recommend(&sandbox, &both, "--max-danger host");
    run.assert(1, "Deployment driver in namespace default is left out: its danger is node");
    assert!(
        !run.stdout.contains("kubectl label")
            && !admits(&sandbox, driver())
            && admits(&sandbox, both[1].clone())
    );

    recommend(&sandbox, &both, "").assert(0, "");
    let agreed = files(&sandbox);
    recommend(&sandbox, &both, "--max-danger container").assert(0, "");
    let run =
        recommend(&sandbox, &[driver(), web(&[81], json!({"hostPID": true}))], "--max-danger host");
    assert!(!run.assert(1, "Deployment web").stderr.contains("nothing needs"));
    assert_eq!(files(&sandbox), agreed);
}

#[test]
fn a_file_that_cannot_be_read_or_no_longer_works_is_named() {
    let (sandbox, file) = (Sandbox::new(), "out/default.default.yaml");
    recommend(&sandbox, &[web(&[80], json!({}))], "--now 2020-01-01 --expires 2021-01-01")
        .assert(0, "");
    let written = sandbox.read(file);
    recommend(&sandbox, &[web(&[80], json!({}))], "").assert(1, "does not admit Deployment web");
    for broken in [format!("<<<<<<< ours\n{written}"), written.replace("values", "value")] {
        sandbox.write(file, &broken);
        let run = recommend(&sandbox, &[web(&[81], json!({}))], "");
        assert!(!run.assert(2, file).stdout.contains("kubectl label"), "{run:?}");
        assert_eq!(files(&sandbox), [("default.default.yaml".to_owned(), broken)]);
    }
}

#[test]
fn nothing_is_taken_away_while_an_input_is_broken() {
    let sandbox = Sandbox::new();
    recommend(&sandbox, &[driver(), web(&[80, 81], json!({}))], "").assert(0, "");
    let before = files(&sandbox);
    let run = recommend(
        sandbox.write("broken.yaml", "a: ["),
        &[web(&[80], json!({}))],
        "--prune broken.yaml",
    );
    assert!(!run.assert(2, "broken.yaml").stderr.contains("nothing needs"));
    assert_eq!(files(&sandbox), before);
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn a_second_run_on_the_real_manifests_changes_no_byte() {
    let sandbox = Sandbox::new();
    corpus().iter().for_each(|(name, text)| _ = sandbox.write(&format!("in/{name}"), text));
    let call = "recommend . --level restricted --reason r --owner o --output-dir out";
    sandbox.run(call).assert(0, "created");
    let first = files(&sandbox);
    assert!(!sandbox.run(call).assert(0, "").stderr.contains("nothing needs"));
    assert_eq!(files(&sandbox), first);
    sandbox.run("check --patched --level restricted .").assert(0, "");
}
