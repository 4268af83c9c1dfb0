//! The warning that an exemption which is being deleted or narrowed is in use.
//!
//! Its status lists the workloads that have used it. Running pods show which of those rely on the
//! part that goes, and whether others do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::cluster::Purpose;
use crate::cluster::status::workload_of;
use crate::context::Context;
use crate::evaluation::evaluate;
use crate::exemption::Exemption;
use crate::pod::Workload;
use crate::standard::{Namespace, shortened};
use crate::webhook::facts::Facts;
use crate::webhook::reply::Reply;

const MOST_NAMESPACES: usize = 8;
const MOST_USERS: usize = 20;

/// Namespace, kind and name.
type Key = [String; 3];

pub struct Withdrawal {
    old: Arc<Exemption>,
    new: Option<Arc<Exemption>>,
    /// When all of the change is felt, which is later if it brings the expiry forward.
    felt: Timestamp,
    users: BTreeSet<Key>,
    /// Whether the workload's next pod would be refused for the change.
    seen: BTreeMap<Key, bool>,
    /// Namespaces of which every pod was seen.
    listed: BTreeSet<String>,
}

impl Withdrawal {
    pub(super) fn new(
        old: Exemption,
        new: Option<Exemption>,
        status: &Value,
        now: Timestamp,
    ) -> Self {
        let users = status["workloads"].as_array().into_iter().flatten().take(MOST_USERS);
        let key = |it: &Value| {
            ["namespace", "kind", "name"]
                .map(|key| shortened(it[key].as_str().unwrap_or_default(), 253).to_owned())
        };
        let sooner = new.as_ref().and_then(|it| it.spec.expires).filter(|it| !old.is_expired(*it));
        Self {
            felt: sooner.unwrap_or(now).max(now),
            users: users.map(key).collect(),
            old: Arc::new(old),
            new: new.map(Arc::new),
            seen: BTreeMap::new(),
            listed: BTreeSet::new(),
        }
    }

    /// All namespaces share one deadline: the warning is worth less than an answer in time.
    pub async fn look_at_pods(&mut self, facts: &Facts, now: Timestamp) {
        let mut reads = facts.lookup.reads(Purpose::Lists, &self.old.name);
        for namespace in self.namespaces(facts.snapshot.namespaces()) {
            let contexts = self.contexts(Context::new(&facts.snapshot, namespace.clone(), now));
            if let Ok(0) =
                reads.each_pod(&namespace.name, |pod| self.add(pod, contexts.clone())).await
            {
                self.listed.insert(namespace.name.clone());
            }
        }
    }

    /// Those whose pods are worth a look, the likeliest first.
    fn namespaces(&self, mut all: Vec<Arc<Namespace>>) -> Vec<Arc<Namespace>> {
        // Who created a running pod is not known, so it would seem to rely on nothing.
        let is_personal = self.old.is_personal();
        all.retain(|it| !is_personal && it.managed && self.old.matches_namespace(it));
        all.sort_by_cached_key(|it| {
            (!self.users.iter().any(|key| key[0] == it.name), it.name.clone())
        });
        all.truncate(MOST_NAMESPACES);
        all
    }

    /// Today's context with the exemption as it is, and the context once the change is felt.
    fn contexts<'a>(&self, today: Context<'a>) -> [Context<'a>; 2] {
        let with = |own| today.exemptions.replacing(&today.namespace, &self.old.name, own).into();
        let before = Context { exemptions: with(Some(self.old.clone())), ..today.clone() };
        let after = Context { exemptions: with(self.new.clone()), now: self.felt, ..today.clone() };
        [before, after]
    }

    /// Takes a running pod, and judges it in each of [`Self::contexts`].
    fn add(&mut self, mut pod: Workload, [before, after]: [Context; 2]) {
        let (kind, name) = workload_of(&pod.pod);
        let key = [&*before.namespace.name, kind, name].map(str::to_owned);
        pod.pod.spec.ephemeral_containers.clear();
        let admits = |context| evaluate(pod.clone(), context).is_allowed();
        let is_lost = self.seen.entry(key).or_default();
        *is_lost = *is_lost || (admits(before) && !admits(after));
    }

    /// Names that the request did not bring are for trusted callers only.
    pub fn warn(self, reply: &mut Reply, with_names: bool) {
        let from = match self.new.as_ref().and_then(|it| it.spec.expires) {
            Some(expires) if expires == self.felt => format!(" from {expires}"),
            _ => String::new(),
        };
        let lost = self.seen.iter().filter_map(|(key, is_lost)| is_lost.then_some(key));
        let (named, unnamed): (Vec<_>, Vec<_>) =
            lost.partition(|key| with_names || self.users.contains(*key));
        let mut say = |who: String, fate: &str| {
            reply.warnings.advise(format_args!(
                "exemption \"{}\" is in use: new pods of {who} {fate}{from}",
                self.old.name
            ));
        };
        if !unnamed.is_empty() {
            let (count, plural) = (unnamed.len(), crate::checks::plural(unnamed.len()));
            say(
                format!("{count} workload{plural}, which `plimsoll preview` can name,"),
                "will be refused",
            );
        }
        let is_gone = |key: &Key| key[1] == "Pod" && self.listed.contains(&key[0]);
        let unseen = self.users.iter().filter(|key| !self.seen.contains_key(*key) && !is_gone(key));
        for (keys, fate) in [(named, "will be refused"), (unseen.collect(), "may be refused")] {
            for [namespace, kind, name] in keys {
                say(format!("{kind} {namespace}/{name}"), fate);
            }
        }
    }
}
