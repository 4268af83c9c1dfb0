//! What the chart promises by its text alone. `routing` tries its webhooks, and `tests/e2e` the rest.

mod install;

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::api::{items, path_of};
use crate::harness::chart::{Release, template};
use crate::harness::plimsoll::{self, Serve};
use crate::harness::process::{Scratch, tool};
use crate::support::objects::{allow_host_pid, exemption, merged};
use crate::support::site::{CLUSTER, api, unique};

const EVERYTHING: &str = include_str!("../chart/everything.yaml");

fn pod(release: &Release) -> &Value {
    &release.only("Deployment")["spec"]["template"]
}

/// The server's arguments that start with `prefix`, without it.
fn flag<'a>(release: &'a Release, prefix: &str) -> Vec<&'a str> {
    let args = items(&pod(release)["spec"]["containers"][0]["args"]);
    args.iter().filter_map(|arg| arg.as_str()?.strip_prefix(prefix)).collect()
}

fn config_file(release: &Release) -> &str {
    let mut maps = release.all("ConfigMap");
    maps.find_map(|map| map["data"]["config.yaml"].as_str()).unwrap()
}

/// The resources that the release may touch anywhere in the cluster, by any name.
fn reach(release: &Release) -> BTreeSet<&str> {
    items(&release.all("ClusterRole").find(|it| it["metadata"]["name"] == "plimsoll").unwrap()["rules"])
        .iter()
        .filter(|rule| rule["resourceNames"].is_null())
        .flat_map(|rule| items(&rule["resources"]))
        .filter_map(Value::as_str)
        .collect()
}

#[test]
fn two_renders_are_the_same_and_leave_the_ca_bundle_alone() {
    for values in ["", EVERYTHING] {
        let first = String::from_utf8(template(values).stdout).unwrap();
        assert!(first.contains("kind: Deployment"));
        assert!(!first.contains("caBundle:"));
        assert_eq!(first.as_bytes(), template(values).stdout);
    }
}

#[test]
fn no_tool_deletes_the_crds_unless_asked() {
    let manifests = |folder: &str| {
        let folder = format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"));
        let output = Command::new(tool("kubectl")).args(["kustomize", &folder]).output().unwrap();
        Release::read(output)
    };
    let (whole, server) = (manifests("deploy"), manifests("deploy/server"));
    let (crds, rest): (Vec<_>, Vec<_>) =
        whole.0.into_iter().partition(|object| object["kind"] == "CustomResourceDefinition");
    assert_eq!(rest, server.0);
    assert_eq!(crds.len(), 2);
    for crd in crds {
        assert_eq!(
            crd["metadata"]["annotations"],
            json!({
                "helm.sh/resource-policy": "keep",
                "kustomize.toolkit.fluxcd.io/prune": "disabled",
                "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
            })
        );
    }

    let release = Release::with("crds: {keep: false}");
    let crds = release.all("CustomResourceDefinition");
    let kept = crds.filter(|crd| crd["metadata"]["annotations"].is_object());
    assert_eq!(Vec::from_iter(kept.map(|crd| &crd["spec"]["names"]["kind"])), ["StandbyTable"]);
}

#[test]
fn the_chart_has_the_version_of_the_crate() {
    let chart: Value =
        serde_saphyr::from_str(include_str!("../../charts/plimsoll/Chart.yaml")).unwrap();
    assert_eq!(chart["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(chart["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn values_that_cannot_work_are_refused_by_name() {
    for (values, cause) in [
        ("replicas: 3", "replicas"),
        ("image: {registry: example.com}", "registry"),
        ("image: {digest: abc}", "digest"),
        ("config: {manages: all}", "manages"),
        ("config: {defaults: {enforce: strict}}", "enforce"),
        ("config: {hardened: {controls: [readOnlyRoot]}}", "readOnlyRootFilesystem"),
        ("config: {hardened: {controls: [imageRegistries]}}", "needs config.hardened.registries"),
        ("config: {hardened: {controls: []}}", "no controls and no registries"),
        ("config: {hardened: {controls: [], registries: []}}", "no controls and no registries"),
        ("config: {hardened: {registries: ['https://example.com/*']}}", "can match no image"),
        ("config: {hardened: {registries: [example.com/]}}", "can match no image"),
        ("config: {tokens: {mode: on}}", "mode"),
        ("config: {tokens: {agents: [csi]}}", "agents"),
        ("failOpenNamespaces: ['cni-*']", "failOpenNamespaces"),
        ("webhooks: {timeoutSeconds: 6}", "timeoutSeconds"),
        ("hostNetwork: true", "10250 is the kubelet's"),
        ("ports: {admin: 10250}", "must differ"),
        ("tls: {lifetime: 99999h}", "87600h"),
        ("tls: {source: certManager, lifetime: 59m}", "lifetime"),
        ("tls: {source: certManager, lifetime: 6m}", "lifetime"),
        ("fullnameOverride: 1st", "fullnameOverride"),
        ("config: {exemptions: {namespaces: [a, a]}}", "namespaces"),
        ("tls: {source: secret}", "needs tls.caBundle"),
        ("tls: {issuerRef: {name: ca}}", "only for tls.source=certManager"),
        ("tls: {clientCA: /etc/ca.crt}", "clientCA"),
        ("autoscaling: {enabled: true, minReplicas: 9}", "minReplicas"),
    ] {
        let output = template(values);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "{values}");
        assert!(error.contains(cause), "{values}: {error}");
    }
}

#[test]
fn a_null_drops_a_default_or_is_refused_by_name() {
    let defaults: Value =
        serde_saphyr::from_str(include_str!("../../charts/plimsoll/values.yaml")).unwrap();
    let on = json!({"enabled": true});
    let base = json!({"serviceMonitor": on, "prometheusRule": on, "grafanaDashboard": on, "networkPolicy": on});
    let mut faults = Vec::new();
    for (key, value) in defaults.as_object().unwrap() {
        let inner = value.as_object().into_iter().flatten().map(|(name, _)| Some(name));
        for name in inner.chain([None]) {
            let mut values = base.clone();
            *name.into_iter().fold(&mut values[key], |section, name| &mut section[name]) =
                Value::Null;
            let output = template(&values.to_string());
            let (text, error) =
                (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            let is_named = error.contains("schema") && error.contains(name.unwrap_or(key));
            let has_hole = text
                .lines()
                .any(|line| line.trim_start().starts_with("- --") && line.ends_with(['=', ':']));
            if has_hole || !(output.status.success() || is_named) {
                faults.push(format!("{key} {name:?}: {error}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_short_lived_certificate_raises_no_alert_until_its_renewal_is_late() {
    let rendered = template("{prometheusRule: {enabled: true}, tls: {lifetime: 168h}}").stdout;
    assert!(String::from_utf8(rendered).unwrap().contains("time() < 151200"));
}

#[test]
fn the_shortest_lifetime_depends_on_the_issuer() {
    for lifetime in ["1h", "60m", "100m"] {
        let release = Release::with(&format!("tls: {{source: certManager, lifetime: {lifetime}}}"));
        assert!(release.all("Certificate").any(|it| it["spec"]["duration"] == lifetime));
    }
    assert_eq!(flag(&Release::with("tls: {lifetime: 5m}"), "--tls-lifetime="), ["5m"]);
}

#[test]
fn the_server_is_told_which_namespaces_it_never_sees() {
    for (values, expected) in [
        ("", &["gate", "kube-system"][..]),
        ("excludedNamespaces: []", &["gate"]),
        (
            "{excludedNamespaces: [mesh, gate, cni], failOpenNamespaces: [a]}",
            &["cni", "gate", "mesh"],
        ),
    ] {
        assert_eq!(flag(&Release::with(values), "--excluded-namespace="), expected, "{values}");
    }
}

#[test]
fn common_labels_reach_every_object_and_those_of_helm_test() {
    for release in [Release::with(EVERYTHING), Release::hooks(EVERYTHING)] {
        assert!(release.0.len() >= 5);
        for object in &release.0 {
            assert_eq!(object["metadata"]["labels"]["team"], "platform", "{object}");
        }
    }
}

#[test]
fn the_image_is_named_by_tag_or_digest() {
    let digest = format!("sha256:{}", "0".repeat(64));
    for (image, expected) in [
        (json!({}), format!("plimsoll:{}", env!("CARGO_PKG_VERSION"))),
        (json!({"tag": 20270101}), "plimsoll:20270101".into()),
        (
            json!({"repository": "example.com:5000/a/b", "tag": "dev"}),
            "example.com:5000/a/b:dev".into(),
        ),
        (json!({"tag": "dev", "digest": digest}), format!("plimsoll@{digest}")),
    ] {
        let release = Release::with(&json!({"image": image}).to_string());
        assert_eq!(pod(&release)["spec"]["containers"][0]["image"], expected);
    }
}

#[test]
fn a_change_of_configuration_rolls_the_pods() {
    let before = Release::with("");
    assert_ne!(pod(&before), pod(&Release::with("config: {workloads: deny}")));
    assert_eq!(pod(&before), pod(&Release::with("failOpenNamespaces: [cni]")));
}

#[test]
fn the_server_reads_the_configuration_that_the_chart_writes() {
    // The defaults that values.yaml shows in a comment.
    let documented: String = include_str!("../../charts/plimsoll/values.yaml")
        .lines()
        .skip_while(|line| *line != "config: {}")
        .skip(1)
        .map_while(|line| line.strip_prefix("  # "))
        .fold("config:".into(), |text, line| format!("{text}\n  {line}"));
    assert!(documented.contains("restrictAudiences"));
    let upstream = "config:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: baseline}";

    for values in [
        "",
        &documented,
        EVERYTHING,
        upstream,
        "config: {tokens: {mode: off}}",
        "config: {kind: PodSecurityConfiguration}",
        "config: {tokens: null, defaults: null}",
    ] {
        let release = Release::with(values);
        let server = Serve::standalone("").config(config_file(&release)).start();
        assert_eq!(server.admin_get("/livez").0, 200, "{values}");
    }
}

#[test]
fn the_pod_passes_restricted() {
    let scratch = Scratch::default();
    let output = plimsoll::command()
        .args(["check", "--level=restricted", "--format=json"])
        .arg(scratch.write("release.yaml", template("").stdout))
        .output()
        .unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["results"][0]["kind"], "Deployment");
    assert_eq!(report["results"][0]["findings"], json!([]));
}

#[test]
fn rights_follow_the_configuration() {
    let always = BTreeSet::from([
        "namespaces",
        "nodes",
        "pods",
        "podsecurityexemptions",
        "podsecurityexemptions/status",
        "runtimeclasses",
        "standbytables",
        "subjectaccessreviews",
    ]);
    let volumes = ["csidrivers", "persistentvolumeclaims", "persistentvolumes"];
    for (config, more) in [
        ("{}", vec![]),
        ("{tokens: {requireMounted: true}}", volumes.into()),
        ("{tokens: {restrictAudiences: true}}", [&volumes[..], &["tokenreviews"]].concat()),
        ("{tokens: {mode: off, restrictAudiences: true}}", vec![]),
    ] {
        let release = Release::with(&format!("config: {config}"));
        assert_eq!(reach(&release), &always | &more.into_iter().collect(), "{config}");
    }
}

#[test]
fn the_level_hardened_is_configured_only_if_asked() {
    for values in ["", "config: {hardened: null}", "config: {hardened: {}}"] {
        assert!(!config_file(&Release::with(values)).contains("hardened"), "{values}");
    }
    let hardened = json!({"controls": [], "registries": ["registry.example.com:5000/*"]});
    let release = Release::with(&json!({"config": {"hardened": hardened}}).to_string());
    let config: Value = serde_saphyr::from_str(config_file(&release)).unwrap();
    assert_eq!(config["hardened"], hardened);
}

#[test]
fn with_another_issuer_plimsoll_can_touch_no_secret_or_webhook() {
    let release = Release::with("tls: {source: certManager}");
    for role in release.all("Role").chain(release.all("ClusterRole")) {
        let rules = role["rules"].to_string();
        assert!(!rules.contains("secrets"), "{rules}");
        assert!(!rules.contains("webhookconfigurations"), "{rules}");
    }
    for kind in ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"] {
        let annotations = &release.only(kind)["metadata"]["annotations"];
        assert_eq!(annotations["cert-manager.io/inject-ca-from"], "gate/plimsoll");
    }
}

#[test]
fn alerts_dashboard_and_manual_name_the_metrics_that_exist() {
    let names = |text: &'static str| -> BTreeSet<&str> {
        text.split(|c: char| !c.is_ascii_lowercase() && c != '_')
            .filter_map(|word| word.strip_prefix("plimsoll_"))
            .map(|name| name.trim_end_matches("_total").trim_end_matches("_bucket"))
            .collect()
    };
    let dashboard = include_str!("../../charts/plimsoll/files/dashboard.json");
    serde_json::from_str::<Value>(dashboard).unwrap();
    let manual = names(include_str!("../../docs/operations.md"));
    let alerts = names(include_str!("../../charts/plimsoll/files/alerts.yaml"));
    assert!(manual.is_superset(&(&alerts | &names(dashboard))));

    let name = unique("metered");
    let expiry = json!({"spec": {"expires": "2999-01-01T00:00:00Z"}});
    let stored = api().create(&merged(exemption(&name, &name, allow_host_pid()), expiry)).ok();
    let used = json!({"status": {"uses": 1, "lastUsed": "2026-01-01T00:00:00Z"}});
    api().patch(&format!("{}/status", path_of(&stored)), &used).ok();
    let (_, page) = Serve::cluster(&CLUSTER).start().admin_get("/metrics");
    let exported: BTreeSet<_> = page
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE plimsoll_")?.split(' ').next())
        .collect();
    assert_eq!(exported, manual);
}
