//! Prometheus metrics. Every label has a bounded set of values: none comes from a review's text.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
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

use super::log;
use crate::config::TokenMode;
use crate::patch::PatchKind;
use crate::snapshot::{Kind, Snapshot};
use crate::standard::{Level, Mode, Release, Standard, Version};
use crate::webhook::{Facts, Operation, Reply, Request, Resource, TOKEN_RULES};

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
type Gauges<const N: usize> = Family<[(&'static str, String); N], Gauge<f64, AtomicU64>>;

const SECONDS: [f64; 12] =
    [0.000_05, 0.000_1, 0.000_25, 0.000_5, 0.001, 0.002_5, 0.01, 0.05, 0.25, 1.0, 2.5, 5.0];

const ERRORS: [&str; 14] = [
    "not_a_review",
    "body_too_large",
    "body_too_slow",
    "body_broken",
    "not_ready",
    "too_many_waiting",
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
        for level in Level::ALL.into_iter().skip(1).map(Level::name) {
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
        for rule in TOKEN_RULES.into_iter().chain(["ok", "undecided"]) {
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
        facts: &Facts,
        certificate_expiry: Option<Timestamp>,
        is_ready: bool,
    ) -> Result<String, std::fmt::Error> {
        let state = &mut Registry::with_prefix("plimsoll");
        let version = [("version", env!("CARGO_PKG_VERSION"))];
        set(&add(state, "build_info", "The running version", Gauges::default()), version, 1.0);
        add(state, "ready", "1 while /readyz says ok", <Gauge>::default()).set(is_ready.into());
        let help = "By how many minor versions the cluster is newer than plimsoll knows";
        add(state, "cluster_versions_ahead", help, <Gauge>::default())
            .set((facts.snapshot.release().0 - Release::NEWEST.0).max(0));
        let help = "Log lines dropped, as standard error was not read fast enough";
        add(state, "log_lines_dropped", help, <Counter>::default())
            .inc_by(log::dropped_lines() as u64);
        if let Some(expiry) = certificate_expiry {
            let help = "When the serving certificate expires";
            add(state, "certificate_expiry_timestamp_seconds", help, <Gauge>::default())
                .set(expiry.as_second());
        }
        let help = "Time since a watch was last healthy; 0 while it is";
        let ages = add(state, "snapshot_age_seconds", help, Gauges::default());
        if let Some(watches) = &facts.watches {
            for kind in Kind::ALL {
                set(&ages, [("resource", kind.names().2)], watches.age(kind).as_secs_f64());
            }
            let failed = watches.failed_live_reads.swap(0, Ordering::Relaxed);
            self.errors.get_or_create(&Labels([("reason", "live_read")])).inc_by(failed);
        }
        self.add_exemptions(state, facts);

        let mut page = String::new();
        encode_registry(&mut page, &self.registry)?;
        encode_registry(&mut page, state)?;
        encode_eof(&mut page).map(|()| page)
    }

    fn add_exemptions(&self, state: &mut Registry, facts: &Facts) {
        let exemptions = facts.snapshot.exemptions();
        let now = Timestamp::now();
        let expired = exemptions.iter().filter(|it| it.is_expired(now)).count();
        let states = add(state, "exemptions", "Exemptions, by state", Gauges::default());
        set(&states, [("state", "active")], (exemptions.iter().count() - expired) as f64);
        set(&states, [("state", "expired")], expired as f64);
        set(&states, [("state", "invalid")], facts.snapshot.unreadable_exemptions() as f64);
        let help = "When an exemption expires, or did";
        let expiries = add(state, "exemption_expiry_timestamp_seconds", help, Gauges::default());
        let help = "When an exemption was last used, if it ever was";
        let last_uses =
            add(state, "exemption_last_used_timestamp_seconds", help, Gauges::default());
        let help = "Admitted pod requests that an exemption excused something in";
        let uses =
            add(state, "exemption_uses", help, Family::<[(&str, String); 1], Counter>::default());
        let help = "1 for each exemption, with its danger";
        let dangers = add(state, "exemption_info", help, Family::<_, Gauge>::default());
        let help = "1 for each exemption, with its owner, and whether `plimsoll grant` wrote it";
        let owners = add(state, "exemption_owner_info", help, Family::<_, Gauge>::default());

        let names = HashSet::<&str>::from_iter(exemptions.iter().map(|it| &*it.name));
        self.uses.lock().retain(|name, _| names.contains(&**name));
        for exemption in exemptions.iter() {
            let name = ("exemption", &*exemption.name);
            if let Some(expires) = exemption.spec.expires {
                set(&expiries, [name], expires.as_second() as f64);
            }
            if let Some(last) =
                facts.watches.as_ref().and_then(|it| it.conditions.last_used(name.1))
            {
                set(&last_uses, [name], last.as_second() as f64);
            }
            let count = self.uses.lock().get(name.1).copied().unwrap_or(0);
            uses.get_or_create(&owned([name])).inc_by(count);
            dangers.get_or_create(&owned([name, ("danger", exemption.danger().name())])).set(1);
            let is_grant = exemption.is_personal() && exemption.name.starts_with("debug.");
            let grant = ("grant", if is_grant { "true" } else { "false" });
            owners.get_or_create(&owned([name, ("owner", &exemption.spec.owner), grant])).set(1);
        }
    }
}

fn set<const N: usize>(gauges: &Gauges<N>, labels: [(&'static str, &str); N], value: f64) {
    gauges.get_or_create(&owned(labels)).set(value);
}

fn owned<const N: usize>(labels: [(&'static str, &str); N]) -> [(&'static str, String); N] {
    labels.map(|(key, value)| (key, value.to_owned()))
}
