//! A pinned exemption is for one program, and nobody else can borrow it.

use serde_json::{Value, json};

use super::{grant, name_of};
use crate::harness::api::path_of;
use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::site::{Namespace, STOCK, api, debug};
use crate::support::{assert_mentions, warning_with};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

fn pin() -> Value {
    json!({
        "image": "registry.example/app", "container": "app",
        "command": ["/agent"], "args": ["--listen=*", r"--files=\*.log"],
        "env": ["NODE", "MODE=quiet"], "envFrom": ["settings", "hashed-*"],
        "mounts": [
            {"path": "/host/proc", "hostPath": "/proc"},
            {"path": "/etc/agent", "configMap": "agent", "subPath": "main"},
            {"path": "/keys", "secret": "keys*"},
            {"path": "/tmp", "type": "emptyDir"},
            {"path": "/dev/data", "type": "persistentVolumeClaim"},
        ],
        "exec": [["/check", "--live"]], "workingDir": "/",
    })
}

/// A privileged pod that has all that its pin allows.
fn agent() -> Value {
    let app = json!({
        "securityContext": {"privileged": true},
        "command": ["/agent"], "args": ["--listen=:9100", "--files=*.log"],
        "env": [
            {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            {"name": "MODE", "value": "quiet"},
        ],
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "volumeMounts": [
            {"name": "proc", "mountPath": "/host/proc"},
            {"name": "config", "mountPath": "/etc/agent", "subPath": "main"},
            {"name": "keys", "mountPath": "/keys"},
            {"name": "tmp", "mountPath": "/tmp"},
        ],
        "volumeDevices": [{"name": "data", "devicePath": "/dev/data"}],
        "livenessProbe": {"exec": {"command": ["/check", "--live"]}},
        "readinessProbe": {"httpGet": {"port": 9100}}, "workingDir": "/",
    });
    pod(json!({"containers": [container("app", app)], "volumes": [
        {"name": "proc", "hostPath": {"path": "/proc"}},
        {"name": "config", "configMap": {"name": "agent"}},
        {"name": "keys", "secret": {"secretName": "keys"}},
        {"name": "tmp", "emptyDir": {}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
    ]}))
}

/// The agent with a value put at a path below `spec`.
fn agent_with(path: &str, value: Value) -> Value {
    let (mut pod, path) = (agent(), format!("/spec/{path}"));
    let operation = if pod.pointer(&path).is_some() { "replace" } else { "add" };
    let patch = json!([{"op": operation, "path": path, "value": value}]);
    json_patch::patch(&mut pod, &serde_json::from_value::<json_patch::Patch>(patch).unwrap())
        .unwrap();
    pod
}

fn pinned_namespace() -> (Namespace, Value) {
    let namespace = STOCK.enforcing_unpatched("baseline");
    let allow = json!([{"control": "privileged"}, {"control": "hostPathVolumes"}]);
    let exemption = grant(&namespace, allow, json!({"pins": [pin()]}));
    namespace.await_admission(&agent());
    (namespace, exemption)
}

#[test]
fn any_other_program_is_refused_and_the_denial_names_the_field() {
    let (namespace, exemption) = pinned_namespace();
    let shell = || json!({"exec": {"command": ["sh"]}});
    let from_secret =
        json!({"name": "MODE", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}});
    for (path, value, field) in [
        ("containers/0/image", json!("registry.example/shell"), "no pin for image"),
        ("containers/0/name", json!("other"), "not for container \"other\""),
        ("containers/0/command", json!(["sh"]), "command[0]"),
        ("containers/0/command", json!([]), "command[0]"),
        ("containers/0/command/-", json!("--shell"), "command[1]"),
        ("containers/0/args/1", json!("--files=x.log"), "args[1]"),
        ("containers/0/args", json!(["--files=*.log", "--listen=:1"]), "args[0]"),
        ("containers/0/args", json!(["--listen=:1"]), "args[1]"),
        (
            "containers/0/env/-",
            json!({"name": "LD_PRELOAD", "value": "hunter2"}),
            "env[2] (\"LD_PRELOAD\")",
        ),
        ("containers/0/env/-", json!({"name": "MODE", "value": "hunter2"}), "env[2] (\"MODE\")"),
        ("containers/0/env/1", from_secret, "env[1]"),
        ("containers/0/envFrom/-", json!({"secretRef": {"name": "other"}}), "envFrom[1]"),
        ("containers/0/volumeMounts/3/mountPath", json!("/lib"), "volumeMounts[3] (\"/lib\")"),
        ("containers/0/volumeMounts/1/subPath", json!("other"), "volumeMounts[1]"),
        ("containers/0/volumeMounts/2/subPathExpr", json!("$(NODE)"), "volumeMounts[2]"),
        ("containers/0/volumeMounts/3/name", json!("config"), "volumeMounts[3]"),
        ("volumes/0/hostPath/path", json!("/proc/1"), "volumeMounts[0]"),
        ("volumes/1/configMap/name", json!("mine"), "volumeMounts[1]"),
        (
            "volumes/1",
            json!({"name": "config", "secret": {"secretName": "agent"}}),
            "volumeMounts[1]",
        ),
        ("volumes/2/secret/secretName", json!("mine"), "volumeMounts[2]"),
        ("containers/0/volumeDevices/0/devicePath", json!("/dev/x"), "volumeDevices[0]"),
        ("containers/0/livenessProbe", shell(), "livenessProbe.exec.command"),
        ("containers/0/readinessProbe", shell(), "readinessProbe.exec.command"),
        ("containers/0/startupProbe", shell(), "startupProbe.exec.command"),
        ("containers/0/lifecycle", json!({"postStart": shell()}), "lifecycle.postStart"),
        ("containers/0/lifecycle", json!({"preStop": shell()}), "lifecycle.preStop"),
        ("containers/0/workingDir", json!("/tmp"), "workingDir"),
        ("containers/0/workingDir", json!(""), "workingDir"),
    ] {
        let denial = namespace.submit(&agent_with(path, value)).refused(403);
        assert_mentions(&denial, &[name_of(&exemption), field]);
        assert!(!denial.contains("hunter2"), "{denial}");
    }
    for (path, value) in [
        ("containers/0/image", json!("registry.example/app:2")),
        ("containers/0/args/0", json!("--listen=")),
        ("containers/0/envFrom/0/configMapRef/name", json!("hashed-7g2k9")),
        ("volumes/2/secret/secretName", json!("keys-7g2k9")),
        ("containers/0/env", json!([{"name": "NODE", "value": "any"}])),
        ("containers/0/volumeMounts", json!([])),
        ("containers/0/livenessProbe", Value::Null),
    ] {
        namespace.submit(&agent_with(path, value)).ok();
    }
}

#[test]
fn the_token_is_known_by_what_it_holds_and_not_by_its_name() {
    let (namespace, _) = pinned_namespace();
    let with_token = namespace.submit(&agent()).ok();
    assert_eq!(with_token["spec"]["containers"][0]["volumeMounts"][4]["mountPath"], TOKEN_PATH);
    namespace.submit(&with_token).ok();
    for (path, value) in [
        ("/containers/0/volumeMounts/4/mountPath", json!("/etc")),
        ("/volumes/5/projected/sources/0/serviceAccountToken/path", json!("other")),
        ("/volumes/5/projected/sources/1/configMap/name", json!("mine")),
        ("/volumes/5/projected/sources/1/configMap/items", json!([])),
        (
            "/volumes/5/projected/sources/2/downwardAPI/items/0/fieldRef/fieldPath",
            json!("metadata.name"),
        ),
    ] {
        let mut forged = with_token.clone();
        *forged["spec"].pointer_mut(path).unwrap() = value;
        assert_mentions(&namespace.submit(&forged).refused(403), &["volumeMounts[4]"]);
    }
}

#[test]
fn every_container_that_shares_in_a_finding_needs_a_pin() {
    let (namespace, _) = pinned_namespace();
    let beside = |fields| agent_with("containers/-", container("guest", fields));
    namespace.submit(&beside(json!({}))).ok();
    let mounting = beside(json!({"volumeMounts": [{"name": "proc", "mountPath": "/p"}]}));
    let sharing = merged(beside(json!({})), json!({"spec": {"shareProcessNamespace": true}}));
    for pod in [mounting, sharing] {
        assert_mentions(&namespace.submit(&pod).refused(403), &["container \"guest\""]);
    }

    let stored = namespace.create(&agent()).ok();
    let targeting = container("guest", json!({"targetContainerName": "app"}));
    assert_mentions(&debug(api(), &stored, targeting).refused(403), &["privileged", "\"guest\""]);
    debug(api(), &stored, container("guest", json!({}))).ok();
    let image = |image| json!({"spec": {"containers": [{"name": "app", "image": image}]}});
    api().strategic_patch(&path_of(&stored), &image("registry.example/shell")).refused(403);
    api().strategic_patch(&path_of(&stored), &image("registry.example/app:2")).ok();
}

#[test]
fn whoever_can_write_a_pinned_containers_volume_needs_a_pin() {
    let (namespace, exemption) = pinned_namespace();
    let mount = |volume: &str, read_only: bool| json!({"name": volume, "mountPath": format!("/{volume}"), "readOnly": read_only});
    let guest = |mount| container("guest", json!({"volumeMounts": [mount]}));
    let device =
        container("guest", json!({"volumeDevices": [{"name": "data", "devicePath": "/d"}]}));
    let stored = namespace.create(&named("running", agent())).ok();
    for (guest, volume) in [(guest(mount("tmp", false)), "\"tmp\""), (device, "\"data\"")] {
        let words = ["container \"guest\"", "can write volume", volume];
        let pod = agent_with("initContainers", json!([guest]));
        assert_mentions(&namespace.submit(&pod).refused(403), &words);
        assert_mentions(&debug(&api().dry_run(), &stored, guest).refused(403), &words);
    }
    for mount in [mount("tmp", true), mount("config", false), mount("keys", false)] {
        namespace.submit(&agent_with("initContainers", json!([guest(mount.clone())]))).ok();
        debug(&api().dry_run(), &stored, guest(mount)).ok();
    }

    // The rule goes one step: who writes the writer's other volume needs no pin.
    let mounts = ["tmp", "far"].map(|it| json!({"path": format!("/{it}"), "type": "emptyDir"}));
    let writer = json!({"image": IMAGE, "container": "writer", "mounts": mounts});
    api().patch(&path_of(&exemption), &json!({"spec": {"pins": [pin(), writer]}})).ok();
    let mut pod = agent_with("volumes/-", json!({"name": "far", "emptyDir": {}}));
    pod["spec"]["initContainers"] = json!([
        container("writer", json!({"volumeMounts": [mount("tmp", false), mount("far", false)]})),
        guest(mount("far", false)),
    ]);
    namespace.await_admission(&pod);

    // An expiry does not open the running pod's volume.
    api().patch(&path_of(&exemption), &json!({"spec": {"expires": "2020-01-01T00:00:00Z"}})).ok();
    namespace.await_denial(&pod);
    debug(&api().dry_run(), &stored, guest(mount("tmp", false))).refused(403);
    debug(&api().dry_run(), &stored, guest(mount("tmp", true))).ok();
}

#[test]
fn users_and_groups_name_who_sends_the_request() {
    let namespace = STOCK.enforcing("baseline");
    let people = json!({"match": {"users": ["alice"], "groups": ["sre"]}});
    let exemption = grant(&namespace, allow_host_pid(), people);
    let send = |user, group, object: &Value| {
        api()
            .impersonating(user, &["system:masters", group])
            .dry_run()
            .create_in(&namespace.name, object)
    };
    until("the exemption", || send("alice", "dev", &host_pid_pod()), |reply| reply.is_ok());
    send("bob", "sre", &host_pid_pod()).ok();
    let denial = send("sre", "alice", &host_pid_pod()).refused(403);
    assert_mentions(&denial, &[name_of(&exemption), "user \"sre\""]);
    // Its pods will be sent by a controller.
    let warnings = send("alice", "sre", &workload("Deployment", &host_pid_pod())).warnings;
    warning_with(&warnings, &["hostPID=true"]);
}

#[test]
fn a_miss_by_spelling_alone_draws_a_warning() {
    let namespace = STOCK.enforcing("baseline");
    let adding = |capability, image| {
        let context = json!({"capabilities": {"add": [capability]}});
        pod(
            json!({"containers": [container("app", json!({"image": image, "securityContext": context}))]}),
        )
    };
    let name = STOCK.name();
    let allow = json!([
        {"control": "capabilities", "values": ["SYS_TIME"], "images": ["docker.io/library/redis"]},
        {"control": "capabilities", "values": ["net_admin", "CAP_SYS_NICE"]},
    ]);
    let stored = api().create(&exemption(&name, &namespace.name, allow));
    warning_with(&stored.warnings, &["spec.allow[1].values[0]", "\"NET_ADMIN\""]);
    warning_with(&stored.warnings, &["spec.allow[1].values[1]", "\"SYS_NICE\""]);
    namespace.await_admission(&adding("SYS_TIME", "docker.io/library/redis:7"));
    for (capability, spelling) in [
        ("SYS_TIME", "docker.io/library/redis"),
        ("NET_ADMIN", "net_admin"),
        ("SYS_NICE", "CAP_SYS_NICE"),
    ] {
        let reply = namespace.submit(&adding(capability, "redis:7"));
        reply.refused(403);
        warning_with(&reply.warnings, &[&name, "spelling", spelling]);
    }
    assert_eq!(namespace.submit(&adding("SYS_TIME", "quay.io/redis")).warnings, [""; 0]);
}
