//! Which operating system a pod will run on, as far as its spec proves.

use std::fmt;

use super::affinity::Term;
use super::os::{OS_LABEL, OS_LABELS, Os};
use super::{FieldPath, Pod, Scope};

/// Only Windows nodes have this label.
const BUILD_LABEL: &str = "node.kubernetes.io/windows-build";
const REQUIRED_AFFINITY: &str =
    "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution";

/// What the cluster knows about the places that a pod names.
pub trait Topology: Sync {
    fn node_os(&self, node: &str) -> Option<Os>;
    fn runtime_class_os(&self, class: &str) -> Option<Os>;
    /// Whether any node is known to run the system.
    fn has_node_with(&self, os: Os) -> bool;
    /// A Windows node that the pod could be scheduled to.
    fn windows_node_for(&self, pod: &Pod) -> Option<String>;
}

/// The systems that a constraint leaves possible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Systems(u8);

impl Systems {
    const NONE: Self = Self(0);
    const LINUX: Self = Self(1);
    const WINDOWS: Self = Self(2);
    /// A node with another label, or with none. It keeps `NotIn: [windows]` from proving Linux.
    const OTHER: Self = Self(4);
    const ANY: Self = Self(7);

    fn only(os: Option<Os>) -> Self {
        match os {
            Some(Os::Linux) => Self::LINUX,
            Some(Os::Windows) => Self::WINDOWS,
            None => Self::ANY,
        }
    }

    fn named(name: &str) -> Self {
        Os::parse(name).map_or(Self::OTHER, |os| Self::only(Some(os)))
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn of_term(term: &Term, topology: &dyn Topology) -> Self {
        let node = Self::only(term.named_node().and_then(|node| topology.node_os(node)));
        let on_os = term.labels.iter().filter(|it| OS_LABELS.contains(&&*it.key));
        let needs_build = term.labels.iter().any(|it| it.key == BUILD_LABEL && !it.accepts(None));
        on_os.fold(
            node.and(Self::only(needs_build.then_some(Os::Windows))),
            |possible, requirement| {
                let values = requirement.values.iter().map(|value| Some(&**value));
                let accepted = [Some("linux"), Some("windows"), Some(""), None]
                    .into_iter()
                    .chain(values.take(16))
                    .filter(|value| requirement.accepts(*value))
                    .map(|value| Self::named(value.unwrap_or_default()));
                possible.and(accepted.fold(Self::NONE, Self::or))
            },
        )
    }
}

impl fmt::Display for Systems {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let can = |systems| self.and(systems) != Self::NONE;
        out.write_str(match (*self, can(Self::LINUX), can(Self::WINDOWS)) {
            (Self::LINUX, ..) => "says linux",
            (Self::WINDOWS, ..) => "says windows",
            (_, true, true) => "says linux or windows",
            (_, true, false) => "rules out windows",
            (_, false, true) => "rules out linux",
            (_, false, false) => "says neither linux nor windows",
        })
    }
}

/// One field's say in where the pod runs.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub path: FieldPath<'static>,
    systems: Systems,
}

impl Evidence {
    /// `says linux`, `rules out windows`, and so on.
    pub fn claim(&self) -> impl fmt::Display {
        self.systems
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Platform {
    /// `spec.os`, which the kubelet checks but the scheduler ignores.
    pub declared: Option<Os>,
    /// The system that scheduling constraints confine the pod to.
    pub placed: Option<Os>,
    /// The first field that contradicts an earlier one or itself, and that other one.
    pub conflict: Option<(Evidence, Evidence)>,
    /// The pod names its node, so a selector could only strand it.
    pub bound: bool,
    schedulable: Systems,
}

impl Platform {
    pub fn of(pod: &Pod, topology: &dyn Topology) -> Self {
        let spec = &pod.spec;
        let selected = |key| spec.node_selector.as_ref()?.text(key);
        let selector = |key| Evidence {
            path: Scope::Spec.field("nodeSelector.$").key(key),
            systems: selected(key).map_or(Systems::ANY, Systems::named),
        };
        let field = |name, systems| Evidence { path: Scope::Spec.field(name), systems };
        let looked_up = |name: &str, os: &dyn Fn(&str) -> Option<Os>| {
            Systems::only(Some(name).filter(|name| !name.is_empty()).and_then(os))
        };
        let terms = pod.node_terms().iter().map(|term| Systems::of_term(term, topology));
        let declared = pod.declared_os();
        let evidence = [
            selector(OS_LABELS[0]),
            selector(OS_LABELS[1]),
            Evidence {
                systems: Systems::only(selected(BUILD_LABEL).map(|_| Os::Windows)),
                ..selector(BUILD_LABEL)
            },
            field(REQUIRED_AFFINITY, terms.reduce(Systems::or).unwrap_or(Systems::ANY)),
            field(
                "runtimeClassName",
                looked_up(&spec.runtime_class, &|class| topology.runtime_class_os(class)),
            ),
            field("nodeName", looked_up(&spec.node_name, &|node| topology.node_os(node))),
            field("os.name", Systems::only(declared)),
            Evidence {
                path: Scope::Metadata.field("labels.$").key(OS_LABEL),
                systems: pod.label(OS_LABEL).map_or(Systems::ANY, Systems::named),
            },
        ];
        let [placing @ .., _declaration, _label] = &evidence;
        let schedulable = placing.iter().map(|it| it.systems).fold(Systems::ANY, Systems::and);
        let is_only = |os: &Os| schedulable == Systems::only(Some(*os));
        Self {
            declared,
            placed: [Os::Linux, Os::Windows].into_iter().find(is_only),
            conflict: first_conflict(&evidence),
            bound: pod.named_nodes().next().is_some(),
            schedulable,
        }
    }

    /// The system that the pod runs on, if it runs at all.
    pub fn os(&self) -> Option<Os> {
        self.declared.or(self.placed).filter(|_| self.conflict.is_none())
    }

    /// Whether anything but a hint says Windows, even against other fields.
    pub fn is_windows(&self) -> bool {
        [self.declared, self.placed].contains(&Some(Os::Windows))
    }

    pub fn can_be_scheduled_on(&self, os: Os) -> bool {
        self.schedulable.and(Systems::only(Some(os))) != Systems::NONE
    }

    /// Whether the affinity lists Windows beside other systems.
    pub fn asks_for_windows_too(&self, pod: &Pod) -> bool {
        let mut requirements = pod.node_terms().iter().flat_map(|term| term.labels.iter());
        self.can_be_scheduled_on(Os::Windows)
            && requirements.any(|it| {
                OS_LABELS.contains(&&*it.key) && it.operator == "In" && it.values.has("windows")
            })
    }

    /// Whether anything, however weak, suggests that the pod is meant for Windows.
    pub fn hints_at_windows(&self, pod: &Pod) -> bool {
        let telling = |text: &str| {
            let text = text.to_ascii_lowercase();
            ["windows", "nanoserver", "servercore", "ltsc20"].iter().any(|it| text.contains(it))
        };
        let mut requirements = pod.node_terms().iter().flat_map(|term| term.labels.iter());
        !self.can_be_scheduled_on(Os::Linux)
            || pod.security_contexts().any(|(_, security)| security.windows.is_some())
            || pod.label(OS_LABEL).is_some_and(|os| os != "linux")
            || telling(&pod.spec.runtime_class)
            || pod.containers().any(|(_, container)| telling(&container.image))
            || pod.node_selector().any(|(key, value)| telling(key) || telling(value))
            || pod.spec.tolerations.iter().any(|it| telling(&it.key) || telling(&it.value))
            || requirements.any(|it| {
                matches!(&*it.operator, "In" | "Exists")
                    && (telling(&it.key) || it.values.iter().any(|value| telling(value)))
            })
    }
}

fn first_conflict(evidence: &[Evidence]) -> Option<(Evidence, Evidence)> {
    evidence.iter().enumerate().find_map(|(position, later)| {
        let mut earlier = evidence[..=position].iter().filter(|it| it.systems != Systems::ANY);
        let excludes = |it: &&Evidence| it.systems.and(later.systems) == Systems::NONE;
        earlier.find(excludes).map(|earlier| (*later, *earlier))
    })
}
