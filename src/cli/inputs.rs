//! Manifests as the offline commands take them.
//!
//! They are read twice, first for the Namespaces and exemptions, which may come after the
//! workloads that they govern, and then for the workloads. So none has to be kept in memory.

use std::path::PathBuf;

use super::context::located;
use super::output;
use crate::cluster::{Kind, Snapshot};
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
        return Ok(());
    };
    schema::inspect(object).map_err(|error| about(object, error))?;
    snapshot
        .apply(kind, &object.value)
        .map_err(|error| about(object, located(object, &error)))?;
    let namespace = (kind == Kind::Namespace)
        .then(|| snapshot.namespace(object.name()))
        .flatten();
    match namespace
        .as_ref()
        .and_then(|namespace| namespace.errors.first())
    {
        Some(error) => Err(about(
            object,
            located(object, &Unreadable::at(&error.field, &error.message)),
        )),
        None => Ok(()),
    }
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
        error.cause += &format!(
            "; {} is unknown: {}",
            schema::dotted(&stray.path),
            stray.advice
        );
    }
    Err(about(object, error))
}

fn about(object: &Object, error: Error) -> Error {
    Error {
        cause: format!("{} {:?}: {}", object.kind(), object.name(), error.cause),
        ..error
    }
}

/// An empty result must not pass for a clean one.
pub fn warn_of_no_workloads() {
    output::warning(
        "no workloads found: the inputs hold no Pod, Deployment or other object that makes pods",
    );
}
