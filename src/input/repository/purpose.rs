//! Which of the files that were found are manifests, and which are parts of a kustomization.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::build::Builder;
use super::kustomize::{Graph, Role};
use super::walk::Candidate;
use super::{Selection, Skipped};
use crate::input::manifest::{Object, Source};
use crate::pod::{Pods, WorkloadKind, select};

pub struct InputFile {
    pub source: Source,
    /// Canonical, or empty for a pipe.
    pub real: PathBuf,
    pub purpose: Purpose,
}

/// What the kustomizations make of a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It is judged as it is.
    Plain,
    /// Likewise, but it lies among a kustomization's files, which does not list it.
    Unlisted,
    /// It is judged as its roots build it.
    Resource,
    Patch,
}

impl Purpose {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Plain | Self::Unlisted)
    }

    /// A patch stays in its folder when its line in the kustomization is commented out.
    pub fn passes_over(self, object: &Object, default_namespace: &str) -> Option<Skipped> {
        let lack = match self {
            Self::Unlisted if lacks_image(object) => "an image",
            Self::Unlisted if lacks_selector(object) => "a selector",
            _ => return None,
        };
        let reason =
            format!("it lacks {lack}, so it seems to be a patch, which no kustomization uses");
        Some(Skipped::object(object, default_namespace, &reason))
    }

    /// Whether an object that is judged is still too much like a patch to be edited.
    pub fn may_be_patch(self, object: &Object) -> bool {
        self == Self::Plain && lacks_selector(object) && lacks_image(object)
    }
}

/// The API server requires one, and a patch seldom repeats it.
fn lacks_selector(object: &Object) -> bool {
    let needs_one = WorkloadKind::of(&object.value).is_some_and(|it| it.group() == "apps");
    needs_one && object.value["spec"]["selector"].is_null()
}

/// Whether some pod of the object has no container, or one with no image.
fn lacks_image(object: &Object) -> bool {
    let is_partial = |pod| {
        let containers = select(pod, "spec.containers[]");
        containers.is_empty() || containers.iter().any(|(_, it)| it["image"].is_null())
    };
    matches!(Pods::of(&object.value, &[]), Pods::Templates(all) if all.iter().any(|it| is_partial(it.pod())))
}

pub(super) fn classify(
    mut candidates: Vec<Candidate>,
    graph: &Graph,
    roots: &[&Path],
    builder: &Builder,
    skipped: &mut Vec<Skipped>,
) -> Vec<InputFile> {
    let reached: HashSet<&Path> = graph.closure(roots.iter().copied()).into_iter().collect();
    let mut resources: Vec<&Path> = roots.iter().flat_map(|it| graph.resources(it)).collect();
    let mut listed = HashSet::new();
    resources.retain(|it| listed.insert(*it));
    let can_build = roots.is_empty() || builder.kustomize().is_some();
    if !can_build {
        // Then they are judged as they are, even those of a base outside the PATHs.
        let is_outside = |file: &&Path| builder.names.paths().all(|it| !file.starts_with(it));
        candidates.extend(resources.into_iter().filter(is_outside).map(|real| Candidate {
            source: Source::file(&builder.names.of(real), real),
            real: real.to_owned(),
            is_named: false,
        }));
    }
    let unreadable: HashSet<&Path> = graph.unreadable().collect();
    let mut files = Vec::new();
    for Candidate { source, real, is_named } in candidates {
        let (user, around) = (|role| graph.user(&real, role), graph.around(&real));
        let patched = user(Role::Patch);
        let purpose = match around {
            _ if patched.is_some() => Purpose::Patch,
            _ if listed.contains(real.as_path()) && can_build => Purpose::Resource,
            _ if user(Role::Resource).is_some() => Purpose::Plain,
            _ if !is_named
                && [Role::Data, Role::Plugin, Role::Replacements]
                    .into_iter()
                    .any(|it| user(it).is_some()) =>
            {
                continue;
            }
            // Its patches cannot be told from its resources, and its error stands for all of them.
            Some(folder)
                if !is_named && unreadable.contains(folder) && reached.contains(folder) =>
            {
                continue;
            }
            Some(_) => Purpose::Unlisted,
            None => Purpose::Plain,
        };
        let lone = patched.filter(|it| !reached.contains(it)).map(|it| graph.name(it));
        let file = InputFile { source, real, purpose };
        skipped.extend(lone.map(|user| lone_patch(&file, user, builder.selection)));
        files.push(file);
    }
    files
}

pub(super) fn lone_patch(file: &InputFile, user: &str, selection: &Selection) -> Skipped {
    Skipped {
        file: file.source.name().to_string(),
        line: 1,
        kind: "Patch".into(),
        name: file.real.file_name().unwrap_or_default().to_string_lossy().into(),
        namespace: selection.namespace.clone(),
        reason: format!("it is judged only as a part of {user}"),
    }
}
