//! Runs Kustomize on copies, in a temporary folder that holds nothing else.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::references::{Attachment, Kustomization};
use crate::input::manifest::Error;
use crate::input::repository::build::Builder;
use crate::input::repository::program::Network;
use crate::input::repository::root::Failure;

/// What Kustomize prints for the first of these kustomizations, which uses the others.
pub fn build(
    all: &[Arc<Kustomization>],
    copy: fn(&Kustomization) -> Value,
    builder: &Builder,
) -> Result<String, Failure> {
    let kustomize = builder.programs.kustomize()?;
    let stage = tempfile::tempdir()?;
    let top = stage.path().canonicalize()?;
    // Paths keep their steps, so that Kustomize's complaints name the real files.
    let staged = |path: &Path| -> PathBuf {
        let steps = path.components().filter(|step| matches!(step, Component::Normal(_)));
        top.components().chain(steps).collect()
    };
    let mut texts = Vec::new();
    for own in all {
        texts.push((staged(&own.file), copy(own).to_string()));
        for (path, attachment) in &own.attachments {
            let target = staged(&own.folder.join(path));
            match (attachment, &builder.fetcher) {
                (Attachment::Copy(file), _) => write(&target, fs::read(file)?)?,
                (Attachment::Text(text), _) => texts.push((target, text.clone())),
                (Attachment::Remote(address, entry), Some(fetcher)) => {
                    let blame = |cause| Failure::Unfetched(Error { cause, ..entry.clone() });
                    write(&target, fs::read(fetcher.base(address, kustomize).map_err(blame)?)?)?;
                }
                (Attachment::Remote(..), None) => {}
            }
        }
    }
    // Last, so that no file of the repository can take the place of one of these.
    texts.into_iter().try_for_each(|(target, text)| write(&target, text))?;

    let network = if all.iter().any(|own| own.is_online) { Network::Open } else { Network::Cut };
    kustomize.build(&staged(&all[0].folder), network).map_err(|(program, cause)| {
        let cause = cause.replace(&*top.to_string_lossy(), "");
        Failure::Unbuildable(format!("{program} cannot build it: {cause}"))
    })
}

pub fn write(file: &Path, contents: impl AsRef<[u8]>) -> std::io::Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    fs::write(file, contents)
}

pub fn exact(own: &Kustomization) -> Value {
    own.copy.clone()
}

/// A patch that names its object fails if that was in a part that is left out. One with a target
/// does not.
pub fn with_targets(own: &Kustomization) -> Value {
    let untargeted = own.patches.iter().filter(|patch| patch.target.is_null());
    let aimed = untargeted.flat_map(|patch| &patch.documents).map(|document| {
        let patch = &document.written;
        let target = json!({"kind": patch.kind(), "name": patch.name()});
        json!({"patch": patch.value.to_string(), "target": target})
    });
    let listed = own.copy["patches"].as_array().into_iter().flatten();
    let mut copy = own.copy.clone();
    copy["patches"] =
        aimed.chain(listed.filter(|entry| !entry["target"].is_null()).cloned()).collect();
    copy["patchesStrategicMerge"] = Value::Null;
    copy
}
