//! Why an exemption cannot work. The CRD's schema repeats most of this, for when plimsoll is down.

use super::{Allow, Match, Operator, Pin, PinnedMount, Selector, Spec, image, limits, value};
use crate::checks::{Control, Values};
use crate::pod::{
    Unreadable, Volume, is_dns_label, is_dns_subdomain, is_label_key, is_label_value,
};

type Checked<T = ()> = Result<T, Unreadable>;

/// The control of each `allow` entry.
pub fn validate(spec: &Spec) -> Checked<Vec<&'static Control>> {
    require(!spec.reason.trim().is_empty(), "spec.reason", "say why the exemption is needed")?;
    require(!spec.owner.trim().is_empty(), "spec.owner", "say who answers for the exemption")?;
    short("spec.reason", &spec.reason, limits::REASON)?;
    short("spec.owner", &spec.owner, limits::OWNER)?;
    short("spec.link", spec.link.as_deref().unwrap_or_default(), limits::LINK)?;
    validate_match(&spec.scope)?;
    filled("spec.pins", &spec.pins, "leave it out to allow any program")?;
    let pins = spec.pins.as_deref().unwrap_or_default();
    few("spec.pins", pins, limits::LIST)?;
    for (index, pin) in pins.iter().enumerate() {
        validate_pin(&format!("spec.pins[{index}]"), pin)?;
    }
    few("spec.allow", &spec.allow, limits::LIST)?;
    require(!spec.allow.is_empty(), "spec.allow", "needs at least one entry")?;
    require(
        !spec.scope.user_namespace || !spec.allow.iter().all(rules_out_user_namespace),
        "spec.match.userNamespace",
        "can never match: no pod in a user namespace may have hostPID, hostIPC or hostProcess",
    )?;
    let entries = spec.allow.iter().enumerate();
    entries.map(|(index, entry)| validate_entry(&format!("spec.allow[{index}]"), entry)).collect()
}

fn rules_out_user_namespace(entry: &Allow) -> bool {
    // Newer releases of Kubernetes can let such a pod use the host's network.
    let lacks_network = |values: &Vec<String>| !values.iter().any(|it| it == "hostNetwork");
    entry.control == "windowsHostProcess"
        || (entry.control == "hostNamespaces" && entry.values.as_ref().is_some_and(lacks_network))
}

fn require(holds: bool, path: impl ToString, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(Unreadable::at(path, cause)) }
}

fn short(path: &str, text: &str, most: usize) -> Checked {
    let count = text.chars().count();
    require(count <= most, path, &format!("has {count} characters; the limit is {most}"))
}

fn few<T>(path: &str, items: &[T], most: usize) -> Checked {
    require(items.len() <= most, path, &format!("has {} items; the limit is {most}", items.len()))
}

/// An empty list is refused, since a template that lost its items must not come to mean "all".
fn filled<T>(path: &str, list: &Option<Vec<T>>, advice: &str) -> Checked {
    require(list.as_ref().is_none_or(|it| !it.is_empty()), path, &format!("is empty; {advice}"))
}

fn one(path: &str, item: &str, check: impl Fn(&str) -> Result<(), String>) -> Checked {
    check(item).map_err(|cause| Unreadable::at(path, &format!("{item:?} {cause}")))
}

fn each(
    path: &str,
    list: &Option<Vec<String>>,
    check: impl Fn(&str) -> Result<(), String>,
) -> Checked {
    filled(path, list, "leave it out to mean all")?;
    let mut items = list.iter().flatten().enumerate();
    items.try_for_each(|(index, item)| one(&format!("{path}[{index}]"), item, &check))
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
    let class = name_of("RuntimeClass", is_dns_subdomain);
    each("spec.match.runtimeClasses", &scope.runtime_classes, class)?;
    let is_subject = |name: &str| !name.is_empty() && name.trim() == name && !name.contains('*');
    each("spec.match.users", &scope.users, name_of("user", is_subject))?;
    each("spec.match.groups", &scope.groups, name_of("group", is_subject))?;
    validate_selector("spec.match.namespaceSelector", &scope.namespace_selector)?;
    validate_selector("spec.match.podSelector", &scope.pod_selector)
}

fn validate_selector(path: &str, selector: &Option<Selector>) -> Checked {
    for (key, value) in selector.iter().flat_map(|it| &it.match_labels) {
        validate_label(&format!("{path}.matchLabels"), key, std::slice::from_ref(value))?;
    }
    let expressions = selector.as_ref().map_or(&[][..], |it| &it.match_expressions);
    few(&format!("{path}.matchExpressions"), expressions, limits::LIST)?;
    expressions.iter().enumerate().try_for_each(|(index, expression)| {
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
    let values = entry.values.as_deref().unwrap_or_default();
    few(&field("values"), values, limits::LIST)?;
    for (index, value) in values.iter().enumerate() {
        short(&format!("{path}.values[{index}]"), value, limits::VALUE)?;
    }
    each(&field("values"), &entry.values, |value| value::validate(control, value))?;
    each(&field("containers"), &entry.containers, name_of("container", is_dns_label))?;
    each(&field("images"), &entry.images, image::validate)?;
    Ok(control)
}

/// A last `*` stands for the hash that Kustomize adds to a name.
fn source_name(name: &str) -> Result<(), String> {
    let start = name.strip_suffix('*').filter(|start| !start.is_empty());
    match is_dns_subdomain(&start.map_or(name.to_owned(), |start| format!("{start}x"))) {
        true => Ok(()),
        false => Err("is not the name of a ConfigMap or Secret, or its start and a `*`".into()),
    }
}

fn validate_pin(path: &str, pin: &Pin) -> Checked {
    const NONE: &str = "leave it out if the container has none";
    let field = |name| format!("{path}.{name}");
    one(&field("image"), &pin.image, image::validate)?;
    if let Some(name) = &pin.container {
        one(&field("container"), name, name_of("container", is_dns_label))?;
    }
    let lists = [
        ("command", &pin.command),
        ("args", &pin.args),
        ("env", &pin.env),
        ("envFrom", &pin.env_from),
    ];
    lists.into_iter().try_for_each(|(name, list)| filled(&field(name), list, NONE))?;
    filled(&field("mounts"), &pin.mounts, NONE)?;
    filled(&field("exec"), &pin.exec, NONE)?;
    require(
        pin.working_dir.as_deref() != Some(""),
        field("workingDir"),
        &format!("is empty; {NONE}"),
    )?;

    let is_variable = |name: &str| {
        !name.is_empty() && name.bytes().all(|it| matches!(it, b' '..=b'~') && it != b'*')
    };
    for (index, variable) in pin.env.iter().flatten().enumerate() {
        let name = variable.split_once('=').map_or(&**variable, |(name, _)| name);
        one(&format!("{path}.env[{index}]"), name, name_of("variable", is_variable))?;
    }
    each(&field("envFrom"), &pin.env_from, source_name)?;
    for (index, command) in pin.exec.iter().flatten().enumerate() {
        require(!command.is_empty(), format!("{path}.exec[{index}]"), "needs a command")?;
    }
    let mounts = pin.mounts.as_deref().unwrap_or_default();
    few(&field("mounts"), mounts, limits::MOUNTS)?;
    let mut mounts = mounts.iter().enumerate();
    mounts.try_for_each(|(index, mount)| validate_mount(&format!("{path}.mounts[{index}]"), mount))
}

fn validate_mount(path: &str, mount: &PinnedMount) -> Checked {
    let field = |name| format!("{path}.{name}");
    let sources = [&mount.host_path, &mount.config_map, &mount.secret, &mount.kind];
    let cause = "needs exactly one of hostPath, configMap, secret and type";
    require(sources.into_iter().flatten().count() == 1, path, cause)?;
    let (host_path, sub_path) = (mount.host_path.as_ref(), mount.sub_path.as_ref());
    for (name, text) in
        [("path", Some(&mount.path)), ("hostPath", host_path), ("subPath", sub_path)]
    {
        let Some(text) = text else { continue };
        short(&field(name), text, limits::VALUE)?;
        let cause = format!("{text:?} is not a path; there are no wildcards");
        require(!text.is_empty() && !text.contains('*'), field(name), &cause)?;
        let climbs = name != "path" && text.split('/').any(|step| step == "..");
        require(!climbs, field(name), "can never match: no pod may have `..` there")?;
    }
    let cause = "can never match: a pod's subPath is relative";
    require(sub_path.is_none_or(|it| !it.starts_with('/')), field("subPath"), cause)?;
    for (name, source) in [("configMap", &mount.config_map), ("secret", &mount.secret)] {
        source.iter().try_for_each(|it| one(&field(name), it, source_name))?;
    }
    let is_type = |kind: &str| Volume::types().any(|it| it == kind);
    mount.kind.iter().try_for_each(|it| one(&field("type"), it, name_of("volume type", is_type)))
}
