//! Holds an object against the API's types, as the API server does before any webhook sees it.

mod probe;
mod stray;

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet};
use k8s_openapi::api::batch::v1::{CronJob, Job};
use k8s_openapi::api::core::v1::{
    Namespace, Node, Pod, PodSpec, PodTemplate, PodTemplateSpec, ReplicationController,
};
use k8s_openapi::api::node::v1::RuntimeClass;

use super::{Error, Object};
use crate::pod::{Template, descendant, dotted};
pub use probe::is_placeholder;
use probe::probe;
pub use stray::Stray;

/// Refuses a value of the wrong type, and lists stray fields. Kinds that plimsoll does not read pass.
pub fn inspect(object: &Object) -> Result<Vec<Stray>, Error> {
    let probe = match object.kind() {
        "Pod" => probe::<Pod>,
        "PodTemplate" => probe::<PodTemplate>,
        "ReplicationController" => probe::<ReplicationController>,
        "ReplicaSet" => probe::<ReplicaSet>,
        "Deployment" => probe::<Deployment>,
        "StatefulSet" => probe::<StatefulSet>,
        "DaemonSet" => probe::<DaemonSet>,
        "Job" => probe::<Job>,
        "CronJob" => probe::<CronJob>,
        "Namespace" => probe::<Namespace>,
        "Node" => probe::<Node>,
        "RuntimeClass" => probe::<RuntimeClass>,
        _ => return Ok(Vec::new()),
    };
    probe(&object.value).map_err(|(path, cause)| wrong_type(object, &path, cause))
}

/// As [`inspect`], for a pod's template or bare spec within a custom resource.
pub fn inspect_template(object: &Object, template: &Template) -> Result<Vec<Stray>, Error> {
    let probe = if template.is_bare { probe::<PodSpec> } else { probe::<PodTemplateSpec> };
    let whole = |path: Vec<String>| [template.at.clone(), path].concat();
    let strays = probe(descendant(&object.value, &template.at))
        .map_err(|(path, cause)| wrong_type(object, &whole(path), cause))?;
    Ok(strays.into_iter().map(|stray| Stray { path: whole(stray.path), ..stray }).collect())
}

fn wrong_type(object: &Object, path: &[String], cause: impl std::fmt::Display) -> Error {
    object.error_at(path, format!("{}: {cause}", dotted(path)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::manifest::single_in;

    fn inspect_container(fields: &str) -> Result<Vec<Stray>, String> {
        let text = format!("apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - {{{fields}}}\n");
        let pod = single_in("f", text.as_bytes()).unwrap().unwrap();
        inspect(&pod).map_err(|error| error.to_string())
    }

    #[test]
    fn what_the_api_server_accepts_passes() {
        for fields in [
            "resources: {limits: {cpu: 0.5, memory: 1Gi, pods: 2, other: null}}",
            "livenessProbe: {httpGet: {port: 80}}, readinessProbe: {httpGet: {port: web}}",
            "name: null, args: [null], securityContext: null, ports: [{}]",
            "aFieldFromTheFuture: {x: 1}",
        ] {
            assert_eq!(inspect_container(fields), Ok(vec![]), "{fields}");
        }
    }

    #[test]
    fn a_wrong_type_is_named_with_its_place() {
        for (fields, expected) in [
            (
                "tty: 'true'",
                r#"f:5:6: spec.containers[0].tty: expected true or false, found the text "true""#,
            ),
            (
                "args: [a, no]",
                "f:5:16: spec.containers[0].args[1]: expected text, found false; quote it",
            ),
            ("ports: {a: 1}", "f:5:6: spec.containers[0].ports: expected a list, found a mapping"),
            (
                "securityContext: []",
                "f:5:6: spec.containers[0].securityContext: expected a mapping, found a list",
            ),
        ] {
            assert_eq!(inspect_container(fields), Err(expected.to_owned()));
        }
    }

    #[test]
    fn a_stray_security_field_gets_advice() {
        for (fields, advice) in [
            ("securitycontext: {}", "did you mean `securityContext`?"),
            ("security_context: {}", "did you mean `securityContext`?"),
            ("securityContext: {runAsNonroot: true}", "did you mean `runAsNonRoot`?"),
            ("securityContext: {priviledged: true}", "did you mean `privileged`?"),
            ("securityContext: {capabilities: {remove: [ALL]}}", "the fields here are add, drop"),
            ("securityContext: {fsGroup: 1}", "`fsGroup` belongs in the pod's securityContext"),
            ("privileged: true", "`privileged` belongs in a container's securityContext"),
            ("hostnetwork: true", "`hostNetwork` belongs in the pod's spec"),
        ] {
            assert_eq!(inspect_container(fields).unwrap()[0].advice, advice, "{fields}");
        }
    }
}
