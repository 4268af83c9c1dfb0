//! What the controllers of custom resources do to a template, as far as a verdict depends on it.

use json_patch::jsonptr::PointerBuf;
use serde_json::{Value, json};

use super::one_pod::{Addition, Template};
use super::steps::{descendant, select};
use crate::pod::WorkloadKind;
use crate::pod::custom::{AGONES, KNATIVE, KRUISE, names};

/// The start of the range from which Agones picks a host port.
const FIRST_AGONES_PORT: i64 = 7000;

pub fn template<'a>(object: &Value, at: Vec<String>, written: &Value) -> Template<'a> {
    let names = names(object);
    let kind = match names {
        (KRUISE, "DaemonSet" | "BroadcastJob") => WorkloadKind::DaemonSet,
        (KRUISE, "StatefulSet" | "CloneSet") => WorkloadKind::StatefulSet,
        _ => WorkloadKind::Deployment,
    };
    let mut template = Template::standing_in(kind, object, at, written);
    match names {
        (KRUISE, "StatefulSet" | "CloneSet") => {
            let claims = object["spec"]["volumeClaimTemplates"].clone();
            template.object.to_mut()["spec"]["volumeClaimTemplates"] = claims;
        }
        (KNATIVE, _) => name_containers(&mut template),
        (AGONES, _) => open_game_ports(&mut template, object),
        ("kubeflow.org", "PyTorchJob") => wait_for_master(&mut template, object),
        _ => {}
    }
    template
}

fn name_containers(template: &mut Template) {
    for (list, stem) in [("containers", "user-container"), ("initContainers", "init-container")] {
        let containers = template.pod_mut().and_then(|pod| pod["spec"].get_mut(list));
        let Some(Value::Array(containers)) = containers else {
            continue;
        };
        let is_alone = containers.len() == 1;
        let is_nameless = |container: &&mut Value| {
            container.is_object() && container["name"].as_str().is_none_or(str::is_empty)
        };
        for (index, container) in containers.iter_mut().filter(is_nameless).enumerate() {
            let name = if is_alone { stem.to_owned() } else { format!("{stem}-{index}") };
            container["name"] = name.into();
        }
    }
}

/// A GameServer's `ports`, which stand beside its template, become host ports.
fn open_game_ports(template: &mut Template, object: &Value) {
    let help = "Agones opens this port on the node. Set `portPolicy: None`, or get an exemption.";
    let server = &template.at[..template.at.len().saturating_sub(1)];
    let usual_owner = descendant(object, server).get("container");
    for (cause, port) in select(object, &format!("{}.ports[]", server.join("."))) {
        if port["portPolicy"] != "None" {
            let owner = port.get("container").or(usual_owner);
            let lists = ["spec.containers[]", "spec.initContainers[]"].into_iter();
            let mut containers = lists.flat_map(|list| select(template.pod(), list));
            let named = containers.find(|(_, container)| container.get("name") == owner);
            let mut path = named.map_or(steps(&["spec", "containers", "0"]), |(path, _)| path);
            path.push("ports".into());
            let host = port["hostPort"].as_i64().filter(|port| *port != 0);
            let port = json!({"hostPort": host.unwrap_or(FIRST_AGONES_PORT)});
            append(template, port, Addition { path, cause, help });
        }
    }
}

/// Where there is a master, each worker gets an init container with no security context.
fn wait_for_master(template: &mut Template, object: &Value) {
    let help = "Give this container a securityContext in the training operator's own template \
                for it, or get an exemption.";
    let is_worker = template.at.iter().any(|key| key == "Worker");
    if is_worker && !object["spec"]["pytorchReplicaSpecs"]["Master"].is_null() {
        let path = steps(&["spec", "initContainers"]);
        let addition = Addition { path, cause: template.at.clone(), help };
        append(template, json!({"name": "init-pytorch"}), addition);
    }
}

/// The pod, with no security context, that submits a RayJob which has no template for it.
pub fn ray_submitter<'a>(object: &Value) -> Option<Template<'a>> {
    let spec = &object["spec"];
    let is_submitted = spec["submissionMode"].as_str().is_none_or(|mode| mode == "K8sJobMode");
    let is_spelt_out = !spec["submitterPodTemplate"]["spec"]["containers"].is_null();
    if names(object) != ("ray.io", "RayJob") || !is_submitted || is_spelt_out {
        return None;
    }
    let head = &spec["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"][0];
    let pod =
        json!({"spec": {"containers": [{"name": "ray-job-submitter", "image": head["image"]}]}});
    let cause = steps(&["spec", "submitterPodTemplate"]);
    let mut submitter = template(object, cause.clone(), &pod);
    let help = "Write a `submitterPodTemplate` whose pod passes.";
    submitter.additions.push(Addition { path: Vec::new(), cause, help });
    Some(submitter)
}

/// Appends to the list at the addition's path, so that the items that were written keep their indexes.
fn append(template: &mut Template, item: Value, mut addition: Addition) -> Option<()> {
    let (key, parent) = addition.path.split_last()?;
    let parent = PointerBuf::from_tokens(parent).resolve_mut(template.pod_mut()?).ok()?;
    let list = parent.as_object_mut()?.entry(key).or_insert(Value::Null);
    if list.is_null() {
        *list = json!([]);
    }
    let items = list.as_array_mut()?;
    addition.path.push(items.len().to_string());
    items.push(item);
    template.additions.push(addition);
    Some(())
}

fn steps(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| (*key).to_owned()).collect()
}
