//! How plimsoll is installed in a cluster, if it is: what it is called for, and how it is configured.

use serde::Deserialize;
use serde_json::Value;

use crate::exemption::spec::{Expression, Operator, Selector};
use crate::standard::{Level, Namespace};

const OPT_IN: &str = "plimsoll.dev/enforce";

#[derive(Clone, Default)]
pub struct Installation {
    /// Of each webhook through which plimsoll judges pods.
    selectors: Vec<Selector>,
    /// Where the ConfigMap may be: namespace and name.
    pub homes: Vec<(String, String)>,
}

impl Installation {
    pub const KIND: &str = "ValidatingWebhookConfiguration";

    /// As the server is told of it. It has no right to list webhook configurations.
    pub fn excluding(namespaces: Vec<String>) -> Self {
        let key = "kubernetes.io/metadata.name".to_owned();
        let match_expressions =
            vec![Expression { key, operator: Operator::NotIn, values: namespaces }];
        Self {
            selectors: vec![Selector { match_expressions, ..Selector::default() }],
            homes: Vec::new(),
        }
    }

    /// Takes any object.
    pub fn note(&mut self, object: &Value) {
        if object["kind"] != Self::KIND {
            return;
        }
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        for webhook in items(&object["webhooks"]).filter(|it| judges_pods(it)) {
            let selector = Selector::deserialize(&webhook["namespaceSelector"]).unwrap_or_default();
            if self.homes.is_empty() {
                let homes = homes(webhook, &selector).into_iter();
                self.homes.extend(homes.map(|namespace| (namespace, name.to_owned())));
            }
            self.selectors.push(selector);
        }
    }

    pub fn is_present(&self) -> bool {
        !self.selectors.is_empty()
    }

    /// Whether plimsoll is never asked about the namespace's pods, even if it opts in.
    pub(super) fn excludes(&self, namespace: &Namespace) -> bool {
        let label = |key: &str| namespace.labels.get(key);
        let opted_in = |key: &str| label(key).or((key == OPT_IN).then(|| Level::Restricted.name()));
        let selects = |it: &Selector| it.matches(label) || it.matches(opted_in);
        self.is_present() && !self.selectors.iter().any(selects)
    }
}

fn judges_pods(webhook: &Value) -> bool {
    let mut resources = items(&webhook["rules"]).flat_map(|rule| items(&rule["resources"]));
    webhook["name"].as_str().is_some_and(|name| name.ends_with(".plimsoll.dev"))
        && resources.any(|it| it == "pods")
}

/// A server that is reached by URL names no namespace, but always excludes its own.
fn homes(webhook: &Value, selector: &Selector) -> Vec<String> {
    match webhook["clientConfig"]["service"]["namespace"].as_str() {
        Some(namespace) => vec![namespace.to_owned()],
        None => {
            let mut expressions = selector.match_expressions.iter();
            let excluded = expressions.find(|it| it.operator == Operator::NotIn);
            excluded.map(|it| it.values.clone()).unwrap_or_default()
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
