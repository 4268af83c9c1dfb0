//! A namespace's policy, divided between plimsoll and the built-in.

use super::labels::Labelled;
use super::{Family, LabelError, Labels, Mode, Policy, Standard};

/// `"false"`, on a namespace or a pod, turns patches off.
pub const PATCH_LABEL: &str = "plimsoll.dev/patch";
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Debug)]
pub struct Namespace {
    pub name: String,
    pub labels: Labels,
    /// What labels and defaults say, whoever acts on it.
    pub policy: Policy,
    /// What plimsoll acts on: `policy` without the modes that are left to the built-in.
    pub applied: Policy,
    /// What the built-in enforces first, with no exemption of ours: the upstream label.
    pub floor: Option<Standard>,
    /// It has opted in, so plimsoll enforces its level and denies OS errors.
    pub managed: bool,
    pub gets_patches: bool,
    /// The webhooks' selectors leave it out, so its pods are never sent to plimsoll.
    pub is_excluded: bool,
    /// The configuration exempts its pods from everything.
    pub is_exempt: bool,
    pub errors: Vec<LabelError>,
}

impl Namespace {
    /// `manage_all` stands in for a built-in that is switched off, so it leaves nothing to it.
    pub fn new<'a>(
        name: &'a str,
        labels: impl Iterator<Item = (&'a str, &'a str)>,
        defaults: Policy,
        manage_all: bool,
    ) -> Self {
        let labels = labels.filter(|(key, _)| *key != NAME_LABEL);
        let labels: Labels = labels.chain([(NAME_LABEL, name)]).collect();
        let Labelled { policy, sources, errors } = Labelled::parse(&labels, defaults);
        let managed = manage_all || sources[Mode::Enforce as usize] == Some(Family::Plimsoll);
        let mut applied = policy;
        for mode in Mode::ALL {
            if !managed && sources[mode as usize] == Some(Family::Upstream) {
                applied[mode] = Standard::default();
            }
        }
        Self {
            name: name.to_owned(),
            floor: Family::Upstream.enforces(&labels).filter(|_| !manage_all),
            gets_patches: managed && wants_patches(&labels),
            labels,
            policy,
            applied,
            managed,
            is_excluded: false,
            is_exempt: false,
            errors,
        }
    }

    /// The standard that pods are held to, by plimsoll or by the built-in.
    pub fn enforced(&self) -> Standard {
        self.policy[Mode::Enforce]
    }

    pub fn has_label(&self, key: &str) -> bool {
        Family::BOTH.iter().any(|family| family.label(&self.labels, key).is_some())
    }

    /// Whether a label of plimsoll's asks what `enforce` would do at the mode's level, and it does
    /// not do that already.
    pub fn is_on_trial(&self, mode: Mode) -> bool {
        mode != Mode::Enforce
            && Family::Plimsoll.label(&self.labels, mode.name()).is_some()
            && !(self.managed && self.applied[mode] == self.enforced())
    }

    /// This namespace where plimsoll is never asked about it, so that only the upstream labels count.
    pub fn left_to_built_in(&self) -> Self {
        let upstream = self.labels.pairs().filter(|it| it.0.starts_with(Family::Upstream.prefix()));
        Self::new(&self.name, upstream, Policy::default(), false)
    }

    /// This namespace with the patches that it would get if it were managed.
    pub fn with_patches(&self) -> Self {
        Self { gets_patches: wants_patches(&self.labels), ..self.clone() }
    }

    /// This namespace as it would be if it were managed at `standard`, with no floor.
    pub fn enforcing(&self, standard: Standard) -> Self {
        let mut namespace = Self { floor: None, managed: true, ..self.with_patches() };
        namespace.policy[Mode::Enforce] = standard;
        namespace.applied = namespace.policy;
        namespace
    }
}

fn wants_patches(labels: &Labels) -> bool {
    labels.get(PATCH_LABEL) != Some("false")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(labels: &[(&str, &str)], manage_all: bool) -> [String; 3] {
        let namespace = Namespace::new("n", labels.iter().copied(), Policy::default(), manage_all);
        namespace.applied.0.map(|standard| standard.to_string())
    }

    #[test]
    fn an_upstream_level_is_left_to_the_built_in_unless_the_namespace_is_managed() {
        let upstream = [("pod-security.kubernetes.io/enforce", "baseline")];
        assert_eq!(applied(&upstream, false), ["privileged:latest"; 3]);
        assert_eq!(
            applied(&upstream, true),
            ["baseline:latest", "privileged:latest", "baseline:latest"]
        );
    }

    #[test]
    fn each_key_falls_back_to_the_upstream_label_alone() {
        let labels = [
            ("plimsoll.dev/enforce", "restricted"),
            ("pod-security.kubernetes.io/enforce", "privileged"),
            ("pod-security.kubernetes.io/enforce-version", "v1.25"),
            ("pod-security.kubernetes.io/audit", "baseline"),
        ];
        assert_eq!(
            applied(&labels, false),
            ["restricted:v1.25", "baseline:latest", "restricted:v1.25"]
        );
    }

    #[test]
    fn only_plimsolls_own_label_can_say_hardened() {
        let own = [("plimsoll.dev/enforce", "hardened")];
        assert_eq!(
            applied(&own, false),
            ["hardened:latest", "privileged:latest", "hardened:latest"]
        );
        let upstream = [("pod-security.kubernetes.io/enforce", "hardened")];
        let namespace = Namespace::new("n", upstream.into_iter(), Policy::default(), true);
        assert_eq!(namespace.enforced().to_string(), "restricted:latest");
        assert!(namespace.errors[0].message.ends_with("one of privileged, baseline, restricted"));
    }

    #[test]
    fn an_invalid_level_closes_enforce_and_silences_the_rest() {
        let labels = [("plimsoll.dev/enforce", "Baseline"), ("plimsoll.dev/audit", "")];
        assert_eq!(
            applied(&labels, false),
            ["restricted:latest", "privileged:latest", "privileged:latest"]
        );
    }
}
