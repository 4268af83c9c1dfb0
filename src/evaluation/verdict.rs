//! What becomes of one pod: each finding with what excused it, and who would refuse it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use super::patched::PatchedPod;
use crate::checks::{self, Finding, Severity};
use crate::context::{Context, Occasion};
use crate::exemption::{Exemption, Grant, Hint, Matcher, Ruling};
use crate::patch::Patch;
use crate::pod::{Pod, Workload};
use crate::standard::{Mode, Standard};

pub struct Verdict<'a> {
    /// With the patch applied.
    pub pod: &'a Pod<'a>,
    pub patch: &'a Patch,
    /// Set for the pod that a DaemonSet makes for this Windows node.
    pub windows_node: Option<&'a str>,
    /// What the configuration exempts it from everything by: `namespace`, `user` or `runtimeClass`.
    pub exempt: Option<&'static str>,
    /// Pod Security, at the standard that the namespace enforces.
    pub enforce: Ruling<'a>,
    /// plimsoll's own controls. Only a managed namespace has errors among them.
    pub advisories: Ruling<'a>,
    pub context: &'a Context<'a>,
    workload: &'a Workload<'a>,
}

/// A refusal for Pod Security.
pub struct Violation<'a> {
    pub standard: Standard,
    /// As the built-in would put it.
    pub words: String,
    /// Why the namespace's exemptions do not help.
    pub hints: Vec<Hint>,
    /// What the built-in refuses, where plimsoll would admit the pod.
    by_built_in: Vec<Finding<'a>>,
}

impl<'a> Verdict<'a> {
    pub(super) fn new(patched: &'a PatchedPod<'a>, context: &'a Context<'a>) -> Self {
        let PatchedPod { workload, patch, windows_node } = patched;
        let pod = &workload.pod;
        let exempt = context.static_exemption(pod);
        let (enforce, advisories) = match exempt {
            Some(_) => Default::default(),
            None => (
                context.pod_security(pod, context.namespace.enforced()),
                advisories(workload, context),
            ),
        };
        let windows_node = windows_node.as_deref();
        Self { pod, patch, windows_node, exempt, enforce, advisories, context, workload }
    }

    /// Everything for which the built-in or plimsoll refuses it.
    pub fn refusals(&self) -> Vec<Finding<'a>> {
        self.enforce.open.iter().chain(self.errors()).cloned().chain(self.built_in()).collect()
    }

    pub fn is_allowed(&self) -> bool {
        self.refusals().is_empty()
    }

    /// Every grant that would excuse one of the findings that count, and not only the first.
    pub fn grants(&self, counts: impl Fn(&Finding) -> bool) -> BTreeSet<Grant<'a>> {
        let findings = self.findings(None).map(|(finding, _)| finding);
        let findings: Vec<_> = findings.filter(|finding| counts(finding)).cloned().collect();
        self.context.matcher(self.pod).grants_for(&findings)
    }

    /// What the upstream label refuses before plimsoll is asked. No exemption reaches that far.
    pub fn built_in(&self) -> Vec<Finding<'a>> {
        if self.exempt.is_some() { Vec::new() } else { self.context.floor(self.pod) }
    }

    /// What the kubelet would refuse, so that nothing can excuse it.
    pub fn errors(&self) -> impl Iterator<Item = &Finding<'a>> {
        self.advisories.open.iter().filter(|finding| finding.severity == Severity::Error)
    }

    /// Pod Security under a mode. It finds nothing where that mode is left to the built-in.
    pub fn under(&self, mode: Mode) -> Cow<'_, Ruling<'a>> {
        let Context { namespace, exemptions, now, requester, .. } = self.context;
        let standard = namespace.applied[mode];
        if standard.is_privileged() || self.exempt.is_some() {
            Cow::default()
        } else if namespace.is_on_trial(mode) {
            Cow::Owned(self.on_trial(standard))
        } else if mode == Mode::Audit && self.context.added().is_some() {
            // The audit log tells of the whole pod, as the built-in's does.
            let whole = Matcher::new(self.pod, namespace, exemptions, *now, *requester, None);
            Cow::Owned(whole.excuse(self.context.findings(self.pod, standard)))
        } else if standard == namespace.enforced() {
            Cow::Borrowed(&self.enforce)
        } else {
            Cow::Owned(self.context.pod_security(self.pod, standard))
        }
    }

    /// The findings that would be left if the standard were enforced, and the pod patched for it.
    fn on_trial(&self, standard: Standard) -> Ruling<'a> {
        let mut ruling = self.context.pod_security(self.pod, standard);
        if ruling.open.is_empty() && ruling.excused.is_empty() {
            return ruling;
        }
        let enforcing = self.context.enforcing(standard).with_patches();
        let pods = PatchedPod::all(self.workload.clone(), &enforcing);
        let rulings = pods.iter().map(|it| enforcing.pod_security(&it.workload.pod, standard));
        let mut left = HashSet::new();
        for then in rulings {
            let excused = then.excused.iter().map(|(finding, _)| finding);
            left.extend(then.open.iter().chain(excused).map(|it| (it.control.name, it.path)));
        }
        let is_left = |finding: &Finding| left.contains(&(finding.control.name, finding.path));
        ruling.open.retain(is_left);
        ruling.excused.retain(|(finding, _)| is_left(finding));
        ruling
    }

    /// The refusal that is the webhook's to make.
    pub fn own_violation(&self) -> Option<Violation<'a>> {
        let is_ours = !self.context.namespace.applied[Mode::Enforce].is_privileged();
        is_ours.then(|| self.of_enforce())?
    }

    /// The refusal by plimsoll's rules, or else by the upstream label.
    pub fn violation(&self) -> Option<Violation<'a>> {
        self.of_enforce().or_else(|| self.of_floor())
    }

    fn of_enforce(&self) -> Option<Violation<'a>> {
        let words = self.enforce.violation(self.pod)?;
        Some(Violation {
            words,
            standard: self.context.namespace.enforced(),
            hints: self.context.matcher(self.pod).near_misses(&self.enforce),
            by_built_in: Vec::new(),
        })
    }

    fn of_floor(&self) -> Option<Violation<'a>> {
        let Context { namespace, release, .. } = self.context;
        let by_built_in = Some(self.built_in()).filter(|findings| !findings.is_empty())?;
        let cure = |it: &Exemption| {
            let shadow = it.shadow_in(namespace, *release)?;
            let sentence = format!("exemption \"{}\" is shadowed: {shadow}", it.name);
            Some(Hint { sentence, ..Hint::default() })
        };
        Some(Violation {
            standard: namespace.floor?,
            words: checks::violation(self.pod, &by_built_in),
            hints: self.enforce.exemptions().into_iter().filter_map(cure).collect(),
            by_built_in,
        })
    }

    /// What is open, then what is excused, given its [`Self::violation`].
    pub fn findings<'v>(
        &'v self,
        violation: Option<&'v Violation<'a>>,
    ) -> impl Iterator<Item = (&'v Finding<'a>, Option<&'a Exemption>)> {
        let by_built_in = violation.map_or(&[][..], |it| &it.by_built_in);
        let open = self.enforce.open.iter().chain(by_built_in).chain(&self.advisories.open);
        let in_effect = self.enforce.excused.iter().filter(|_| by_built_in.is_empty());
        let excused = in_effect.chain(&self.advisories.excused);
        open.map(|finding| (finding, None)).chain(excused.map(|(finding, by)| (finding, Some(*by))))
    }
}

fn advisories<'a>(workload: &'a Workload<'a>, context: &'a Context) -> Ruling<'a> {
    let mut findings = match context.occasion {
        Occasion::Running | Occasion::Toleration => Vec::new(),
        _ => checks::advisories(workload, context.snapshot),
    };
    // A running pod's fields are fixed, so only a new debug container answers for its own.
    if let Occasion::Update { added } = &context.occasion {
        findings.retain(|it| it.container().is_some_and(|at| added.binary_search(&at).is_ok()));
    }
    let mut ruling = context.excuse(&workload.pod, findings);
    if !context.namespace.managed {
        ruling.open.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
    }
    ruling
}
