//! Argo CD's Application and ApplicationSet.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::flux::components;
use super::kinds::{first_text, items, text};
use super::plan::{Directory, Job, Overlay, Plan};
use super::site::Site;
use crate::input::repository::boundary::joined;
use crate::input::repository::fetch::RemoteChart;
use crate::input::repository::helm::release::{Release, Values};
use crate::input::repository::layout::{CHART, kustomizations_in};
use crate::pod::select;

/// One plan for each source.
pub fn application(site: &Site) -> Vec<Plan> {
    let spec = &site.deployer.value["spec"];
    let namespace = first_text(&[&spec["destination"]["namespace"]]);
    let policy = &spec["syncPolicy"];
    let creates_namespace =
        items(&policy["syncOptions"]).any(|option| option == "CreateNamespace=true");
    let labels = &policy["managedNamespaceMetadata"]["labels"];
    let namespace_labels = Some(labels).filter(|_| creates_namespace && namespace.is_some());
    let plan = |(at, source): (Vec<String>, &Value)| Plan {
        job: job(site, source, at)
            .unwrap_or_else(|reason| Job::Skip(reason, patched(site, source))),
        namespace: namespace.clone(),
        namespace_labels: namespace_labels.cloned().unwrap_or_default(),
    };
    // A source with neither only lends its files to another.
    let deploys = |source: &Value| {
        source["ref"].is_null() || first_text(&[&source["path"], &source["chart"]]).is_some()
    };
    let sources = sources(&site.deployer.value, "spec").into_iter();
    let plans: Vec<_> = sources.filter(|(_, source)| deploys(source)).map(plan).collect();
    if plans.is_empty() { vec![Job::Skip("it names no source".into(), None).into()] } else { plans }
}

pub fn application_set(site: &Site) -> Vec<Plan> {
    let skip = |folder| Job::Skip("only Argo CD can run its generators".into(), folder).into();
    let sources = sources(&site.deployer.value, "spec.template.spec").into_iter();
    let patched = sources.filter_map(|(_, source)| patched(site, source)).map(Some);
    std::iter::once(None).chain(patched).map(skip).collect()
}

fn sources<'a>(object: &'a Value, spec: &str) -> Vec<(Vec<String>, &'a Value)> {
    let several = select(object, &format!("{spec}.sources[]"));
    if several.is_empty() { select(object, &format!("{spec}.source")) } else { several }
}

/// The folder that a source may deploy with patches. What follows a variable in its path is unknown.
fn patched(site: &Site, source: &Value) -> Option<PathBuf> {
    ["patches", "components"].iter().find_map(|list| items(&source["kustomize"][list]).next())?;
    let path = text(&source["path"]);
    let known: Vec<_> = path.split('/').take_while(|step| !step.contains('{')).collect();
    site.locate(&text(&source["repoURL"]), &known.join("/")).ok().map(|(_, folder)| folder)
}

fn job(site: &Site, source: &Value, mut at: Vec<String>) -> Result<Job, String> {
    let address = text(&source["repoURL"]);
    if !source["plugin"].is_null() {
        return Err("it needs a plugin, which is never run".into());
    }
    if let Some(name) = first_text(&[&source["chart"]]) {
        // Argo CD writes a registry with no scheme.
        let repository = if address.contains("://") { address } else { format!("oci://{address}") };
        let version = text(&source["targetRevision"]);
        let remote = Some(RemoteChart { repository, name, version, is_plain_http: false });
        return helm(site, &source["helm"], Release { remote, ..Release::default() }, "".as_ref());
    }
    if address.starts_with("oci://") {
        return Err("its source is an OCI artifact, and not this repository".into());
    }
    let (top, folder) = site.locate(&address, &text(&source["path"]))?;
    let overrides = [String::new(), format!("-{}", site.deployer.name())];
    if overrides.iter().any(|name| folder.join(format!(".argocd-source{name}.yaml")).exists()) {
        return Err("an .argocd-source file in its folder overrides its settings".into());
    }
    let has_own =
        |tool: &str| source[tool].as_object().is_some_and(|settings| !settings.is_empty());
    let is_plain = has_own("directory");
    if has_own("helm") || !is_plain && !has_own("kustomize") && folder.join(CHART).is_file() {
        helm(site, &source["helm"], Release { chart: folder, ..Release::default() }, &top)
    } else if !is_plain && !kustomizations_in(&folder).is_empty() {
        at.push("kustomize".into());
        let settings = settings(&source["kustomize"], &folder);
        Ok(Job::Kustomize(Overlay { folder, settings, at, ..Overlay::default() }))
    } else if has_own("kustomize") || !folder.is_dir() {
        Err("its path has no kustomization".into())
    } else {
        let directory = &source["directory"];
        let [include, exclude] = ["include", "exclude"].map(|key| text(&directory[key]));
        let is_recursive = directory["recurse"] == true;
        Ok(Job::Directory(Directory { folder, is_recursive, include, exclude }))
    }
}

/// What Argo CD sets with `kustomize edit`.
fn settings(own: &Value, folder: &Path) -> Value {
    let mut settings = json!({"components": components(own, folder)});
    for key in ["namespace", "namePrefix", "nameSuffix", "commonAnnotations", "patches"] {
        settings[key] = own[key].clone();
    }
    settings["images"] = items(&own["images"]).map(|written| image(&text(written))).collect();
    if own["commonLabels"].is_object() {
        settings["labels"] = json!([{
            "pairs": own["commonLabels"],
            "includeSelectors": own["labelWithoutSelector"] != true,
            "includeTemplates": own["labelIncludeTemplates"] == true,
        }]);
    }
    settings
}

/// `[NAME=]NEW-NAME[:TAG][@DIGEST]`.
fn image(written: &str) -> Value {
    let (name, new) = written.split_once('=').unzip();
    let new = new.unwrap_or(written);
    let (new, digest) = new.split_once('@').unwrap_or((new, ""));
    let (new, tag) =
        new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((new, ""));
    json!({"name": name.unwrap_or(new), "newName": new, "newTag": tag, "digest": digest})
}

/// `top` is that of the chart's source.
fn helm(site: &Site, own: &Value, mut release: Release, top: &Path) -> Result<Job, String> {
    let spec = &site.deployer.value["spec"];
    let namespace = first_text(&[&own["namespace"], &spec["destination"]["namespace"]]);
    release.namespace = namespace.unwrap_or(site.default_namespace.into());
    release.name = first_text(&[&own["releaseName"]]).unwrap_or(site.deployer.name().into());
    release.is_never_upgraded = true;
    // Argo CD runs no test hook.
    release.flags.push("--skip-tests".into());
    release
        .flags
        .extend(items(&own["apiVersions"]).map(|api| format!("--api-versions={}", text(api))));
    release.flags.extend(
        first_text(&[&own["kubeVersion"]]).map(|version| format!("--kube-version={version}")),
    );

    let file = |written: &Value| -> Result<PathBuf, String> {
        let written = text(written);
        let lender = written.strip_prefix('$').and_then(|rest| rest.split_once('/'));
        let lender = lender.and_then(|(name, path)| {
            Some((items(&spec["sources"]).find(|source| source["ref"] == name)?, path))
        });
        Ok(match (lender, written.strip_prefix('/')) {
            (Some((source, path)), _) => {
                joined(&site.locate(&text(&source["repoURL"]), "")?.0, path)
            }
            (None, Some(path)) => top.join(path),
            (None, None) if written.contains("://") => Err("it takes values from a URL")?,
            (None, None) => written.into(),
        })
    };
    let is_optional = own["ignoreMissingValueFiles"] == true;
    for written in items(&own["valueFiles"]) {
        release.values.push(Values::File { path: file(written)?, is_optional });
    }
    release.values.extend(first_text(&[&own["valuesObject"], &own["values"]]).map(Values::Text));
    for parameter in items(&own["parameters"]) {
        let flag = if parameter["forceString"] == true { "set-string" } else { "set" };
        let mut value = text(&parameter["value"]);
        if !(value.starts_with('{') && value.ends_with('}')) {
            value = value.replace("\\,", ",").replace(',', "\\,");
        }
        release.flags.push(format!("--{flag}={}={value}", text(&parameter["name"])));
    }
    for parameter in items(&own["fileParameters"]) {
        let path = joined(&release.chart, file(&parameter["path"])?);
        let page = site.repository.read(&path).ok().filter(|_| path.is_absolute());
        let page = page.ok_or("the file of a parameter is not in the repository")?;
        release.flags.push(format!("--set-literal={}={}", text(&parameter["name"]), page.text()));
    }
    Ok(Job::Helm(release.into()))
}
