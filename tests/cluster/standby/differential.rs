//! The policy's verdicts, against the built-in's and the webhook's.

mod hardened;
mod limits;
mod pins;
mod released;
mod updates;

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use super::{COURT, STANDBY, admitted};
use crate::harness::api::path_of;
use crate::harness::control_plane::MINOR;
use crate::harness::plimsoll::{self, Serve};
use crate::harness::process::Scratch;
use crate::harness::wait::until;
use crate::support::generator::*;
use crate::support::objects::*;
use crate::support::site::unique;

/// Each minor version at which a check changes, and the one before it.
const MINORS: [u32; 18] = [0, 7, 8, 18, 19, 21, 22, 23, 24, 25, 26, 27, 28, 29, 31, 32, 33, 34];

/// `PLIMSOLL_ROUNDS` multiplies the number of random pods.
fn rounds(usual: usize) -> usize {
    usual * std::env::var("PLIMSOLL_ROUNDS").map_or(1, |it| it.parse().expect("a number"))
}

/// One namespace for the built-in and one for the policy, at one standard.
struct Twins([String; 2]);

impl Twins {
    fn new(level: &str, version: &str) -> Self {
        Self(["pod-security.kubernetes.io", "plimsoll.dev"].map(|family| {
            COURT.namespace(json!({
                format!("{family}/enforce"): level, format!("{family}/enforce-version"): version,
            }))
        }))
    }

    /// The policy's refusal, empty if it has none, once it is seen to agree. `None` for an invalid pod.
    fn compare(&self, pod: &Value) -> Option<String> {
        let actual = COURT.submit(STANDBY, &self.0[1], pod);
        if actual.message().starts_with("Pod \"p\" is invalid") {
            return None;
        }
        let expected = COURT.submit("nobody", &self.0[0], pod);
        assert_eq!(admitted(&actual), admitted(&expected), "{pod}\n{actual:?}\n{expected:?}");
        Some(actual.message().to_owned())
    }
}

#[test]
fn with_no_exemption_random_pods_get_the_built_ins_verdict() {
    let mut generator = Generator::seeded();
    let versions = MINORS.iter().map(|minor| format!("v1.{minor}"));
    let mut refusals = Vec::new();
    for version in versions.chain(["latest".into(), "v1.99".into()]) {
        for level in ["baseline", "restricted"] {
            let twins = Twins::new(level, &version);
            refusals.extend((0..rounds(12)).filter_map(|_| twins.compare(&generator.pod())));
        }
    }
    let passed = refusals.iter().filter(|it| it.is_empty()).count();
    eprintln!("{} pods, {passed} of them admitted", refusals.len());
    assert!(passed >= 80 && refusals.len() - passed >= 80);
    let named = refusals.iter().filter_map(|it| it.rsplit_once("\": ")?.1.split_once(';'));
    let controls: BTreeSet<_> = named.flat_map(|(controls, _)| controls.split(", ")).collect();
    assert!(controls.len() >= 15, "pods failed only {controls:?}");
}

#[test]
#[ignore = "needs ../shared/conformance"]
fn upstreams_fixtures_get_the_built_ins_verdict() {
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/conformance/fixtures.tar.xz");
    let scratch = Scratch::default();
    let tar = Command::new("tar").args(["-xJf", archive, "-C", &scratch.path("")]).status();
    assert!(tar.unwrap().success());
    // Most fixtures are repeated from version to version. Each is tried at the first that has it.
    let (mut seen, mut compared) = (BTreeSet::new(), 0);
    for level in ["baseline", "restricted"] {
        for minor in 0..=37 {
            let twins = std::cell::LazyCell::new(|| Twins::new(level, &format!("v1.{minor}")));
            for outcome in ["pass", "fail"] {
                let folder = scratch.path(&format!("{level}/v1.{minor}/{outcome}"));
                for file in std::fs::read_dir(folder).unwrap() {
                    let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
                    if seen.insert((level, outcome, text.clone())) || rounds(1) > 1 {
                        let pod = named("p", serde_saphyr::from_str(&text).unwrap());
                        compared += twins.compare(&pod).iter().count();
                    }
                }
            }
        }
    }
    eprintln!("{compared} fixtures");
    assert!(compared >= 200);
}

/// No API server at hand has these versions' checks, so the webhook stands in for it.
#[test]
fn the_newest_checks_are_the_webhooks() {
    let flags = ["--kube-version=1.37"];
    let judge = COURT.export(&[namespace("none", json!({}))], &flags);
    let mut generator = Generator::seeded();
    for level in ["baseline", "restricted"] {
        let mut verdicts = Vec::new();
        let labels = json!({"plimsoll.dev/enforce": level});
        let name = COURT.namespace(labels.clone());
        let server = Serve::standalone(&namespace(&name, labels).to_string()).args(&flags).start();
        let sysctl = json!([{"name": "net.ipv4.tcp_notsent_lowat", "value": "1"}]);
        let own_users = json!({"hostUsers": false});
        for (spec, context) in [
            (json!({"securityContext": {"sysctls": sysctl}}), json!({})),
            (own_users.clone(), json!({"runAsUser": 0, "runAsNonRoot": false})),
            (own_users.clone(), json!({"procMount": "Unmasked"})),
            (json!({"volumes": [{"name": "v", "image": {"reference": IMAGE}}]}), json!({})),
        ]
        .into_iter()
        {
            let pod = pod_with_context(merged(restricted_context(), context));
            verdicts.push(agree(&server, &judge, &name, &merged(pod, json!({"spec": spec}))));
        }
        assert!(verdicts.iter().all(Option::is_some), "{verdicts:?}");
        verdicts.extend((0..rounds(30)).map(|_| agree(&server, &judge, &name, &generator.pod())));
        let count = |verdict| verdicts.iter().filter(|it| **it == Some(verdict)).count();
        assert!(count(true) >= 4 && count(false) >= 4, "{verdicts:?}");
    }
}

/// The verdict, once the policy is seen to agree with the webhook.
#[track_caller]
fn agree(server: &plimsoll::Plimsoll, judge: &str, namespace: &str, pod: &Value) -> Option<bool> {
    let expected = COURT.webhook_admits(server, namespace, pod)?;
    let actual = COURT.submit(judge, namespace, pod);
    assert_eq!(admitted(&actual), expected, "{judge} in {namespace}: {pod}\n{}", actual.message());
    Some(expected)
}

/// Grants the exemptions, and returns both judges once they have them.
fn judges_with(exemptions: &[Value]) -> [String; 2] {
    COURT.grant(exemptions);
    // This takes long enough for the API server to have seen the table too.
    [STANDBY.to_owned(), COURT.export(exemptions, &[])]
}

#[test]
fn with_random_exemptions_the_verdict_is_the_webhooks() {
    let mut generator = Generator::seeded();
    let (mut namespaces, mut exemptions) = (Vec::new(), Vec::new());
    for _ in 0..rounds(16) {
        let (team, level) = (unique("team"), generator.pick(&["baseline", "restricted"]));
        let version = generator.pick(&["latest", "latest", "v1.18"]);
        let labels = json!({"plimsoll.dev/enforce": level, "plimsoll.dev/enforce-version": version, "team": team});
        let name = COURT.namespace(labels);
        COURT.api.service_account(&name, "agent");
        exemptions.extend((0..3).map(|_| random_exemption(&mut generator, &name, &team)));
        namespaces.push((
            name,
            COURT.namespace(
                json!({"plimsoll.dev/enforce": level, "plimsoll.dev/enforce-version": version}),
            ),
        ));
    }
    let judges = judges_with(&exemptions);
    let (mut excused, mut refused) = (0, 0);
    for (name, bare) in &namespaces {
        COURT.api.service_account(bare, "agent");
        for judge in judges.iter().cycle().take(24) {
            let pod = random_pod(&mut generator);
            match agree(&COURT.server, judge, name, &pod) {
                Some(true) => excused += usize::from(!COURT.submit(judge, bare, &pod).is_ok()),
                Some(false) => refused += 1,
                None => {}
            }
        }
    }
    eprintln!("{excused} pods were admitted thanks to an exemption, and {refused} refused");
    assert!(excused >= 30 && refused >= 30);
}

fn random_pod(generator: &mut Generator) -> Value {
    let mut pod = generator.pod();
    pod["metadata"]["labels"] =
        generator.pick(&[json!({}), json!({"tier": "node"}), json!({"tier": "web"})]);
    pod["spec"]["serviceAccountName"] = json!(generator.pick(&["default", "agent"]));
    for list in ["initContainers", "containers"] {
        for container in pod["spec"][list].as_array_mut().unwrap() {
            for mount in container["volumeMounts"].as_array_mut().unwrap() {
                mount["readOnly"] = json!(generator.rng.u8(..4) > 0);
            }
        }
    }
    pod
}

fn random_exemption(generator: &mut Generator, namespace: &str, team: &str) -> Value {
    let images =
        ["registry.example/app", "registry.example/app*:1", "*.example/*", "*/proxy:2", "*"];
    let mut entries = Vec::new();
    for (control, values) in [
        ("appArmorProfile", &["Unconfined", "Localhost"][..]),
        ("capabilities", &CAPABILITIES),
        ("hostNamespaces", &["hostNetwork", "hostPID", "hostIPC"]),
        ("hostPathVolumes", &["/var/log", "/var", "/", "/var/logs/"]),
        ("hostPorts", &["80", "9192", "400-8080", "9000-10000"]),
        ("hostProbesAndHostLifecycle", &["127.0.0.1", "a.example"]),
        ("privileged", &[]),
        ("procMount", &[]),
        ("seLinuxOptions", &["spc_t", "a_t", "user", "role"]),
        ("seccompProfile", &["Unconfined", "unset"]),
        ("sysctls", &SYSCTLS[2..]),
        ("windowsHostProcess", &[]),
        ("allowPrivilegeEscalation", &[]),
        ("dropCapabilities", &[]),
        ("restrictedVolumes", &["nfs", "gitRepo", "flexVolume"]),
        ("runAsNonRoot", &[]),
        ("runAsUser", &[]),
    ] {
        let mut entry = json!({"control": control});
        for (key, choices, one_in) in
            [("values", values, 2), ("containers", &CONTAINER_NAMES, 4), ("images", &images, 4)]
        {
            if !choices.is_empty() && generator.rng.u8(..one_in) == 0 {
                entry[key] = json!(generator.several(choices));
            }
        }
        if control == "hostPathVolumes" {
            entry["readOnly"] = json!(generator.rng.bool());
        } else if let Some(flag) =
            ["ephemeral", "ephemeral", "ephemeral", "ephemeralOnly"].get(generator.rng.usize(..10))
        {
            entry[flag] = json!(true);
        }
        entries.push(entry);
    }
    generator.rng.shuffle(&mut entries);
    entries.truncate(15);

    let term = |key, operator, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
    let narrowing = generator.pick(&[
        json!({}),
        json!({"expires": "2999-01-01T00:00:00Z"}),
        json!({"match": {"serviceAccounts": ["agent"]}}),
        json!({"match": {"podSelector": {"matchLabels": {"tier": "node"}}}}),
        json!({"match": {"podSelector": term("tier", "NotIn", &["web"])}}),
        json!({"match": {"podSelector": term("tier", "Exists", &[])}}),
        json!({"match": {"podSelector": term("tier", "DoesNotExist", &[])}}),
        json!({"match": {"namespaces": null, "namespaceSelector": term("team", "In", &[team])}}),
        json!({"match": {"namespaceSelector": term("team", "NotIn", &[team])}}),
        json!({"match": {"users": ["admin"]}}),
        json!({"match": {"users": ["alice"], "groups": ["system:masters"]}}),
        json!({"match": {"groups": ["sre"]}}),
        json!({"expires": "2020-01-01T00:00:00Z"}),
    ]);
    merged(exemption(&unique("random"), namespace, entries.into()), json!({"spec": narrowing}))
}

#[test]
fn what_recommend_advises_is_admitted() {
    let mut generator = Generator::seeded();
    let name = COURT
        .namespace(json!({"plimsoll.dev/enforce": "restricted", "plimsoll.dev/patch": "false"}));
    let mut pods = Vec::new();
    for number in 0..rounds(40) {
        let own = format!("p{number}");
        COURT.api.service_account(&name, &own);
        let identity = json!({"metadata": {"name": own, "namespace": name}, "spec": {"serviceAccountName": own}});
        let pod = merged(random_pod(&mut generator), identity);
        pods.extend(COURT.api.create(&pod).is_ok().then_some(pod));
    }
    let advice = plimsoll::command()
        .args(["recommend", "--kubeconfig", &COURT.cluster.kubeconfig, "--namespace", &name])
        .args(["--reason=A test needs it.", "--owner=platform"])
        .output()
        .unwrap();
    let exemptions: Vec<Value> =
        serde_saphyr::from_multiple(std::str::from_utf8(&advice.stdout).unwrap()).unwrap();
    assert!(pods.len() >= 25 && exemptions.len() >= 20, "{advice:?}");
    COURT.grant(&exemptions);
    let from_cluster = ["policy", "--kubeconfig", &COURT.cluster.kubeconfig, "--namespace", &name];
    for judge in [&COURT.export_by(plimsoll::command().args(from_cluster)), STANDBY] {
        for pod in &pods {
            assert_eq!(
                agree(&COURT.server, judge, &name, &named("p", pod.clone())),
                Some(true),
                "{pod}"
            );
        }
    }
}

/// Holds each pod against each entry, in an exemption of its own.
#[track_caller]
fn cross(entries: &[Value], pods: &[Value]) {
    let name = COURT.namespace(json!({"plimsoll.dev/enforce": "baseline"}));
    let case = |number: usize| json!({"case": number.to_string()});
    let exemption = |(number, entry)| {
        let selector = json!({"spec": {"match": {"podSelector": {"matchLabels": case(number)}}}});
        merged(exemption(&unique("crossed"), &name, json!([entry])), selector)
    };
    let judges = judges_with(&entries.iter().enumerate().map(exemption).collect::<Vec<_>>());
    let cases = (0..entries.len()).flat_map(|number| pods.iter().map(move |pod| (number, pod)));
    let verdicts = cases.zip(judges.iter().cycle()).map(|((number, pod), judge)| {
        let pod = merged(pod.clone(), json!({"metadata": {"labels": case(number)}}));
        agree(&COURT.server, judge, &name, &pod)
    });
    let (admitted, refused): (Vec<_>, Vec<_>) = verdicts.flatten().partition(|verdict| *verdict);
    assert!(
        admitted.len() >= 20 && refused.len() >= 20,
        "{} and {}",
        admitted.len(),
        refused.len()
    );
}

#[test]
fn host_paths_match_as_in_the_webhook() {
    let entries = [
        ("/var/log", false),
        ("//var/log/", true),
        ("/", true),
        (r"C:\Logs", true),
        (r"\pipe", false),
        ("/proc", true),
    ];
    let entries = entries.map(
        |(path, below)| json!({"control": "hostPathVolumes", "values": [path], "readOnly": below}),
    );
    let paths = [
        "/var/log",
        "//var/./log/",
        "/var/log/pods",
        "/var/logs",
        "/VAR/log",
        "var/log",
        r"\var\log",
        r"/var/log/x\..\..",
        "/var/log/..data",
        "c:/logs/a",
        r"C:\Logs\.. \x",
        r"\\.\pipe",
        "/pipe",
        "/proc/sys",
        "/proc/1",
        "//proc/./self/root",
        "/proc/thread-self/cwd",
        r"\PROC\Self",
    ];
    let pods = paths.iter().flat_map(|path| {
        let volumes = json!([{"name": "v", "hostPath": {"path": path}}]);
        [json!(null), json!({"name": "windows"})]
            .map(|os| pod(json!({"volumes": volumes, "os": os})))
    });
    cross(&entries, &pods.collect::<Vec<_>>());
}

#[test]
fn images_match_as_in_the_webhook() {
    let allowed = [
        "reg.test/app",
        "reg.test/app:v1",
        "reg.test/app:v1.*",
        "reg.test",
        "reg.test/*",
        "reg.test/*-agent",
        "*.reg.test/app",
        "reg*",
        "reg.test:5000/a+b",
        "*:v1",
        "reg.test/\"é'\\(",
    ];
    let images = [
        "reg.test/app",
        "reg.test/app:v1",
        "reg.test/app:v1.2",
        "reg.test/app:v1@sha256:ab",
        "reg.test/app-evil",
        "reg.test/app/evil",
        "regxtest/app",
        "reg.test:5000/a+b",
        "reg.test:v1",
        "reg.test/evil:v1-agent",
        "eu.reg.test/app",
        "evil.test/eu.reg.test/app",
        "reg.test/\"é'\\(",
    ];
    let entries = allowed.map(|image| json!({"control": "hostNamespaces", "images": [image]}));
    let pods = images.map(|image| {
        pod(json!({"hostPID": true, "containers": [container("app", json!({"image": image}))]}))
    });
    cross(&entries, &pods);
}

#[test]
fn an_exemption_ends_on_time_and_a_dated_one_covers_no_update() {
    let name = COURT.namespace(json!({"plimsoll.dev/enforce": "baseline"}));
    let until_2999 = json!({"spec": {"expires": "2999-01-01T00:00:00.5Z"}});
    let lasting = merged(exemption(&unique("dated"), &name, allow_host_pid()), until_2999);
    // Exported as of a day on which it still held.
    let ended = exemption(&unique("dated"), &name, json!([{"control": "privileged"}]));
    let ended = merged(ended, json!({"spec": {"expires": jiff::Timestamp::now()}}));
    let release = format!("--kube-version=1.{}", *MINOR);
    let judge = COURT.export(&[lasting.clone(), ended.clone()], &[&release, "--now=2020-01-01"]);
    COURT.grant(&[ended, lasting]);

    let backdated = json!({"metadata": {"creationTimestamp": "2020-01-01T00:00:00Z"}});
    let privileged = merged(pod_with_context(json!({"privileged": true})), backdated);
    for judge in [&judge, STANDBY] {
        until("admission", || COURT.submit(judge, &name, &host_pid_pod()), |reply| reply.is_ok());
        assert!(!admitted(&COURT.submit(judge, &name, &privileged)));
        let pod = merged(privileged.clone(), json!({"metadata": {"labels": {"judge": judge}}}));
        assert!(!admitted(&super::create_by_apply(&COURT.api, &name, &pod)));
    }
    let pod = merged(host_pid_pod(), json!({"metadata": {"labels": {"judge": judge}}}));
    let stored = COURT.api.create_in(&name, &pod).ok();
    let image = json!({"spec": {"containers": [{"name": "app", "image": "other"}]}});
    assert!(!admitted(&COURT.api.strategic_patch(&path_of(&stored), &image)));
}
