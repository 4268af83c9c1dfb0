//! What a pod asks of a node, and what a node asks of a pod.

use super::{List, Text, view};
use crate::standard::Labels;

view! {
    pub struct Affinity<'a> {
        "nodeAffinity" => node: NodeAffinity<'a>,
    }

    pub struct NodeAffinity<'a> {
        "requiredDuringSchedulingIgnoredDuringExecution" => required: NodeSelector<'a>,
    }

    pub struct NodeSelector<'a> {
        "nodeSelectorTerms" => terms: List<Term<'a>>,
    }

    pub struct Term<'a> {
        "matchExpressions" => labels: List<Requirement<'a>>,
        "matchFields" => fields: List<Requirement<'a>>,
    }

    pub struct Requirement<'a> {
        "key" => key: Text<'a>,
        "operator" => operator: Text<'a>,
        "values" => values: List<Text<'a>>,
    }

    pub struct Toleration<'a> {
        "key" => key: Text<'a>,
        "operator" => operator: Text<'a>,
        "value" => value: Text<'a>,
        "effect" => effect: Text<'a>,
    }

    /// Nodes are kept, so this owns its text.
    pub struct Taint {
        "key" => key: String,
        "value" => value: String,
        "effect" => effect: String,
    }
}

#[derive(Debug)]
pub struct Node {
    pub labels: Labels,
    pub taints: Vec<Taint>,
}

impl Taint {
    /// Kubernetes' own taints come and go with the node's health.
    pub(super) fn repels_for_good(&self) -> bool {
        self.effect != "PreferNoSchedule" && !self.key.starts_with("node.kubernetes.io/")
    }
}

impl Toleration<'_> {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == &*taint.effect)
            && (self.key.is_empty() || self.key == &*taint.key)
            && (self.operator == "Exists" || self.value == &*taint.value)
    }
}

impl Requirement<'_> {
    pub(super) fn accepts(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.has(value));
        let number = |text: &str| text.parse::<i64>().ok();
        let order = || Some(number(value?)?.cmp(&number(self.values.first()?)?));
        match &*self.operator {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => order().is_some_and(std::cmp::Ordering::is_gt),
            "Lt" => order().is_some_and(std::cmp::Ordering::is_lt),
            // The API server refuses the pod; until then the requirement proves nothing.
            _ => true,
        }
    }
}

impl Term<'_> {
    /// The node that the term names, as the DaemonSet controller writes it.
    pub(super) fn named_node(&self) -> Option<&str> {
        self.fields.iter().find_map(|field| match &field.values[..] {
            [node] if field.key == "metadata.name" && field.operator == "In" => Some(&**node),
            _ => None,
        })
    }
}
