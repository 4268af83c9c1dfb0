//! Which nodes a pod can be scheduled to.

use super::affinity::Term;
use super::{Map, Node, Pod};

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
