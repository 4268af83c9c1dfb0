//! Custom resources that make pods.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, piped};

fn object(api_version: &str, kind: &str, spec: Value) -> String {
    let metadata = json!({"name": "thing", "namespace": "shop"});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}).to_string()
}

fn pod_spec(is_privileged: bool) -> Value {
    json!({"containers": [{"name": "c", "image": "c", "securityContext": {"privileged": is_privileged}}]})
}

/// `value` at a path such as `a.b[0].c`.
fn nested(path: &str, value: Value) -> Value {
    path.rsplit('.').fold(value, |value, key| match key.strip_suffix("[0]") {
        Some(list) => json!({list: [value]}),
        None => json!({key: value}),
    })
}

#[test]
fn each_known_kind_is_judged_at_its_own_path() {
    for (group, kind, path) in [
        ("argoproj.io", "Rollout", "template.spec"),
        ("argoproj.io", "Experiment", "templates[0].template.spec"),
        ("argoproj.io", "AnalysisTemplate", "metrics[0].provider.job.spec.template.spec"),
        ("serving.knative.dev", "Service", "template.spec"),
        ("keda.sh", "ScaledJob", "jobTargetRef.template.spec"),
        ("apps.kruise.io", "DaemonSet", "template.spec"),
        ("apps.kruise.io", "StatefulSet", "template.spec"),
        ("apps.kruise.io", "AdvancedCronJob", "template.broadcastJobTemplate.spec.template.spec"),
        ("apps.openshift.io", "DeploymentConfig", "template.spec"),
        ("jobset.x-k8s.io", "JobSet", "replicatedJobs[0].template.spec.template.spec"),
        ("leaderworkerset.x-k8s.io", "LeaderWorkerSet", "leaderWorkerTemplate.workerTemplate.spec"),
        ("kubeflow.org", "TFJob", "tfReplicaSpecs.PS.template.spec"),
        ("kubeflow.org", "Notebook", "template.spec"),
        ("batch.volcano.sh", "Job", "tasks[0].template.spec"),
        ("ray.io", "RayJob", "submitterPodTemplate.spec"),
        ("ray.io", "RayService", "rayClusterConfig.workerGroupSpecs[0].template.spec"),
        ("actions.github.com", "AutoscalingRunnerSet", "template.spec"),
        (
            "operators.coreos.com",
            "ClusterServiceVersion",
            "install.spec.deployments[0].spec.template.spec",
        ),
        ("agones.dev", "Fleet", "template.spec.template.spec"),
    ] {
        let both = [true, false]
            .map(|it| object(&format!("{group}/v1"), kind, nested(path, pod_spec(it))));
        let run = piped(both.join("\n"), "check --level baseline --format json");
        assert_eq!(
            run.assert(1, "").columns(&["kind", "allowed"]),
            json!([[kind, false], [kind, true]])
        );
        let expected = format!("spec.{path}.containers[0].securityContext.privileged");
        assert_eq!(run.results()[0]["findings"][0]["path"], expected);
    }
}

#[test]
fn one_bad_template_among_several_refuses_the_object_and_one_exemption_admits_it() {
    let template = |it| json!({"template": {"spec": pod_spec(it)}});
    let spec = json!({"headGroupSpec": template(false), "workerGroupSpecs": [template(false), template(true)]});
    let sandbox = Sandbox::new();
    sandbox.write("ray.json", object("ray.io/v1", "RayCluster", spec));
    let run = sandbox.run("check . --level baseline --format json");
    assert_eq!(run.assert(1, "").columns(&["kind"]), json!([["RayCluster"]]));
    let scan = sandbox.run("scan . --level baseline --format json");
    assert_eq!(scan.assert(1, "").json()["namespaces"][0]["workloads"][0]["kind"], "RayCluster");
    let advice = sandbox.run("recommend . --level baseline --reason r --owner o");
    sandbox.write("exemption.yaml", &advice.assert(0, "").stdout);
    sandbox.run("check . --level baseline").assert(0, "");
}

#[test]
fn what_a_controller_adds_is_judged_too() {
    let nameless = json!({"containers": [{"image": "c", "securityContext": {"privileged": true}}]});
    let run =
        piped(object("serving.knative.dev/v1", "Revision", nameless), "check --level baseline");
    assert!(run.assert(1, "").stdout.contains(r#"container "user-container""#), "{run:#?}");

    let server = |policy| {
        let spec =
            json!({"ports": [{"portPolicy": policy}], "template": {"spec": pod_spec(false)}});
        piped(object("agones.dev/v1", "GameServer", spec), "check --level baseline --format json")
    };
    server("None").assert(0, "");
    let finding = server("Dynamic").assert(1, "").results()[0]["findings"][0].clone();
    assert_eq!([&finding["control"], &finding["path"]], ["hostPorts", "spec.ports[0]"]);

    let role = json!({"template": {"spec": pod_spec(false)}});
    for (roles, is_added) in
        [(json!({"Worker": role}), false), (json!({"Master": role, "Worker": role}), true)]
    {
        let job = object("kubeflow.org/v1", "PyTorchJob", json!({"pytorchReplicaSpecs": roles}));
        assert_eq!(piped(&job, "check").stdout.contains("init-pytorch"), is_added);
        assert!(!piped(&job, "fix").stdout.contains("initContainers"));
    }
}

#[test]
fn a_game_port_belongs_to_the_container_that_it_names() {
    let containers = json!([{"name": "chat"}, {"name": "game"}, {"name": "voice"}]);
    let ports = json!([{"hostPort": 1}, {"hostPort": 2, "container": "voice"}]);
    let spec = json!({"container": "game", "ports": ports, "template": {"spec": {"containers": containers}}});
    let run = piped(object("agones.dev/v1", "GameServer", spec), "check --level baseline");
    for words in [r#""game" uses hostPort 1"#, r#""voice" uses hostPort 2"#, "portPolicy: None"] {
        assert!(run.assert(1, "").stdout.contains(words), "{run:#?}");
    }
}

#[test]
fn the_pod_that_submits_a_ray_job_is_judged_though_it_is_not_written() {
    let hardened = json!({"spec": {"containers": [{"name": "c", "image": "c", "securityContext": {
        "runAsNonRoot": true, "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    }}]}});
    let job = |key: &str, value: Value| {
        let spec = json!({"rayClusterSpec": {"headGroupSpec": {"template": hardened}}, key: value});
        object("ray.io/v1", "RayJob", spec)
    };
    let plain = job("entrypoint", json!("run"));
    let run = piped(&plain, "check");
    assert!(run.assert(1, "").stdout.contains("Write a `submitterPodTemplate`"), "{run:#?}");
    assert_eq!(piped(&plain, "fix").assert(1, "").stdout, plain);
    piped(job("submissionMode", json!("HTTPMode")), "check").assert(0, "");
    piped(job("submitterPodTemplate", hardened.clone()), "check").assert(0, "");
}

#[test]
fn the_objects_of_an_openshift_template_are_judged() {
    let spec = json!({"replicas": "${{COUNT}}", "template": {"spec": pod_spec(true)}});
    let objects = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}]);
    let template =
        json!({"apiVersion": "template.openshift.io/v1", "kind": "Template", "objects": objects});
    let run = piped(template.to_string(), "check --level baseline --format json");
    assert_eq!(run.assert(1, "").columns(&["kind"]), json!([["Deployment"]]));
}

#[test]
fn any_other_object_with_pod_settings_is_skipped_unless_it_only_speaks_of_them() {
    let outcome = |api_version, kind, spec: &Value| {
        let text = object(api_version, kind, spec.clone());
        let skipped = piped(&text, "check --format json").skipped("kind");
        let scan = piped(&text, "scan --level baseline --format json").json();
        (skipped.len(), scan["namespaces"][0]["status"] == "unknown")
    };
    for settings in [
        nested("sets[0].podTemplate.spec.initContainers[0]", json!({"name": "no-image"})),
        nested("driver.securityContext", json!({"privileged": true})),
        nested("podSecurityContext", json!({"runAsUser": 0})),
        nested("volumes[0].hostPath", json!({"path": "/"})),
        nested("hostNetwork", json!(true)),
    ] {
        assert_eq!(outcome("example.com/v1", "Thing", &settings), (1, true), "{settings}");
        assert_eq!(outcome("mutations.gatekeeper.sh/v1", "Assign", &settings), (0, false));
    }
    let schema = nested("versions[0].schema.openAPIV3Schema.properties.securityContext", json!({}));
    assert_eq!(outcome("apiextensions.k8s.io/v1", "CustomResourceDefinition", &schema), (0, false));
    assert_eq!(outcome("v1", "PersistentVolume", &json!({"hostPath": {"path": "/"}})), (0, false));
}

#[test]
fn fix_hardens_a_template_and_keeps_to_the_containers_of_knative() {
    let spec =
        json!({"containers": [{"name": "c", "image": "c", "securityContext": {"runAsUser": 1}}]});
    for (api_version, kind, is_pod_fixed) in
        [("argoproj.io/v1alpha1", "Rollout", true), ("serving.knative.dev/v1", "Service", false)]
    {
        let run = piped(object(api_version, kind, json!({"template": {"spec": spec}})), "fix");
        let pod_level =
            run.assert(0, "").json()["spec"]["template"]["spec"]["securityContext"].clone();
        assert_eq!(pod_level.is_object(), is_pod_fixed, "{run:#?}");
        piped(&run.stdout, "check").assert(0, "");
    }
}

#[test]
fn the_configuration_adds_kinds() {
    let spec = json!({"pools": [{"roles": {"a": {"spec": pod_spec(false)}, "b": pod_spec(true)}}]});
    let sandbox = Sandbox::new();
    sandbox.write("runner.json", object("example.com/v1", "Runner", spec));
    let check = |entry: &str| {
        sandbox.write("config", format!("workloadKinds:\n- {entry}"));
        sandbox.run("check runner.json --level baseline --format json --config config")
    };
    let run = check("{group: example.com, kind: Runner, templates: ['spec.pools[].roles.*']}");
    let path = "spec.pools[0].roles.b.containers[0].securityContext.privileged";
    assert_eq!(run.assert(1, "").results()[0]["findings"][0]["path"], path);
    let run = check("{group: example.org, kind: Runner, templates: ['spec.pools[].roles.*']}");
    assert_eq!(run.assert(0, "").skipped("kind"), ["Runner"]);
    let run = check("{group: example.com, kind: Runner, templates: [spec.pool]}");
    assert_eq!(run.assert(0, "").skipped("kind"), ["Runner"]);
    check("{group: example.com/v1, kind: Runner, templates: [spec]}")
        .assert(2, "config:2:4: workloadKinds[0].group");
    check("{group: example.com, kind: Runner, templates: ['a[0]']}")
        .assert(2, "workloadKinds[0].templates[0]");
}

#[test]
fn what_cannot_be_judged_is_named_and_fails_only_under_strict() {
    let skipped = [
        object("helm.toolkit.fluxcd.io/v2", "HelmRelease", json!({"chart": {}})),
        object("argoproj.io/v1alpha1", "Rollout", json!({"workloadRef": {"name": "web"}})),
        object(
            "argoproj.io/v1alpha1",
            "WorkflowTemplate",
            json!({"templates": [{"container": {"image": "c"}}]}),
        ),
        object("monitoring.coreos.com/v1", "Prometheus", pod_spec(true)),
    ];
    let silent = [
        object("v1", "Service", json!({})),
        object("cert-manager.io/v1", "Certificate", json!({})),
        object("kyverno.io/v1", "ClusterPolicy", json!({"pattern": {"spec": pod_spec(false)}})),
    ];
    let text = [&skipped[..], &silent, &[object("v1", "Pod", pod_spec(false))]].concat().join("\n");
    let run = |more: &str| piped(&text, &format!("check --level baseline {more}"));
    let listed = run("--format json");
    assert_eq!(
        listed.assert(0, "").skipped("kind"),
        ["HelmRelease", "Rollout", "WorkflowTemplate", "Prometheus"]
    );
    assert_eq!(listed.json()["skipped"][1]["line"], 2);
    assert!(run("").stdout.contains("1 allowed, 0 refused. 4 skipped."));
    for format in ["text", "sarif", "junit", "github"] {
        assert!(
            run(&format!("--format {format}")).assert(0, "").stdout.contains("Prometheus"),
            "{format}"
        );
    }
    for command in ["check", "fix", "scan", "recommend --reason r --owner o"] {
        piped(&text, &format!("{command} --level baseline")).assert(0, "");
        piped(&text, &format!("{command} --level baseline --strict")).assert(2, "--strict");
        piped("", &format!("{command} --strict")).assert(2, "--strict");
        piped(
            object("v1", "Pod", pod_spec(false)),
            &format!("{command} --level baseline --strict"),
        )
        .assert(0, "");
    }
}

#[test]
fn a_skipped_object_makes_its_namespace_unknown_unless_its_pods_are_there() {
    let status = |objects: &[String]| {
        let scan = piped(objects.join("\n"), "scan --level baseline --format json").json();
        let namespaces = scan["namespaces"].as_array().unwrap().iter();
        let statuses: Value = namespaces.map(|it| json!([it["name"], it["status"]])).collect();
        (statuses, scan["skipped"].as_array().unwrap().len())
    };
    let cluster = object("postgresql.cnpg.io/v1", "Cluster", json!({}));
    let owner = json!({"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "name": "thing", "controller": true});
    let metadata = json!({"name": "thing-1", "namespace": "shop", "ownerReferences": [owner]});
    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(false)});
    assert_eq!(status(std::slice::from_ref(&cluster)), (json!([["shop", "unknown"]]), 1));
    assert_eq!(status(&[cluster, pod.to_string()]), (json!([["shop", "ready"]]), 0));
    let application =
        object("argoproj.io/v1alpha1", "Application", json!({"destination": {"namespace": "far"}}));
    assert_eq!(status(&[application]), (json!([["far", "unknown"]]), 1));
}
