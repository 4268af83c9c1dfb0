//! Namespaces that are let off as a whole.

use serde::Serialize;

use crate::commands::survey::Reading;
use crate::commands::survey::records::NamespaceRecord;
use crate::snapshot::Snapshot;

#[derive(Serialize)]
pub struct OpenNamespace {
    pub name: String,
    pub enforce: String,
    pub escapes: Vec<Escape>,
    #[serde(flatten)]
    pub record: NamespaceRecord,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Escape {
    /// By its label.
    Privileged,
    /// For want of a label.
    PrivilegedByDefault,
    Lowered,
    /// Listed under the configuration's `exemptions`.
    StaticallyExempt,
    WebhookExcluded,
}

pub(super) fn find(reading: &Reading, snapshot: &Snapshot) -> Vec<OpenNamespace> {
    let mut records = reading.records.namespaces.clone();
    let exempt = &snapshot.config().exemptions.namespaces;
    // One that does not exist yet will be exempt as soon as anyone creates it.
    for name in exempt.iter().filter(|_| !reading.is_filtered) {
        records.entry(name.clone()).or_default();
    }
    let open = |(name, record): (String, NamespaceRecord)| {
        let namespace = snapshot.namespace_or_default(&name);
        let (is_open, is_labelled) =
            (namespace.enforced().is_privileged(), namespace.has_label("enforce"));
        let escapes = [
            (is_open && is_labelled, Escape::Privileged),
            (is_open && !is_labelled, Escape::PrivilegedByDefault),
            (record.lowered_by.is_some(), Escape::Lowered),
            (namespace.is_exempt, Escape::StaticallyExempt),
            (namespace.is_excluded, Escape::WebhookExcluded),
        ];
        let escapes = escapes.into_iter().filter_map(|(holds, it)| holds.then_some(it));
        let open = OpenNamespace {
            name,
            enforce: namespace.enforced().to_string(),
            escapes: escapes.collect(),
            record,
        };
        (!open.escapes.is_empty()).then_some(open)
    };
    records.into_iter().filter_map(open).collect()
}
