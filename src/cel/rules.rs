//! The policy's variables and validations: the level, the findings, and what excuses them.
//!
//! They must compile on Kubernetes 1.30, whose CEL can neither flatten a list nor bind a name.
//! Variables are evaluated only when read, so a pod with no finding never looks at exemptions.

use serde_json::{Value, json};

use super::excuses;
use crate::checks::hardened::{control_plane, registries};
use crate::checks::{CONTROLS, findings_in_cel};
use crate::config::Hardened;
use crate::standard::Family;

/// The API server's cost limit does not bound time, which grows with the square of a list's length.
pub const MOST_ITEMS: usize = 3000;

/// As upstream: only other images or more containers have a running pod judged again.
pub const SIGNIFICANT: &str = "request.operation == 'CREATE' ||\n\
    ['containers', 'initContainers', 'ephemeralContainers'].exists(list,\n  \
      dyn(object.spec)[?list].orValue([]).map(c, c.image) != dyn(oldObject.spec)[?list].orValue([]).map(c, c.image))";

pub type Variable = (String, String);

/// `first` must define `settings`, unless the caller puts it before the result. It holds users'
/// text, so it is left as it is and must read no variable. `tables` are expressions for the
/// [`super::Table`]s in which to look for exemptions.
pub fn spec(first: Vec<Variable>, tables: &[String], release: &str, advice: &str) -> Value {
    let own = [level(release), pod(), findings(), excuses::variables(tables), verdict()].concat();
    let own = own.into_iter().map(|(name, expression)| (name.to_owned(), untyped(&expression)));
    let variable = |(name, expression)| json!({"name": name, "expression": expression});
    let controls = CONTROLS.iter().filter(|it| it.level.is_some()).map(|it| it.name);
    let controls = json!(controls.collect::<Vec<_>>());
    let message = format!(
        "variables.isAllowed ? '' :\n\
         (variables.isTooLarge ? 'has over {MOST_ITEMS} containers, volumes, mounts, ports, labels and the like, too many to check against' : 'violates') +\n\
         ' PodSecurity \"' + (variables.level in ['baseline', 'hardened'] ? string(variables.level) : 'restricted') + ':' + variables.versionLabel + '\"' +\n\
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
         !variables.settings.manageAll ? 'privileged' :\n\
         {labels}['{upstream}enforce'] == 'hardened' ? 'restricted' : {labels}['{upstream}enforce']"
    );
    let hardened_controls = format!(
        "variables.level != 'hardened' ? [] :\n\
         variables.settings.?hardenedControls.orValue({:?}) + (variables.registries == '' ? [] : ['{}'])",
        Hardened::default().controls,
        registries::CONTROL.name,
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
        ("registries", "string(variables.settings.registries)".into()),
        ("hardenedControls", hardened_controls),
        ("release", release.into()),
        ("versionLabel", version_label),
        ("version", version),
    ]
}

fn pod() -> Vec<(&'static str, String)> {
    let is_too_large = format!(
        "size(variables.containers) > {MOST_ITEMS} ||\n\
         size(variables.volumes) + size(variables.annotations) + size(variables.podLabels) +\n\
         size(variables.spec.?securityContext.?sysctls.orValue([])) + size(variables.spec.?tolerations.orValue([])) +\n\
         variables.containers.map(c, 1 + size(c.?ports.orValue([])) + size(c.?volumeMounts.orValue([])) +\n  \
           size(c.?env.orValue([])) + size(c.?envFrom.orValue([])) +\n  \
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

/// An update that only adds a toleration answers for that alone.
fn findings() -> Vec<(&'static str, String)> {
    let judged = format!(
        "{SIGNIFICANT} ?\nvariables.allFindings : variables.allFindings.filter(f, f.control == '{}')",
        control_plane::CONTROL.name
    );
    vec![("allFindings", findings_in_cel()), ("findings", judged)]
}

fn verdict() -> Vec<(&'static str, String)> {
    let is_allowed = "variables.level == 'privileged' ||\n\
         request.namespace in variables.settings.namespaces ||\n\
         request.userInfo.?username.orValue('') in variables.settings.usernames ||\n\
         variables.spec.?runtimeClassName.orValue('') in variables.settings.runtimeClasses ||\n\
         (variables.isTooLarge ? false : size(variables.open) == 0)";
    vec![("isAllowed", is_allowed.into())]
}
