//! One object for each way in which a workload's pods and templates differ. Exemptions are written
//! from these once everything has been read.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use serde_json::{Value, json};

use super::pod_labels::PodLabels;
use crate::commands::survey::merge::Merge;
use crate::commands::survey::subject::{Life, items, text};
use crate::commands::survey::{Need, Subject};
use crate::context::Context;
use crate::exemption::Volumes;
use crate::exemption::spec::{Pin, image};
use crate::pod::{Unreadable, Workload, WorkloadKind};

/// By a hash of all that an exemption can depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Samples(BTreeMap<u64, Sample>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sample {
    pub account: String,
    /// Of all the objects that it stands for.
    pub labels: PodLabels,
    pub is_running: bool,
    kind: WorkloadKind,
    /// Text takes a tenth of the room of a value.
    json: Rc<str>,
}

impl Samples {
    pub fn of(subject: &Subject, context: &Context) -> Self {
        let Workload { kind, pod, .. } = subject.as_created();
        let is_running = subject.is_stored_pod() && subject.life() == Life::Current;
        let findings = context.pod_security(&pod, context.namespace.enforced()).open;
        let mut hash = DefaultHasher::new();
        (subject.is_pod(), is_running, pod.service_account()).hash(&mut hash);
        (&*pod.spec.runtime_class, pod.spec.share_process_namespace).hash(&mut hash);
        (pod.has_user_namespace(), Need::of(&pod, &findings)).hash(&mut hash);
        let volumes = Volumes::of(&pod);
        for (_, container) in pod.containers() {
            let pin = || Pin::of(container, &volumes, |_| false).ok();
            let pin = (!findings.is_empty()).then(pin);
            (image::split(&container.image).0, pin).hash(&mut hash);
        }
        let mut object = json!({});
        for key in ["apiVersion", "kind", "spec", "template"] {
            object[key] = subject.object[key].clone();
        }
        for key in ["name", "uid", "ownerReferences", "labels", "annotations"] {
            object["metadata"][key] = subject.object["metadata"][key].clone();
        }
        if subject.is_pod() && pod.spec.node_name.is_empty() {
            object["spec"]["nodeName"] = Value::Null;
        }
        let sample = Sample {
            account: pod.service_account().to_owned(),
            labels: PodLabels::of(subject),
            is_running,
            kind,
            json: object.to_string().into(),
        };
        Self(BTreeMap::from([(hash.finish(), sample)]))
    }

    /// Each with its object: the templates first, and otherwise in the order of their text.
    pub fn parse(&self) -> serde_json::Result<Vec<(&Sample, Value)>> {
        let mut samples = Vec::from_iter(self.0.values());
        samples.sort_by_key(|sample| (sample.kind == WorkloadKind::Pod, &sample.json));
        samples.into_iter().map(|sample| Ok((sample, sample.json.parse()?))).collect()
    }
}

impl Merge for Samples {
    fn merge(&mut self, other: &Self) {
        for (hash, sample) in &other.0 {
            self.0.entry(*hash).or_insert_with(|| sample.clone()).labels.merge(&sample.labels);
        }
    }
}

impl Sample {
    pub fn subject<'a>(
        &self,
        namespace: &'a str,
        object: &'a Value,
    ) -> Result<Subject<'a>, Unreadable> {
        let workload = Workload::from_value(self.kind, object)?;
        let workload = workload.ok_or_else(|| Unreadable::at("spec", "has no template"))?;
        Ok(Subject { namespace, object, workload })
    }
}

/// The name of each container of a template, with that of each of its variables.
pub fn variables<'a>(template: &Subject<'a>) -> HashSet<(&'a str, &'a str)> {
    let path = template.workload.kind.template_path().iter();
    let spec = &path.fold(template.object, |object, key| &object[*key])["spec"];
    let containers = items(&spec["initContainers"]).chain(items(&spec["containers"]));
    let of = |container: &'a Value| {
        items(&container["env"]).map(|variable| (text(&container["name"]), text(&variable["name"])))
    };
    containers.flat_map(of).collect()
}
