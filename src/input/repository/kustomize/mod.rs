//! Builds a kustomization, as it stands or as a deployer changes it.

mod entries;
pub mod graph;
pub mod references;
pub mod stage;
mod trace;
pub mod variables;

use std::path::Path;
use std::sync::Arc;

use super::build::Builder;
use super::root::{Failure, Ingredients, Root, Usage};
use crate::input::manifest::{self, Error, Layer, Object, Origin};
use references::{Attachment, Kustomization, Role, Settings};
use trace::Traced;
use variables::Variables;

pub fn ingredients(all: &[Arc<Kustomization>]) -> Ingredients {
    let used_as = |roles| all.iter().flat_map(move |own| own.used_as(roles)).map(Into::into);
    let others = used_as(&[Role::Patch, Role::Replacements, Role::Data, Role::Plugin]);
    let is_passive = |own: &Arc<Kustomization>| {
        entries::is_passive(&own.copy) && own.omissions.is_empty() && own.errors.is_empty()
    };
    Ingredients {
        resources: used_as(&[Role::Resource]).collect(),
        others: others.chain(all.iter().map(|own| own.file.clone())).collect(),
        is_passive: all.iter().all(is_passive),
        usage: Usage::Built,
    }
}

pub fn build(
    root: &mut Root,
    own: Arc<Kustomization>,
    variables: Option<&Variables>,
    builder: &Builder,
) -> Result<(), Failure> {
    let all = builder.graph.closure(vec![own.clone()]);
    root.ingredients = ingredients(&all);
    if own.setting("kind") == Some("Component") {
        return Err("it is a component, and no kustomization here uses it".into());
    }
    if let Some(error) = all.iter().flat_map(|own| &own.errors).next() {
        return Err(Failure::Broken(error.clone()));
    }
    let printed = match what_can_be_built(root, &all, builder) {
        Ok(printed) => printed,
        Err(whole @ Failure::Unbuildable(_)) => {
            let mut resources = root.ingredients.resources.iter();
            return Err(resources
                .find_map(|file| fault_in(file, builder))
                .map_or(whole, Failure::Broken));
        }
        Err(failure) => {
            leave_as_written(root, builder);
            return Err(failure);
        }
    };

    let mut traced = Vec::new();
    trace::gather(&own, builder, &mut traced, 0);
    let documents = manifest::split_documents(&printed).map(|(_, document)| document);
    let read =
        documents.flat_map(|text| builder.read(text).into_iter().map(move |object| (object, text)));
    let mut built = Vec::new();
    for (object, text) in read {
        match object {
            Ok(object) => built.push((object, text)),
            Err(cause) => root.errors.push(root.error(cause)),
        }
    }
    let pairs = trace::pair(traced, &Vec::from_iter(built.iter().map(|(object, _)| object)));
    for (traced, (object, text)) in pairs.into_iter().zip(built) {
        if traced.as_ref().is_some_and(|traced| traced.is_excluded) {
            continue;
        }
        let file = traced.as_ref().and_then(|traced| traced.file.clone());
        let Some(mut object) = with_origin(object, traced, &own, root, false) else {
            continue;
        };
        match variables.map_or(Ok(()), |variables| variables.fill(&mut object, text)) {
            Ok(()) => root.add(object, file),
            Err(error) => root.errors.push(error),
        }
    }
    Ok(())
}

/// If a part is left out, the root is also named as skipped.
fn what_can_be_built(
    root: &mut Root,
    all: &[Arc<Kustomization>],
    builder: &Builder,
) -> Result<String, Failure> {
    let omissions: Vec<_> = all.iter().flat_map(|own| &own.omissions).map(with_place).collect();
    let built = stage::build(all, stage::exact, builder);
    if omissions.is_empty() {
        return built;
    }
    let reason = omissions.join("; ");
    match built.or_else(|_| stage::build(all, stage::with_targets, builder)) {
        Ok(printed) => {
            root.skip(format!("{reason}; the rest of it is judged"));
            Ok(printed)
        }
        Err(unfetched @ Failure::Unfetched(_)) => Err(unfetched),
        Err(_) => Err(Failure::Skipped(reason)),
    }
}

/// It has a line and a column, which Kustomize's complaint lacks.
fn fault_in(resource: &Path, builder: &Builder) -> Option<Error> {
    let page = builder.repository.read(resource).ok()?;
    manifest::documents_in(&page.name, page.text()).into_iter().find_map(Result::err)
}

fn with_place(Error { file, position, cause }: &Error) -> String {
    format!("{cause} ({file}:{})", position.map_or(1, |at| at.line))
}

/// The second reading takes the resources. It passes over deployers, so those are taken here.
fn leave_as_written(root: &mut Root, builder: &Builder) {
    root.ingredients.usage = Usage::AsWritten;
    let resources = root.ingredients.resources.iter().filter(|file| !builder.is_excluded(file));
    let layers = resources.flat_map(|file| builder.graph.objects_in(file));
    let deployers = layers.filter(|layer| super::deploy::kinds::is_deployer(&layer.written));
    root.gitops = deployers.map(|base| as_written(base, root.file.clone())).collect();
}

/// The object of a resource that nothing changes.
pub fn as_written(base: Layer, root: Arc<str>) -> Object {
    let object = Object::clone(&base.written);
    object.built_from(Origin { root, is_rendered: false, base, patches: Vec::new() })
}

/// What cannot be traced is placed at the kustomization.
fn with_origin(
    object: Object,
    traced: Option<Traced>,
    own: &Kustomization,
    root: &Root,
    is_rendered: bool,
) -> Option<Object> {
    let page = &own.own.as_ref()?.page;
    let untraced = || (Layer::new(page.clone(), Object::blank(page.name.clone())), Vec::new());
    let (base, patches) = traced.map_or_else(untraced, |traced| (traced.base, traced.patches));
    Some(object.built_from(Origin { root: root.file.clone(), is_rendered, base, patches }))
}

/// Has Kustomize change what Helm printed, as a HelmRelease's post-renderer does. `objects` are
/// those of that text.
pub fn post_render(
    root: &Root,
    (printed, objects): (String, Vec<Object>),
    settings: Settings,
    builder: &Builder,
) -> Result<(String, Vec<Object>), Failure> {
    let empty = tempfile::tempdir()?;
    let mut own = builder.graph.deployed(empty.path(), settings);
    if let Some(error) = own.errors.iter().chain(&own.omissions).next() {
        return Err(Failure::Broken(error.clone()));
    }
    own.copy["resources"] = [own.attach("rendered.yaml", Attachment::Text(printed))].into();
    let own = Arc::new(own);
    let printed = stage::build(std::slice::from_ref(&own), stage::exact, builder)?;

    let resume = |object: &Object| {
        let origin = object.origin.as_ref()?;
        let mut traced = Traced::new(object, origin.base.clone());
        traced.patches.clone_from(&origin.patches);
        Some(traced)
    };
    let mut traced = objects.iter().filter_map(resume).collect();
    trace::gather(&own, builder, &mut traced, 0);
    let built: Result<Vec<_>, _> = builder.read(&printed).into_iter().collect();
    let built = built.map_err(Failure::Unbuildable)?;
    let pairs = trace::pair(traced, &Vec::from_iter(&built)).into_iter().zip(built);
    let objects =
        pairs.filter_map(|(traced, object)| with_origin(object, traced, &own, root, true));
    Ok((printed, objects.collect()))
}
