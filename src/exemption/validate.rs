//! Why an exemption cannot work. The CRD's schema repeats most of this, for when plimsoll is down.

use super::spec::{Allow, Match, Operator, Selector, Spec};
use super::value;
use crate::checks::{Control, Values};
use crate::pod::{Unreadable, is_dns_label, is_dns_subdomain, is_label_key, is_label_value};

type Checked<T = ()> = Result<T, Unreadable>;

/// The control of each `allow` entry.
pub fn validate(spec: &Spec) -> Checked<Vec<&'static Control>> {
    require(!spec.reason.trim().is_empty(), "spec.reason", "say why the exemption is needed")?;
    require(!spec.owner.trim().is_empty(), "spec.owner", "say who answers for the exemption")?;
    validate_match(&spec.scope)?;
    require(!spec.allow.is_empty(), "spec.allow", "needs at least one entry")?;
    let entries = spec.allow.iter().enumerate();
    entries.map(|(index, entry)| validate_entry(&format!("spec.allow[{index}]"), entry)).collect()
}

fn require(holds: bool, path: impl ToString, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(Unreadable::at(path, cause)) }
}

/// An empty list is refused, since a template that lost its items must not come to mean "all".
fn each(
    path: &str,
    list: &Option<Vec<String>>,
    check: impl Fn(&str) -> Result<(), String>,
) -> Checked {
    require(
        list.as_ref().is_none_or(|it| !it.is_empty()),
        path,
        "is empty; leave it out to mean all",
    )?;
    list.iter().flatten().enumerate().try_for_each(|(index, item)| {
        check(item).map_err(|cause| {
            Unreadable::at(format!("{path}[{index}]"), &format!("{item:?} {cause}"))
        })
    })
}

fn name_of(kind: &str, is_valid: fn(&str) -> bool) -> impl Fn(&str) -> Result<(), String> {
    move |name| match is_valid(name) {
        true => Ok(()),
        false => Err(format!("is not the name of a {kind}; there are no wildcards")),
    }
}

fn validate_match(scope: &Match) -> Checked {
    let selects = scope.namespace_selector.as_ref().is_some_and(|it| !it.is_empty());
    let names = scope.namespaces.as_ref().is_some_and(|it| !it.is_empty());
    require(names || selects, "spec.match", "needs namespaces or a non-empty namespaceSelector")?;
    each("spec.match.namespaces", &scope.namespaces, name_of("namespace", is_dns_label))?;
    let account = name_of("service account", is_dns_subdomain);
    each("spec.match.serviceAccounts", &scope.service_accounts, account)?;
    validate_selector("spec.match.namespaceSelector", &scope.namespace_selector)?;
    validate_selector("spec.match.podSelector", &scope.pod_selector)
}

fn validate_selector(path: &str, selector: &Option<Selector>) -> Checked {
    for (key, value) in selector.iter().flat_map(|it| &it.match_labels) {
        validate_label(&format!("{path}.matchLabels"), key, std::slice::from_ref(value))?;
    }
    let expressions = selector.iter().flat_map(|it| &it.match_expressions);
    expressions.enumerate().try_for_each(|(index, expression)| {
        let path = format!("{path}.matchExpressions[{index}]");
        validate_label(&path, &expression.key, &expression.values)?;
        let takes_values = matches!(expression.operator, Operator::In | Operator::NotIn);
        let cause = "In and NotIn need values; Exists and DoesNotExist take none";
        require(takes_values != expression.values.is_empty(), &path, cause)
    })
}

fn validate_label(path: &str, key: &str, values: &[String]) -> Checked {
    require(is_label_key(key), path, &format!("{key:?} is not a label's key"))?;
    values.iter().try_for_each(|value| {
        let cause = format!("{value:?} is not a label's value; there are no wildcards");
        require(is_label_value(value), path, &cause)
    })
}

fn validate_entry(path: &str, entry: &Allow) -> Checked<&'static Control> {
    let field = |name| format!("{path}.{name}");
    let name = &entry.control;
    let control = Control::named(name).ok_or_else(|| {
        let hint = match Control::nearest(name) {
            Some(nearest) => format!("did you mean {}?", nearest.name),
            None => "`plimsoll explain` lists them".to_owned(),
        };
        Unreadable::at(field("control"), &format!("{name:?} is not a control; {hint}"))
    })?;
    let cause = format!("{name} cannot be exempted: the kubelet would refuse the pod");
    require(control.values != Values::Inexcusable, field("control"), &cause)?;
    let is_host_path = control.values == Values::HostPaths;
    require(is_host_path || !entry.read_only, field("readOnly"), "is only for hostPathVolumes")?;
    each(&field("values"), &entry.values, |value| value::validate(control, value))?;
    each(&field("containers"), &entry.containers, name_of("container", is_dns_label))?;
    each(&field("images"), &entry.images, value::validate_image)?;
    Ok(control)
}
