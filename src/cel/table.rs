//! Exemptions as data for the policy. `rules` reads what is written here.
//!
//! A table outlives the release that wrote it, and during an upgrade the policy of one release reads
//! the table of another. An older policy would pass over a key that narrows a row, and admit too much.
//! So such rows are indexed under names that no namespace can have, where it does not look.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::pins::PinRow;
use super::{host_path, image};
use crate::checks::Values;
use crate::exemption::spec::value::ports;
use crate::exemption::spec::{Allow, Expression, Match, Operator, Selector, Spec};
use crate::exemption::{Entry, Exemption};
use crate::standard::Release;

/// etcd takes 1.5 MiB for an object, unless it is told otherwise.
const MOST_BYTES: usize = 1 << 20;
/// Keeps each expression of a stand-alone policy under CEL's limit of 100,000 characters.
const MOST_BYTES_EACH: usize = 64 << 10;

/// Starts the keys of `byNamespace` for rows with pins, a sandbox or a read-only `/proc`. By itself
/// it is the key for those of them that have only a selector.
pub(super) const SECOND_FORMAT: &str = "v2/";

/// Why the policy cannot apply an exemption.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LeftOut {
    #[error("it takes more than the 64 KiB that an admission policy has for one exemption")]
    TooLarge,
    #[error("exemptions that last longer fill the 1 MiB that an admission policy has for them")]
    TableFull,
}

impl LeftOut {
    /// For the condition `Standby`.
    pub fn reason(self) -> &'static str {
        match self {
            Self::TooLarge => "TooLarge",
            Self::TableFull => "TableFull",
        }
    }
}

/// One exemption's part of a table.
#[derive(Debug, PartialEq)]
pub(super) struct Row {
    /// Its keys in `byNamespace`. With none, it is in `bySelector`.
    keys: Option<Vec<String>>,
    /// As text, since the server keeps all rows, and a `Value` is ten times the size.
    json: String,
    /// As CEL, which is longer than JSON, with its share of the index.
    pub bytes: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct Table {
    pub(super) rows: Vec<Row>,
    /// By the exemption's name.
    pub left_out: BTreeMap<String, LeftOut>,
}

impl Table {
    /// If they do not all fit, the earlier exemptions are kept.
    pub fn of<'a>(exemptions: impl IntoIterator<Item = &'a Exemption>) -> Self {
        let (mut table, mut room) = (Self::default(), MOST_BYTES);
        for exemption in exemptions {
            let fitted = Row::of(exemption).and_then(|row| {
                room = room.checked_sub(row.bytes).ok_or(LeftOut::TableFull)?;
                Ok(row)
            });
            match fitted {
                Ok(row) => table.rows.push(row),
                Err(why) => drop(table.left_out.insert(exemption.name.clone(), why)),
            }
        }
        table
    }

    /// The `spec` of the standby policy's parameter.
    pub fn spec(&self, release: Release) -> Value {
        let mut spec = indexed(&self.rows);
        spec["release"] = json!(release.min(Release::NEWEST).0);
        spec
    }
}

/// The rows, and their positions by namespace, so that a pod's cost does not grow with the table.
pub(super) fn indexed(rows: &[Row]) -> Value {
    let (mut by_namespace, mut by_selector) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (position, row) in rows.iter().enumerate() {
        match &row.keys {
            Some(names) => {
                names.iter().for_each(|it| by_namespace.entry(it).or_default().push(position))
            }
            None => by_selector.push(position),
        }
    }
    let mut table = json!({"byNamespace": by_namespace, "bySelector": by_selector});
    table["exemptions"] = rows.iter().map(|row| row.json.parse().unwrap_or(Value::Null)).collect();
    table
}

impl Row {
    /// No pattern here has a `..`, so that a new field of the spec cannot go unnoticed.
    fn of(exemption: &Exemption) -> Result<Self, LeftOut> {
        let Spec { reason: _, owner: _, link: _, expires, scope, allow: _, pins } = &exemption.spec;
        let Match {
            namespaces,
            namespace_selector,
            service_accounts,
            pod_selector,
            users,
            groups,
            runtime_classes,
            user_namespace,
        } = scope;
        let is_second_format = pins.is_some()
            || runtime_classes.is_some()
            || *user_namespace
            || exemption.entries().any(reads_proc);
        let keys = match namespaces {
            _ if !is_second_format => namespaces.clone(),
            Some(names) => Some(names.iter().map(|it| format!("{SECOND_FORMAT}{it}")).collect()),
            None => Some(vec![SECOND_FORMAT.to_owned()]),
        };
        let names_requesters = users.is_some() || groups.is_some();
        let requesters =
            |list: &Option<Vec<_>>| names_requesters.then(|| list.clone().unwrap_or_default());
        // The policy has none of plimsoll's own controls.
        let entries = exemption.entries().filter(|entry| entry.control.level.is_some());
        let data = without_nulls(json!({
            "name": exemption.name,
            // Compared as text with a time in whole seconds, so a fraction ends it early.
            "expires": expires.map(|at| format!("{at:.0}")),
            "namespaceSelector": namespace_selector.as_ref().map(terms),
            "serviceAccounts": service_accounts,
            "podSelector": pod_selector.as_ref().map(terms),
            "users": requesters(users),
            "groups": requesters(groups),
            "runtimeClasses": runtime_classes,
            "userNamespace": user_namespace.then_some(true),
            "pins": pins.as_ref().map(|pins| pins.iter().map(PinRow::of).collect::<Vec<_>>()),
            "allow": entries.map(entry).collect::<Vec<_>>(),
        }));
        let index: usize = keys.iter().flatten().map(|name| name.len() + 20).sum();
        match literal(&data).len() + index + 8 {
            bytes @ ..=MOST_BYTES_EACH => Ok(Self { keys, json: data.to_string(), bytes }),
            _ => Err(LeftOut::TooLarge),
        }
    }
}

fn reads_proc(entry: Entry) -> bool {
    let mut forms = entry.values().flatten().flat_map(host_path::normal_forms);
    entry.allow.read_only && forms.any(|form| host_path::PROC.contains(&&*form))
}

/// A flag is there only if it is true.
fn entry(Entry { control, allow }: Entry) -> Value {
    let Allow { control: _, values, containers, images, read_only, ephemeral, ephemeral_only } =
        allow;
    let (values, ranges): (_, Option<Vec<_>>) = match (control.values, values) {
        (Values::Ports, Some(values)) => {
            let ranges = values.iter().filter_map(|it| ports(it));
            (None, Some(ranges.map(|it| [*it.start(), *it.end()]).collect()))
        }
        (Values::HostPaths, Some(paths)) => {
            (Some(paths.iter().flat_map(|it| host_path::normal_forms(it)).collect()), None)
        }
        _ => (values.clone(), None),
    };
    without_nulls(json!({
        "control": control.name,
        "values": values,
        "ports": ranges,
        "containers": containers,
        "images": images.as_deref().map(image::regex),
        "readOnly": read_only.then_some(true),
        "ephemeral": (*ephemeral || *ephemeral_only).then_some(true),
        "ephemeralOnly": ephemeral_only.then_some(true),
    }))
}

/// Whether a label is there, with one of `values` if any are given, must equal `wanted`.
#[derive(Serialize)]
struct Term<'a> {
    key: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    values: &'a [String],
    wanted: bool,
}

fn terms(Selector { match_labels, match_expressions }: &Selector) -> Vec<Term<'_>> {
    let labels = match_labels.iter();
    let labels =
        labels.map(|(key, it)| Term { key, values: std::slice::from_ref(it), wanted: true });
    let expressions = match_expressions.iter().map(|Expression { key, operator, values }| Term {
        key,
        values,
        wanted: matches!(operator, Operator::In | Operator::Exists),
    });
    labels.chain(expressions).collect()
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// JSON is CEL, except that Kubernetes wants one type for all of a map's values.
pub(super) fn literal(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let field = |(key, it)| format!("{}: dyn({})", json!(key), literal(it));
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}
