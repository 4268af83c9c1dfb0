//! What ties an exemption to its programs: images, pins and sandboxes.

use serde_json::{Value, json};

use super::specs;
use crate::sandbox::{Run, piped};
use crate::scan::{list, object, with};

const RECOMMEND: &str = "recommend --reason r --owner o --level baseline";

/// A pod of danger `node`, whose one container has these fields too.
fn agent(container: Value) -> Value {
    let container = with(json!({"name": "app", "image": "reg.test/agent:1.2"}), container);
    object("Pod", "agent", json!({"hostPID": true, "containers": [container]}))
}

fn env(variables: &[(&str, &str)]) -> Value {
    variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

fn recommend(pods: &[&Value], flags: &str) -> Run {
    piped(list(&Vec::from_iter(pods.iter().copied().cloned())), &format!("{RECOMMEND} {flags}"))
}

#[track_caller]
fn admits(written: &Run, pod: &Value) -> bool {
    let run = piped(format!("{pod}\n{}", written.stdout), "check --level baseline");
    assert!(run.exit < 2, "{run:?}");
    run.exit == 0
}

#[test]
fn an_entry_has_images_and_names_containers_only_to_narrow_further() {
    let ports = |port: u16| json!([{"containerPort": port, "hostPort": port}]);
    let containers = json!([
        {"name": "edge", "image": "reg.test/proxy:1", "ports": ports(80)},
        {"name": "inner", "image": "reg.test/proxy:1"},
        {"name": "stats", "image": "stats@sha256:ab", "ports": ports(9100)},
    ]);
    let pod = object("Pod", "p", json!({"containers": containers}));
    let run = recommend(&[&pod], "");
    let expected = json!([
        {"control": "hostPorts", "values": ["80"], "containers": ["edge"], "images": ["reg.test/proxy"]},
        {"control": "hostPorts", "values": ["9100"], "images": ["stats"]},
    ]);
    assert_eq!(specs(&run)[0]["allow"], expected);
    let mut other = pod.clone();
    other["spec"]["containers"][0]["image"] = json!("reg.test/proxy:2");
    assert!(admits(&run, &other));
    other["spec"]["containers"][0]["image"] = json!("alpine");
    assert!(!admits(&run, &other));
}

#[test]
fn the_flag_moves_the_danger_from_which_exemptions_are_pinned() {
    let pod = |account: &str, spec| {
        object("Pod", account, with(spec, json!({"serviceAccountName": account})))
    };
    let manifests = list(&[
        pod("node", json!({"hostPID": true})),
        pod("host", json!({"hostNetwork": true})),
        pod("container", json!({})),
    ]);
    for (flag, count) in [("", 1), ("--pin", 3), ("--pin=host", 2), ("--pin=none", 0)] {
        let run = piped(&manifests, &format!("recommend --reason r --owner o {flag}"));
        let pinned = Vec::from_iter(specs(&run).iter().map(|spec| spec["pins"].is_array()));
        assert_eq!(pinned, [0, 1, 2].map(|rank| rank < count), "{flag}");
        assert_eq!(run.stdout.contains("`enter` on them:\n"), count > 0, "{run:?}");
        assert_eq!(run.stdout.contains("\n#   default.host\n"), count > 1, "{run:?}");
    }
}

#[test]
fn a_pin_outlasts_an_upgrade_and_admits_no_other_program() {
    let version = |tag: &str, hash: &str, script: &str| {
        let helper = format!("reg.test/helper:{tag}");
        let pod = agent(json!({
            "image": format!("reg.test/agent:{tag}"),
            "args": ["--helper", helper, format!("--tool-image=busybox:{tag}"), "--peer=db:5432", "/logs/*"],
            "env": env(&[("HELPER", &helper), ("VERSION", tag), ("JOB", script)]),
            "envFrom": [{"secretRef": {"name": format!("keys-{hash}")}}],
            "volumeMounts": [{"name": "c", "mountPath": "/c"}, {"name": "d", "mountPath": "/d"}],
        }));
        let volumes = json!([
            {"name": "c", "configMap": {"name": format!("settings-{hash}")}},
            {"name": "d", "persistentVolumeClaim": {"claimName": "state"}},
        ]);
        with(pod, json!({"spec": {"volumes": volumes}}))
    };
    let run = recommend(&[&version("1.2", "7g8hk2m4t5", "sync")], "");
    let expected = json!([{
        "image": "reg.test/agent", "container": "app",
        "args": ["--helper", "reg.test/helper:*", "--tool-image=busybox:*", "--peer=db:5432", r"/logs/\*"],
        "env": ["HELPER", "JOB=sync", "VERSION"], "envFrom": ["keys-*"],
        "mounts": [{"path": "/c", "configMap": "settings-*"}, {"path": "/d", "type": "persistentVolumeClaim"}],
    }]);
    assert_eq!(specs(run.assert(0, "envFrom keys-*"))[0]["pins"], expected);
    assert!(admits(&run, &version("1.3", "bc9df6k2hh", "sync")));
    assert!(!admits(&run, &version("1.2", "7g8hk2m4t5", "sh -i")));

    assert!(run.stdout.contains("\n        - \"JOB=sync\"\n"), "{run:?}");
    let (comments, _) = run.stdout.split_once("apiVersion").unwrap();
    for open in
        ["variable HELPER", "variable VERSION", "ConfigMap settings-*", "claim state", "keys-*"]
    {
        assert!(comments.contains(open), "{open}: {comments}");
    }
}

#[test]
fn no_credential_is_written() {
    let probe = json!({"exec": {"command": ["sh", "-c", "ping -a \"$PASSWORD\""]}});
    let pod = agent(json!({
        "args": [
            "--api-key=hunter2", "--token", "hunter2", "--db=mysql://app:hunter2@db/shop",
            "--password=$(PASSWORD)", "--token-file=/run/token",
        ],
        "env": env(&[("PASSWORD", "hunter2"), ("ID", "hunter2x9Qz7Lk3Vb8Nm4Tr"), ("TOKEN_PATH", "/run/token")]),
        "livenessProbe": probe,
    }));
    let run = recommend(&[&pod], "");
    assert!(!format!("{:?}", run.assert(0, "")).contains("hunter2"), "{run:?}");
    let pin = &specs(&run)[0]["pins"][0];
    let args = [
        "--api-key=*",
        "--token",
        "*",
        "--db=mysql://app:*@db/shop",
        "--password=$(PASSWORD)",
        "--token-file=/run/token",
    ];
    assert_eq!(pin["args"], json!(args));
    assert_eq!(pin["env"], json!(["ID", "PASSWORD", "TOKEN_PATH=/run/token"]));
    assert!(admits(&run, &pod));
}

#[test]
fn nothing_that_decides_what_runs_is_left_open() {
    let image = "reg.test/tool:1";
    let pod = agent(json!({
        "command": ["/bin/bash", "-ec", format!("ctr run {image} $(TOOL)"), image],
        "env": env(&[("TOOL", image), ("NODE_OPTIONS", "1.2")]),
    }));
    let pin = &specs(&recommend(&[&pod], ""))[0]["pins"][0];
    assert_eq!(pin["command"], pod["spec"]["containers"][0]["command"]);
    assert_eq!(pin["env"], json!(["NODE_OPTIONS=1.2", "TOOL=reg.test/tool:1"]));

    let password = env(&[("PASSWORD", "hunter2")]);
    for container in [
        json!({"command": ["sh", "-c", "login --password=hunter2"]}),
        json!({"args": ["-c", "curl https://app:hunter2@db"]}),
        json!({"command": ["python3", "-c"], "args": ["connect(password='hunter2')"]}),
        json!({"command": ["sh", "-c", "login $(PASSWORD)"], "env": password}),
        json!({"command": ["sh", "-c", "eval \"$JOB\""], "env": env(&[("JOB", "login --token hunter2")])}),
        json!({"env": env(&[("JAVA_TOOL_OPTIONS", "-Dpassword=hunter2")])}),
        json!({"livenessProbe": {"exec": {"command": ["ping", "--password", "hunter2"]}}}),
    ] {
        let run = recommend(&[&agent(container)], "");
        let all = format!("{:?}", run.assert(1, "move it to a Secret"));
        assert!(!all.contains("hunter2") && !all.contains("kubectl label"), "{all}");
    }
}

#[test]
fn a_container_that_writes_the_pinned_ones_volume_is_pinned_too() {
    let mounts = json!([{"name": "bin", "mountPath": "/bin"}]);
    let writer = |name: &str| json!({"name": name, "image": "busybox", "volumeMounts": mounts});
    let app =
        json!({"name": "app", "volumeMounts": mounts, "securityContext": {"privileged": true}});
    let pod = |init: Value| {
        let volumes = json!([{"name": "bin", "emptyDir": {}}]);
        object("Pod", "p", json!({"containers": [app], "initContainers": init, "volumes": volumes}))
    };
    let own = pod(json!([writer("install")]));
    let run = recommend(&[&own], "");
    assert!(admits(&run, &own));
    assert!(!admits(&run, &pod(json!([writer("install"), writer("intruder")]))));
}

#[test]
fn what_cannot_be_tied_keeps_nothing_else_from_being_written() {
    let running = |name: &str, image: &str| {
        with(agent(json!({"image": image})), json!({"metadata": {"name": name}}))
    };
    let mut pods = Vec::from_iter((0..65).map(|it| running(&format!("p{it}"), &format!("i{it}"))));
    pods.insert(9, running("built", "ko://example.com/cmd/agent"));
    let run = piped(list(&pods), RECOMMEND);
    run.assert(1, "Pod built in namespace default is left out: no exemption can name its image");
    let counts = specs(&run).into_iter().map(|spec| spec["pins"].as_array().unwrap().len());
    assert_eq!(Vec::from_iter(counts), [64, 1]);
    pods.remove(9);
    assert!(admits(&run, &list(&pods).parse().unwrap()));
    assert!(run.stdout.contains("Leave default as it is: a workload was left out"));
}

#[test]
fn what_looks_made_for_one_pod_is_pointed_out() {
    let uuid = "1b4e28ba-2fa1-41d2-883f-0016d3cca427";
    let job = object("Job", "backup", json!({}));
    let generated = crate::scan::owned_by(&job, agent(json!({"args": ["--pod=backup-x7k2p"]})));
    for pod in [
        agent(json!({"name": uuid})),
        agent(json!({"args": [format!("--job={uuid}")]})),
        with(generated, json!({"metadata": {"name": "backup-x7k2p"}})),
    ] {
        let run = recommend(&[&pod], "");
        assert!(
            run.assert(0, "only one pod").stdout.contains("# Caution: this may fit only one pod")
        );
    }
}

#[test]
fn a_sandbox_is_written_where_all_the_workloads_have_it() {
    let privileged = json!([{"name": "app", "securityContext": {"privileged": true}}]);
    let plain = object("Pod", "plain", json!({"containers": privileged}));
    for spec in [json!({"runtimeClassName": "kata"}), json!({"hostUsers": false})] {
        let sandboxed = with(plain.clone(), json!({"metadata": {"name": "boxed"}, "spec": spec}));
        let run = recommend(&[&sandboxed], "");
        assert!(admits(&run, &sandboxed) && !admits(&run, &plain), "{run:?}");
        assert!(admits(&recommend(&[&sandboxed, &plain], ""), &plain));
    }
}
