//! Manifests as the offline commands take them.
//!
//! They are read twice, first for the Namespaces and exemptions, which may come after the
//! workloads that they govern, and then for the workloads. So none has to be kept in memory.

use std::path::PathBuf;

use super::context::located;
use super::output;
use crate::cluster::{Kind, Snapshot};
use crate::exemption;
use crate::manifest::schema::{self, Stray};
use crate::manifest::{Error, Object, Source};
use crate::pod::{Unreadable, Workload, WorkloadKind};

#[derive(clap::Args)]
pub struct ManifestArgs {
    /// YAML or JSON files, directories of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: String,
}

pub struct Inputs {
    pub sources: Vec<Source>,
    /// What the first reading could not use. The second meets the same broken documents, and
    /// should pass over them.
    pub errors: Vec<Error>,
}

impl Inputs {
    /// The first reading, which fills `snapshot`.
    pub fn load(paths: &[PathBuf], snapshot: &Snapshot) -> Self {
        let (mut sources, mut errors) = (Vec::new(), Vec::new());
        for found in Source::find(paths) {
            match found {
                Ok(mut source) => {
                    source.read(|read| {
                        errors.extend(read.and_then(|it| absorb(&it, snapshot)).err())
                    });
                    sources.push(source);
                }
                Err(error) => errors.push(error),
            }
        }
        Self { sources, errors }
    }
}

fn absorb(object: &Object, snapshot: &Snapshot) -> Result<(), Error> {
    let Some(kind) = Kind::of(&object.value) else {
        return refuse_mistyped_kind(object);
    };
    schema::inspect(object).map_err(|error| about(object, error))?;
    snapshot.absorb(&object.value).map_err(|error| about(object, located(object, &error)))?;
    let namespace = (kind == Kind::Namespace).then(|| snapshot.namespace(object.name())).flatten();
    match namespace.as_ref().and_then(|namespace| namespace.errors.first()) {
        Some(error) => {
            Err(about(object, located(object, &Unreadable::at(&error.field, &error.message))))
        }
        None => Ok(()),
    }
}

/// Other kinds are passed over, and `kind: deployment` must not slip by as one of them.
fn refuse_mistyped_kind(object: &Object) -> Result<(), Error> {
    let group = object.api_version().split_once('/').map_or("", |(group, _)| group);
    if !object.kind().is_ascii() {
        let cause =
            format!("no kind is called {:?}, which is not ASCII; type it again", object.kind());
        return Err(object.error_at(["kind"], cause));
    }
    // A custom resource may be called anything, and its group always has a dot.
    let is_custom = group.contains('.') && group != exemption::GROUP;
    if is_custom || WorkloadKind::of(&object.value).is_some() {
        return Ok(());
    }
    let workloads = WorkloadKind::ALL.map(|it| (it.group(), it.name()));
    let others = Kind::ALL.map(|it| (it.names().0, it.names().1));
    let typed = object.kind().to_lowercase();
    let mut known = workloads.into_iter().chain(others);
    let Some((group, kind)) =
        known.find(|(_, kind)| strsim::osa_distance(typed.trim(), &kind.to_lowercase()) <= 1)
    else {
        return Ok(());
    };
    let api_version = if group.is_empty() { "v1".to_owned() } else { format!("{group}/v1") };
    let cause = format!(
        "{} has no kind {:?}; did you mean {kind} of {api_version}?",
        object.api_version(),
        object.kind()
    );
    Err(object.error_at(["kind"], cause))
}

/// A workload that the API server could read, and the fields that it would drop.
pub struct Readable<'a> {
    pub workload: Workload<'a>,
    pub strays: Vec<Stray>,
}

/// Reads an object of the second reading. Gives nothing for one that makes no pods.
pub fn workload(object: &Object) -> Result<Option<Readable<'_>>, Error> {
    let Some(kind) = WorkloadKind::of(&object.value) else {
        return Ok(None);
    };
    let strays = schema::inspect(object).map_err(|error| about(object, error))?;
    let mut error = match Workload::from_value(kind, &object.value) {
        Ok(Some(workload)) => return Ok(Some(Readable { workload, strays })),
        Ok(None) => object.error_at(kind.template_path(), "it has no pod template"),
        Err(error) => located(object, &error),
    };
    // What is missing is often just misspelt.
    for stray in strays {
        error.cause += &format!("; {} is unknown: {}", schema::dotted(&stray.path), stray.advice);
    }
    Err(about(object, error))
}

fn about(object: &Object, error: Error) -> Error {
    Error { cause: format!("{} {:?}: {}", object.kind(), object.name(), error.cause), ..error }
}

/// An empty result must not pass for a clean one.
pub fn warn_of_no_workloads() {
    output::warning(
        "no workloads found: the inputs hold no Pod, Deployment or other object that makes pods",
    );
}
