//! All that a verdict depends on besides the workload.

use std::sync::Arc;

use jiff::Timestamp;

use crate::checks::hardened::control_plane;
use crate::checks::{self, Control, Finding, Rules};
use crate::config::Config;
use crate::exemption::{Exemptions, Matcher, Requester, Ruling};
use crate::pod::{ContainerRef, Pod};
use crate::snapshot::Snapshot;
use crate::standard::{Namespace, Release, Standard};

/// One question about the pods of one namespace. To ask "what if", change a field.
#[derive(Clone)]
pub struct Context<'a> {
    /// Gives the configuration and the nodes.
    pub snapshot: &'a Snapshot,
    pub namespace: Arc<Namespace>,
    pub exemptions: Arc<Exemptions>,
    pub release: Release,
    pub now: Timestamp,
    pub requester: Requester<'a>,
    pub occasion: Occasion,
    pub stage: Stage,
    /// The pod's author has chosen its node. `evaluate` works this out.
    pub is_prebound: bool,
}

/// Why a pod is judged.
#[derive(Clone, Debug, PartialEq)]
pub enum Occasion {
    /// It is being created, or its controller will create it.
    Create,
    /// It runs, and gains another image or the debug containers `added`, which are sorted.
    Update { added: Arc<[ContainerRef]> },
    /// It runs, and gains a toleration of the control plane, for which alone it answers.
    Toleration,
    /// It runs, and nothing about it changes.
    Running,
}

/// How far a pod has come on its way through admission.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Its namespace's patches, if there are any, are yet to come.
    Sent,
    /// The mutating webhook is called a second time, so an `fsGroup` in the pod may be its own.
    Resent,
    /// Nothing will change it any more.
    Final,
}

impl<'a> Context<'a> {
    /// For a new pod of the namespace, as the snapshot stands.
    pub fn new(snapshot: &'a Snapshot, namespace: Arc<Namespace>, now: Timestamp) -> Self {
        Self {
            snapshot,
            namespace,
            exemptions: snapshot.exemptions(),
            release: snapshot.release(),
            now,
            requester: Requester::Controller,
            occasion: Occasion::Create,
            stage: Stage::Sent,
            is_prebound: false,
        }
    }

    pub fn config(&self) -> &'a Config {
        self.snapshot.config()
    }

    /// The same question, with no patch applied.
    pub fn as_written(&self) -> Self {
        Self { stage: Stage::Final, ..self.clone() }
    }

    /// The same question, were the namespace patched as a managed one is.
    pub fn with_patches(&self) -> Self {
        let mut context = Self { stage: Stage::Sent, ..self.clone() };
        if !self.namespace.gets_patches {
            context.namespace = self.namespace.with_patches().into();
        }
        context
    }

    /// The same question, were the namespace managed at `standard`, with no floor.
    pub fn enforcing(&self, standard: Standard) -> Self {
        Self { namespace: self.namespace.enforcing(standard).into(), ..self.clone() }
    }

    /// What the configuration exempts the pod from everything by, if anything.
    pub fn static_exemption(&self, pod: &Pod) -> Option<&'static str> {
        let exempt = &self.config().exemptions;
        exempt.reason(&self.namespace.name, self.requester.name(), &pod.spec.runtime_class)
    }

    /// In a managed namespace an update answers only for what reaches the debug containers that it
    /// adds, and never for an earlier one.
    pub fn added(&self) -> Option<&[ContainerRef]> {
        match &self.occasion {
            Occasion::Update { added } if self.namespace.managed => Some(added),
            _ => None,
        }
    }

    pub fn matcher<'p>(&'p self, pod: &'p Pod<'p>) -> Matcher<'p> {
        Matcher::new(pod, &self.namespace, &self.exemptions, self.now, self.requester, self.added())
    }

    /// What a standard forbids of the pod, before exemptions.
    pub fn findings<'p>(&self, pod: &'p Pod<'p>, standard: Standard) -> Vec<Finding<'p>> {
        let rules = Rules::new(standard, self.release, &self.config().hardened);
        let mut findings = checks::find(pod, Rules { is_prebound: self.is_prebound, ..rules });
        if self.occasion == Occasion::Toleration {
            findings.retain(|finding| finding.control == &control_plane::CONTROL);
        }
        findings
    }

    pub fn pod_security<'p>(&'p self, pod: &'p Pod<'p>, standard: Standard) -> Ruling<'p> {
        self.excuse(pod, self.findings(pod, standard))
    }

    /// What the built-in will refuse before plimsoll is asked.
    pub fn floor<'p>(&self, pod: &'p Pod<'p>) -> Vec<Finding<'p>> {
        checks::pod_security(pod, self.namespace.floor.unwrap_or_default(), self.release)
    }

    /// Everything that would have the pod refused for Pod Security, by plimsoll or the built-in.
    pub fn refusals<'p>(&'p self, pod: &'p Pod<'p>) -> Vec<Finding<'p>> {
        let mut refusals = self.pod_security(pod, self.namespace.enforced()).open;
        refusals.append(&mut self.floor(pod));
        refusals
    }

    pub fn excuse<'p>(&'p self, pod: &'p Pod<'p>, findings: Vec<Finding<'p>>) -> Ruling<'p> {
        if findings.is_empty() { Ruling::default() } else { self.matcher(pod).excuse(findings) }
    }

    /// Whether an exemption for this pod has any entry for the control.
    pub fn has_exemption_for(&self, pod: &Pod, control: &Control) -> bool {
        self.matcher(pod).has_entry_for(control)
    }

    /// Whether an exemption has an entry for the control and for some container of this pod.
    pub fn waives(&self, pod: &Pod, control: &Control) -> bool {
        self.matcher(pod).waivers(control).next().is_some()
    }
}
