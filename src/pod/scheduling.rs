//! Which nodes a pod can be scheduled to.

use super::{List, Map, Pod, Text, view};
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
    fn repels_for_good(&self) -> bool {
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

impl<'a> Pod<'a> {
    pub fn node_selector(&self) -> impl Iterator<Item = (&str, &str)> {
        self.spec.node_selector.iter().flat_map(Map::pairs)
    }

    /// Whether it selects by a label, such as a host name or a pool, that only Windows nodes may have.
    pub fn picks_nodes(&self) -> bool {
        let requirements = self.node_terms().iter().flat_map(|term| term.labels.iter());
        let wanted =
            requirements.filter(|it| matches!(&*it.operator, "In" | "Exists")).map(|it| &*it.key);
        let mut keys = self.node_selector().map(|(key, _)| key).chain(wanted);
        keys.any(|key| {
            !key.starts_with("topology.") && !key.ends_with("/arch") && !key.ends_with("/os")
        })
    }

    /// The terms of the required node affinity, of which a node must meet one.
    pub(super) fn node_terms(&self) -> &[Term<'a>] {
        &self.spec.affinity.node.required.terms
    }

    /// The nodes that the pod names outright.
    pub fn named_nodes(&self) -> impl Iterator<Item = &str> {
        let bound = Some(&*self.spec.node_name).filter(|name| !name.is_empty());
        bound.into_iter().chain(self.node_terms().iter().filter_map(Term::named_node))
    }

    /// The first of the nodes that the pod can be scheduled to. For a pod with thousands of
    /// constraints, fewer nodes are tried.
    pub fn first_fit<'n>(
        &self,
        nodes: impl Iterator<Item = (&'n String, &'n Node)>,
    ) -> Option<&'n String> {
        const MOST_COMPARISONS: usize = 500_000;
        let terms = self.node_terms().iter();
        let requirements = terms.flat_map(|term| term.labels.iter().chain(term.fields.iter()));
        let constraints = requirements.map(|it| 1 + it.values.len()).sum::<usize>()
            + self.node_terms().len()
            + self.node_selector().count()
            + self.spec.tolerations.len();
        let mut nodes = nodes.take(1 + MOST_COMPARISONS / (1 + constraints));
        nodes.find(|(name, node)| self.fits(name, node)).map(|(name, _)| name)
    }

    /// Whether selector, affinity and tolerations let the pod onto a healthy node.
    fn fits(&self, name: &str, node: &Node) -> bool {
        let meets = |term: &Term| {
            term.labels.iter().all(|it| it.accepts(node.labels.get(&it.key)))
                && term.fields.iter().all(|it| it.accepts(Some(name)))
        };
        let tolerated = |taint| self.spec.tolerations.iter().any(|it| it.tolerates(taint));
        self.node_selector().all(|(key, value)| node.labels.get(key) == Some(value))
            && (self.node_terms().is_empty() || self.node_terms().iter().any(meets))
            && (self.spec.node_name.is_empty() || self.spec.node_name == name)
            && node.taints.iter().filter(|it| it.repels_for_good()).all(tolerated)
    }
}
