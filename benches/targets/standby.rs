//! The time of a pod create under the chart with standby on, while plimsoll is up and down.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::api::{Api, Reply};
use crate::harness::chart::Release;
use crate::harness::control_plane::{self, ControlPlane};
use crate::harness::installation::{Installation, POLICY, TABLE, WEBHOOKS, apply};
use crate::harness::process::free_port;
use crate::harness::wait::until;
use crate::latency::register;
use crate::pods;
use crate::rivals::Rival;
use crate::table::{against, heading, median};

const CREATES: usize = 300;
const WARM_UP: usize = 30;
const EXEMPTIONS: usize = 1000;

struct Row {
    name: &'static str,
    namespace: &'static str,
    is_exempted: bool,
    /// The position of the row to compare with, and the target.
    base: (usize, Option<f64>),
}

const fn row(name: &'static str, namespace: &'static str, base: (usize, Option<f64>)) -> Row {
    Row { name, namespace, is_exempted: false, base }
}

/// The rows with an echo and the mark show what standby costs the API server, whoever answers.
const ROWS: [Row; 9] = [
    row("two webhooks that echo", "echo", (0, None)),
    row("standby off", "off", (0, None)),
    row("standby on", "up", (0, None)),
    row("standby on, plimsoll down", "down", (2, Some(1.5))),
    row("the echoes, with the mark", "mark", (0, None)),
    row("the echoes, with the mark and the chart's rules", "chart", (0, None)),
    row("standby on, beside that", "up", (5, None)),
    Row { is_exempted: true, ..row("a pinned pod", "up", (2, None)) },
    Row { is_exempted: true, ..row("a pinned pod, plimsoll down", "down", (7, None)) },
];

pub fn run(cluster: &ControlPlane) {
    let api = &cluster.api;
    let mut installation = Installation::prepare(cluster, &json!({"standby": {"enabled": true}}));
    for namespace in ["echo", "mark", "chart", "off", "up", "down"] {
        api.namespace(namespace, json!({"plimsoll.dev/enforce": "restricted"}));
    }
    let (_plimsoll, bare) = (installation.serve(), Rival::bare());
    for phase in ["Mutating", "Validating"] {
        register(api, phase, &["echo"], &bare.url("/echo"));
    }
    register(api, "Mutating", &["mark"], &bare.url("/mark"));
    register(api, "Validating", &["mark"], &bare.url("/echo"));
    let [mut policy, binding] = POLICY.map(|kind| installation.object(kind));
    confine(&mut policy["spec"]["matchConstraints"], &["chart", "up", "down"]);
    [policy, binding].iter().for_each(|object| apply(api, object));
    // So that all rows can take turns, `down` has its own webhooks, whose port refuses connections.
    register_chart(api, &installation, "down", Some(&format!("127.0.0.1:{}", free_port())));
    register_chart(api, &installation, "chart", Some(&bare.address));
    register_chart(api, &installation, "up", None);
    installation.release = Release::with("standby: {enabled: false}");
    register_chart(api, &installation, "off", None);
    let submit = |namespace, pod| api.dry_run().create_in(namespace, pod);
    let (violating, unhardened) = (pods::violating(), pods::unhardened());
    until("the policy", || submit("down", &violating), |reply| reply.status == 403);
    until("the webhooks", || submit("off", &violating), |reply| reply.status == 403);
    until("a patch", || submit("up", &unhardened), Reply::is_ok);
    measure(api, &ROWS[..7], "no exemption");

    let others = (1..EXEMPTIONS).map(|number| format!("team-{number}"));
    pods::create_all(api, others.map(|name| exemption(&name, &[&name])));
    // Writing their status would compete with what is measured.
    let unwritten = || {
        std::thread::sleep(Duration::from_secs(2));
        api.list(control_plane::EXEMPTIONS).iter().filter(|it| it["status"].is_null()).count()
    };
    until("every status", unwritten, |count| *count == 0);
    let started = Instant::now();
    api.create(&exemption("last", &["up", "down"])).ok();
    until("the last exemption", || submit("down", &violating), Reply::is_ok);
    let seconds = started.elapsed().as_secs_f64();
    measure(api, &ROWS, &format!("{EXEMPTIONS} exemptions"));

    let kilobytes = api.get(TABLE).ok().to_string().len() / 1000;
    heading(&format!("The standby table, of {kilobytes} kB"), &["", "Seconds", "Target"]);
    let target = against(seconds, Some(5.0));
    println!("| from a new exemption to a pod that it admits | {seconds:.1} | {target} |");
}

fn measure(api: &Api, rows: &[Row], setting: &str) {
    let pods = [pods::compliant(), pods::violating()];
    let mut milliseconds = vec![Vec::new(); rows.len()];
    let mut order: Vec<usize> = (0..rows.len()).collect();
    for _ in 0..WARM_UP + CREATES {
        fastrand::shuffle(&mut order);
        for position in &order {
            let (row, started) = (&rows[*position], Instant::now());
            let reply = api.create_in(row.namespace, &pods[usize::from(row.is_exempted)]);
            milliseconds[*position].push(started.elapsed().as_secs_f64() * 1e3);
            reply.ok();
        }
    }
    let title = format!("Pod create under the chart, with {setting}, {CREATES} each");
    heading(&title, &["", "Median", "Times", "That of", "Target"]);
    let medians: Vec<f64> = milliseconds.iter().map(|it| median(&it[WARM_UP..])).collect();
    for (Row { name, base: (base, most), .. }, middle) in rows.iter().zip(&medians) {
        let (times, base) = (middle / medians[*base], rows[*base].name);
        println!("| {name} | {middle:.2} ms | {times:.2} | {base} | {} |", against(times, *most));
    }
}

/// The chart's webhooks for one namespace, less those that never see a pod. They call an echo at
/// `address`, or else plimsoll.
fn register_chart(api: &Api, installation: &Installation, namespace: &str, address: Option<&str>) {
    for (kind, route) in WEBHOOKS.into_iter().zip(["mark", "echo"]) {
        let mut configuration = installation.object(kind);
        configuration["metadata"]["name"] = json!(namespace);
        let webhooks = configuration["webhooks"].as_array_mut().unwrap();
        webhooks.retain(|webhook| webhook["rules"].to_string().contains("\"pods\""));
        for webhook in webhooks {
            confine(webhook, &[namespace]);
            if let Some(address) = address {
                webhook["clientConfig"]["url"] = json!(format!("https://{address}/{route}"));
            }
        }
        apply(api, &configuration);
    }
}

fn confine(selecting: &mut Value, namespaces: &[&str]) {
    let named =
        json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces});
    selecting["namespaceSelector"]["matchExpressions"].as_array_mut().unwrap().insert(0, named);
}

/// What [`pods::violating`] needs, with pins.
fn exemption(name: &str, namespaces: &[&str]) -> Value {
    let images = ["registry.example.com/shop/*"];
    let pin = json!({
        "image": images[0], "args": ["--listen=*", "--config=/etc/shop/config.yaml"],
        "env": ["LOG_LEVEL=info", "POD_NAME", "PASSWORD"],
        "mounts": [{"path": "/etc/shop", "configMap": "checkout"}, {"path": "/tmp", "type": "emptyDir"}],
    });
    json!({
        "apiVersion": "plimsoll.dev/v1", "kind": "PodSecurityExemption", "metadata": {"name": name},
        "spec": {
            "reason": "A benchmark needs it.", "owner": "platform", "expires": "2999-01-01T00:00:00Z",
            "match": {"namespaces": namespaces, "serviceAccounts": ["default"]},
            "pins": [pin],
            "allow": [
                {"control": "hostNamespaces", "values": ["hostPID"], "images": images},
                {"control": "capabilities", "values": ["NET_ADMIN"], "containers": ["proxy"]},
            ],
        },
    })
}
