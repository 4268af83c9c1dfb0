//! Every way in which pods escape the standards, and which grants nothing needs any more.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::open_namespaces::{self, OpenNamespace};
use super::usage::{Needed, Ungranted, Usage};
use crate::checks::Danger;
use crate::commands::setting::Setting;
use crate::commands::survey::Reading;
use crate::commands::survey::records::time;
use crate::commands::survey::subject::text;
use crate::exemption::spec::{Allow, Pin};
use crate::exemption::{Entry, Exemption};
use crate::webhook::Granting;

/// The field names here and below are the keys of the JSON format.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub exemptions: Vec<Listing>,
    pub ungranted: Vec<Ungranted>,
    pub namespaces: Vec<OpenNamespace>,
    /// Exempt from everything, by the configuration.
    pub usernames: Vec<String>,
    pub runtime_classes: Vec<String>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub name: String,
    pub state: State,
    /// Why it is unreadable.
    pub error: Option<String>,
    /// That of its worst grant.
    pub danger: Option<Danger>,
    pub reason: String,
    pub owner: String,
    pub link: Option<String>,
    pub created: Option<Timestamp>,
    pub granted_by: Option<String>,
    pub granted_at: Option<Timestamp>,
    /// It was changed while plimsoll was down, so someone else may have widened it since.
    pub changed_unrecorded: bool,
    pub expires: Option<Timestamp>,
    #[serde(rename = "match")]
    pub scope: Value,
    pub pins: Option<Vec<Pin>>,
    pub uses: u64,
    pub last_used: Option<Timestamp>,
    /// The cure for each namespace whose upstream label overrules it.
    pub shadowed: Vec<String>,
    pub grants: Vec<Grant>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Active,
    Expiring,
    Expired,
    Unreadable,
}

/// One value of an entry, or an entry that has none.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub value: Option<String>,
    /// The entry without its values.
    #[serde(flatten)]
    pub entry: Allow,
    pub danger: Danger,
    /// What the pod can do with it.
    pub why: &'static str,
    /// Unknown if nothing that was read needs it, but not everything was read.
    pub needed: Option<bool>,
    /// The number of workloads that need it.
    pub workloads: usize,
    /// Each as `NAMESPACE/KIND/NAME`.
    pub needed_by: Vec<String>,
}

impl Ledger {
    pub fn new(reading: &Reading, usage: Usage, setting: Setting) -> Self {
        let (needed, ungranted) = usage.finish();
        let listing = |object| Listing::new(object, &needed, reading, setting);
        let exempt = &setting.snapshot.config().exemptions;
        Self {
            exemptions: reading.records.exemptions.values().filter_map(listing).collect(),
            ungranted,
            namespaces: open_namespaces::find(reading, setting.snapshot),
            usernames: exempt.usernames.clone(),
            runtime_classes: exempt.runtime_classes.clone(),
            warnings: reading.warnings.clone(),
            errors: reading.errors.clone(),
        }
    }

    /// Keeps only the grants of one danger, the exemptions that have any, and the workloads of it.
    pub fn keep_only(&mut self, danger: Danger) {
        self.ungranted.retain(|workload| workload.danger == danger);
        self.exemptions.retain_mut(|listing| {
            listing.grants.retain(|it| it.danger == danger);
            !listing.grants.is_empty()
        });
    }
}

impl Listing {
    /// Nothing for an exemption that is for other namespaces than those asked about.
    fn new(object: &Value, needed: &Needed, reading: &Reading, setting: Setting) -> Option<Self> {
        let (spec, status) = (&object["spec"], &object["status"]);
        let granting = Granting::of(object);
        let mut listing = Self {
            name: text(&object["metadata"]["name"]).to_owned(),
            state: State::Unreadable,
            error: None,
            danger: None,
            reason: text(&spec["reason"]).to_owned(),
            owner: text(&spec["owner"]).to_owned(),
            link: spec["link"].as_str().map(str::to_owned),
            created: time(&object["metadata"]["creationTimestamp"]),
            granted_by: granting.by().map(str::to_owned),
            granted_at: granting.at(),
            changed_unrecorded: granting.is_outdated(object),
            expires: time(&spec["expires"]),
            scope: spec["match"].clone(),
            pins: None,
            uses: status["uses"].as_u64().unwrap_or_default(),
            last_used: time(&status["lastUsed"]),
            shadowed: Vec::new(),
            grants: Vec::new(),
        };
        match Exemption::from_value(object) {
            Ok(exemption) if reading.is_filtered && !is_in_sight(&exemption, reading, setting) => {
                return None;
            }
            Ok(exemption) => {
                listing.pins.clone_from(&exemption.spec.pins);
                listing.state = state(&exemption, setting.now);
                listing.danger = Some(exemption.danger());
                listing.shadowed = shadows(&exemption, setting);
                listing.grants =
                    grants(&exemption, needed, is_all_read(&exemption, reading, setting));
            }
            Err(error) => listing.error = Some(error.to_string()),
        }
        Some(listing)
    }
}

fn state(exemption: &Exemption, now: Timestamp) -> State {
    match exemption.expires_soon(now) {
        Some(_) => State::Expiring,
        None if exemption.is_expired(now) => State::Expired,
        None => State::Active,
    }
}

fn shadows(exemption: &Exemption, Setting { snapshot, .. }: Setting) -> Vec<String> {
    let namespaces = match &exemption.spec.scope.namespaces {
        Some(names) => names.iter().filter_map(|name| snapshot.namespace(name)).collect(),
        None => snapshot.namespaces(),
    };
    let matched = namespaces.iter().filter(|it| exemption.matches_namespace(it));
    let shadows = matched.filter_map(|it| exemption.shadow_in(it, snapshot.release()));
    let mut cures: Vec<_> = shadows.map(|shadow| shadow.to_string()).collect();
    cures.sort_unstable();
    cures
}

fn is_in_sight(exemption: &Exemption, reading: &Reading, setting: Setting) -> bool {
    let mut seen = reading.records.namespaces.keys().chain(&reading.unlabelled);
    seen.any(|name| exemption.matches_namespace(&setting.snapshot.namespace_or_default(name)))
}

/// Whether every workload that it could apply to was seen.
fn is_all_read(
    exemption: &Exemption,
    reading: &Reading,
    Setting { snapshot, .. }: Setting,
) -> bool {
    let matches = |name: &String| exemption.matches_namespace(&snapshot.namespace_or_default(name));
    let named = exemption.spec.scope.namespaces.as_ref();
    let is_within = named.is_some_and(|all| all.iter().all(|it| snapshot.namespace(it).is_some()));
    !reading.has_blind_spot
        && (is_within || !reading.is_filtered)
        && !reading.unread.keys().any(matches)
}

fn grants(exemption: &Exemption, needed: &Needed, is_all_read: bool) -> Vec<Grant> {
    let mut grants = Vec::new();
    for (index, entry @ Entry { control, allow }) in exemption.entries().enumerate() {
        for value in entry.values() {
            let risk = control.risk(value, allow.read_only);
            let key = (exemption.name.clone(), index, value.map(str::to_owned));
            let needed_by = needed.get(&key).cloned().unwrap_or_default();
            let workloads = needed_by.len();
            grants.push(Grant {
                value: key.2,
                entry: Allow { values: None, ..allow.clone() },
                danger: risk.danger,
                why: risk.why,
                needed: (workloads > 0 || is_all_read).then_some(workloads > 0),
                workloads,
                needed_by,
            });
        }
    }
    grants
}
