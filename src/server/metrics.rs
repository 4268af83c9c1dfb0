//! Prometheus metrics. Every label has a bounded set of values: none comes from a review's text.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::encoding::{EncodeLabelSet, LabelSetEncoder};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

use crate::cluster::Watches;
use crate::config::TokenMode;
use crate::patch::PatchKind;
use crate::snapshot::{Kind, Snapshot};
use crate::standard::{Mode, Release, Standard, Version};
use crate::token;
use crate::webhook::{Operation, Reply, Request, Resource};

#[derive(Clone, Debug, PartialEq, Eq)]
struct Labels<const N: usize>([(&'static str, &'static str); N]);

/// The values are few and our own, so their lengths tell them apart well enough, and cheaply.
impl<const N: usize> Hash for Labels<N> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_usize(self.0.iter().fold(0, |sum, (_, value)| sum << 5 ^ value.len()));
    }
}

impl<const N: usize> EncodeLabelSet for Labels<N> {
    fn encode(&self, encoder: &mut LabelSetEncoder) -> std::fmt::Result {
        self.0.encode(encoder)
    }
}

type Counters<const N: usize> = Family<Labels<N>, Counter>;
type Gauges = Family<[(&'static str, String); 1], Gauge<f64, AtomicU64>>;

const SECONDS: [f64; 12] =
    [0.000_05, 0.000_1, 0.000_25, 0.000_5, 0.001, 0.002_5, 0.01, 0.05, 0.25, 1.0, 2.5, 5.0];

const ERRORS: [&str; 13] = [
    "not_a_review",
    "body_too_large",
    "body_too_slow",
    "body_broken",
    "not_ready",
    "unreadable_object",
    "namespace_lookup",
    "invalid_labels",
    "access_review",
    "pod_list",
    "token_lookup",
    "live_read",
    "encoding",
];

pub struct Metrics {
    registry: Registry,
    reviews: Counters<3>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    evaluations: Counters<7>,
    static_exemptions: Counters<3>,
    errors: Counters<1>,
    patches: Counters<1>,
    token_requests: Counters<2>,
    lowerings: Counter,
    /// By exemption. A deleted one's count is dropped at the next scrape.
    uses: Mutex<HashMap<String, u64>>,
    /// `v1.0`, `v1.1` and so on, made once.
    versions: Vec<&'static str>,
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn mode_label(tokens: TokenMode) -> (&'static str, &'static str) {
    ("mode", if tokens == TokenMode::Enforce { "enforce" } else { "warn" })
}

impl Metrics {
    pub fn new(tokens: TokenMode) -> Self {
        let mut registry = Registry::with_prefix("plimsoll");
        let all = &mut registry;
        let histogram: fn() -> Histogram = || Histogram::new(SECONDS);
        let metrics = Self {
            reviews: add(all, "reviews", "Reviews answered", Family::default()),
            durations: add(
                all,
                "review_duration_seconds",
                "Time from a review's last byte to its reply",
                Family::new_with_constructor(histogram),
            ),
            evaluations: add(all, "evaluations", "Pod Security evaluations", Family::default()),
            static_exemptions: add(
                all,
                "static_exemptions",
                "Requests that the configuration exempts",
                Family::default(),
            ),
            errors: add(all, "errors", "Requests that met an error", Family::default()),
            patches: add(all, "patches", "Fields patched", Family::default()),
            token_requests: add(
                all,
                "token_requests",
                "TokenRequests of nodes and agents, by the rule broken",
                Family::default(),
            ),
            lowerings: add(
                all,
                "namespaces_lowered",
                "Times that a namespace was lowered",
                Counter::default(),
            ),
            uses: Mutex::default(),
            versions: (0..=Release::NEWEST.0).map(|minor| &*format!("v1.{minor}").leak()).collect(),
            registry,
        };
        metrics.start_at_zero(tokens);
        metrics
    }

    /// Prometheus sees no increase in a series that first appears at 1.
    fn start_at_zero(&self, tokens: TokenMode) {
        for (route, change) in [("validate", "deny"), ("mutate", "patch")] {
            drop(self.durations.get_or_create(&Labels([("route", route)])));
            for decision in ["allow", change] {
                drop(self.reviews.get_or_create(&Labels([
                    ("route", route),
                    ("resource", "pods"),
                    ("decision", decision),
                ])));
            }
        }
        let [operation, resource, subresource] =
            [("request_operation", "create"), ("resource", "pod"), ("subresource", "")];
        drop(self.static_exemptions.get_or_create(&Labels([operation, resource, subresource])));
        for level in ["baseline", "restricted"] {
            let (level, version) = (("policy_level", level), ("policy_version", "latest"));
            let (decision, mode) = (("decision", "deny"), ("mode", "enforce"));
            drop(self.evaluations.get_or_create(&Labels([
                decision,
                level,
                version,
                mode,
                operation,
                resource,
                subresource,
            ])));
        }
        for reason in ERRORS {
            drop(self.errors.get_or_create(&Labels([("reason", reason)])));
        }
        for kind in PatchKind::ALL {
            drop(self.patches.get_or_create(&Labels([("patch", kind.name())])));
        }
        for rule in token::RULES.into_iter().chain(["ok", "undecided"]) {
            drop(self.token_requests.get_or_create(&Labels([mode_label(tokens), ("rule", rule)])));
        }
    }

    pub fn error(&self, reason: &'static str) {
        self.errors.get_or_create(&Labels([("reason", reason)])).inc();
    }

    pub fn review(
        &self,
        route: &'static str,
        request: &Request,
        reply: &Reply,
        snapshot: &Snapshot,
        took: Duration,
    ) {
        let (resource, outcome) = (request.resource(), &reply.outcome);
        let decision = match (reply.denial(), reply.has_patch()) {
            (Some(_), _) => "deny",
            (None, true) => "patch",
            (None, false) => "allow",
        };
        self.reviews
            .get_or_create(&Labels([
                ("route", route),
                ("resource", resource.name()),
                ("decision", decision),
            ]))
            .inc();
        self.durations.get_or_create(&Labels([("route", route)])).observe(took.as_secs_f64());

        let operation =
            ("request_operation", if request.is(Operation::Create) { "create" } else { "update" });
        let resource = ("resource", if resource == Resource::Pod { "pod" } else { "controller" });
        let known = ["", "ephemeralcontainers", "resize"]
            .into_iter()
            .find(|it| request.sub_resource == *it);
        let subresource = ("subresource", known.unwrap_or("other"));
        for (mode, evaluation) in Mode::ALL.into_iter().zip(outcome.evaluations) {
            if let Some((standard, passed)) = evaluation {
                let decision = ("decision", if passed { "allow" } else { "deny" });
                let level = ("policy_level", standard.level.name());
                let version = ("policy_version", self.version(standard, snapshot.release()));
                let labels = [
                    decision,
                    level,
                    version,
                    ("mode", mode.name()),
                    operation,
                    resource,
                    subresource,
                ];
                self.evaluations.get_or_create(&Labels(labels)).inc();
            }
        }
        if outcome.is_statically_exempt {
            self.static_exemptions.get_or_create(&Labels([operation, resource, subresource])).inc();
        }
        if let Some(reason) = outcome.error {
            self.error(reason);
        }
        for kind in &outcome.patches {
            self.patches.get_or_create(&Labels([("patch", kind.name())])).inc();
        }
        if let Some(rule) = outcome.token_rule {
            let mode = mode_label(snapshot.config().tokens.mode);
            self.token_requests.get_or_create(&Labels([mode, ("rule", rule)])).inc();
        }
        if outcome.is_lowering {
            self.lowerings.inc();
        }
        for used in &outcome.uses {
            *self.uses.lock().entry(used.exemption.clone()).or_default() += 1;
        }
    }

    /// As the built-in labels it.
    fn version(&self, standard: Standard, release: Release) -> &'static str {
        match standard.version {
            Version::Minor(minor) if !standard.is_privileged() => {
                let known = usize::try_from(minor).ok().and_then(|minor| self.versions.get(minor));
                known.filter(|_| minor <= release.0).unwrap_or(&"future")
            }
            _ => "latest",
        }
    }

    /// The counters, and gauges read from the present state, as OpenMetrics text.
    pub fn page(
        &self,
        snapshot: &Snapshot,
        watches: Option<&Watches>,
        certificate_expiry: Option<Timestamp>,
        is_ready: bool,
        dropped_log_lines: usize,
    ) -> Result<String, std::fmt::Error> {
        let mut state = Registry::with_prefix("plimsoll");
        let set = |gauges: &Gauges, key, label: &str, value: f64| {
            gauges.get_or_create(&[(key, label.to_owned())]).set(value);
        };
        let build = add(&mut state, "build_info", "The running version", Gauges::default());
        set(&build, "version", env!("CARGO_PKG_VERSION"), 1.0);
        let help = "1 while /readyz says ok";
        add(&mut state, "ready", help, <Gauge>::default()).set(is_ready.into());
        let help = "By how many minor versions the cluster is newer than plimsoll knows";
        add(&mut state, "cluster_versions_ahead", help, <Gauge>::default())
            .set((snapshot.release().0 - Release::NEWEST.0).max(0));
        let help = "Log lines dropped, as standard error was not read fast enough";
        add(&mut state, "log_lines_dropped", help, <Counter>::default())
            .inc_by(dropped_log_lines as u64);
        if let Some(expiry) = certificate_expiry {
            let help = "When the serving certificate expires";
            add(&mut state, "certificate_expiry_timestamp_seconds", help, <Gauge>::default())
                .set(expiry.as_second());
        }
        let help = "Time since a watch was last healthy; 0 while it is";
        let ages = add(&mut state, "snapshot_age_seconds", help, Gauges::default());
        for (watches, kind) in watches.iter().flat_map(|it| Kind::ALL.map(|kind| (it, kind))) {
            set(&ages, "resource", kind.names().2, watches.age(kind).as_secs_f64());
        }

        let (exemptions, now) = (snapshot.exemptions(), Timestamp::now());
        let expired = exemptions.iter().filter(|it| it.is_expired(now)).count();
        let states = add(&mut state, "exemptions", "Exemptions, by state", Gauges::default());
        set(&states, "state", "active", (exemptions.iter().count() - expired) as f64);
        set(&states, "state", "expired", expired as f64);
        set(&states, "state", "invalid", snapshot.unreadable_exemptions() as f64);
        let help = "When an exemption expires";
        let expiries =
            add(&mut state, "exemption_expiry_timestamp_seconds", help, Gauges::default());
        let help = "Admitted pod requests that an exemption excused something in";
        let uses = add(
            &mut state,
            "exemption_uses",
            help,
            Family::<[(&str, String); 1], Counter>::default(),
        );
        let help = "1 for each exemption, with its danger";
        let info = add(
            &mut state,
            "exemption_info",
            help,
            Family::<[(&str, String); 2], Gauge>::default(),
        );
        let mut counted = self.uses.lock();
        let mut current = HashMap::new();
        for exemption in exemptions.iter() {
            // A manifest, unlike the API server, can give a name that would break the page.
            let label = exemption.name.replace(['"', '\\', '\n'], "_");
            if let Some(expires) = exemption.spec.expires {
                set(&expiries, "exemption", &label, expires.as_second() as f64);
            }
            info.get_or_create(&[
                ("exemption", label.clone()),
                ("danger", exemption.danger().to_string()),
            ])
            .set(1);
            current.extend(counted.remove_entry(&exemption.name));
            uses.get_or_create(&[("exemption", label)])
                .inc_by(current.get(&exemption.name).copied().unwrap_or(0));
        }
        *counted = current;
        drop(counted);

        let mut page = String::new();
        encode_registry(&mut page, &self.registry)?;
        encode_registry(&mut page, &state)?;
        encode_eof(&mut page).map(|()| page)
    }
}
