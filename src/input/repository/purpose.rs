//! Which of the files that were found are manifests, and which are parts of a root.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::build::Builder;
use super::kustomize::references::Role;
use super::layout::kustomizations_in;
use super::root::{Ingredients, Usage};
use super::walk::{Candidate, whole_file};
use super::workloads::Skipped;
use crate::input::manifest::{Object, Source};
use crate::pod::{Pods, WorkloadKind, select};

pub struct InputFile {
    pub source: Source,
    /// Canonical, or empty for a pipe.
    pub real: PathBuf,
    pub purpose: Purpose,
}

/// What the roots make of a file.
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
    let needs_one = WorkloadKind::of(&object.value).is_some_and(|kind| kind.group() == "apps");
    needs_one && object.value["spec"]["selector"].is_null()
}

/// Whether some pod of the object has no container, or one with no image.
fn lacks_image(object: &Object) -> bool {
    let is_partial = |pod| {
        let containers = select(pod, "spec.containers[]");
        containers.is_empty()
            || containers.iter().any(|(_, container)| container["image"].is_null())
    };
    matches!(Pods::of(&object.value, &[]), Pods::Templates(all) if all.iter().any(|template| is_partial(template.pod())))
}

/// What the kustomizations that are known, and the roots, do with files.
pub(super) struct Purposes<'a> {
    builder: &'a Builder<'a>,
    /// For each file and role, the first kustomization that uses it so.
    users: HashMap<(PathBuf, Role), PathBuf>,
    /// For each folder with a kustomization, its file if that cannot be read.
    folders: HashMap<PathBuf, Option<PathBuf>>,
    built: HashSet<&'a PathBuf>,
    /// The other ingredients of the roots.
    reached: HashSet<&'a PathBuf>,
}

impl<'a> Purposes<'a> {
    pub fn new(builder: &'a Builder, roots: impl IntoIterator<Item = &'a Ingredients>) -> Self {
        // A file that is named alone may be the patch of a kustomization above it.
        let repository = &builder.repository;
        let above: HashSet<_> =
            repository.named().flat_map(|path| repository.folders_above(path)).collect();
        let above = above.into_iter().filter(|folder| !kustomizations_in(folder).is_empty());
        builder.graph.closure(above.map(|folder| builder.graph.get(folder)).collect());

        let (mut users, mut folders) = (HashMap::new(), HashMap::new());
        for own in builder.graph.known() {
            for used in &own.uses {
                users.entry(used.clone()).or_insert_with(|| own.file.clone());
            }
            folders.insert(own.folder.clone(), own.own.is_none().then(|| own.file.clone()));
        }
        let (mut built, mut reached) = (HashSet::new(), HashSet::new());
        for root in roots {
            built.extend(root.resources.iter().filter(|_| root.usage == Usage::Built));
            reached.extend(&root.others);
        }
        Self { builder, users, folders, built, reached }
    }

    pub fn user(&self, file: &Path, role: Role) -> Option<&PathBuf> {
        self.users.get(&(file.to_owned(), role))
    }

    /// Nothing, if the file is no manifest.
    pub fn of(&self, file: &Candidate) -> Option<Purpose> {
        let is_used_as = |role| self.user(&file.real, role).is_some();
        let around = file.real.ancestors().skip(1).find_map(|folder| self.folders.get(folder));
        // Its patches cannot be told from its resources, and its error stands for all of them.
        let is_lost = around.into_iter().flatten().any(|broken| self.reached.contains(broken));
        let is_data = [Role::Data, Role::Plugin, Role::Replacements].into_iter().any(is_used_as);
        match around {
            _ if is_used_as(Role::Patch) => Some(Purpose::Patch),
            _ if self.built.contains(&file.real) => Some(Purpose::Resource),
            _ if is_used_as(Role::Resource) => Some(Purpose::Plain),
            _ if file.met_at.is_some() && (is_lost || is_data) => None,
            Some(_) => Some(Purpose::Unlisted),
            None => Some(Purpose::Plain),
        }
    }

    /// The kustomizations that cannot be read, so that what they use is unknown.
    pub fn unreadable(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.values().flatten().filter(|file| file.exists())
    }

    /// For a patch whose kustomization is in no root.
    pub fn lone_patch(&self, file: &InputFile) -> Option<Skipped> {
        let user =
            self.user(&file.real, Role::Patch).filter(|user| !self.reached.contains(user))?;
        let reason =
            format!("it is judged only as a part of {}", self.builder.repository.name(user));
        let namespace = &self.builder.selection.namespace;
        Some(Skipped { reason, ..whole_file("Patch", file.source.name(), namespace) })
    }
}
