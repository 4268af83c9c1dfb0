//! Which of the chart's webhooks a real API server calls for a request.
//!
//! Each webhook is pointed at a stub that warns with its name. One that fails closed is marked `!`.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::harness::api::{Api, Reply, path_of};
use crate::harness::chart::Release;
use crate::harness::control_plane::{ControlPlane, Options};
use crate::harness::pki;
use crate::harness::stub::StubWebhook;
use crate::harness::wait::until;
use crate::support::objects::merged;

const AGENT: &str = "system:serviceaccount:agents:csi";
/// Opted in; not opted in; fail-open and opted in; excluded; the release's own.
const NAMESPACES: [&str; 5] = ["shop", "plain", "cni", "kube-system", "gate"];

struct Routes {
    api: Api,
    _stubs: Vec<StubWebhook>,
    cluster: ControlPlane,
}

impl Routes {
    fn of(values: Value) -> Self {
        let cluster = ControlPlane::start(Options::default());
        cluster.install_crd();
        let api = cluster.api.clone();
        populate(&api);

        let values = merged(values, json!({"failOpenNamespaces": ["cni", "kube-system"]}));
        let release = Release::with(&values.to_string());
        let mut stubs = Vec::new();
        for (kind, route) in [("Mutating", "mutate"), ("Validating", "validate")] {
            let mut configuration = release.only(&format!("{kind}WebhookConfiguration")).clone();
            for webhook in configuration["webhooks"].as_array_mut().unwrap() {
                let path = &webhook["clientConfig"]["service"]["path"];
                let marks = route == "mutate" && path == "/mutate/mark";
                assert!(marks || *path == format!("/{route}"), "{path}");
                let name = webhook["name"].as_str().unwrap();
                let mark = if webhook["failurePolicy"] == "Fail" { "!" } else { "" };
                let label = format!("{route}/{}{mark}", name.trim_end_matches(".plimsoll.dev"));
                let stub = StubWebhook::start(move |request| {
                    let response = json!({"allowed": true, "warnings": [label]});
                    if marks && request["operation"] == "CREATE" {
                        with_mark(response)
                    } else {
                        response
                    }
                });
                webhook["clientConfig"] = json!({"url": stub.url, "caBundle": pki::ca_bundle()});
                webhook["timeoutSeconds"] = json!(30);
                stubs.push(stub);
            }
            api.create(&configuration).ok();
        }
        let api = api.dry_run();
        until(
            "both configurations to take effect",
            || api.create_in("shop", &pod("new")).warnings,
            |warnings| warnings == &["mutate/pods", "validate/pods!"],
        );
        Self { api, _stubs: stubs, cluster }
    }

    /// Sends a request about each of [`NAMESPACES`], and gives who was called for each.
    fn called(&self, send: impl Fn(&Api, &str) -> Reply) -> [String; 5] {
        NAMESPACES.map(|namespace| callees(send(&self.api, namespace)))
    }

    fn patched(&self, path: &str, patch: Value) -> [String; 5] {
        self.called(|api, namespace| api.strategic_patch(&path.replace("{}", namespace), &patch))
    }

    fn tolerating(&self, toleration: Value) -> [String; 5] {
        self.called(|api, namespace| {
            let path = POD.replace("{}", namespace);
            let mut pod = api.get(&path).ok();
            pod["spec"]["tolerations"].as_array_mut().unwrap().push(toleration.clone());
            api.put(&path, &pod)
        })
    }

    /// No kubelet is there, which the API server finds out once admission is over.
    fn entered(&self, groups: &[&str]) -> [String; 5] {
        let api = self.cluster.api.impersonating("ada", groups);
        let [exec, attach] = ["exec?command=sh&", "attach?"].map(|action| {
            NAMESPACES.map(|namespace| {
                let pod = POD.replace("{}", namespace);
                let reply =
                    api.post(&format!("{pod}/{action}stdout=true&container=app"), &json!({}));
                reply.refused(400);
                reply.warnings.join(" ")
            })
        });
        assert_eq!(exec, attach);
        exec
    }

    fn token(&self, user: &str, groups: &[&str]) -> [String; 5] {
        self.called(|api, namespace| {
            let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/default/token");
            api.impersonating(user, groups).post(&path, &json!({"spec": {}}))
        })
    }
}

fn with_mark(response: Value) -> Value {
    let patch =
        json!([{"op": "add", "path": "/metadata/selfLink", "value": "plimsoll.dev/marked"}]);
    let patch = BASE64_STANDARD.encode(patch.to_string());
    merged(response, json!({"patchType": "JSONPatch", "patch": patch}))
}

#[track_caller]
fn callees(mut reply: Reply) -> String {
    reply.ok();
    reply.warnings.retain(|text| text.starts_with("mutate/") || text.starts_with("validate/"));
    reply.warnings.sort();
    reply.warnings.join(" ")
}

fn pod(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {
        "initContainers": [{"name": "init", "image": "a"}],
        "containers": [{"name": "app", "image": "a"}],
    }})
}

fn template(restart: &str) -> Value {
    json!({"metadata": {"labels": {"a": "b"}}, "spec": {
        "restartPolicy": restart, "containers": [{"name": "app", "image": "a"}],
    }})
}

/// One of each kind, with the JSON pointer of its template.
fn workloads(name: &str) -> Vec<(Value, &'static str)> {
    let object = |version, kind, spec| json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec});
    let job = json!({"template": template("Never")});
    let apps = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template("Always")});
    let cron = json!({"schedule": "0 0 * * *", "jobTemplate": {"spec": job}});
    let bare = json!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": name}, "template": template("Always")});
    let controller = json!({"template": template("Always")});
    let mut all = vec![
        (bare, "/template"),
        (object("batch/v1", "CronJob", cron), "/spec/jobTemplate/spec/template"),
        (object("batch/v1", "Job", job), "/spec/template"),
        (object("v1", "ReplicationController", controller), "/spec/template"),
    ];
    for kind in ["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"] {
        all.push((object("apps/v1", kind, apps.clone()), "/spec/template"));
    }
    all
}

fn populate(api: &Api) {
    for name in NAMESPACES {
        if name != "kube-system" {
            api.namespace(name, json!({}));
        }
        if name != "plain" {
            let labels = json!({"metadata": {"labels": {"plimsoll.dev/enforce": "baseline"}}});
            api.patch(&format!("/api/v1/namespaces/{name}"), &labels).ok();
        }
        api.service_account(name, "default");
        api.create_in(name, &pod("old")).ok();
    }
    let rbac = "rbac.authorization.k8s.io";
    api.create(&json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "ClusterRole", "metadata": {"name": "core"},
        "rules": [{"apiGroups": [""], "resources": ["*"], "verbs": ["*"]}],
    }))
    .ok();
    api.create(&json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "ClusterRoleBinding", "metadata": {"name": "all"},
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "core"},
        "subjects": [{"apiGroup": rbac, "kind": "Group", "name": "system:authenticated"}],
    }))
    .ok();
}

const POD: &str = "/api/v1/namespaces/{}/pods/old";
const NOBODY: [&str; 5] = [""; 5];

fn exemption() -> Value {
    json!({"apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": "a"}, "spec": {
        "reason": "a", "owner": "a", "match": {"namespaces": ["shop"]}, "allow": [{"control": "privileged"}],
    }})
}

#[test]
fn by_default_only_namespaces_that_opted_in_wait() {
    let routes = Routes::of(json!({"config": {"tokens": {"agents": [AGENT]}}}));

    let new_container = [
        "mutate/pods validate/pods!",
        "validate/unmanaged",
        "mutate/pods validate/fail-open",
        "",
        "",
    ];
    assert_eq!(routes.called(|api, ns| api.create_in(ns, &pod("new"))), new_container);
    let debug = json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": "a"}]}});
    assert_eq!(routes.patched(&format!("{POD}/ephemeralcontainers"), debug), new_container);
    for (list, name) in [("containers", "app"), ("initContainers", "init")] {
        assert_eq!(
            routes.patched(POD, json!({"spec": {list: [{"name": name, "image": "b"}]}})),
            ["validate/pods!", "validate/unmanaged", "validate/fail-open", "", ""],
        );
    }
    for toleration in [
        json!({"operator": "Exists"}),
        json!({"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}),
    ] {
        assert_eq!(
            routes.tolerating(toleration),
            ["validate/pods!", "validate/unmanaged", "validate/fail-open", "", ""],
        );
    }
    assert_eq!(routes.tolerating(json!({"key": "example.com/gpu", "operator": "Exists"})), NOBODY);
    for harmless in [
        json!({"metadata": {"labels": {"a": "b"}, "finalizers": ["example.com/a"]}}),
        json!({"spec": {"activeDeadlineSeconds": 60}}),
    ] {
        assert_eq!(routes.patched(POD, harmless), NOBODY);
    }
    assert_eq!(routes.called(|api, ns| api.delete(&POD.replace("{}", ns))), NOBODY);

    for (workload, _) in workloads("new") {
        assert_eq!(
            routes.called(|api, ns| api.create_in(ns, &workload)),
            ["validate/workloads", "validate/unmanaged", "validate/fail-open", "", ""],
        );
    }
    let [plain, signed] =
        ["", ".record!"].map(|it| format!("mutate/exemptions validate/exemptions{it}"));
    let by = |user: Value| json!({"metadata": {"annotations": {"plimsoll.dev/granted-by": user}}});
    let recorded = merged(exemption(), by(json!("ada")));
    assert_eq!(callees(routes.api.create(&exemption())), plain);
    assert_eq!(callees(routes.api.create(&recorded)), signed);
    let stored = path_of(&routes.cluster.api.create(&recorded).ok());
    assert_eq!(callees(routes.api.patch(&stored, &json!({"spec": {"reason": "b"}}))), plain);
    for forged in [json!("bob"), Value::Null] {
        assert_eq!(callees(routes.api.patch(&stored, &by(forged))), signed);
    }
    assert_eq!(callees(routes.api.delete(&stored)), "validate/exemptions.deleted");

    let closed = "mutate/namespaces! validate/namespaces!";
    let open = "mutate/namespaces.unmanaged validate/namespaces.unmanaged";
    let fail_open = "mutate/namespaces.fail-open validate/namespaces.fail-open";
    for subresource in ["", "/status"] {
        let path = format!("/api/v1/namespaces/{{}}{subresource}");
        for (metadata, expected) in [
            (json!({"labels": {"plimsoll.dev/enforce": null}}), [closed, "", fail_open, "", ""]),
            (
                json!({"labels": {"plimsoll.dev/enforce": "restricted"}}),
                [closed, closed, fail_open, "", ""],
            ),
            (json!({"labels": {"team": "a"}}), [closed, open, fail_open, "", ""]),
            (
                json!({"annotations": {"plimsoll.dev/lowered-by": "a"}}),
                [closed, open, fail_open, "", ""],
            ),
            (json!({"annotations": {"note": "a"}}), NOBODY),
        ] {
            let called = routes.patched(&path, json!({"metadata": metadata}));
            assert_eq!(called, expected, "{path} {metadata}");
        }
    }
    let mut shop = routes.api.get("/api/v1/namespaces/shop").ok();
    let finalize = |shop: &Value| callees(routes.api.put("/api/v1/namespaces/shop/finalize", shop));
    shop["spec"]["finalizers"] = json!([]);
    assert_eq!(finalize(&shop), "");
    shop["metadata"]["labels"] = Value::Null;
    assert_eq!(finalize(&shop), closed);
    for (metadata, expected) in [
        (json!({"name": "new"}), open),
        (json!({"generateName": "new-"}), open),
        (json!({"name": "new", "labels": {"plimsoll.dev/enforce": "privileged"}}), closed),
        // Until it is stored, a namespace with no name can claim any in this label.
        (
            json!({"generateName": "new-", "labels": {"plimsoll.dev/enforce": "privileged", "kubernetes.io/metadata.name": "kube-system"}}),
            "mutate/namespaces.unnamed! validate/namespaces!",
        ),
    ] {
        let created = routes.api.post("/api/v1/namespaces", &json!({"metadata": metadata}));
        assert_eq!(callees(created), expected, "{metadata}");
    }

    assert_eq!(
        routes.token("system:node:a", &["system:nodes"]),
        ["validate/tokens", "validate/tokens", "validate/tokens.fail-open", "", ""],
    );
    assert_eq!(routes.token(AGENT, &[]), ["validate/tokens.agents"; 5]);
    for unlisted in
        ["system:kube-controller-manager", "system:node:a", "system:serviceaccount:agents:csi2"]
    {
        assert_eq!(routes.token(unlisted, &[]), NOBODY, "{unlisted}");
    }

    // A caller who may enter every pod; and where the built-in keeps pods from the host, anybody.
    for (floor, tenant, administrator) in [
        (Value::Null, "validate/enter!", "validate/enter.trusted"),
        (json!("baseline"), "validate/enter.floor", "validate/enter.floor"),
        (json!("privileged"), "validate/enter!", "validate/enter.trusted"),
        (json!("restricted"), "validate/enter.floor", "validate/enter.floor"),
    ] {
        let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": floor}}});
        routes.cluster.api.patch("/api/v1/namespaces/shop", &labels).ok();
        let expected = |shop| [shop, "", "validate/enter.fail-open", "", ""];
        until("the label", || routes.entered(&[]), |called| *called == expected(tenant));
        assert_eq!(routes.entered(&["system:masters"]), expected(administrator));
    }
}

#[test]
fn a_strict_configuration_closes_all_but_the_listed_namespaces() {
    let routes = Routes::of(json!({
        "config": {"manage": "all", "workloads": "deny", "tokens": {"mode": "enforce", "agents": [AGENT]}},
        "webhooks": {"enterFailsClosed": true},
    }));
    assert_eq!(
        routes.entered(&["system:masters"]),
        ["validate/enter!", "validate/enter!", "validate/enter.fail-open", "", ""],
    );

    let closed = "mutate/pods validate/pods!";
    assert_eq!(
        routes.called(|api, ns| api.create_in(ns, &pod("new"))),
        [closed, closed, "mutate/pods validate/fail-open", "", ""],
    );

    for (workload, template) in workloads("new") {
        let created = routes.cluster.api.create_in("plain", &workload);
        let mut stored = created.ok();
        assert_eq!(callees(created), "validate/workloads!");

        let update = |object: &Value| callees(routes.api.put(&path_of(object), object));
        stored["metadata"]["annotations"] = json!({"note": "a"});
        assert_eq!(update(&stored), "validate/workloads.unchanged");
        // A Job's template cannot change.
        if workload["kind"] != "Job" {
            stored.pointer_mut(template).unwrap()["spec"]["hostPID"] = json!(true);
            assert_eq!(update(&stored), "validate/workloads!");
        }
    }

    let closed = "mutate/namespaces! validate/namespaces!";
    let lower =
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}});
    assert_eq!(
        routes.patched("/api/v1/namespaces/{}", lower),
        [closed, closed, "mutate/namespaces.fail-open validate/namespaces.fail-open", "", ""],
    );

    assert_eq!(
        routes.token("system:node:a", &["system:nodes"]),
        ["validate/tokens!", "validate/tokens!", "validate/tokens.fail-open", "", ""],
    );
    assert_eq!(routes.token(AGENT, &[]), ["validate/tokens.agents!"; 5]);
}

#[test]
fn without_standby_an_enforcing_default_validates_everywhere_but_patches_only_where_labelled() {
    let routes = Routes::of(json!({
        "config": {"defaults": {"enforce": "hardened"}, "tokens": {"mode": "off", "agents": [AGENT]}},
        "standby": {"enabled": false},
    }));
    assert_eq!(
        routes.called(|api, ns| api.create_in(ns, &pod("new"))),
        ["mutate/pods validate/pods!", "validate/pods!", "mutate/pods validate/fail-open", "", ""],
    );
    assert_eq!(routes.token("system:node:a", &["system:nodes"]), NOBODY);
    assert_eq!(routes.token(AGENT, &[]), NOBODY);
}
