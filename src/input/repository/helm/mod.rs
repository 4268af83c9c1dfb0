//! Renders a release, as an install and as an upgrade, and ties each object to its template.

mod chart;
mod outline;
pub mod release;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::build::Builder;
use super::deploy::kinds;
use super::kustomize::{self, references::Settings};
use super::layout::{CHART, is_package};
use super::program::Network;
use super::root::{Failure, Root, Subject};
use super::workloads::each_pod;
use crate::checks::Finding;
use crate::context::Context;
use crate::input::manifest::{self, Error, Layer, Object, Origin, Quotable};
use crate::standard::{Level, Standard};
use chart::{Assembly, Chart};
use outline::Outline;
use release::{Release, Values, values_flag};

/// What Helm calls a release that is given no name.
pub const MADE_UP_NAME: &str = "release-name";

/// `source` is the object that has the address of a remote chart.
pub fn render(
    root: &mut Root,
    release: &Release,
    source: Option<&Object>,
    builder: &Builder,
) -> Result<(), Failure> {
    if root.deployer().is_some_and(|deployer| deployer.name() != release.name) {
        root.file = format!("{}, release {}", root.file, release.name).into();
    }
    let path = match (&release.remote, &builder.fetcher) {
        (None, _) => release.chart.clone(),
        (Some(_), None) => return Err("its chart is remote, and only --fetch fetches it".into()),
        (Some(remote), Some(fetcher)) => {
            fetcher.chart(remote, builder.programs.helm()?).map_err(|cause| {
                Failure::Unfetched(
                    source.map_or(root.error(cause.clone()), |source| source.error(cause)),
                )
            })?
        }
    };
    let mut assembly = Assembly::new(builder);
    let chart = assembly.chart(&path, 0);
    root.ingredients.others.append(&mut assembly.ingredients);
    root.errors.append(&mut assembly.errors);
    let chart = chart.map_err(Failure::Skipped)?;
    if chart.about["type"] == "library" {
        return Ok(());
    }
    if let (Subject::Bare(skipped), Some(name)) = (&mut root.subject, chart.about["name"].as_str())
    {
        skipped.name = name.to_owned();
    }

    let scratch = tempfile::tempdir()?;
    let values = release.values_files(&path, scratch.path(), builder)?;
    let mut arguments = Vec::from_iter(values.iter().map(|file| values_flag(file)));
    arguments.extend(release.arguments(builder));
    root.ingredients.others.extend(values);
    let mut given = path.clone();
    if !is_package(&path) && (release.replaces_defaults || chart.needs_copy()) {
        given = scratch.path().join("chart");
        chart.copy(&given)?;
        if release.replaces_defaults {
            std::fs::write(given.join("values.yaml"), "")?;
        }
    }

    let outlines = Mutex::default();
    let renderer = Renderer { root, release, chart, path, given, arguments, outlines, builder };
    let upgrade = || (!release.is_never_upgraded).then(|| renderer.render("--is-upgrade"));
    let (install, upgrade) = rayon::join(|| renderer.render("--include-crds"), upgrade);

    let has_variable =
        |values: &Values| matches!(values, Values::Text(text) if text.contains("${"));
    let lack = (!assembly.missing.is_empty()).then(|| {
        let advice = if builder.fetcher.is_none() { ", and --fetch is not given" } else { "" };
        format!("it lacks the dependency {}{advice}", assembly.missing.join(", "))
    });
    let (mut objects, errors) = install.map_err(|failure| match (failure, &lack) {
        (Failure::Unbuildable(cause), Some(lack)) => Failure::Skipped(format!("{lack}; {cause}")),
        (Failure::Unbuildable(cause), _) if release.values.iter().any(has_variable) => {
            Failure::Skipped(format!("its values hold an unknown variable; {cause}"))
        }
        (failure, _) => failure,
    })?;
    root.errors.extend(errors);
    lack.into_iter().for_each(|lack| root.skip(format!("{lack}; the rest of it is judged")));
    match upgrade {
        Some(Ok((upgraded, errors))) => {
            root.errors.extend(errors);
            add_upgrade(&mut objects, upgraded, builder);
        }
        // Many charts refuse an upgrade that cannot look up their Secrets.
        Some(Err(Failure::Unbuildable(cause))) => {
            root.skip(format!("it is judged only as an install; as an upgrade, {cause}"));
        }
        Some(Err(failure)) => root.fail(failure),
        None => {}
    }
    objects.into_iter().for_each(|object| root.add(object, None));
    Ok(())
}

struct Renderer<'a> {
    root: &'a Root,
    release: &'a Release,
    chart: Chart,
    path: PathBuf,
    /// The chart, or its copy.
    given: PathBuf,
    arguments: Vec<String>,
    outlines: Mutex<HashMap<PathBuf, Arc<OnceLock<Option<Outline>>>>>,
    builder: &'a Builder<'a>,
}

impl Renderer<'_> {
    fn render(&self, flag: &str) -> Result<(Vec<Object>, Vec<Error>), Failure> {
        let helm = self.builder.programs.helm()?;
        let mut command = helm.command(Network::Cut);
        command.arg("template").arg(&self.given).args(&self.arguments).arg(flag);
        let printed = helm.output(&mut command);
        let printed = printed
            .map_err(|cause| Failure::Unbuildable(format!("helm cannot build it: {cause}")))?;

        let mut template = self.path.join(CHART);
        let with_template = |(_, document): (usize, &'_ str)| {
            // The chart's name comes first, and need not be its folder's.
            let source = document.lines().find_map(|line| line.strip_prefix("# Source: "));
            if let Some((_, inner)) = source.and_then(|source| source.split_once('/')) {
                template = self.chart.file_of(inner);
            }
            (template.clone(), document.to_owned())
        };
        let documents: Vec<_> = manifest::split_documents(&printed).map(with_template).collect();
        let read = documents.par_iter().flat_map(|(template, text)| self.read(template, text));
        let read: Vec<_> = read.collect();
        let errors = read.iter().filter_map(|read| read.as_ref().err().cloned()).collect();
        let mut rendered = (printed, read.into_iter().flatten().collect());

        for (index, value) in self.release.post_renderers.iter().enumerate() {
            let at = ["spec", "postRenderers", &index.to_string(), "kustomize"].map(String::from);
            if let Some(layer) = self.deployer() {
                let settings = Settings { value, layer, at: &at };
                rendered = kustomize::post_render(self.root, rendered, settings, self.builder)?;
            }
        }
        Ok((rendered.1, errors))
    }

    fn deployer(&self) -> Option<&Layer> {
        Some(&self.root.deployer()?.origin.as_ref()?.base)
    }

    fn read(&self, template: &Path, document: &str) -> Vec<Result<Object, Error>> {
        // Any template may call what a helper defines.
        let is_helper = |part: &Path| {
            part.file_name().is_some_and(|name| name.to_string_lossy().starts_with('_'))
        };
        let is_for =
            |part: &PathBuf| *part == self.path || template.starts_with(part) || is_helper(part);
        let is_wanted = self.release.wanted.is_empty() || self.release.wanted.iter().any(is_for);
        let repository = &self.builder.repository;
        let is_local = repository.holds(template) && self.release.remote.is_none();
        if !is_wanted || is_local && self.builder.is_left_out(template, &self.path) {
            return Vec::new();
        }
        let traced = |object: Object| {
            if kinds::holds_settings(&object) {
                return object;
            }
            let base = self.base(template, document, &object, is_local);
            let root = self.root.file.clone();
            object.built_from(Origin { root, is_rendered: true, base, patches: Vec::new() })
        };
        let blame = |cause| match is_local {
            true => Error::of_file(&repository.name(template), cause),
            false => self.root.error(cause),
        };
        self.builder
            .read(document)
            .into_iter()
            .map(|read| read.map(traced).map_err(blame))
            .collect()
    }

    /// The text that findings point into.
    fn base(&self, template: &Path, document: &str, object: &Object, is_local: bool) -> Layer {
        let repository = &self.builder.repository;
        // What was fetched is in no file that the reader has, so what asked for it is shown.
        if let Some(deployer) = self.deployer().filter(|_| !is_local) {
            return deployer.clone();
        }
        let file = if is_local { template.to_owned() } else { self.path.join(CHART) };
        let slot = self.outlines.lock().entry(file.clone()).or_default().clone();
        let outline = || Some(Outline::new(repository.read(&file).ok()?));
        match slot.get_or_init(|| if is_package(&file) { None } else { outline() }) {
            Some(outline) => outline.defining(object),
            // A package has no lines, so what was rendered is shown.
            None => {
                let page = Quotable::new(repository.name(&file), document.into());
                Layer::new(page.into(), object.clone())
            }
        }
    }
}

/// A workload that both give is judged once, in its worse form. It is judged twice only if each
/// form breaks a rule that the other keeps. The two often differ by a random value alone.
fn add_upgrade(objects: &mut Vec<Object>, upgraded: Vec<Object>, builder: &Builder) {
    let identity = |object: &Object| {
        [object.kind(), object.namespace().unwrap_or(""), object.name()].map(String::from)
    };
    let mut installed: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, object) in objects.iter().enumerate().rev() {
        installed.entry(identity(object)).or_default().push(index);
    }
    for new in upgraded {
        let Some(index) = installed.get_mut(&identity(&new)).and_then(Vec::pop) else {
            objects.push(new);
            continue;
        };
        if objects[index].value != new.value {
            let [before, after] = [&objects[index], &new].map(|object| faults(object, builder));
            match (after.is_subset(&before), before.is_subset(&after)) {
                (true, _) => {}
                (false, true) => objects[index] = new,
                (false, false) => objects.push(new),
            }
        }
    }
}

/// All that any level has against an object.
fn faults(object: &Object, builder: &Builder) -> BTreeSet<String> {
    let namespace = builder.snapshot.namespace_or_default("");
    let context = Context::new(builder.snapshot, namespace, Timestamp::UNIX_EPOCH);
    let mut faults = BTreeSet::new();
    let read = each_pod(object, builder.snapshot.config(), |readable| {
        for level in Level::ALL {
            let standard = Standard { level, ..Standard::default() };
            let findings = context.findings(&readable.workload.pod, standard);
            let words = |finding: &Finding| {
                format!("{} {} {:?}", finding.control.name, finding.path, finding.value)
            };
            faults.extend(findings.iter().map(words));
        }
    });
    faults.extend(read.err().map(|error| error.cause));
    faults
}
