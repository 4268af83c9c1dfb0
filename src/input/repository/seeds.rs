//! What the search for roots starts from: the kustomizations that no other uses, the charts, and the
//! plain files that hold deployers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::build::Builder;
use super::deploy::catalog::{Catalog, Provenance};
use super::deploy::kinds;
use super::deploy::plan::{Job, Overlay, Plan};
use super::helm::MADE_UP_NAME;
use super::helm::release::{Release, values_flag};
use super::purpose::{Purpose, Purposes};
use super::walk::{Candidate, Found, whole_file};
use super::workloads::Skipped;
use super::{kustomize, layout, surroundings};
use crate::input::manifest::{Decoded, Layer, Object, Quotable, Source};

pub struct Seed {
    /// A kustomization's file, a chart's folder, or a plain file.
    pub path: PathBuf,
    pub start: Start,
}

pub enum Start {
    /// With how it is named if it is skipped.
    Bare(Box<Plan>, Skipped),
    Plain(Vec<Object>),
}

#[derive(Default)]
pub struct Seeds {
    pub all: Vec<Seed>,
    /// Those of every file, as they are written. They tell which folders may be deployed.
    pub deployers: Vec<(PathBuf, Object)>,
    pub catalog: Catalog,
    /// The canonical files that hold a Namespace, an exemption or the like.
    pub with_surroundings: HashSet<PathBuf>,
}

impl Seeds {
    pub fn new(found: &mut Found, builder: &Builder) -> Self {
        let mut seeds = Self::default();
        let roots = builder.graph.roots(&found.kustomizations);
        for root in &roots {
            let name = root.folder.file_name().unwrap_or_default().to_string_lossy().into();
            let namespace = root.setting("namespace").unwrap_or(&builder.selection.namespace);
            let file = whole_file("Kustomization", &builder.repository.name(&root.file), namespace);
            let job = Job::Kustomize(Overlay { folder: root.folder.clone(), ..Overlay::default() });
            let start = Start::Bare(Plan::from(job).into(), Skipped { name, ..file });
            seeds.all.push(Seed { path: root.file.clone(), start });
        }
        seeds.all.extend(found.charts.iter().map(|(path, wanted)| chart(path, wanted, builder)));

        let ingredients = kustomize::ingredients(&builder.graph.closure(roots));
        let purposes = Purposes::new(builder, [&ingredients]);
        let skimmed: Vec<_> =
            found.files.par_iter_mut().map(|file| skim(&mut file.source)).collect();
        let has_flux = skimmed
            .iter()
            .flat_map(|(_, all)| all)
            .any(|object| object.api_version().contains("fluxcd"));
        for (file, (has_surroundings, mut objects)) in found.files.iter_mut().zip(skimmed) {
            seeds.with_surroundings.extend(has_surroundings.then(|| file.real.clone()));
            let is_plain = purposes.of(file).is_some_and(Purpose::is_read);
            if is_plain && has_flux {
                let may_hold_settings =
                    |text: &str| text.contains("ConfigMap") || text.contains("Secret");
                file.source.skim(may_hold_settings, |read| {
                    objects.extend(read.ok().filter(kinds::holds_settings));
                });
            }
            seeds.add(file, objects, is_plain, builder);
        }
        seeds
    }

    fn add(
        &mut self,
        file: &mut Candidate,
        objects: Vec<Object>,
        is_plain: bool,
        builder: &Builder,
    ) {
        let is_pipe = file.real.as_os_str().is_empty();
        let path = if is_pipe { builder.repository.here.join("-") } else { file.real.clone() };
        let provenance = Provenance::of_file(&path);
        let (deployers, others): (Vec<_>, _) = objects.into_iter().partition(kinds::is_deployer);
        others.iter().for_each(|object| self.catalog.add(object, &provenance));
        if deployers.is_empty() {
            return;
        }
        // Findings can point into a deployer, so its text is kept.
        let text = Decoded::new(&file.source.contents().unwrap_or_default()).content;
        let page = Arc::new(Quotable::new(file.source.name().clone(), text));
        let placed =
            |deployer| kustomize::as_written(Layer::new(page.clone(), deployer), page.name.clone());
        let deployers: Vec<_> = deployers.into_iter().map(placed).collect();
        self.deployers.extend(deployers.iter().map(|deployer| (path.clone(), deployer.clone())));
        self.all.extend(is_plain.then_some(Seed { path, start: Start::Plain(deployers) }));
    }
}

/// Whether a file holds surroundings, and its deployers and sources. Broken documents are left for
/// the second reading to report.
fn skim(source: &mut Source) -> (bool, Vec<Object>) {
    let (mut has_surroundings, mut objects) = (false, Vec::new());
    let may_matter = |text: &str| surroundings::may_hold_any(text) || kinds::may_hold_any(text);
    source.skim(may_matter, |read| {
        has_surroundings |= read.as_ref().is_ok_and(surroundings::includes);
        objects.extend(
            read.ok().filter(|object| kinds::is_deployer(object) || kinds::is_source(object)),
        );
    });
    (has_surroundings, objects)
}

fn chart(path: &Path, wanted: &[PathBuf], builder: &Builder) -> Seed {
    let selection = builder.selection;
    let release = Release {
        chart: path.to_owned(),
        wanted: wanted.to_vec(),
        name: selection.release_name.as_deref().unwrap_or(MADE_UP_NAME).into(),
        namespace: selection.namespace.clone(),
        flags: builder.values.iter().map(|file| values_flag(file)).collect(),
        ..Release::default()
    };
    let file = if path.is_dir() { path.join(layout::CHART) } else { path.to_owned() };
    let skipped = whole_file("Chart", &builder.repository.name(&file), &selection.namespace);
    let skipped =
        Skipped { name: path.file_name().unwrap_or_default().to_string_lossy().into(), ..skipped };
    Seed {
        path: path.to_owned(),
        start: Start::Bare(Plan::from(Job::Helm(release.into())).into(), skipped),
    }
}
