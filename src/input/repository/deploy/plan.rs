//! What is to be built for a root, in full, and how that is done.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::kinds;
use crate::input::manifest::{self, Layer, Object};
use crate::input::repository::boundary::relative;
use crate::input::repository::build::Builder;
use crate::input::repository::exclusions::Exclusions;
use crate::input::repository::helm::{self, release::Release};
use crate::input::repository::kustomize::references::{Settings, entry_for};
use crate::input::repository::kustomize::variables::{Variables, unfilled_field};
use crate::input::repository::root::{Failure, Root, Usage};
use crate::input::repository::walk::{Found, Walk};
use crate::input::repository::workloads::Skipped;
use crate::input::repository::{kustomize, layout, surroundings};

#[derive(Hash)]
pub struct Plan {
    pub job: Job,
    /// That of objects that name none, if it is not `--namespace`.
    pub namespace: Option<String>,
    /// The labels with which Argo CD creates that namespace.
    pub namespace_labels: Value,
}

#[derive(Hash)]
pub enum Job {
    Kustomize(Overlay),
    Directory(Directory),
    Helm(Box<Release>),
    /// With the folder that it may deploy with patches, if there is one.
    Skip(String, Option<PathBuf>),
}

#[derive(Default, Hash)]
pub struct Overlay {
    pub folder: PathBuf,
    /// The keys that a deployer sets in the folder's kustomization, and where it has them.
    pub settings: Value,
    pub at: Vec<String>,
    /// The top of a Flux source, and the patterns of what it leaves out.
    pub ignore: Option<(PathBuf, String)>,
    pub variables: Option<Variables>,
}

/// Plain manifests, as Argo CD picks them.
#[derive(Hash)]
pub struct Directory {
    pub folder: PathBuf,
    pub is_recursive: bool,
    pub include: String,
    pub exclude: String,
}

impl From<Job> for Plan {
    fn from(job: Job) -> Self {
        Self { job, namespace: None, namespace_labels: Value::Null }
    }
}

impl Plan {
    /// The folder or the package of the repository that it builds.
    pub fn target(&self) -> Option<&Path> {
        match &self.job {
            Job::Kustomize(Overlay { folder, .. }) | Job::Directory(Directory { folder, .. }) => {
                Some(folder)
            }
            Job::Helm(release) => release.remote.is_none().then_some(&release.chart),
            Job::Skip(..) => None,
        }
    }

    /// `source` is the object that has the address of a remote chart.
    pub fn build(&self, root: &mut Root, source: Option<&Object>, builder: &Builder) {
        // A chart is often excluded only because it cannot be rendered without a release's values.
        let folder = self.target().filter(|_| !matches!(self.job, Job::Helm(_)));

        if root.deployer().is_some() && folder.is_some_and(|folder| builder.is_excluded(folder)) {
            return;
        }
        self.create_namespace(root);
        let built = match &self.job {
            Job::Kustomize(overlay) => overlay.build(root, builder),
            Job::Directory(directory) => directory.read(root, builder),
            Job::Helm(release) => helm::render(root, release, source, builder),
            Job::Skip(reason, folder) => {
                root.ingredients.usage = Usage::Possible;
                root.ingredients
                    .resources
                    .extend(folder.iter().flat_map(|folder| all_below(folder, builder)));
                Err(Failure::Skipped(reason.clone()))
            }
        };
        built.unwrap_or_else(|failure| root.fail(failure));
        if let Some(namespace) = &self.namespace {
            let objects = root.objects.iter_mut().chain(&mut root.gitops);
            for object in objects
                .filter(|object| object.namespace().is_none() && !surroundings::includes(object))
            {
                if let Some(Value::Object(metadata)) = object.value.get_mut("metadata") {
                    metadata.insert("namespace".into(), namespace.as_str().into());
                }
            }
        }
        if root.deployer().is_some_and(|deployer| deployer.api_version().contains("fluxcd")) {
            skip_unfilled(root, &builder.selection.namespace);
        }
        // ConfigMaps are large, and only those that a deployer may need are kept.
        let is_deployed_folder = root.deployer().is_some() && folder.is_some();
        if !is_deployed_folder && !root.gitops.iter().any(kinds::is_deployer) {
            root.gitops.retain(kinds::is_source);
        }
    }

    fn create_namespace(&self, root: &mut Root) {
        let base = root.deployer().and_then(|deployer| deployer.origin.as_ref());
        if let Some(origin) = base.filter(|_| !self.namespace_labels.is_null()) {
            let mut object = kustomize::as_written(origin.base.clone(), root.file.clone());
            let metadata = json!({"name": self.namespace, "labels": self.namespace_labels});
            object.value = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            root.add(object, None);
        }
    }
}

fn skip_unfilled(root: &mut Root, default_namespace: &str) {
    let sources = std::mem::take(&mut root.sources);
    for (object, source) in std::mem::take(&mut root.objects).into_iter().zip(sources) {
        match unfilled_field(&object.value) {
            Some(field) => {
                let reason =
                    format!("its {field} holds a variable that the repository does not give");
                root.skipped.push(Skipped::object(&object, default_namespace, &reason));
            }
            None => root.add(object, source),
        }
    }
}

impl Overlay {
    fn build(&self, root: &mut Root, builder: &Builder) -> Result<(), Failure> {
        let Some(origin) = root.deployer().and_then(|deployer| deployer.origin.clone()) else {
            return kustomize::build(root, builder.graph.get(&self.folder), None, builder);
        };
        let mut value = self.settings.clone();
        if layout::kustomizations_in(&self.folder).is_empty() {
            value["resources"] = self.resources(builder)?.into();
        }
        let settings = Settings { value: &value, layer: &origin.base, at: &self.at };
        let own = builder.graph.deployed(&self.folder, settings).into();
        kustomize::build(root, own, self.variables.as_ref(), builder)
    }

    /// What Flux lists for a folder that has no kustomization.
    fn resources(&self, builder: &Builder) -> Result<Vec<String>, Failure> {
        let mut exclusions = Exclusions::new(&builder.repository, Some(".sourceignore"));
        if let Some((top, patterns)) = &self.ignore {
            exclusions.add(top, patterns).map_err(|error| Failure::Skipped(error.to_string()))?;
        }
        let found = listing(&self.folder, exclusions, builder)?;
        let is_outermost = |path: &Path| {
            let mut above =
                path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.folder));
            above.all(|folder| layout::kustomizations_in(folder).is_empty())
        };
        // Other YAML would stop Flux, so its source must leave that out.
        let is_manifest = |path: &&Path| {
            layout::has_extension(path, &["yaml", "yml"])
                && builder
                    .repository
                    .read(path)
                    .is_ok_and(|page| page.text().contains("apiVersion"))
        };
        let files =
            found.files.iter().filter_map(|file| file.met_at.as_deref()).filter(is_manifest);
        let all = files.chain(found.kustomizations.iter().map(PathBuf::as_path));
        let listed = all.filter(|path| is_outermost(path));
        Ok(listed.map(|path| entry_for(&relative(&self.folder, path))).collect())
    }
}

impl Directory {
    fn read(&self, root: &mut Root, builder: &Builder) -> Result<(), Failure> {
        let found = listing(&self.folder, Exclusions::new(&builder.repository, None), builder)?;
        let is_picked = |path: &Path| {
            let path = relative(&self.folder, path);
            (self.is_recursive || path.components().count() == 1)
                && (self.include.is_empty() || matches(&self.include, &path))
                && !matches(&self.exclude, &path)
        };
        if found.jsonnet.iter().any(|path| is_picked(path)) {
            root.skip("its folder holds Jsonnet, which is never run".into());
        }
        for file in found.files.iter().filter(|file| file.met_at.as_deref().is_some_and(is_picked))
        {
            if builder.is_left_out(&file.real, &self.folder) {
                continue;
            }
            root.ingredients.resources.push(file.real.clone());
            let page = builder.repository.read(&file.real).map_err(Failure::Broken)?;
            manifest::read_text(&page.name, 1, page.text(), |read| match read {
                Ok(object) if builder.matters(&object) => {
                    let base = Layer::new(page.clone(), object);
                    root.add(
                        kustomize::as_written(base, root.file.clone()),
                        Some(file.real.clone()),
                    );
                }
                Ok(_) => {}
                Err(error) => root.errors.push(error),
            });
        }
        Ok(())
    }
}

/// A glob of Argo CD's, whose `*` crosses folders, or several of them in braces.
fn matches(pattern: &str, path: &Path) -> bool {
    let (before, rest) = pattern.split_once('{').unwrap_or((pattern, ""));
    let (choices, after) = rest.split_once('}').unwrap_or((rest, ""));
    let mut globs =
        choices.split(',').map(|choice| WildMatch::new(&format!("{before}{choice}{after}")));
    globs.any(|glob| glob.matches(&path.to_string_lossy()))
}

/// What a deployer finds in a folder, hidden files too.
fn listing(folder: &Path, exclusions: Exclusions, builder: &Builder) -> Result<Found, Failure> {
    let walk = Walk { exclusions: Arc::new(exclusions), hidden: ".git", ..builder.walk() };
    let mut found = Found::default();
    walk.folder(&mut found, folder);
    match (found.errors.first(), found.skipped.iter().find(|skipped| skipped.kind == "Link")) {
        (Some(error), _) => Err(Failure::Broken(error.clone())),
        (_, Some(link)) => Err(Failure::Skipped(format!("{}: {}", link.file, link.reason))),
        _ => Ok(found),
    }
}

/// The manifests in a folder, and those that its kustomizations use.
fn all_below(folder: &Path, builder: &Builder) -> Vec<PathBuf> {
    let mut found = Found::default();
    builder.walk().folder(&mut found, folder);
    let all = builder.graph.closure(builder.graph.roots(&found.kustomizations));
    let files = found.files.into_iter().map(|file| file.real);
    files.chain(kustomize::ingredients(&all).resources).collect()
}
