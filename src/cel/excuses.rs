//! The policy's variables that hold findings against a table's exemptions, as `exemption::Matcher`.

use super::table::SECOND_FORMAT;
use super::{host_path, pins};
use crate::checks::baseline::host_path_volumes;

/// They end in `open`, the findings that nothing excuses. `tables` are expressions for the
/// [`super::Table`]s in which to look.
pub fn variables(tables: &[String]) -> Vec<(&'static str, String)> {
    let candidates: Vec<_> = tables.iter().map(|table| candidates(table)).collect();
    let first = vec![("candidates", candidates.join(" +\n")), ("exemptions", in_force())];
    [first, pins::variables(), vec![("grants", GRANTS.into()), ("open", open())]].concat()
}

/// A table that was emptied by hand has neither key.
fn candidates(table: &str) -> String {
    let under = |key: &str| format!("{table}.?byNamespace[?{key}].orValue([])");
    format!(
        "({} + {table}.?bySelector.orValue([]) +\n{} + {}).map(i, {table}.exemptions[i])",
        under("request.namespace"),
        under(&format!("'{SECOND_FORMAT}' + request.namespace")),
        under(&format!("'{SECOND_FORMAT}'")),
    )
}

/// CEL has no clock, but a new pod's `creationTimestamp` is the server's present second. Nothing in
/// an update can be trusted to be, so there a dated exemption counts as expired.
fn in_force() -> String {
    let selects = |terms: &str, labels: &str| {
        format!(
            "x.?{terms}.orValue([]).all(t, t.wanted == \
             (t.key in {labels} && (!has(t.values) || {labels}[t.key] in t.values)))"
        )
    };
    format!(
        "variables.candidates.filter(x,
  (!has(x.serviceAccounts) || variables.spec.?serviceAccountName.orValue('default') in x.serviceAccounts) &&
  {} &&
  {} &&
  (!has(x.runtimeClasses) || variables.spec.?runtimeClassName.orValue('') in x.runtimeClasses) &&
  (!has(x.userNamespace) || !variables.spec.?hostUsers.orValue(true)) &&
  (!has(x.users) || request.userInfo.?username.orValue('') in x.users ||
    x.groups.exists(group, group in request.userInfo.?groups.orValue([]))) &&
  (!has(x.expires) || (request.operation == 'CREATE' && string(dyn(object.metadata).creationTimestamp) < x.expires)))",
        selects("podSelector", "variables.podLabels"),
        selects("namespaceSelector", "variables.namespaceLabels"),
    )
}

/// Each entry with the names of the containers that it is for, so that images are matched once.
const GRANTS: &str = "\
variables.cleared.map(x, x.allow.map(e, {'entry': dyn(e), 'cleared': dyn(x.cleared), 'named': dyn(
  variables.containers.map(c, c.name in x.pinned && (!has(e.containers) || c.name in e.containers) &&
    (!has(e.images) || c.?image.orValue('').matches(e.images)), c.name))}))";

/// The findings with a value that no entry allows. A finding may reach no container, and a narrowed
/// entry must then still be for one.
fn open() -> String {
    format!(
        "variables.findings.filter(f, !f.values.map(v, f.control != '{host_paths}' ? v : dyn(
  {path}
)).all(v, variables.grants.exists(grants, grants.exists(g, g.entry.control == f.control &&
  (!has(g.entry.values) || v in g.entry.values || (has(g.entry.readOnly) && g.entry.values.exists(above,
    v.startsWith(above) && !(above in {proc:?} && v.matches('{in_process}'))))) &&
  (!has(g.entry.ports) || g.entry.ports.exists(range, range[0] <= v && v <= range[1])) &&
  (!has(g.entry.readOnly) || f.reach.all(c, c.?volumeMounts.orValue([]).all(m, m.name != f.of.name || m.?readOnly.orValue(false)))) &&
  (f.of in variables.debugContainers ? has(g.entry.ephemeral) : !has(g.entry.ephemeralOnly)) &&
  f.reach.all(c, c.name in g.named && c.name in g.cleared) &&
  (f.of in variables.debugContainers || variables.ownContainers.exists(c, c.name in g.named))))))",
        host_paths = host_path_volumes::CONTROL.name,
        path = host_path::normal_form_in_cel(),
        proc = host_path::PROC,
        in_process = host_path::IN_PROCESS,
    )
}
