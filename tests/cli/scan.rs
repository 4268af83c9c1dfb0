//! `plimsoll scan` on manifests.

use serde_json::{Value, json};

use crate::sandbox::{ROOT, Sandbox, corpus, piped, pod};

const HOSTILE: &str = "<img src=x onerror=alert(1)>\"'&\u{1b}[2J\n# kubectl label";

pub fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// A Pod, or a controller whose template has this pod spec. A container runs `app` unless it says.
pub fn object(kind: &str, name: &str, mut spec: Value) -> Value {
    if spec["containers"].is_null() {
        spec["containers"] = json!([{"name": "app"}]);
    }
    for container in spec["containers"].as_array_mut().unwrap() {
        container.as_object_mut().unwrap().entry("image").or_insert(json!("app"));
    }
    let (version, spec) = match kind {
        "Pod" => ("v1", spec),
        "Job" => ("batch/v1", json!({"template": {"spec": spec}})),
        "CronJob" => ("batch/v1", json!({"jobTemplate": {"spec": {"template": {"spec": spec}}}})),
        _ => ("apps/v1", json!({"template": {"spec": spec}})),
    };
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn owned_by(owner: &Value, mut object: Value) -> Value {
    object["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"],
        "uid": "u", "controller": true,
    }]);
    object
}

pub fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

/// Each workload as `KIND NAME PODS CONTROLS`, at baseline.
fn outline(objects: &[Value]) -> Vec<String> {
    let scan = piped(list(objects), "scan --level baseline --format json").json();
    let line = |it: &Value| {
        let controls = it["needs"].as_array().unwrap().iter().map(|need| need["control"].clone());
        let line =
            format!("{} {} {} {}", it["kind"], it["name"], it["pods"], Value::from_iter(controls));
        line.replace('"', "")
    };
    scan["namespaces"][0]["workloads"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn the_examples_show_each_status_and_floor() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&format!("scan {ROOT}/examples --now 2027-01-01"));
    let table = "\
NAMESPACE   TODAY       TARGET      FLOOR       WORKLOADS  PODS  STATUS
monitoring  baseline    baseline    privileged  2          1     needs exemptions
shop        restricted  restricted  baseline    3          1     ready with patches
";
    assert!(run.assert(1, "").stdout.contains(table), "{run:?}");
    assert!(run.stdout.contains("  Pod toolbox\n    privileged for shell  [node: "));
    let run = sandbox.run(&format!("scan {ROOT}/examples/1-compliant.yaml --format json"));
    let shop = &run.assert(0, "").json()["namespaces"][0];
    let seen = ["name", "enforce", "status", "floor"].map(|key| &shop[key]);
    assert_eq!(seen, ["shop", "privileged:latest", "ready", "restricted"]);
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn scan_and_check_agree_on_every_real_manifest() {
    for (file, text) in corpus() {
        let scan = piped(&text, "scan --level restricted --format json").json();
        let namespaces = scan["namespaces"].as_array().unwrap().iter();
        let workloads: Vec<_> =
            namespaces.flat_map(|it| it["workloads"].as_array().unwrap()).collect();
        let [plain, patched] = ["", "--patched"].map(|flag| {
            piped(&text, &format!("check --level restricted --format json {flag}")).results()
        });
        for (plain, patched) in plain.iter().zip(&patched) {
            let status = match (plain["allowed"] == true, patched["allowed"] == true) {
                (_, false) => "needs-exemptions",
                (true, true) => "ready",
                (false, true) => "ready-with-patches",
            };
            let same = |it: &&&Value| it["name"] == plain["name"] && it["kind"] == plain["kind"];
            let scanned = workloads.iter().find(same).unwrap_or_else(|| panic!("{file}"));
            assert_eq!(scanned["status"], status, "{file}");
            assert_eq!(scanned["violation"], patched["violation"], "{file}");
        }
    }
}

#[test]
fn pods_count_under_their_top_owner_in_any_order_and_old_revisions_do_not() {
    let web = object("Deployment", "web", json!({}));
    let current = owned_by(&web, object("ReplicaSet", "web-2", json!({})));
    let old = owned_by(&web, object("ReplicaSet", "web-1", json!({"hostPID": true})));
    let old = with(old, json!({"spec": {"replicas": 0}}));
    let pod = |name| owned_by(&current, object("Pod", name, json!({})));
    let mut objects = [web.clone(), current.clone(), old.clone(), pod("a"), pod("b")];
    for _ in 0..objects.len() {
        objects.rotate_left(1);
        assert_eq!(outline(&objects), ["Deployment web 2 []"]);
    }

    // Of an owner of another kind at zero, only its revisions tell.
    let rollout =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "r"}});
    assert_eq!(outline(&[owned_by(&rollout, old)]), ["Rollout r 0 [hostNamespaces]"]);
    let looped = [owned_by(&current, web), current];
    assert_eq!(outline(&looped).len(), 2);
}

#[test]
fn a_finished_pod_counts_only_for_a_sidecar_that_its_cron_job_will_get_again() {
    let cron = object("CronJob", "nightly", json!({}));
    let complete = json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}});
    let job = with(owned_by(&cron, object("Job", "run", json!({"hostPID": true}))), complete);
    let ran = |spec| with(object("Pod", "p", spec), json!({"status": {"phase": "Succeeded"}}));

    let outdated = ran(json!({"hostPID": true}));
    let objects = [cron.clone(), job.clone(), owned_by(&job, outdated.clone()), outdated];
    assert_eq!(outline(&objects), ["CronJob nightly 0 []"]);
    let mesh = json!({"name": "mesh", "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}});
    let meshed = owned_by(&job, ran(json!({"initContainers": [mesh]})));
    assert_eq!(outline(&[cron, job, meshed]), ["CronJob nightly 0 [capabilities]"]);
}

#[test]
fn a_version_newer_than_the_cluster_is_looked_ahead_to() {
    let probing = pod("p", "    livenessProbe: {tcpSocket: {host: db, port: 1}}\n");
    let run = piped(&probing, "scan --level baseline --kube-version 1.33");
    assert!(run.assert(0, "").stdout.contains("from v1.34: hostProbesAndHostLifecycle db for app"));
    assert!(!piped(&probing, "scan --level baseline").assert(1, "").stdout.contains("newer"));
}

#[test]
fn what_cannot_be_read_is_never_called_ready() {
    let manifests = format!("{}---\n{}", pod("good", ""), pod("bad", "  hostPID: \"true\"\n"));
    let run = piped(manifests, "scan --level baseline --format json");
    let namespace = &run.assert(2, "<stdin>:18:3").json()["namespaces"][0];
    assert_eq!(
        (&namespace["status"], &namespace["unread"]),
        (&json!("unknown"), &json!(["Pod bad"]))
    );
    piped("a: [", "scan").assert(2, "<stdin>:");
    piped("", "scan").assert(0, "no workloads found");
    piped(pod("p", "  hostPid: true\n"), "scan --level baseline")
        .assert(0, "did you mean `hostPID`");
    piped("", "scan --context prod").assert(2, "cannot be used with");
    piped("", "scan -n a,b").assert(2, "give only one");
}

#[test]
fn hostile_names_stay_text() {
    let volumes = json!({"volumes": [{"name": "v", "hostPath": {"path": format!("/{HOSTILE}")}}]});
    let named =
        with(object("Pod", HOSTILE, volumes.clone()), json!({"metadata": {"namespace": HOSTILE}}));
    let manifests = list(&[named, object("Pod", HOSTILE, volumes)]);

    let page = piped(&manifests, "scan --format html").stdout;
    assert!(page.contains("&lt;img src=x") && !page.contains("<img"));
    assert!(!page.contains("://"), "the page needs nothing from elsewhere");
    for call in ["scan", "scan --format openreports", "recommend --reason r --owner o"] {
        let run = piped(&manifests, call);
        assert!(run.stdout.contains("onerror"), "{run:?}");
        let all = run.stdout + &run.stderr;
        assert!(!all.contains('\u{1b}') && !all.contains("\n# kubectl label\n"), "{call}: {all}");
    }
}

#[test]
fn reports_add_up_and_are_split_before_they_outgrow_an_object() {
    let mut pods: Vec<_> = (0..300).map(|it| object("Pod", &format!("p{it}"), json!({}))).collect();
    pods.push(object("Pod", "on", json!({"hostPID": true})));
    let run = piped(list(&pods), "scan --level baseline --format openreports");
    let reports: Vec<Value> = serde_saphyr::from_multiple(&run.assert(1, "").stdout).unwrap();
    let outline =
        |it: &Value| json!([it["metadata"]["name"], it["summary"]["pass"], it["summary"]["fail"]]);
    let outlines = Value::from_iter(reports.iter().map(outline));
    assert_eq!(outlines, json!([["plimsoll", 249, 1], ["plimsoll-2", 51, 0]]));
    let failed = &reports[0]["results"][0];
    assert_eq!([&failed["rule"], &failed["resources"][0]["name"]], ["hostNamespaces", "on"]);
}

#[test]
fn a_namespace_starts_no_line_and_no_command() {
    for name in ["::error::x", "a; touch x"] {
        let pod = object("Pod", "p", json!({"hostPID": true}));
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let manifests = list(&[namespace, with(pod, json!({"metadata": {"namespace": name}}))]);
        for call in ["scan", "exemptions", "recommend --reason r --owner o"] {
            let text = piped(&manifests, call).stdout;
            assert!(text.contains(name), "{call}: {text}");
            let is_obeyed = |line: &str| line.trim().starts_with("::") || line.contains("kubectl");
            assert!(!text.lines().any(is_obeyed), "{call}: {text}");
        }
    }
}

#[test]
fn needs_are_the_findings_as_written_and_only_a_daemon_set_has_them_for_want_of_patches() {
    let user = json!({"securityContext": {"runAsUser": 7}});
    let manifests = list(&[
        object("DaemonSet", "daemon", user.clone()),
        object("Deployment", "patched", user.clone()),
        object("Deployment", "refused", with(user, json!({"hostIPC": true}))),
    ]);
    let scan = piped(&manifests, "scan --format json").assert(1, "").json();
    let outline = |workload: &Value| {
        let needs = workload["needs"].as_array().unwrap().len();
        let patches = workload["patches"].as_array().unwrap().len();
        json!([workload["status"], needs, patches, workload["waitsInOutage"]])
    };
    let workloads = scan["namespaces"][0]["workloads"].as_array().unwrap();
    let waits = ["it passes only with patches"];
    let expected = json!([
        ["ready-with-patches", 4, 4, waits],
        ["ready-with-patches", 0, 4, waits],
        ["needs-exemptions", 5, 0, []],
    ]);
    assert_eq!(Value::from_iter(workloads.iter().map(outline)), expected);

    // The namespace has no label yet.
    let text = piped(&manifests, "scan").stdout;
    assert!(text.contains("Deployment patched in default: allowPrivilegeEscalation, "), "{text}");
    assert!(text.contains("Deployment patched in default: it passes only with patches"), "{text}");
}

#[test]
fn every_format_knows_the_level_hardened_and_no_floor_is_above_restricted() {
    let context = json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let spec = json!({"containers": [{"name": "app", "securityContext": context}]});
    let manifests = list(&[object("Pod", "p", spec)]);
    let scan = piped(&manifests, "scan --level hardened --format json").assert(1, "").json();
    let namespace = &scan["namespaces"][0];
    assert_eq!([&namespace["target"], &namespace["floor"]], ["hardened:latest", "restricted"]);
    for format in ["text", "html", "openreports"] {
        let text = piped(&manifests, &format!("scan --level hardened --format {format}")).stdout;
        assert!(text.contains("hardened") && text.contains("rootGroup"), "{text}");
    }
}
