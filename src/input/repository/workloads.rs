//! The second reading: the pods that an object makes, as the API server would read them.

use json_patch::jsonptr::PointerBuf;
use serde::Serialize;
use serde_json::Value;

use crate::config::Config;
use crate::exemption;
use crate::input::manifest::schema::{self, Stray, is_placeholder};
use crate::input::manifest::{Error, Object};
use crate::pod::{Pods, Template, Workload, WorkloadKind, descendant, dotted, group_of, select};
use crate::snapshot::Kind;

/// A pod that the API server could read, and the fields that it would drop.
pub struct Readable<'a> {
    pub template: &'a Template<'a>,
    pub workload: Workload<'a>,
    pub strays: Vec<Stray>,
}

/// Something that makes pods, and was not judged. The field names are keys of the JSON formats.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub file: String,
    pub line: usize,
    pub kind: String,
    pub name: String,
    /// Where its pods would run.
    pub namespace: String,
    pub reason: String,
}

impl Skipped {
    pub fn object(object: &Object, default_namespace: &str, reason: &str) -> Self {
        let spec = &object.value["spec"];
        // Flux and Argo CD deploy into another namespace than their own.
        let target = spec["targetNamespace"].as_str().or(spec["destination"]["namespace"].as_str());
        let namespace = target.filter(|name| !name.is_empty()).or(object.namespace());
        Self {
            file: object.file.to_string(),
            line: object.position().line,
            kind: object.kind().to_owned(),
            name: object.name().to_owned(),
            namespace: namespace.unwrap_or(default_namespace).to_owned(),
            reason: reason.to_owned(),
        }
    }

    /// All but its place.
    pub fn sentence(&self) -> String {
        format!("{} {:?} is skipped: {}", self.kind, self.name, self.reason)
    }
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}: {}", self.file, self.line, self.sentence())
    }
}

/// Visits each pod of an object. If it makes pods that cannot be judged, says why.
pub fn each_pod(
    object: &Object,
    config: &Config,
    mut visit: impl FnMut(Readable),
) -> Result<Option<&'static str>, Error> {
    if object.is_unrendered() {
        return Ok(Some(
            "it is no manifest until another tool renders it; pipe in what that prints",
        ));
    }
    let templates = match Pods::of(&object.value, &config.workload_kinds) {
        Pods::Templates(templates) if !templates.is_empty() => templates,
        Pods::Templates(_) => return refuse_mistyped_kind(object).map(|()| None),
        Pods::Unknown(reason) => return refuse_mistyped_kind(object).map(|()| Some(reason)),
    };
    for mut template in templates {
        forget_unread_ports(&mut template);
        visit(read(object, &template).map_err(|error| about(object, error))?);
    }
    Ok(None)
}

fn read<'a>(object: &Object, template: &'a Template) -> Result<Readable<'a>, Error> {
    let strays = match WorkloadKind::of(&object.value) {
        Some(_) => schema::inspect(object)?,
        None => schema::inspect_template(object, template)?,
    };
    let mut error = match template.workload() {
        Ok(Some(workload)) => return Ok(Readable { template, workload, strays }),
        Ok(None) => object.error_at(&template.at, "it has no pod template"),
        Err(mut error) => {
            let value = descendant(&object.value, error.steps());
            if is_placeholder(value) {
                error.cause =
                    format!("a rule reads this field, so {value} must be filled in first");
            }
            object.error_from(&error)
        }
    };
    // What is missing is often just misspelt.
    for stray in strays {
        error.cause += &format!("; {} is unknown: {}", dotted(&stray.path), stray.advice);
    }
    Err(error)
}

/// A container's port decides a verdict only on the host's network.
fn forget_unread_ports(template: &mut Template) {
    let spec = &template.pod()["spec"];
    let lists = ["containers", "initContainers"].into_iter();
    let mut containers = lists.flat_map(|list| spec[list].as_array()).flatten();
    let is_open = |port: &Value| is_placeholder(&port["containerPort"]);
    let has_open = |container: &Value| {
        container["ports"].as_array().is_some_and(|all| all.iter().any(is_open))
    };
    if spec["hostNetwork"] == true || !containers.any(has_open) {
        return;
    }
    let ports = select(template.pod(), "spec.*[].ports[].containerPort").into_iter();
    let open = ports.filter(|(_, port)| is_placeholder(port));
    for pointer in Vec::from_iter(open.map(|(path, _)| PointerBuf::from_tokens(path))) {
        template.pod_mut().and_then(|pod| pointer.delete(pod));
    }
}

/// Other kinds are passed over, and `kind: deployment` must not slip by as one of them.
pub(super) fn refuse_mistyped_kind(object: &Object) -> Result<(), Error> {
    let group = group_of(&object.value);
    if !object.kind().is_ascii() {
        let cause =
            format!("no kind is called {:?}, which is not ASCII; type it again", object.kind());
        return Err(object.error_at(["kind"], cause));
    }
    // A custom resource may be called anything, and its group always has a dot.
    let is_custom = group.contains('.') && group != exemption::GROUP;
    if is_custom || Kind::of(&object.value).is_some() {
        return Ok(());
    }
    let workloads = WorkloadKind::ALL.map(|kind| (kind.group(), kind.name()));
    let others = Kind::ALL.map(|kind| (kind.names().0, kind.names().1));
    let typed = object.kind().trim().to_lowercase();
    let is_near = |kind: &str| {
        kind.len().abs_diff(typed.len()) <= 1
            && strsim::osa_distance(&typed, &kind.to_lowercase()) <= 1
    };
    let Some((group, kind)) = workloads.into_iter().chain(others).find(|(_, kind)| is_near(kind))
    else {
        return Ok(());
    };
    let api_version = if group.is_empty() { "v1".to_owned() } else { format!("{group}/v1") };
    let cause = format!(
        "{} has no kind {:?}; did you mean {kind} of {api_version}?",
        object.api_version(),
        object.kind()
    );
    Err(object.error_at(["kind"], cause))
}

pub(super) fn about(object: &Object, error: Error) -> Error {
    Error { cause: format!("{} {:?}: {}", object.kind(), object.name(), error.cause), ..error }
}
