//! What came of building a kustomization, a chart, or what Flux or Argo CD deploys.

use std::path::PathBuf;
use std::sync::Arc;

use super::deploy::kinds;
use super::workloads::{Skipped, about};
use crate::input::manifest::{Error, Object};
use crate::snapshot::Snapshot;

#[derive(Clone)]
pub struct Root {
    /// Its `kustomization.yaml` or `Chart.yaml`, or its deployer's file and name.
    pub file: Arc<str>,
    /// Those that bear on a verdict.
    pub objects: Vec<Object>,
    /// The canonical file of each object's resource, if that could be told and is no template.
    pub sources: Vec<Option<PathBuf>>,
    pub errors: Vec<Error>,
    pub skipped: Vec<Skipped>,
    pub ingredients: Ingredients,
    /// Where another root gives a Namespace or an exemption of the same name otherwise.
    pub(super) snapshot: Option<Arc<Snapshot>>,
    /// The deployers that it gives, and what they may refer to.
    pub(super) gitops: Vec<Object>,
    pub(super) subject: Subject,
    /// Equal for two builds that must give the same.
    pub(super) key: u128,
}

#[derive(Clone)]
pub enum Subject {
    /// A kustomization or a chart that nothing uses, as it is named when it is skipped.
    Bare(Skipped),
    /// A deployer, and the namespace of objects that name none.
    Deployer(Box<Object>, String),
}

/// Canonical paths.
#[derive(Clone, Default)]
pub struct Ingredients {
    pub resources: Vec<PathBuf>,
    /// Kustomizations, patches, values, and the folders of charts.
    pub others: Vec<PathBuf>,
    /// It gives its resources as they are written.
    pub is_passive: bool,
    pub usage: Usage,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Usage {
    #[default]
    Built,
    /// It could not be built here, so its resources are judged as they are written.
    AsWritten,
    /// It is skipped, and may deploy its resources with patches.
    Possible,
}

/// Why a build ended early.
pub enum Failure {
    Skipped(String),
    /// The root as a whole is at fault.
    Unbuildable(String),
    Broken(Error),
    /// Several roots may share the source, and so the error.
    Unfetched(Error),
}

impl Root {
    pub(super) fn new(subject: Subject, key: u128) -> Self {
        let file = match &subject {
            Subject::Bare(skipped) => skipped.file.clone(),
            Subject::Deployer(deployer, _) => {
                let namespace =
                    deployer.namespace().map(|name| format!("{name}/")).unwrap_or_default();
                format!("{} ({} {namespace}{})", deployer.file, deployer.kind(), deployer.name())
            }
        };
        Self {
            file: file.into(),
            objects: Vec::new(),
            sources: Vec::new(),
            errors: Vec::new(),
            skipped: Vec::new(),
            ingredients: Ingredients::default(),
            snapshot: None,
            gitops: Vec::new(),
            subject,
            key,
        }
    }

    pub fn own_snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_deref()
    }

    /// The Flux or Argo CD object that it was built for.
    pub fn deployer(&self) -> Option<&Object> {
        match &self.subject {
            Subject::Bare(_) => None,
            Subject::Deployer(deployer, _) => Some(deployer),
        }
    }

    /// Takes the objects of a later build of the same root.
    pub fn refresh(&mut self, later: Self) {
        (self.objects, self.sources) = (later.objects, later.sources);
    }

    pub(super) fn add(&mut self, object: Object, source: Option<PathBuf>) {
        if kinds::is_deployer(&object) || kinds::is_referent(&object) {
            self.gitops.push(object);
        } else {
            self.objects.push(object);
            self.sources.push(source);
        }
    }

    pub(super) fn skip(&mut self, reason: String) {
        self.skipped.push(match &self.subject {
            Subject::Bare(skipped) => Skipped { reason, ..skipped.clone() },
            Subject::Deployer(deployer, namespace) => Skipped::object(deployer, namespace, &reason),
        });
    }

    /// An error about the root as a whole.
    pub(super) fn error(&self, cause: String) -> Error {
        match self.deployer() {
            Some(deployer) => about(deployer, deployer.error(cause)),
            None => Error::of_file(&self.file, cause),
        }
    }

    pub(super) fn fail(&mut self, failure: Failure) {
        match failure {
            Failure::Skipped(reason) => self.skip(reason),
            Failure::Unbuildable(cause) => self.errors.push(self.error(cause)),
            Failure::Broken(error) => self.errors.push(error),
            Failure::Unfetched(error) => {
                self.errors.push(error);
                self.skip("a source of it could not be fetched".into());
            }
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Unbuildable(format!("it cannot be copied to a temporary folder: {error}"))
    }
}

impl From<&str> for Failure {
    fn from(reason: &str) -> Self {
        Self::Skipped(reason.into())
    }
}
