//! Pins, requesters and capabilities, as the commands see them.

use serde_json::{Value, json};

use crate::sandbox::{Run, piped};

fn exemption(spec: Value) -> Value {
    let mut object = json!({
        "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": "agent"},
        "spec": {
            "reason": "Samples processes.", "owner": "platform", "match": {"namespaces": ["default"]},
            "allow": [{"control": "hostNamespaces"}],
        },
    });
    json_patch::merge(&mut object["spec"], &spec);
    object
}

fn pod(mut container: Value, spec: Value) -> Value {
    json_patch::merge(&mut container, &json!({"name": "app", "image": "redis:7"}));
    let mut pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec});
    pod["spec"]["containers"] = json!([container]);
    pod
}

fn job(pod: &Value, mut spec: Value) -> Value {
    spec["template"] = json!({"spec": pod["spec"]});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec})
}

fn run(objects: &[&Value], call: &str) -> Run {
    piped(objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>(), &format!("{call} -"))
}

#[test]
fn every_command_holds_a_pod_to_its_pin() {
    let pinned = exemption(json!({"pins": [{"image": "redis", "args": ["--port=*"]}]}));
    for (argument, exit) in [("--port=1", 0), ("--shell", 1)] {
        let pod = pod(json!({"args": [argument]}), json!({"hostPID": true}));
        let check = run(&[&pinned, &pod], "check --level baseline");
        assert_eq!(check.assert(exit, "").stdout.contains("leaves its pin at args[0]"), exit == 1);
        run(&[&pinned, &pod], "scan --level baseline").assert(exit, "");
        let ledger = run(&[&pinned, &pod], "exemptions --level baseline --format json").json();
        assert_eq!(ledger["exemptions"][0]["grants"][0]["needed"], exit == 0);
    }
}

#[test]
fn an_indexed_jobs_pods_have_one_more_variable() {
    let agent = pod(json!({"env": [{"name": "A"}]}), json!({"hostPID": true}));
    for (mode, env, exit) in [
        ("NonIndexed", json!(["A"]), 0),
        ("Indexed", json!(["A"]), 1),
        ("Indexed", json!(["A", "JOB_COMPLETION_INDEX"]), 0),
    ] {
        let pinned = exemption(json!({"pins": [{"image": "redis", "env": env}]}));
        let job = job(&agent, json!({"completionMode": mode}));
        run(&[&pinned, &job], "check --level baseline").assert(exit, "");
    }
}

#[test]
fn users_and_groups_match_only_a_named_requester_of_a_bare_pod() {
    let personal = exemption(json!({"match": {"users": ["alice"], "groups": ["sre"]}}));
    let bare = pod(json!({}), json!({"hostPID": true}));
    for (flags, exit) in [
        ("", 1),
        ("--as alice", 0),
        ("--as sre --as-group alice", 1),
        ("--as bob --as-group dev --as-group sre", 0),
        ("--as-group sre", 0),
    ] {
        for command in ["check", "scan"] {
            run(&[&personal, &bare], &format!("{command} --level baseline {flags}"))
                .assert(exit, "");
        }
    }
    run(&[&personal, &job(&bare, json!({}))], "check --level baseline --as alice").assert(1, "");
}

#[test]
fn check_names_a_miss_by_spelling() {
    let pinned = exemption(json!({"pins": [{"image": "docker.io/library/redis"}]}));
    let check =
        run(&[&pinned, &pod(json!({}), json!({"hostPID": true}))], "check --level baseline");
    let hint = r#"exemption "agent" nearly matched, but the spelling differs: it has "docker.io/library/redis""#;
    assert!(check.assert(1, "").stdout.contains(hint), "{}", check.stdout);
}

#[test]
fn a_low_port_keeps_its_capability_or_draws_a_warning() {
    let server = |port: u16, capabilities: Value, start: &str| {
        let sysctls = json!([{"name": "net.ipv4.ip_unprivileged_port_start", "value": start}]);
        let container = json!({"ports": [{"containerPort": port}], "securityContext": {"capabilities": capabilities}});
        pod(container, json!({"securityContext": {"runAsUser": 1000, "sysctls": sysctls}}))
    };
    for (pod, warns, keeps) in [
        (server(443, json!({"drop": ["ALL"]}), "1024"), true, false),
        (server(443, json!({"drop": ["NET_BIND_SERVICE"]}), "1024"), true, false),
        (server(443, json!({"drop": ["ALL"]}), "0"), false, false),
        (server(443, json!({}), "1024"), false, true),
        (server(443, json!({"add": []}), "1024"), false, true),
        (server(1024, json!({}), "1024"), false, false),
    ] {
        let check = run(&[&pod], "check --patched");
        assert_eq!(check.assert(0, "").stdout.contains("may not bind port 443"), warns, "{pod}");
        let fixed: Value = serde_saphyr::from_str(&run(&[&pod], "fix").stdout).unwrap();
        let added = &fixed["spec"]["containers"][0]["securityContext"]["capabilities"]["add"];
        assert_eq!(*added == json!(["NET_BIND_SERVICE"]), keeps, "{fixed}");
    }
}

#[test]
fn the_windows_build_label_places_a_pod_on_windows() {
    const BUILD: &str = "node.kubernetes.io/windows-build";
    let affinity = |operator: &str, values: &[&str]| {
        let terms =
            json!([{"matchExpressions": [{"key": BUILD, "operator": operator, "values": values}]}]);
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}})
    };
    let findings = |spec| {
        let pod = pod(json!({"securityContext": {"runAsUser": 2000}}), spec);
        let results = run(&[&pod], "check --level baseline --format json").results();
        let findings = results[0]["findings"].as_array().unwrap().iter();
        findings.map(|it| it["control"].clone()).collect::<Vec<_>>()
    };
    let on_windows = findings(json!({"nodeSelector": {"kubernetes.io/os": "windows"}}));
    assert!(on_windows.contains(&json!("linuxFieldsOnWindows")), "{on_windows:?}");
    assert_eq!(findings(json!({"nodeSelector": {BUILD: "10.0.20348"}})), on_windows);
    assert_eq!(findings(affinity("In", &["10.0.20348"])), on_windows);
    assert_eq!(findings(affinity("Exists", &[])), on_windows);
    assert_eq!(findings(affinity("NotIn", &["10.0.17763"])), findings(json!({})));
    let both =
        findings(json!({"nodeSelector": {BUILD: "10.0.20348", "kubernetes.io/os": "linux"}}));
    assert!(both.contains(&json!("osConflict")), "{both:?}");
}

const RECOMMEND: &str = "recommend --pin --reason r --owner o --level baseline";

#[test]
fn recommend_pins_each_program_of_one_owner() {
    let replica = |name: &str| {
        let mut pod = pod(json!({"args": [name]}), json!({"hostPID": true}));
        let owner = json!({"apiVersion": "example.com/v1", "kind": "Ring", "name": "ring", "controller": true});
        pod["metadata"] = json!({"name": name, "ownerReferences": [owner]});
        pod
    };
    let (first, second) = (replica("first"), replica("second"));
    let written: Value =
        serde_saphyr::from_str(&run(&[&first, &second], RECOMMEND).stdout).unwrap();
    run(&[&written, &first, &second], "check --level baseline").assert(0, "");
    run(&[&written, &replica("third")], "check --level baseline").assert(1, "");
}

#[test]
fn recommend_pins_a_pod_with_more_containers_than_an_entry_can_name() {
    let crowded = |argument: fn(usize) -> usize| {
        let container = |index| json!({"name": format!("c{index}"), "image": "redis:7", "args": [argument(index).to_string()]});
        let mut pod = pod(json!({}), json!({"hostPID": true}));
        pod["spec"]["containers"] = (0..70).map(container).collect();
        pod
    };
    let agent = crowded(|index| index % 2);
    let advice = run(&[&agent], RECOMMEND);
    let written: Value = serde_saphyr::from_str(&advice.assert(0, "").stdout).unwrap();
    let pin = |argument| json!({"image": "redis", "args": [argument]});
    assert_eq!(written["spec"]["pins"], json!([pin("0"), pin("1")]));
    run(&[&written, &agent], "check --level baseline").assert(0, "");
    run(&[&written, &crowded(|index| index % 3)], "check --level baseline").assert(1, "");
    run(&[&crowded(|index| index)], RECOMMEND).assert(1, "left out: it needs more pins");
}
