//! `plimsoll recommend` on manifests.

mod ties;
mod upgrades;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, corpus, piped, pod};
use crate::scan::{list, object, with};

const RECOMMEND: &str = "recommend --reason r --owner o";

fn specs(run: &Run) -> Vec<Value> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(&run.stdout).unwrap();
    documents.into_iter().map(|mut it| it["spec"].take()).collect()
}

/// Recommends, and makes sure that all then passes with no patch.
#[track_caller]
fn enough(manifests: &str, level: &str) -> Run {
    let sandbox = Sandbox::new();
    let run = sandbox
        .write("in.yaml", manifests)
        .run(&format!("{RECOMMEND} --as-written --level {level} in.yaml"));
    sandbox.write("out.yaml", &run.assert(0, "").stdout);
    let scan = sandbox.run(&format!("scan --level {level} --format json in.yaml out.yaml"));
    for namespace in scan.assert(0, "").json()["namespaces"].as_array().unwrap() {
        assert_eq!(namespace["status"], "ready", "{namespace}");
    }
    sandbox.run(&format!("check --level {level} in.yaml out.yaml")).assert(0, "");
    run
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn check_passes_with_what_is_recommended_for_the_real_manifests() {
    let files = corpus();
    let all: Vec<_> = files.iter().map(|(_, text)| text.trim_start_matches('\u{feff}')).collect();
    for level in ["baseline", "restricted", "restricted:v1.24", "hardened"] {
        assert!(specs(&enough(&all.join("\n---\n"), level)).len() > 10);
    }
}

#[test]
fn entries_name_the_value_the_container_and_the_service_account() {
    let mount = |name, read_only| json!([{"name": name, "mountPath": "/m", "readOnly": read_only}]);
    let spec = json!({
        "serviceAccountName": "logs",
        "containers": [
            {"name": "reader", "volumeMounts": mount("log", true), "ports": [{"containerPort": 1, "hostPort": 80}]},
            {"name": "writer", "volumeMounts": mount("state", false)},
            {"name": "bystander"},
        ],
        "volumes": [
            {"name": "log", "hostPath": {"path": "/var/log"}}, {"name": "state", "hostPath": {"path": "/state"}},
        ],
    });
    let run = enough(
        &list(&[object("DaemonSet", "d", spec), object("Pod", "fine", json!({}))]),
        "baseline",
    );
    let expected = json!({
        "reason": "r", "owner": "o", "match": {"namespaces": ["default"], "serviceAccounts": ["logs"]},
        "allow": [
            {"control": "hostPathVolumes", "values": ["/var/log"], "readOnly": true, "containers": ["reader"]},
            {"control": "hostPathVolumes", "values": ["/state"], "containers": ["writer"]},
            {"control": "hostPorts", "values": ["80"], "containers": ["reader"]},
        ],
    });
    let mut specs = specs(&run);
    let pins = specs[0].as_object_mut().unwrap().shift_remove("pins").unwrap();
    assert_eq!(
        [&pins[0]["container"], &pins[1]["container"], &pins[2]],
        [&json!("reader"), &json!("writer"), &Value::Null]
    );
    assert_eq!(specs, [expected]);
    assert!(
        run.stdout
            .contains("\n    - {control: hostPorts, values: [\"80\"], containers: [reader]}\n")
    );
    assert!(run.stdout.ends_with(
        "# kubectl label --overwrite namespace default plimsoll.dev/enforce=baseline \
         pod-security.kubernetes.io/enforce=privileged\n"
    ));
}

#[test]
fn an_exemption_admits_as_written_and_is_for_what_patches_do_not_admit_or_a_daemon_set() {
    let user = json!({"securityContext": {"runAsUser": 7}});
    let own = |account: &str| with(user.clone(), json!({"serviceAccountName": account}));
    let manifests = list(&[
        object("DaemonSet", "daemon", own("daemon")),
        object("Deployment", "patched", own("patched")),
        object("Deployment", "refused", with(own("refused"), json!({"hostIPC": true}))),
    ]);
    let outline = |run: &Run| {
        let count = |spec: &Value| spec["allow"].as_array().unwrap().len();
        Value::from_iter(
            specs(run).iter().map(|it| json!([it["match"]["serviceAccounts"][0], count(it)])),
        )
    };
    let run = piped(&manifests, RECOMMEND);
    run.assert(0, "1 workload would wait in an outage");
    assert_eq!(outline(&run), json!([["refused", 5], ["daemon", 4]]));
    let (effects, _) = run.stdout.split_once("kubectl label").unwrap();
    assert!(effects.contains("#   Deployment patched in default: allowPrivilegeEscalation, "));
    assert!(effects.contains("#   Deployment patched in default: it passes only with patches"));
    assert_eq!(effects.matches(" in default: ").count(), 2, "{effects}");
    assert!(effects.contains("what other webhooks inject") && effects.contains("preview"));

    let all = enough(&manifests, "restricted");
    assert_eq!(outline(&all), json!([["refused", 5], ["daemon", 4], ["patched", 4]]));
    assert!(!all.stdout.contains(" in default: "), "{all:?}");
}

#[test]
fn a_setting_that_reaches_no_container_is_tied_to_the_first() {
    let spec = json!({
        "volumes": [{"name": "v", "hostPath": {"path": "/srv"}}],
        "containers": [{"name": "first", "image": "first:1"}, {"name": "second"}],
    });
    let run = enough(&list(&[object("Pod", "p", spec)]), "baseline");
    assert_eq!(specs(&run)[0]["allow"][0]["images"], json!(["first"]));
}

#[test]
fn labels_fix_the_policy_version_if_it_is_known_and_the_floor_is_at_that_version() {
    let probing = pod("p", "    livenessProbe: {tcpSocket: {host: db, port: 1}}\n");
    let labels = |version: &str, floor: &str| {
        format!(
            "default plimsoll.dev/enforce=baseline plimsoll.dev/enforce-version={version} \
             pod-security.kubernetes.io/enforce={floor} pod-security.kubernetes.io/enforce-version={version}\n"
        )
    };
    for (flags, version, floor) in [
        ("--level baseline:v1.33", "v1.33", "baseline"),
        ("--level baseline --kube-version 1.33", "v1.33", "baseline"),
        ("--level baseline:v1.35 --kube-version 1.33", "v1.33", "baseline"),
        ("--level baseline --kube-version 1.34", "v1.34", "privileged"),
    ] {
        let run = piped(&probing, &format!("{RECOMMEND} {flags}"));
        assert!(run.assert(0, "").stdout.ends_with(&labels(version, floor)), "{flags}: {run:?}");
    }
    let unknown = piped(&probing, &format!("{RECOMMEND} --level baseline")).stdout;
    assert!(unknown.contains("version is not known") && !unknown.contains("enforce-version"));

    let hardened = enough(&pod("p", "  nodeName: n1\n"), "hardened:v1.34").stdout;
    assert!(hardened.contains("dev/enforce=hardened") && hardened.contains("io/enforce=baseline"));
}

#[test]
fn a_second_run_adds_only_what_is_new_and_replaces_nothing() {
    let first = enough(&pod("p", "  hostPID: true\n"), "baseline").stdout;
    let second = enough(&(pod("p", "  hostPID: true\n  hostIPC: true\n") + &first), "baseline");
    assert_eq!(specs(&second)[0]["allow"][0]["values"], json!(["hostIPC"]));
    assert!(second.stdout.contains("name: default.default-2\n"));
}

#[test]
fn long_lists_stay_within_the_crds_limits() {
    let ports: Vec<_> = (1..=70).map(|it| json!({"containerPort": it, "hostPort": it})).collect();
    let own =
        |it| json!({"name": format!("c{it}"), "ports": [{"containerPort": it, "hostPort": it}]});
    let containers =
        Value::from_iter((100..170).map(own).chain([json!({"name": "all", "ports": ports})]));
    let run = enough(&list(&[object("Pod", "p", json!({"containers": containers}))]), "baseline");
    let (specs, length) = (specs(&run), |list: &Value| list.as_array().unwrap().len());
    assert_eq!(specs.iter().map(|it| length(&it["allow"])).collect::<Vec<_>>(), [64, 8]);
    assert_eq!(length(&specs[0]["allow"][0]["values"]), 64);
}

#[test]
fn a_value_that_cannot_be_named_is_pointed_out() {
    let run = enough(&pod("p", "  volumes: [{name: v, hostPath: {path: relative}}]\n"), "baseline");
    assert!(
        run.stdout.contains("# Caution: no value of hostPathVolumes is named, so all are allowed.")
    );
}

#[test]
fn any_words_come_back_as_they_were_given() {
    let sandbox = Sandbox::new();
    sandbox.write("in.yaml", pod("p", "  hostPID: true\n  serviceAccountName: \"no\"\n"));
    for words in
        ["on", "0440", "1e3", "a: b # c", "two\nlines\t\u{85}\u{2028}", r#"C:\ "é" 🙂"#, "~"]
    {
        let mut command = sandbox.command("recommend in.yaml --owner o --expires 2099-01-01");
        sandbox.write("out.yaml", command.args(["--reason", words]).output().unwrap().stdout);
        let read = sandbox.run("exemptions out.yaml --format json").assert(0, "").json();
        let exemption = &read["exemptions"][0];
        assert_eq!([&exemption["reason"], &exemption["expires"]], [words, "2099-01-01T00:00:00Z"]);
        assert_eq!(exemption["match"]["serviceAccounts"], json!(["no"]));
    }
}

#[test]
fn what_no_exemption_can_admit_is_said_and_its_namespace_left_alone() {
    let torn = pod("p", "  os: {name: linux}\n  nodeSelector: {kubernetes.io/os: windows}\n");
    let run = piped(torn, RECOMMEND);
    run.assert(1, "no exemption can admit Pod p in namespace default: osConflict");
    assert!(run.stdout.contains("Leave default as it is") && !run.stdout.contains("kubectl label"));
    let broken = piped(pod("p", "---\na: ["), RECOMMEND);
    assert!(!broken.assert(2, "<stdin>:").stdout.contains("kubectl label"));
}

#[test]
fn terms_that_cannot_work_is_refused() {
    for (call, cause) in [
        ("recommend --owner o", "--reason"),
        ("recommend --owner o --reason=", "must not be empty"),
        (&format!("recommend --reason r --owner {}", "o".repeat(257)), "at most 256"),
        (&format!("{RECOMMEND} --expires 01/06/2099"), "must be like 2027-06-01"),
        (&format!("{RECOMMEND} --expires 2020-01-01"), "has passed"),
        (&format!("{RECOMMEND} --prune"), "--output-dir"),
        (&format!("{RECOMMEND} --renew --output-dir out"), "--expires"),
        (&format!("{RECOMMEND} --workload p"), "must be like monitoring/DaemonSet/"),
        (&format!("{RECOMMEND} --workload default/Pod/q"), "there is no workload default/Pod/q"),
    ] {
        assert_eq!(piped(pod("p", ""), call).assert(2, cause).stdout, "");
    }
}

#[test]
fn no_selector_names_a_label_that_is_a_placeholder() {
    let pod = |name: &str, labels: Value, field: &str| {
        let spec = json!({field: true, "containers": [{"name": "app", "image": "app"}]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": labels}, "spec": spec})
    };
    let first = pod("first", json!({"revision": "{{ args.revision }}", "tier": "a"}), "hostPID");
    let manifests = format!("{first}\n---\n{}", pod("second", json!({"tier": "b"}), "hostIPC"));
    let specs = specs(&enough(&manifests, "baseline"));
    assert_eq!(specs[0]["match"]["podSelector"], json!({"matchLabels": {"tier": "a"}}));
}

#[test]
fn an_entry_that_names_thousands_of_containers_admits_them() {
    let container = |index| json!({"name": format!("c{index}"), "image": "app", "securityContext": {"privileged": true}});
    let spec = json!({"containers": Value::from_iter((0..5000).map(container))});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec});
    let specs = specs(&enough(&pod.to_string(), "baseline"));
    assert_eq!(specs[0]["allow"][0]["containers"].as_array().unwrap().len(), 5000);
}
