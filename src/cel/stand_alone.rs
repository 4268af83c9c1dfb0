//! The policy with its settings and exemptions built in, for a cluster without plimsoll.

use serde_json::{Value, json};

use super::image;
use super::rules::{self, MOST_ITEMS, SIGNIFICANT, Variable};
use super::table::{Row, Table, indexed, literal};
use crate::checks::hardened::control_plane;
use crate::config::{Config, Hardened, Manage, StaticExemptions};
use crate::standard::{Mode, Release};

const NAME: &str = "plimsoll-stand-alone";
/// The time to compile an expression grows with the square of its size.
const PART_BYTES: usize = 16 << 10;

pub struct StandAlone<'a> {
    pub table: &'a Table,
    pub config: &'a Config,
    /// What `latest` means.
    pub release: Release,
    /// Namespaces that the policy leaves alone, whatever their labels.
    pub excluded: Vec<String>,
}

impl StandAlone<'_> {
    /// The policy and its binding.
    pub fn objects(&self) -> [Value; 2] {
        let part = |(number, rows)| (format!("table{number}"), literal(&indexed(rows)));
        let parts: Vec<Variable> =
            parts(&self.table.rows).into_iter().enumerate().map(part).collect();
        let tables: Vec<_> = parts.iter().map(|(name, _)| format!("variables.{name}")).collect();
        let first = [vec![("settings".to_owned(), self.settings())], parts].concat();
        let release = self.release.min(Release::NEWEST).0.to_string();
        let advice = "no exemption that is built into this policy covers it";

        let mut spec = rules::spec(first, &tables, &release, advice);
        spec["matchConstraints"] = self.constraints();
        spec["matchConditions"] = json!([{"name": "significant", "expression": significant()}]);
        let object = |kind, spec| {
            json!({
                "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind,
                "metadata": {"name": NAME}, "spec": spec,
            })
        };
        let binding = json!({"policyName": NAME, "validationActions": ["Deny"]});
        [
            object("ValidatingAdmissionPolicy", spec),
            object("ValidatingAdmissionPolicyBinding", binding),
        ]
    }

    /// The chart writes the same keys for the standby policy.
    fn settings(&self) -> String {
        let StaticExemptions { usernames, namespaces, runtime_classes } = &self.config.exemptions;
        let Hardened { controls, registries } = &self.config.hardened;
        let default = self.config.defaults()[Mode::Enforce];
        literal(&json!({
            "enforce": default.level.name(),
            "version": default.version.to_string(),
            "manageAll": self.config.manage == Manage::All,
            "namespaces": namespaces,
            "usernames": usernames,
            "runtimeClasses": runtime_classes,
            "hardenedControls": controls,
            "registries": if registries.is_empty() { String::new() } else { image::regex(registries) },
        }))
    }

    fn constraints(&self) -> Value {
        let rule = |resource: &str, operations: &[&str]| json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": [resource], "operations": operations});
        let mut terms = vec![json!({"key": "plimsoll.dev/enforce", "operator": "Exists"})];
        if !self.excluded.is_empty() {
            let key = "kubernetes.io/metadata.name";
            terms.push(json!({"key": key, "operator": "NotIn", "values": self.excluded}));
        }
        json!({
            "resourceRules": [
                rule("pods", &["CREATE", "UPDATE"]),
                rule("pods/ephemeralcontainers", &["UPDATE"]),
            ],
            "namespaceSelector": {"matchExpressions": terms},
        })
    }
}

/// The requests that have a pod judged. A condition cannot see the level, which the rules look at.
fn significant() -> String {
    let [new, old] = ["object", "oldObject"].map(|it| format!("dyn({it}.spec)"));
    let [new_count, old_count] = [&new, &old].map(|spec| control_plane::count_in_cel(spec));
    let [new, old] = [new, old].map(|spec| format!("size({spec}.?tolerations.orValue([]))"));
    format!(
        "{SIGNIFICANT} ||\n({new} > {old} && ({new} > {MOST_ITEMS} ||\n{new_count} >\n{old_count}))"
    )
}

/// At least one, though it be empty.
fn parts(mut rows: &[Row]) -> Vec<&[Row]> {
    let mut parts = Vec::new();
    while parts.is_empty() || !rows.is_empty() {
        let mut bytes = 0;
        let has_room = |row: &&Row| {
            let before = bytes;
            bytes += row.bytes;
            before < PART_BYTES
        };
        let part;
        (part, rows) = rows.split_at(rows.iter().take_while(has_room).count());
        parts.push(part);
    }
    parts
}
