//! The checks as CEL, for the admission policy. The module `cel` declares the variables that these read.

use super::Control;

/// Finds one kind of finding among some parts of the pod. Each part in turn is `it`.
pub(super) struct Cel {
    control: &'static Control,
    parts: &'static str,
    offends: String,
    /// A list, as exemptions name them.
    values: String,
    /// The containers that get what the finding is about.
    reach: String,
    /// When it finds nothing, whatever the parts say.
    spared: Option<&'static str>,
}

/// As `Rules::spare_windows`.
pub(super) const WINDOWS_IS_SPARED: &str = "variables.version >= 25 && variables.isWindows";
/// As `Rules::spare_user_namespace`.
pub(super) const USER_NAMESPACE_IS_SPARED: &str =
    "variables.version >= 35 && !variables.spec.?hostUsers.orValue(true)";

impl Cel {
    fn new(control: &'static Control, parts: &'static str, reach: &str) -> Self {
        let (offends, values) = ("true".into(), "['']".into());
        Self { control, parts, offends, values, reach: reach.into(), spared: None }
    }

    pub(super) fn spec(control: &'static Control) -> Self {
        Self::new(control, "[variables.spec]", "variables.containers")
    }

    pub(super) fn containers(control: &'static Control) -> Self {
        Self::new(control, "variables.containers", "[it]")
    }

    /// The pod's spec, for what is not asked of debug containers.
    pub(super) fn own_spec(control: &'static Control) -> Self {
        Self::new(control, "[variables.spec]", "variables.ownContainers")
    }

    pub(super) fn own_containers(control: &'static Control) -> Self {
        Self::new(control, "variables.ownContainers", "[it]")
    }

    /// The pod's spec, then each container: all that can have a `securityContext`.
    pub(super) fn contexts(control: &'static Control) -> Self {
        Self::new(control, "variables.contexts", "has(it.containers) ? variables.containers : [it]")
    }

    /// As [`Self::contexts`], where a container's own `field` overrides the pod's.
    pub(super) fn overridable(control: &'static Control, field: &str) -> Self {
        let heirs =
            format!("variables.containers.filter(c, !c.?securityContext.?{field}.hasValue())");
        Self::new(control, "variables.contexts", &format!("has(it.containers) ? {heirs} : [it]"))
    }

    pub(super) fn volumes(control: &'static Control) -> Self {
        let mounters = "variables.containers.filter(c, \
            (c.?volumeMounts.orValue([]) + c.?volumeDevices.orValue([])).exists(m, m.name == it.name))";
        Self::new(control, "variables.volumes", mounters)
    }

    /// The keys of the annotations. One that is `prefix` and a name reaches that container alone.
    pub(super) fn annotations(control: &'static Control, prefix: &str) -> Self {
        let reach = format!(
            "variables.containers.filter(c, !it.startsWith('{prefix}') || it == '{prefix}' + c.name)"
        );
        Self::new(control, "variables.annotations", &reach)
    }

    pub(super) fn when(self, offends: impl Into<String>) -> Self {
        Self { offends: offends.into(), ..self }
    }

    pub(super) fn reaching(self, reach: impl Into<String>) -> Self {
        Self { reach: reach.into(), ..self }
    }

    pub(super) fn unless(self, spared: &'static str) -> Self {
        Self { spared: Some(spared), ..self }
    }

    pub(super) fn value(self, value: &str) -> Self {
        Self { values: format!("[{value}]"), ..self }
    }

    /// For a part with many values: each item `v` of `list` that `offends` gives a `value`.
    pub(super) fn each(self, list: &str, offends: &str, value: &str) -> Self {
        let values = format!("{list}.map(v, {offends}, {value})");
        Self { offends: format!("{list}.exists(v, {offends})"), values, ..self }
    }

    /// The list of findings. `dyn` is needed because Kubernetes allows no map of mixed types.
    pub(super) fn findings(&self, in_force: &[String]) -> String {
        let Self { control: Control { name, .. }, parts, offends, values, reach, spared } = self;
        let findings = format!(
            "{parts}.map(it, {offends},\n  \
             {{'control': dyn('{name}'), 'of': dyn(it), 'values': dyn({values}), 'reach': dyn({reach})}})"
        );
        let mut conditions = in_force.to_vec();
        conditions.extend(spared.map(|condition| format!("!({condition})")));
        match conditions.is_empty() {
            true => findings,
            false => format!("({} ?\n  {findings} : [])", conditions.join(" && ")),
        }
    }
}

/// `['a', 'b']`, of names that need no escape.
pub(super) fn list(names: &[&str]) -> String {
    format!("['{}']", names.join("', '"))
}
