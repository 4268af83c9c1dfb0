//! How much an exemption grants: beside another, and at its worst.

use jiff::Timestamp;

use super::spec::{Allow, Match, Selector, image, value};
use super::{Entry, Exemption};
use crate::checks::{Danger, Risk, Values};

impl Exemption {
    /// That of its most dangerous grant.
    pub fn risk(&self) -> &'static Risk {
        Risk::worst(self.entries().map(Entry::risk))
    }

    pub fn danger(&self) -> Danger {
        self.risk().danger
    }

    /// Whether it grants all that `other` does, for as long. Where that is hard to tell, it does not.
    pub fn covers(&self, other: &Self) -> bool {
        let end = |it: &Self| it.spec.expires.unwrap_or(Timestamp::MAX);
        let has_value = |theirs: Entry, value: Option<&str>| {
            self.entries().any(|own| own.reaches_as_far_as(theirs) && own.has_value(value))
        };
        let has_entry = |theirs: Entry| {
            self.spec.allow.contains(theirs.allow)
                || theirs.values().all(|it| has_value(theirs, it))
        };
        end(self) >= end(other)
            && self.spec.scope.covers(&other.spec.scope)
            && holds_all(&self.spec.pins, &other.spec.pins, PartialEq::eq)
            && other.entries().all(has_entry)
    }
}

impl<'a> Entry<'a> {
    /// Each of its values, or else one `None`, which stands for all.
    pub fn values(self) -> impl Iterator<Item = Option<&'a str>> {
        let values = self.allow.values.iter().flatten().map(|it| Some(it.as_str()));
        values.chain(self.allow.values.is_none().then_some(None))
    }

    /// That of its most dangerous value.
    pub fn risk(self) -> &'static Risk {
        Risk::worst(self.values().map(|value| self.control.risk(value, self.allow.read_only)))
    }

    /// Takes a value as another entry would list it.
    pub fn has_value(self, value: Option<&str>) -> bool {
        let covers = |own: Option<&str>| {
            own.is_none_or(|own| value.is_some_and(|it| self.value_covers(own, it)))
        };
        self.values().any(covers)
    }

    /// Whether `own`, one of its values, allows all that `other` would.
    pub fn value_covers(self, own: &str, other: &str) -> bool {
        own == other
            || match self.control.values {
                Values::Ports => {
                    value::ports(own).zip(value::ports(other)).is_some_and(|(own, other)| {
                        own.contains(other.start()) && own.contains(other.end())
                    })
                }
                Values::HostPaths => self.allow.read_only && value::extends_to(own, other),
                _ => false,
            }
    }

    /// In all but its values.
    fn reaches_as_far_as(self, other: Entry) -> bool {
        let (own, theirs) = (self.allow, other.allow);
        let debugs = |it: &Allow| it.ephemeral || it.ephemeral_only;
        let has_image =
            |own: &String, it: &String| own == it || (!it.contains('*') && image::matches(own, it));
        self.control == other.control
            && own.read_only <= theirs.read_only
            && own.ephemeral_only <= theirs.ephemeral_only
            && debugs(own) >= debugs(theirs)
            && holds_all(&own.containers, &theirs.containers, PartialEq::eq)
            && holds_all(&own.images, &theirs.images, has_image)
    }
}

impl Match {
    fn covers(&self, other: &Self) -> bool {
        // Here a list that is left out holds nobody, as the other list may name some.
        let names = |own: &Option<Vec<String>>, theirs: &Option<Vec<String>>| {
            theirs.iter().flatten().all(|name| own.iter().flatten().any(|it| it == name))
        };
        let is_personal = |it: &Self| it.users.is_some() || it.groups.is_some();
        let has_requesters = !is_personal(self)
            || (is_personal(other)
                && names(&self.users, &other.users)
                && names(&self.groups, &other.groups));
        has_requesters
            && holds_all(&self.namespaces, &other.namespaces, PartialEq::eq)
            && holds_all(&self.service_accounts, &other.service_accounts, PartialEq::eq)
            && holds_all(&self.runtime_classes, &other.runtime_classes, PartialEq::eq)
            && self.user_namespace <= other.user_namespace
            && asks_no_more(&self.namespace_selector, &other.namespace_selector)
            && asks_no_more(&self.pod_selector, &other.pod_selector)
    }
}

/// A list that is left out holds everything.
fn holds_all<T>(
    own: &Option<Vec<T>>,
    other: &Option<Vec<T>>,
    holds: impl Fn(&T, &T) -> bool,
) -> bool {
    match (own, other) {
        (None, _) => true,
        (Some(_), None) => false,
        (Some(own), Some(other)) => other.iter().all(|item| own.iter().any(|it| holds(it, item))),
    }
}

fn asks_no_more(own: &Option<Selector>, other: &Option<Selector>) -> bool {
    use super::spec::Operator::{In, NotIn};
    let none = Selector::default();
    let (own, other) = (own.as_ref().unwrap_or(&none), other.as_ref().unwrap_or(&none));
    let within = |some: &[String], all: &[String]| some.iter().all(|it| all.contains(it));
    own.match_labels.iter().all(|(key, value)| other.match_labels.get(key) == Some(value))
        && own.match_expressions.iter().all(|own| {
            let mut alike = other
                .match_expressions
                .iter()
                .filter(|it| (&it.key, it.operator) == (&own.key, own.operator));
            alike.any(|it| match own.operator {
                In => within(&it.values, &own.values),
                NotIn => within(&own.values, &it.values),
                _ => true,
            })
        })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn exemption(patch: &Value) -> Exemption {
        let mut spec = json!({
            "reason": "r", "owner": "o", "match": {"namespaces": ["a"]}, "allow": [{"control": "privileged"}],
        });
        json_patch::merge(&mut spec, patch);
        Exemption::from_value(&json!({"metadata": {"name": "e"}, "spec": spec})).unwrap()
    }

    #[test]
    fn every_field_can_widen_an_exemption() {
        let scope = |it| json!({"match": it});
        let entry = |control: &str, mut it: Value| {
            it["control"] = json!(control);
            json!({"allow": [it]})
        };
        let term = |operator, values| {
            let term = json!({"key": "k", "operator": operator, "values": values});
            scope(json!({"podSelector": {"matchExpressions": [term]}}))
        };
        let (paths, any) = (|it| entry("hostPathVolumes", it), |it| entry("privileged", it));
        let pins = |images: &[&str]| json!({"pins": Value::from_iter(images.iter().map(|it| json!({"image": it})))});
        for (narrow, wide) in [
            (
                json!({"expires": "2030-01-01T00:00:00Z"}),
                json!({"expires": "2031-01-01T00:00:00Z"}),
            ),
            (json!({"expires": "2030-01-01T00:00:00Z"}), json!({})),
            (json!({}), scope(json!({"namespaces": ["b", "a"]}))),
            (scope(json!({"serviceAccounts": ["s"]})), json!({})),
            (scope(json!({"podSelector": {"matchLabels": {"k": "v"}}})), json!({})),
            (scope(json!({"namespaceSelector": {"matchLabels": {"k": "v"}}})), json!({})),
            (term("In", json!(["a"])), term("In", json!(["a", "b"]))),
            (term("NotIn", json!(["a", "b"])), term("NotIn", json!(["a"]))),
            (scope(json!({"runtimeClasses": ["kata"]})), json!({})),
            (scope(json!({"runtimeClasses": ["a"]})), scope(json!({"runtimeClasses": ["a", "b"]}))),
            (scope(json!({"userNamespace": true})), json!({})),
            (scope(json!({"users": ["u"]})), json!({})),
            (scope(json!({"users": ["u"]})), scope(json!({"users": ["u"], "groups": ["g"]}))),
            (json!({}), json!({"allow": [{"control": "runAsUser"}, {"control": "privileged"}]})),
            (entry("hostPorts", json!({"values": ["80"]})), entry("hostPorts", json!({}))),
            (
                entry("hostPorts", json!({"values": ["81-82"]})),
                entry("hostPorts", json!({"values": ["80-90"]})),
            ),
            (paths(json!({"values": ["/a"], "readOnly": true})), paths(json!({"values": ["/a"]}))),
            (
                paths(json!({"values": ["/a/b"], "readOnly": true})),
                paths(json!({"values": ["/a"], "readOnly": true})),
            ),
            (any(json!({"containers": ["c"]})), json!({})),
            (any(json!({"images": ["reg.test/a:v1"]})), any(json!({"images": ["reg.test/*"]}))),
            (json!({}), any(json!({"ephemeral": true}))),
            (any(json!({"ephemeralOnly": true})), any(json!({"ephemeral": true}))),
            (pins(&["a"]), pins(&["a", "b"])),
            (pins(&["a"]), json!({})),
        ] {
            let covers = |a, b| exemption(a).covers(&exemption(b));
            assert!(covers(&wide, &narrow) && !covers(&narrow, &wide), "{narrow} {wide}");
        }
    }

    #[test]
    fn order_and_paperwork_grant_nothing() {
        let one = exemption(&json!({"allow": [{"control": "hostPorts", "values": ["1", "2"]}]}));
        let port = |it| json!({"control": "hostPorts", "values": [it]});
        let two =
            exemption(&json!({"reason": "other", "link": "l", "allow": [port("2"), port("1")]}));
        assert!(one.covers(&two) && two.covers(&one));
    }
}
