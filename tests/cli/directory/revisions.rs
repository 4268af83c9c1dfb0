//! A revision only adds; `--prune`, `--renew` and `--workload`; and the gates on what is added.

use serde_json::{Value, json};

use super::{admits, app, driver, files, recommend, web};
use crate::sandbox::Sandbox;
use crate::scan::{list, with};

const FILE: &str = "out/default.default.yaml";

/// As the last release wrote it, and as people then edited it.
const UNTIED: &str = r#"# For Deployment web, at baseline.
apiVersion: plimsoll.dev/v1
kind: PodSecurityExemption
metadata:
  name: default.default
spec:
  reason: Agreed. # by security
  owner: edge
  link: https://example.com/1
  expires: "2098-01-01T00:00:00Z"
  match:
    namespaces: [default]
    serviceAccounts: [default]
  allow:
    # The edge.
    - control: hostPorts
      values: ["80", "443"]
      containers: [app]
      readOnly: false
"#;

fn agent(container: Value) -> Value {
    let container = with(json!({"name": "app", "image": "agent:1"}), container);
    app("agent", json!({}), json!({"hostPID": true, "containers": [container]}))
}

fn spec(sandbox: &Sandbox) -> Value {
    serde_saphyr::from_str::<Value>(&sandbox.read(FILE)).unwrap()["spec"].take()
}

#[test]
fn an_entry_gains_a_value_in_place_and_loses_one_only_by_pruning() {
    let sandbox = Sandbox::new();
    let (old, new) = ([web(&[80, 443], json!({}))], [web(&[443, 8080], json!({}))]);
    recommend(&sandbox, &old, "--expires 2098-01-01").assert(0, "created");
    let edited = sandbox.read(FILE).replace("  allow:\n", "  allow:\n    # The edge.\n");
    let edited = format!("\u{feff}{}", edited.replace('\n', "\r\n"));
    sandbox.write(FILE, &edited);

    let run = recommend(&sandbox, &new, "--expires 2099-01-01");
    run.assert(0, "added hostPorts 8080").assert(0, "nothing needs hostPorts 80 any more");
    let both = edited.replace(r#""80"]"#, r#""80", "8080"]"#);
    assert_eq!(sandbox.read(FILE), both);
    assert!(admits(&sandbox, old[0].clone()) && admits(&sandbox, new[0].clone()));

    recommend(&sandbox, &new, "--prune").assert(0, "removed hostPorts 80");
    assert_eq!(sandbox.read(FILE), both.replace(r#""80", "#, ""));
}

#[test]
fn a_pin_gains_a_variable_in_place_and_a_new_command_gets_a_pin_of_its_own() {
    let sandbox = Sandbox::new();
    let secret = json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
    let first = agent(json!({"args": ["--port=1"], "env": [{"name": "A", "value": "1"}]}));
    let second = agent(json!({"args": ["--port=1"], "env": [{"name": "A", "value": "1"}, secret]}));
    let third =
        agent(json!({"args": ["--port=1", "--verbose"], "env": [{"name": "A", "value": "1"}]}));
    let write = |version: &Value, flags, said| {
        recommend(&sandbox, std::slice::from_ref(version), flags).assert(0, said);
        sandbox.read(FILE)
    };
    let original = write(&first, "", "created");
    let note = "# Not pinned: the value of variable KEY.\napiVersion";
    let widened = original.replace("apiVersion", note) + "        - \"KEY\"\n";
    assert_eq!(write(&second, "", "added KEY in env of app"), widened);

    let pin = "    - image: agent\n      container: app\n      args:\n        - \"--port=1\"\n        \
               - \"--verbose\"\n      env:\n        - \"A=1\"\n";
    assert_eq!(write(&third, "", "--verbose"), widened + pin);
    assert!([&first, &second, &third].iter().all(|version| admits(&sandbox, (*version).clone())));

    let (head, _) = original.split_once("    - image").unwrap();
    assert_eq!(write(&third, "--prune", "removed"), format!("{head}{pin}"));
    assert!(!admits(&sandbox, first));

    let loosened = sandbox.read(FILE).replace("--verbose", "--*");
    sandbox.write(FILE, &loosened);
    assert_eq!(write(&agent(json!({"args": ["--port=1", "--quiet"]})), "", ""), loosened);
}

#[test]
fn an_image_that_moves_is_added_beside_the_old_one() {
    let sandbox = Sandbox::new();
    let running = |image: &str| {
        app(
            "web",
            json!({}),
            json!({"hostNetwork": true, "containers": [{"name": "app", "image": image}]}),
        )
    };
    recommend(&sandbox, &[running("old.test/web:1")], "").assert(0, "");
    recommend(&sandbox, &[running("new.test/web:1")], "--max-danger container")
        .assert(1, "left out");
    recommend(&sandbox, &[running("new.test/web:1")], "").assert(0, "added image new.test/web");
    let images = |sandbox| spec(sandbox)["allow"][0]["images"].take();
    assert_eq!(images(&sandbox), json!(["old.test/web", "new.test/web"]));
    recommend(&sandbox, &[running("new.test/web:1")], "--prune").assert(0, "");
    assert_eq!(images(&sandbox), json!(["new.test/web"]));
}

#[test]
fn what_a_file_grants_untied_is_tied_only_on_request() {
    let sandbox = Sandbox::new();
    let grown = [web(&[80, 443], json!({"hostNetwork": true}))];
    recommend(sandbox.write(FILE, UNTIED), &[web(&[80, 443], json!({}))], "").assert(0, "");
    assert_eq!(sandbox.read(FILE), UNTIED);
    recommend(&sandbox, &grown, "").assert(0, "revised");
    assert!(sandbox.read(FILE).starts_with(UNTIED), "{}", sandbox.read(FILE));
    assert_eq!(spec(&sandbox)["allow"][1]["images"], json!(["app"]));

    recommend(&sandbox, &grown, "--prune").assert(0, "revised");
    assert_eq!(spec(&sandbox)["allow"][0]["images"], json!(["app"]));
    recommend(&sandbox, &grown, "--pin").assert(0, "any other will be refused");
    assert_eq!(spec(&sandbox)["pins"], json!([{"image": "app", "container": "app"}]));
    assert!(sandbox.read(FILE).contains("Agreed. # by security"));
}

#[test]
fn a_greater_danger_takes_this_runs_reason_and_a_rise_to_node_pins_what_it_sees() {
    let sandbox = Sandbox::new();
    let raised = [web(&[80], json!({"hostPID": true}))];
    sandbox.write(FILE, UNTIED).write("in.json", list(&raised));
    sandbox
        .run("recommend in.json --level baseline --output-dir out --prune")
        .assert(1, "takes --reason");
    assert_eq!(sandbox.read(FILE), UNTIED);

    let run = recommend(&sandbox, &raised, "");
    run.assert(0, "rose from host to node").assert(0, "any other will be refused");
    let revised = spec(&sandbox);
    let terms = ["reason", "owner", "link", "expires"].map(|key| &revised[key]);
    assert_eq!(json!(terms), json!(["r", "o", null, "2098-01-01T00:00:00Z"]));
    assert_eq!(revised["pins"], json!([{"image": "app", "container": "app"}]));
    assert!(admits(&sandbox, web(&[80, 443], json!({}))));

    recommend(sandbox.write(FILE, UNTIED), &raised, "--expires 2099-01-01").assert(0, "");
    assert_eq!(spec(&sandbox)["expires"], "2099-01-01T00:00:00Z");
}

#[test]
fn the_gate_counts_the_whole_file_for_anything_new() {
    let sandbox = Sandbox::new();
    recommend(&sandbox, &[agent(json!({}))], "").assert(0, "");
    let agreed = files(&sandbox);
    recommend(&sandbox, &[agent(json!({"image": "agent:2"}))], "--max-danger host").assert(0, "");
    for change in [
        json!({"image": "alpine", "command": ["sh", "-c", "id"]}),
        json!({"env": [{"name": "LD_PRELOAD", "value": "/x"}]}),
        json!({"ports": [{"containerPort": 80, "hostPort": 80}]}),
    ] {
        let run = recommend(&sandbox, &[agent(change)], "--pin --prune --max-danger host");
        run.assert(1, "Deployment agent in namespace default is left out: its danger is node");
        assert_eq!(files(&sandbox), agreed);
    }
}

#[test]
fn a_revision_lets_no_workload_out_of_its_sandbox() {
    let sandbox = Sandbox::new();
    recommend(&sandbox, &[web(&[80], json!({"runtimeClassName": "kata"}))], "").assert(0, "");
    let agreed = files(&sandbox);
    recommend(&sandbox, &[web(&[80], json!({}))], "--prune").assert(1, "left the sandbox");
    assert_eq!(files(&sandbox), agreed);
}

#[test]
fn a_renewal_is_for_the_files_that_are_still_needed() {
    let sandbox = Sandbox::new();
    recommend(
        &sandbox,
        &[driver(), web(&[80], json!({}))],
        "--now 2020-01-01 --expires 2021-01-01",
    )
    .assert(0, "");
    let before = files(&sandbox);
    // What has expired still counts as granted, so the gate lets it by.
    sandbox.write("in.json", list(&[driver()]));
    let call = "recommend in.json --level baseline --output-dir out --max-danger host";
    sandbox.run(&format!("{call} --renew --expires 2099-01-01")).assert(0, "now expires at 2099");
    let renewed = (before[0].0.clone(), before[0].1.replace("2021-", "2099-"));
    assert_eq!(files(&sandbox), [renewed, before[1].clone()]);

    let shared =
        UNTIED.replace("[default]\n  allow", "[default, other]\n  allow").replace("2098", "2021");
    let sandbox = Sandbox::new();
    recommend(sandbox.write(FILE, &shared), &[web(&[80], json!({}))], "").assert(1, "has expired");
    recommend(&sandbox, &[web(&[80], json!({}))], "--renew --expires 2099-01-01").assert(0, "");
    assert_eq!(files(&sandbox), [("default.default.yaml".into(), shared.replace("2021", "2099"))]);
}

#[test]
fn pruning_leaves_alone_what_was_not_read_or_not_named() {
    let sandbox = Sandbox::new();
    let elsewhere = with(driver(), json!({"metadata": {"namespace": "other"}}));
    recommend(&sandbox, &[driver(), web(&[80, 81], json!({})), elsewhere], "").assert(0, "");
    let before = files(&sandbox);
    let changed = [driver(), web(&[80, 82], json!({}))];
    let run = recommend(&sandbox, &changed, "--prune --workload default/deployment/driver");
    assert!(run.assert(0, "").stdout.contains("Leave default as it is"), "{run:?}");
    assert_eq!(files(&sandbox), before);

    recommend(&sandbox, &changed, "--prune").assert(0, "removed hostPorts 81");
    assert_eq!(files(&sandbox)[2], before[2]);
}
