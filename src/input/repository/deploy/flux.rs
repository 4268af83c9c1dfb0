//! Flux's Kustomization and HelmRelease.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::*;
use serde_json::{Value, json};

use super::kinds::{first_text, items, text};
use super::plan::{Job, Overlay, Plan};
use super::site::{Site, named};
use crate::input::manifest::Object;
use crate::input::repository::fetch::RemoteChart;
use crate::input::repository::helm::release::{Release, Values};
use crate::input::repository::kustomize::variables::Variables;

pub fn kustomization(site: &mut Site) -> Result<Plan, String> {
    let deployer = site.deployer;
    let spec = &deployer.value["spec"];
    let (source, top, folder) = in_git(site, deployer, &spec["sourceRef"], &text(&spec["path"]))?;
    if !folder.is_dir() {
        return Err("its path is no folder".into());
    }
    let mut settings = changes(spec);
    settings["namespace"] = spec["targetNamespace"].clone();
    settings["namePrefix"] = spec["namePrefix"].clone();
    settings["nameSuffix"] = spec["nameSuffix"].clone();
    settings["components"] = components(spec, &folder);
    if let labels @ Value::Object(_) = &spec["commonMetadata"]["labels"] {
        settings["labels"] = json!([{"pairs": labels}]);
    }
    let ignore = source.map(|source| (top, text(&source.value["spec"]["ignore"])));
    let variables = spec["postBuild"].is_object().then(|| variables(site, &spec["postBuild"]));
    let overlay = Overlay { folder, settings, at: vec!["spec".into()], ignore, variables };
    Ok(Job::Kustomize(overlay).into())
}

/// Argo CD has these two fields as well.
pub fn components(settings: &Value, folder: &Path) -> Value {
    let is_wanted = |component: &&Value| {
        settings["ignoreMissingComponents"] != true || folder.join(text(component)).exists()
    };
    items(&settings["components"]).filter(is_wanted).cloned().collect()
}

/// The source, if it is known, with the top of the repository and the path in it.
fn in_git<'a>(
    site: &mut Site<'a>,
    from: &Object,
    reference: &Value,
    path: &str,
) -> Result<(Option<&'a Object>, PathBuf, PathBuf), String> {
    if reference["kind"].as_str().is_some_and(|kind| kind != "GitRepository") {
        return Err(format!("its source, {}, is not this repository", named(reference)));
    }
    let source = site.find(from, reference);
    let address = source.map(|source| text(&source.value["spec"]["url"])).unwrap_or_default();
    let (top, path) = site.locate(&address, path)?;
    Ok((source, top, path))
}

/// The patches and images of a Kustomization or a post-renderer. Older versions of Flux have two
/// more lists, whose patches are objects and not text.
fn changes(spec: &Value) -> Value {
    let merges = items(&spec["patchesStrategicMerge"]).map(|patch| json!({"patch": text(patch)}));
    let targeted = items(&spec["patchesJson6902"]).chain(items(&spec["patches"]));
    let targeted =
        targeted.map(|entry| json!({"patch": text(&entry["patch"]), "target": entry["target"]}));
    json!({"patches": Vec::from_iter(merges.chain(targeted)), "images": spec["images"]})
}

fn variables(site: &mut Site, post_build: &Value) -> Variables {
    let mut variables = Variables::default();
    for reference in items(&post_build["substituteFrom"]) {
        match site.find(site.deployer, reference) {
            Some(object) => variables.known.extend(data(object)),
            None => variables.is_incomplete |= reference["optional"] != true,
        }
    }
    let inline = post_build["substitute"].as_object().into_iter().flatten();
    variables.known.extend(inline.map(|(name, value)| (name.clone(), Some(text(value)))));
    variables.known.values_mut().flatten().for_each(|value| value.retain(|c| c != '\n'));
    variables
}

/// The keys of a ConfigMap or a Secret. One that SOPS has encrypted has no value.
fn data(object: &Object) -> BTreeMap<String, Option<String>> {
    let decoded = |value: &Value| String::from_utf8(BASE64_STANDARD.decode(text(value)).ok()?).ok();
    let mut data = BTreeMap::new();
    for field in ["data", "stringData"] {
        for (key, value) in object.value[field].as_object().into_iter().flatten() {
            let is_encoded = object.kind() == "Secret" && field == "data";
            let value = if is_encoded { decoded(value) } else { Some(text(value)) };
            data.insert(key.clone(), value.filter(|value| !value.contains("ENC[AES256_GCM,")));
        }
    }
    data
}

pub fn helm_release(site: &mut Site) -> Result<Plan, String> {
    let deployer = site.deployer;
    let spec = &deployer.value["spec"];
    let mut release = chart(site)?;
    let target = first_text(&[&spec["targetNamespace"]]);
    let prefix = target.as_ref().map(|target| format!("{target}-")).unwrap_or_default();
    release.name = first_text(&[&spec["releaseName"]]).unwrap_or(prefix + deployer.name());
    release.namespace =
        target.unwrap_or(deployer.namespace().unwrap_or(site.default_namespace).into());
    if release.name.contains("${") {
        return Err("its name holds a variable that the repository does not give".into());
    }

    for reference in items(&spec["valuesFrom"]) {
        let key = first_text(&[&reference["valuesKey"]]).unwrap_or("values.yaml".into());
        let found = site.find(deployer, reference).and_then(|object| data(object).remove(&key));
        let lack = |what| format!("its values from {} are {what}", named(reference));
        match (found, first_text(&[&reference["targetPath"]])) {
            (Some(Some(values)), None) => release.values.push(Values::Text(values)),
            (Some(Some(value)), Some(path)) => {
                let unquoted = value.trim_matches(['\'', '"']);
                let flag = if unquoted.len() + 2 <= value.len() { "set-string" } else { "set" };
                release.flags.push(format!("--{flag}={path}={unquoted}"));
            }
            (Some(None), _) => return Err(lack("encrypted")),
            (None, _) if reference["optional"] == true => {}
            (None, _) => return Err(lack("not among the inputs, or differ among them")),
        }
    }
    release.values.push(Values::Text(text(&spec["values"])));
    if spec["test"]["enable"] != true {
        release.flags.push("--skip-tests".into());
    }
    if spec["install"]["disableHooks"] == true && spec["upgrade"]["disableHooks"] == true {
        release.flags.push("--no-hooks".into());
    }
    release.post_renderers =
        items(&spec["postRenderers"]).map(|renderer| changes(&renderer["kustomize"])).collect();
    let namespace = Some(release.namespace.clone());
    Ok(Plan { namespace, ..Job::Helm(release.into()).into() })
}

fn chart(site: &mut Site) -> Result<Release, String> {
    let deployer = site.deployer;
    let mut required = |from, reference: &Value| {
        let found = site.find(from, reference);
        site.source = found;
        found.ok_or_else(|| format!("its source, {}, is not among the inputs", named(reference)))
    };
    let (owner, spec) = match &deployer.value["spec"]["chartRef"] {
        Value::Null => (deployer, &deployer.value["spec"]["chart"]["spec"]),
        reference => required(deployer, reference).map(|owner| (owner, &owner.value["spec"]))?,
    };
    let remote = |repository: &str, name: &str, version, source: &Value| RemoteChart {
        repository: repository.into(),
        name: name.into(),
        version,
        is_plain_http: source["insecure"] == true,
    };
    let (mut release, mut top) = (Release::default(), PathBuf::new());
    if owner.kind() == "OCIRepository" {
        let (url, versions) = (text(&spec["url"]), &spec["ref"]);
        let (repository, name) = url.rsplit_once('/').unwrap_or_default();
        let version = first_text(&[&versions["digest"], &versions["semver"], &versions["tag"]]);
        let version = version.filter(|version| version != "latest").unwrap_or_default();
        release.remote = Some(remote(repository, name, version, spec));
    } else if spec["chart"].is_null() {
        return Err("it names no chart".into());
    } else if spec["sourceRef"]["kind"] == "HelmRepository" {
        let source = &required(owner, &spec["sourceRef"])?.value["spec"];
        let [url, name, version] = [&source["url"], &spec["chart"], &spec["version"]].map(text);
        release.remote = Some(remote(&url, &name, version, source));
    } else {
        (_, top, release.chart) = in_git(site, owner, &spec["sourceRef"], &text(&spec["chart"]))?;
    }
    // These start from the top of the source, which for a package is the chart.
    let is_optional = spec["ignoreMissingValuesFiles"] == true;
    let files = spec.get("valuesFile").into_iter().chain(items(&spec["valuesFiles"]));
    release
        .values
        .extend(files.map(|file| Values::File { path: top.join(text(file)), is_optional }));
    release.replaces_defaults = !release.values.is_empty();
    Ok(release)
}
