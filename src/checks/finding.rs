//! A finding is data. The denial, the patch, the caret and the exemption are all views of it.

use std::borrow::Cow;

use super::cel::Cel;
use super::{Control, Rules};
use crate::pod::{ContainerRef, FieldPath, Pod, Scope, SecurityContext};
use crate::standard::Level;

/// For each check. Four bytes of a pod can make a finding, which takes forty times that.
const MOST_FINDINGS: usize = 32_768;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

/// Which containers a finding gives something to.
#[derive(Clone, Copy, Debug)]
pub enum Reach<'a> {
    /// Its path's own container; a volume's mounters; or, for a pod-level field, all.
    Scope,
    /// The containers whose security context does not override the pod's.
    UnlessOverridden(fn(&SecurityContext) -> bool),
    /// The container that an annotation names.
    Container(&'a str),
}

#[derive(Clone, Debug)]
pub struct Finding<'a> {
    pub control: &'static Control,
    pub severity: Severity,
    pub path: FieldPath<'a>,
    /// The offending value, as an exemption's `values` would name it.
    pub value: Option<Cow<'a, str>>,
    /// The field is missing, rather than set to something forbidden.
    pub is_unset: bool,
    /// It stands for all that its check found past [`MOST_FINDINGS`], so nothing can excuse it.
    pub is_overflow: bool,
    pub reach: Reach<'a>,
    /// It reaches no debug container, whatever `reach` says.
    pub spares_debuggers: bool,
    pub(super) words: Words,
}

#[derive(Clone, Debug)]
pub(super) enum Words {
    /// The built-in's, made only when they are shown.
    Of(&'static Check),
    Own(Box<str>),
}

impl<'a> Finding<'a> {
    /// A finding of one of plimsoll's own controls.
    pub(super) fn warning(control: &'static Control, path: FieldPath<'a>, message: String) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(control, path, Words::Own(message.into()))
        }
    }

    pub(super) fn error(control: &'static Control, path: FieldPath<'a>, words: Words) -> Self {
        Self {
            control,
            severity: Severity::Error,
            path,
            value: None,
            is_unset: false,
            is_overflow: false,
            reach: Reach::Scope,
            spares_debuggers: false,
            words,
        }
    }

    pub(super) fn fatal(self) -> Self {
        Self { severity: Severity::Error, ..self }
    }

    pub(super) fn value(&mut self, value: impl Into<Cow<'a, str>>) -> &mut Self {
        self.value = Some(value.into());
        self
    }

    pub(super) fn unset(&mut self) -> &mut Self {
        self.is_unset = true;
        self
    }

    pub(super) fn sparing_debuggers(&mut self) -> &mut Self {
        self.spares_debuggers = true;
        self
    }

    pub(super) fn unless_overridden(
        &mut self,
        overrides: fn(&SecurityContext) -> bool,
    ) -> &mut Self {
        self.reach = Reach::UnlessOverridden(overrides);
        self
    }

    /// The container whose own field this is.
    pub fn container(&self) -> Option<ContainerRef> {
        match self.path.scope {
            Scope::Container(at) => Some(at),
            _ => None,
        }
    }

    /// What is wrong, without the path.
    pub fn message(&self, pod: &Pod) -> String {
        match &self.words {
            Words::Of(check) => check.sentence(pod, std::slice::from_ref(self)),
            Words::Own(message) => message.to_string(),
        }
    }

    pub(super) fn check(&self) -> Option<&'static Check> {
        match self.words {
            Words::Of(check) => Some(check),
            Words::Own(_) => None,
        }
    }
}

/// One check of a level.
#[derive(Debug)]
pub struct Check {
    pub(super) level: Level,
    /// The first minor policy version that has it.
    pub(super) since: i64,
    /// The baseline check that it replaces at the restricted level.
    pub(super) overrides: Option<&'static Check>,
    pub(super) find: for<'a> fn(&'a Pod<'a>, Rules, &mut Findings<'_, 'a>),
    /// The same as `find`, for the admission policy.
    pub(super) cel: fn() -> Vec<Cel>,
    pub(super) reason: fn(&Offenders) -> &'static str,
    pub(super) detail: fn(&Offenders) -> String,
}

/// Some findings of one check, in the order that it found them.
pub struct Offenders<'a> {
    pub(super) pod: &'a Pod<'a>,
    pub(super) findings: Vec<&'a Finding<'a>>,
}

impl Check {
    pub(super) fn replaces(&self, other: &Self) -> bool {
        self.overrides.is_some_and(|overridden| std::ptr::eq(overridden, other))
    }

    pub(super) fn sentence(&self, pod: &Pod, findings: &[Finding]) -> String {
        let offenders = Offenders { pod, findings: findings.iter().collect() };
        format!("{} ({})", (self.reason)(&offenders), (self.detail)(&offenders))
    }
}

/// Where a running check reports.
pub struct Findings<'f, 'a> {
    pub(super) check: &'static Check,
    pub(super) list: &'f mut Vec<Finding<'a>>,
}

impl<'a> Findings<'_, 'a> {
    pub(super) fn add(
        &mut self,
        control: &'static Control,
        path: FieldPath<'a>,
    ) -> &mut Finding<'a> {
        let earliest =
            self.list.len().checked_sub(MOST_FINDINGS).and_then(|at| self.list[at].check());
        let is_overflow = earliest.is_some_and(|check| std::ptr::eq(check, self.check));
        self.list.pop_if(|_| is_overflow);
        self.list.push_mut(Finding {
            is_overflow,
            ..Finding::error(control, path, Words::Of(self.check))
        })
    }
}
