//! The phrases that the built-in's messages are made of. It escapes nothing inside its quotes.

use super::finding::{Finding, Offenders};
use crate::pod::Scope;

impl<'a> Offenders<'a> {
    pub fn only(&self, keep: impl Fn(&Finding) -> bool) -> Self {
        let findings = self.findings.iter().copied().filter(|finding| keep(finding));
        Self { pod: self.pod, findings: findings.collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = &'a str> {
        self.findings.iter().filter_map(|finding| finding.value.as_deref())
    }

    /// Sorted as strings, without repeats.
    pub fn value_set(&self) -> Vec<&'a str> {
        set(self.values().collect())
    }

    pub fn container_names(&self) -> Vec<&'a str> {
        let mut containers: Vec<_> = self.findings.iter().filter_map(|it| it.container()).collect();
        containers.dedup();
        containers.into_iter().map(|at| &*self.pod.container(at).name).collect()
    }

    /// `container "a"`, or `containers "a", "b"`.
    pub fn containers(&self) -> String {
        named("container", &self.container_names())
    }

    pub fn volume_names(&self) -> Vec<&'a str> {
        let name = |finding: &&Finding| match finding.path.scope {
            Scope::Volume(index) => Some(&*self.pod.spec.volumes[index].name),
            _ => None,
        };
        self.findings.iter().filter_map(name).collect()
    }

    /// `pod`, `container "a"`, or both, for those that offend.
    pub fn setters(&self) -> Vec<String> {
        let pod = self.findings.iter().any(|it| it.path.scope == Scope::Spec);
        let containers = self.findings.iter().any(|it| it.container().is_some());
        let parts = [pod.then(|| "pod".to_owned()), containers.then(|| self.containers())];
        parts.into_iter().flatten().collect()
    }

    pub fn who(&self) -> String {
        self.setters().join(" and ")
    }

    /// `key="value"` for each offending annotation, sorted.
    pub fn annotations(&self) -> Vec<String> {
        let annotations = self.findings.iter().filter(|it| it.path.scope == Scope::Metadata);
        let pair = |finding: &&Finding| {
            let key = finding.path.map_key();
            let value = self.pod.annotation(key).unwrap_or_default();
            format!("{key}={}", crate::standard::GoQuoted(value))
        };
        set(annotations.map(pair).collect())
    }
}

pub fn set<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

/// `"a", "b"`
pub fn quoted(items: &[&str]) -> String {
    format!("\"{}\"", items.join("\", \""))
}

/// `host "a"`, or `hosts "a", "b"`.
pub fn named(noun: &str, items: &[&str]) -> String {
    format!("{noun}{} {}", plural(items.len()), quoted(items))
}

pub fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

pub fn uses(count: usize) -> &'static str {
    if count == 1 { "uses" } else { "use" }
}
