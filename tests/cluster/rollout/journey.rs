//! docs/rollout.md, on the real manifests of `../shared/corpus`.

use serde_json::{Value, json};

use super::{apply, assert_unhardened, by_name, column, label, run};
use crate::harness::api::{Api, Reply, items};
use crate::harness::control_plane::{ControlPlane, MINOR, Options};
use crate::harness::installation::{Installation, POLICY, WEBHOOKS};
use crate::harness::wait::until;
use crate::support::objects::*;
use crate::support::{assert_mentions, corpus};

/// Stores the workloads, four to a namespace, and gives the pod of each.
fn load(api: &Api, objects: &[Value]) -> Vec<(String, Value)> {
    let workloads = objects.iter().filter_map(|it| Some((it, corpus::pod_of(it)?)));
    let store = |(index, (object, mut pod)): (usize, (&Value, Value))| {
        let (namespace, name) = (format!("team-{:02}", index / 4), format!("w{index}"));
        if index % 4 == 0 {
            api.namespace(&namespace, json!({}));
        }
        let specs = ["/spec/jobTemplate/spec/template/spec", "/spec/template/spec", "/spec"];
        let spec = specs.iter().find_map(|path| object.pointer(path)).unwrap();
        let account = spec["serviceAccountName"].as_str().or(spec["serviceAccount"].as_str());
        let account = account.filter(|it| !it.is_empty()).unwrap_or("default");
        api.service_account(&namespace, account);
        pod["spec"]["serviceAccountName"] = json!(account);
        let metadata = json!({"metadata": {"name": name, "namespace": null}});
        // Some are of API versions that are gone, or lack what Kustomize would add.
        if !api.create_in(&namespace, &merged(object.clone(), metadata)).is_ok() {
            api.create_in(&namespace, &named(&name, pod.clone())).ok();
        }
        (namespace, pod)
    };
    workloads.enumerate().map(store).collect()
}

/// A workload's pod, with what the scan says of it after the rollout.
struct Subject {
    namespace: String,
    pod: Value,
    is_exempted: bool,
    is_daemon: bool,
    is_pinned: bool,
    would_wait: bool,
}

impl Subject {
    fn submit(&self, api: &Api, pod: &Value) -> Reply {
        api.dry_run().create_in(&self.namespace, pod)
    }

    /// With this field set in every container.
    fn running(&self, field: &str, value: &Value) -> Value {
        let mut pod = self.pod.clone();
        for list in ["initContainers", "containers"] {
            let containers = pod["spec"].get_mut(list).and_then(Value::as_array_mut);
            containers.into_iter().flatten().for_each(|container| container[field] = value.clone());
        }
        pod
    }

    /// It is admitted as it is, and no other program can use its exemption.
    fn assert_tied(&self, api: &Api) {
        assert_unhardened(&self.submit(api, &self.pod).ok());
        let mut intruders = vec![self.running("image", &json!("example.com/intruder:1"))];
        intruders.extend(self.is_pinned.then(|| self.running("command", &json!(["intruder"]))));
        for mut intruder in intruders {
            // Otherwise a pod whose exemption only spares it the patches would get them, and pass.
            intruder["metadata"]["labels"]["plimsoll.dev/patch"] = json!("false");
            assert_mentions(&self.submit(api, &intruder).refused(403), &["violates PodSecurity"]);
        }
    }
}

#[test]
#[ignore = "needs ../shared/corpus"]
fn real_workloads_reach_restricted_unchanged_and_tied_and_start_in_an_outage() {
    let cluster = ControlPlane::start(Options::default());
    let (api, kubeconfig) = (&cluster.api, &cluster.kubeconfig);
    let pods = load(api, &corpus::objects());
    let scope = "--level restricted --exclude-namespace kube-system,gate";

    // Not even the CRD is there yet.
    let before = run(kubeconfig, &format!("scan --format json {scope}")).exiting(1);
    assert_eq!(before.stderr, "");
    let namespaces = &before.json()["namespaces"];
    assert!(column(namespaces, "enforce").iter().all(|it| *it == "privileged:latest"));
    assert_eq!(column(namespaces, "workloads").into_iter().flat_map(items).count(), pods.len());
    let recommend = format!("recommend {scope} --reason rollout --owner me --expires 2099-01-01");
    let advice = run(kubeconfig, &recommend).exiting(0).stdout;

    let installation = Installation::prepare(&cluster, &json!({}));
    let server = installation.serve();
    installation.apply(&WEBHOOKS);
    installation.apply(&POLICY);
    apply(&cluster, &advice);
    assert_eq!(label(&cluster, &advice), items(namespaces).len());

    let after = run(kubeconfig, "scan --format json -l plimsoll.dev/enforce").exiting(0).json();
    let fixed = format!("restricted:v1.{}", *MINOR);
    assert!(column(&after["namespaces"], "enforce").iter().all(|it| **it == fixed));
    assert_eq!(run(kubeconfig, &recommend).exiting(0).stdout, "");
    let ledger = run(kubeconfig, "exemptions --format json").exiting(0).json();
    let mut grants = column(&ledger["exemptions"], "grants").into_iter().flat_map(items);
    assert_eq!(grants.find(|grant| grant["needed"] != true), None);

    let subject = |(index, (namespace, pod)): (usize, (String, Value))| {
        let workloads = &by_name(&after["namespaces"], &namespace)["workloads"];
        let workload = by_name(workloads, &format!("w{index}"));
        let danger =
            |name: &Value| &by_name(&ledger["exemptions"], name.as_str().unwrap())["danger"];
        let would_wait = workload["waitsInOutage"] != json!([]);
        let line = format!(" w{index} in {namespace}: it passes only with patches\n");
        assert_eq!(advice.contains(&line), would_wait, "{line}");
        Subject {
            is_exempted: workload["exemptions"] != json!([]),
            is_daemon: workload["kind"] == "DaemonSet",
            is_pinned: items(&workload["exemptions"]).iter().any(|name| danger(name) == "node"),
            would_wait,
            namespace,
            pod,
        }
    };
    let subjects = Vec::from_iter(pods.into_iter().enumerate().map(subject));
    let count = |holds: fn(&Subject) -> bool| subjects.iter().filter(|it| holds(it)).count();
    let [exempted, pinned, daemons, waiting] = [
        |it: &Subject| it.is_exempted,
        |it: &Subject| it.is_pinned,
        |it: &Subject| it.is_daemon,
        |it: &Subject| it.would_wait,
    ]
    .map(count);
    println!(
        "{} workloads: {exempted} exempted, {pinned} pinned, {daemons} DaemonSets, {waiting} wait",
        subjects.len()
    );
    assert!(exempted > 40 && pinned > 15 && daemons > 15);

    let root = pod_with_context(json!({"runAsUser": 0}));
    for subject in &subjects {
        until("the label", || subject.submit(api, &root), |reply| reply.status == 403);
        until("the exemption", || subject.submit(api, &subject.pod), Reply::is_ok);
        if subject.is_exempted {
            subject.assert_tied(api);
        }
    }

    drop(server);
    for subject in &subjects {
        assert!(
            !subject.would_wait || !(subject.is_exempted || subject.is_daemon),
            "{}",
            subject.pod
        );
        if subject.would_wait {
            subject.submit(api, &subject.pod).refused(403);
        } else {
            until("the standby policy", || subject.submit(api, &subject.pod), Reply::is_ok);
        }
        if subject.is_exempted {
            subject.assert_tied(api);
        }
    }
}
