//! Which findings `fix` would remove.

use std::collections::HashSet;

use crate::checks::Finding;
use crate::evaluation::Evaluation;
use crate::input::manifest::{Object, Origin};
use crate::patch::{Declined, PatchKind};
use crate::pod::Template;

pub struct Fixable {
    /// The control and the path of each finding that the patches leave.
    remaining: HashSet<(&'static str, String)>,
    declined: Vec<Declined>,
}

impl Fixable {
    pub fn of(patched: &Evaluation) -> Self {
        let mut remaining = HashSet::new();
        let mut declined = Vec::new();
        for verdict in patched.verdicts() {
            let violation = verdict.violation();
            let open = verdict.findings(violation.as_ref()).filter(|(_, by)| by.is_none());
            // A patch cannot take a field out of the template, but `fix` does.
            let removals = verdict
                .patch
                .changes
                .iter()
                .filter(|change| change.kind == PatchKind::RemoveForeignField);
            let removed: HashSet<String> = removals.map(|change| change.path.to_string()).collect();
            let open = open.map(|(finding, _)| identity(finding));
            remaining.extend(open.filter(|(_, path)| !removed.contains(path)));
            let is_new =
                |patch: &&Declined| verdict.windows_node.is_none() || !declined.contains(*patch);
            let new: Vec<_> = verdict.patch.declined.iter().filter(is_new).cloned().collect();
            declined.extend(new);
        }
        Self { remaining, declined }
    }

    /// `fix` never edits a Kustomize patch, a chart's template, or what SOPS has signed.
    pub fn has(&self, object: &Object, template: &Template, finding: &Finding) -> bool {
        let is_in_resource = |origin: &Origin| {
            let path = template.locate(finding.path);
            !origin.is_rendered
                && origin.path_in_base(&object.value, &path).is_some()
                && origin.overwriter(&object.value, &path).is_none()
        };
        !self.remaining.contains(&identity(finding))
            && template.addition_with(finding.path).is_none()
            && object.value["sops"].is_null()
            && object.origin.as_deref().is_none_or(is_in_resource)
    }

    /// Why no patch removes it.
    pub fn declined_for(&self, finding: &Finding) -> impl Iterator<Item = String> {
        let related = |patch: &&Declined| {
            patch.path.is_within(finding.path) || finding.path.is_within(patch.path)
        };
        self.declined.iter().filter(related).map(|declined| declined.reason.clone())
    }
}

fn identity(finding: &Finding) -> (&'static str, String) {
    (finding.control.name, finding.path.to_string())
}
