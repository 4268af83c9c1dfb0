//! The policy's variables and validations: the level, the findings, and what excuses them.
//!
//! They must compile on Kubernetes 1.30, whose CEL can neither flatten a list nor bind a name.
//! Variables are evaluated only when read, so a pod with no finding never looks at exemptions.

use serde_json::{Value, json};

use super::host_path;
use crate::checks::baseline::host_path_volumes;
use crate::checks::{CONTROLS, findings_in_cel};
use crate::standard::Family;

/// The API server's cost limit does not bound time, which grows with the square of a list's length.
const MOST_ITEMS: usize = 3000;

pub type Variable = (String, String);

/// `first` must define `settings`, unless the caller puts it before the result. It holds users'
/// text, so it is left as it is and must read no variable. `tables` are expressions for the
/// [`super::Table`]s in which to look for exemptions.
pub fn spec(first: Vec<Variable>, tables: &[String], release: &str, advice: &str) -> Value {
    let own = [level(release), pod(), verdict(tables)].concat();
    let own = own.into_iter().map(|(name, expression)| (name.to_owned(), untyped(&expression)));
    let variable = |(name, expression)| json!({"name": name, "expression": expression});
    let controls = CONTROLS.iter().filter(|it| it.level.is_some()).map(|it| it.name);
    let controls = json!(controls.collect::<Vec<_>>());
    let message = format!(
        "variables.isAllowed ? '' :\n\
         (variables.isTooLarge ? 'has over {MOST_ITEMS} containers, volumes, mounts, ports, labels and the like, too many to check against' : 'violates') +\n\
         ' PodSecurity \"' + (variables.isRestricted ? 'restricted' : 'baseline') + ':' + variables.versionLabel + '\"' +\n\
         (variables.isTooLarge ? '' : ': ' + {controls}.filter(name, variables.open.exists(f, f.control == name)).join(', ')) +\n\
         '; {advice}'"
    );
    json!({
        "failurePolicy": "Fail",
        "variables": first.into_iter().chain(own).map(variable).collect::<Vec<_>>(),
        "validations": [{
            "expression": untyped("variables.isAllowed == true"),
            "reason": "Forbidden",
            "message": format!("violates PodSecurity; {advice}"),
            "messageExpression": untyped(&message),
        }],
    })
}

/// Before Kubernetes 1.34, evaluating `variables.name` looks its type up in a map that all policies
/// share. If another policy is being compiled just then, the API server crashes
/// (kubernetes/kubernetes#135757). Reading through `dyn` looks up no type.
fn untyped(expression: &str) -> String {
    expression.replace("variables.", "dyn(variables).")
}

/// As `standard::Namespace`. A level that cannot be parsed is restricted, and a version latest.
fn level(release: &str) -> Vec<(&'static str, String)> {
    let [own, upstream] = Family::BOTH.map(Family::prefix);
    let labels = "variables.namespaceLabels";
    let level = format!(
        "'{own}enforce' in {labels} ? {labels}['{own}enforce'] :\n\
         !('{upstream}enforce' in {labels}) ? variables.settings.enforce :\n\
         variables.settings.manageAll ? {labels}['{upstream}enforce'] : 'privileged'"
    );
    let version_label = format!(
        "[{labels}[?'{own}enforce-version'].or({labels}[?'{upstream}enforce-version']).orValue(variables.settings.version)]\n\
         .map(v, v.matches('^v1[.](0|[1-9][0-9]{{0,8}})$') ? string(v) : 'latest')[0]"
    );
    let minor = "int(variables.versionLabel.substring(3))";
    let version = format!(
        "variables.versionLabel != 'latest' && {minor} < variables.release ? {minor} : variables.release"
    );
    vec![
        ("namespaceLabels", "dyn(namespaceObject.metadata).?labels.orValue({})".into()),
        ("level", level),
        ("isRestricted", "variables.level != 'baseline'".into()),
        ("hardenedControls", "variables.level == 'hardened' ? variables.settings.?hardenedControls.orValue(['readOnlyRootFilesystem', 'rootGroup', 'defaultAccountToken', 'controlPlaneNodes']) : []".into()),
        ("registries", "string(variables.settings.?registries.orValue('^$'))".into()),
        ("release", release.into()),
        ("versionLabel", version_label),
        ("version", version),
    ]
}

fn pod() -> Vec<(&'static str, String)> {
    let is_too_large = format!(
        "size(variables.containers) > {MOST_ITEMS} ||\n\
         size(variables.volumes) + size(variables.annotations) + size(variables.podLabels) +\n\
         size(variables.spec.?securityContext.?sysctls.orValue([])) +\n\
         variables.containers.map(c, 1 + size(c.?ports.orValue([])) + size(c.?volumeMounts.orValue([])) +\n  \
           size(c.?volumeDevices.orValue([])) + size(c.?securityContext.?capabilities.?add.orValue([]))).sum() > {MOST_ITEMS}"
    );
    let own = "variables.spec.?initContainers.orValue([]) + variables.spec.containers";
    vec![
        ("spec", "dyn(object.spec)".into()),
        ("debugContainers", "variables.spec.?ephemeralContainers.orValue([])".into()),
        ("ownContainers", own.into()),
        ("containers", "variables.ownContainers + variables.debugContainers".into()),
        ("contexts", "[variables.spec] + variables.containers".into()),
        ("volumes", "variables.spec.?volumes.orValue([])".into()),
        ("annotations", "dyn(object.metadata).?annotations.orValue({})".into()),
        ("podLabels", "dyn(object.metadata).?labels.orValue({})".into()),
        ("isWindows", "variables.spec.?os.?name.orValue('') == 'windows'".into()),
        ("isTooLarge", is_too_large),
    ]
}

fn verdict(tables: &[String]) -> Vec<(&'static str, String)> {
    // A table that was emptied by hand has neither key.
    let candidates = tables.iter().map(|table| {
        format!(
            "({table}.?byNamespace[?request.namespace].orValue([]) + {table}.?bySelector.orValue([]))\
             .map(i, {table}.exemptions[i])"
        )
    });
    let is_allowed = "variables.level == 'privileged' ||\n\
         request.namespace in variables.settings.namespaces ||\n\
         request.userInfo.?username.orValue('') in variables.settings.usernames ||\n\
         variables.spec.?runtimeClassName.orValue('') in variables.settings.runtimeClasses ||\n\
         (variables.isTooLarge ? false : size(variables.open) == 0)";
    vec![
        ("findings", findings_in_cel()),
        ("candidates", candidates.collect::<Vec<_>>().join(" +\n")),
        ("exemptions", applying()),
        ("open", open()),
        ("isAllowed", is_allowed.into()),
    ]
}

/// The exemptions in force for the pod. CEL has no clock, but a new pod's `creationTimestamp` is the
/// server's present second. Nothing in an update can be trusted to be, so there a dated exemption
/// counts as expired.
fn applying() -> String {
    let selects = |terms: &str, labels: &str| {
        format!(
            "x.?{terms}.orValue([]).all(t, t.wanted == \
             (t.key in {labels} && (!has(t.values) || {labels}[t.key] in t.values)))"
        )
    };
    format!(
        "variables.candidates.filter(x,\n  \
           (!has(x.serviceAccounts) || variables.spec.?serviceAccountName.orValue('default') in x.serviceAccounts) &&\n  \
           {} &&\n  \
           {} &&\n  \
           (!has(x.users) || request.userInfo.?username.orValue('') in x.users ||\n    \
             x.groups.exists(group, group in request.userInfo.?groups.orValue([]))) &&\n  \
           (!has(x.expires) || (request.operation == 'CREATE' && string(dyn(object.metadata).creationTimestamp) < x.expires)))",
        selects("podSelector", "variables.podLabels"),
        selects("namespaceSelector", "variables.namespaceLabels"),
    )
}

/// The findings with a value that no entry allows, as `exemption::Matcher`. A finding may reach no
/// container, and a narrowed entry must then still fit one.
fn open() -> String {
    let fits = "(!has(e.containers) || c.name in e.containers) && \
        (!has(e.images) || c.?image.orValue('').matches(e.images))";
    format!(
        "variables.findings.filter(f, !f.values.map(v, f.control != '{host_paths}' ? v : dyn(\n  \
           {path}\n\
         )).all(v, variables.exemptions.exists(x, x.allow.exists(e, e.control == f.control &&\n  \
           (!has(e.values) || v in e.values || (has(e.readOnly) && e.values.exists(above, v.startsWith(above)))) &&\n  \
           (!has(e.ports) || e.ports.exists(range, range[0] <= v && v <= range[1])) &&\n  \
           (!has(e.readOnly) || f.reach.all(c, c.?volumeMounts.orValue([]).all(m, m.name != f.of.name || m.?readOnly.orValue(false)))) &&\n  \
           (f.of in variables.debugContainers ? has(e.ephemeral) : !has(e.ephemeralOnly)) &&\n  \
           f.reach.all(c, {fits}) &&\n  \
           (f.of in variables.debugContainers || variables.ownContainers.exists(c, {fits}))))))",
        host_paths = host_path_volumes::CONTROL.name,
        path = host_path::normal_form_in_cel(),
    )
}
