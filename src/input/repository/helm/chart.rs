//! A chart with all its subcharts. Those that its `charts` folder lacks are found in the repository,
//! fetched, or stood in for, and then Helm is given a copy that has them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ignore::WalkBuilder;
use serde_json::{Value, json};

use crate::input::manifest::{self, Error, Quotable};
use crate::input::repository::boundary::joined;
use crate::input::repository::build::Builder;
use crate::input::repository::deploy::kinds::text;
use crate::input::repository::fetch::RemoteChart;
use crate::input::repository::kustomize::stage::write;
use crate::input::repository::layout::{CHART, is_package};

/// Links to folders can multiply a chart's files without end.
const MOST_FILES: usize = 100_000;
/// Charts can depend on each other in a circle.
const MOST_SUBCHARTS: usize = 1000;
const DEEPEST: usize = 10;

#[derive(Default)]
pub struct Chart {
    /// Its folder or its package, as its parent has it.
    path: PathBuf,
    /// Its `Chart.yaml`, unless it is packaged.
    pub about: Value,
    dependencies: Vec<Value>,
    /// With those of the subcharts in its folder.
    files: Vec<PathBuf>,
    subcharts: Vec<Self>,
    /// It is not in its parent's folder. With no files, it only stands in for one that is missing.
    is_added: bool,
}

/// Gathers a chart.
pub struct Assembly<'a> {
    builder: &'a Builder<'a>,
    count: usize,
    /// The folders and the targets of links that the chart is made of.
    pub ingredients: Vec<PathBuf>,
    /// The names of the dependencies that are stood in for.
    pub missing: Vec<String>,
    pub errors: Vec<Error>,
}

impl<'a> Assembly<'a> {
    pub fn new(builder: &'a Builder) -> Self {
        Self { builder, count: 0, ingredients: Vec::new(), missing: Vec::new(), errors: Vec::new() }
    }

    /// The error is why Helm must not be given the chart.
    pub fn chart(&mut self, path: &Path, depth: usize) -> Result<Chart, String> {
        self.ingredients.push(path.to_owned());
        let mut files = Vec::new();
        // Helm follows every link, and a template can print what it finds there.
        let mut walk = WalkBuilder::new(path);
        walk.standard_filters(false).follow_links(true);
        for entry in
            walk.filter_entry(|entry| entry.depth() > 1 || entry.file_name() != ".git").build()
        {
            let Ok(entry) = entry else {
                continue;
            };
            if entry.path_is_symlink() {
                let real = entry.path().canonicalize().unwrap_or_default();
                if !self.builder.repository.holds(&real) {
                    let link = self.builder.repository.name(entry.path());
                    return Err(format!("the link {link} leads out of the repository"));
                }
                self.ingredients.push(real);
            }
            files.push(entry.into_path());
            if files.len() > MOST_FILES {
                return Err(format!("it has over {MOST_FILES} files"));
            }
        }
        Ok(Chart { files, ..self.with_subcharts(path, depth)? })
    }

    fn with_subcharts(&mut self, path: &Path, depth: usize) -> Result<Chart, String> {
        self.count += 1;
        if depth > DEEPEST || self.count > MOST_SUBCHARTS {
            return Err("its dependencies are too many, or lead in a circle".into());
        }
        let about = document(&path.join(CHART));
        let requirements = document(&path.join("requirements.yaml"));
        let dependencies = [&about, &requirements].into_iter().flat_map(listed).cloned().collect();
        let mut chart = Chart { path: path.to_owned(), about, dependencies, ..Chart::default() };
        let entries = fs::read_dir(path.join("charts")).into_iter().flatten().flatten();
        for own in entries.map(|entry| entry.path()) {
            if is_package(&own) || own.join(CHART).is_file() {
                chart.subcharts.push(self.with_subcharts(&own, depth + 1)?);
            }
        }
        for dependency in &chart.dependencies {
            let name = dependency["name"].as_str().unwrap_or_default();
            if chart.subcharts.iter().any(|subchart| subchart.is_called(name)) {
                continue;
            }
            let subchart = match self.find(path, dependency) {
                Some(folder) => self.chart(&folder, depth + 1)?,
                None => {
                    self.missing.push(name.to_owned());
                    let about = json!({"apiVersion": "v2", "name": name, "version": "0.0.0"});
                    Chart { about, ..Chart::default() }
                }
            };
            chart.subcharts.push(Chart { is_added: true, ..subchart });
        }
        Ok(chart)
    }

    /// As `helm dependency build` would, but that writes into the chart.
    fn find(&mut self, parent: &Path, dependency: &Value) -> Option<PathBuf> {
        let Builder { repository, fetcher, programs, .. } = self.builder;
        let address =
            dependency["repository"].as_str().filter(|address| address.contains("://"))?;
        if let Some(path) = address.strip_prefix("file://") {
            let folder = joined(parent, path).canonicalize().ok()?;
            return (repository.holds(&folder) && folder.join(CHART).is_file()).then_some(folder);
        }
        let locks = ["Chart.lock", "requirements.lock"].map(|name| document(&parent.join(name)));
        let locked =
            locks.iter().flat_map(listed).find(|locked| locked["name"] == dependency["name"]);
        let version = &locked.unwrap_or(dependency)["version"];
        let remote = RemoteChart {
            repository: address.to_owned(),
            name: dependency["name"].as_str()?.to_owned(),
            version: text(version),
            is_plain_http: false,
        };
        let fetched = fetcher.as_ref()?.chart(&remote, programs.helm().ok()?);
        let file = repository.name(&parent.join(CHART));
        fetched.map_err(|cause| self.errors.push(Error::of_file(&file, cause))).ok()
    }
}

impl Chart {
    fn is_called(&self, name: &str) -> bool {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let is_version = |rest: &str| {
            rest.is_empty() || rest.trim_start_matches(['-', 'v']).starts_with(char::is_numeric)
        };
        self.about["name"] == name
            || self.about.is_null() && stem.strip_prefix(name).is_some_and(is_version)
    }

    /// It lacks a subchart, or Helm would read Git's own folder with it.
    pub fn needs_copy(&self) -> bool {
        self.path.join(".git").exists()
            || self.subcharts.iter().any(|subchart| subchart.is_added || subchart.needs_copy())
    }

    pub fn copy(&self, target: &Path) -> io::Result<()> {
        if self.is_added && self.files.is_empty() {
            write(&target.join(CHART), self.about.to_string())?;
        }
        for file in self.files.iter().filter(|file| file.is_file()) {
            write(&target.join(file.strip_prefix(&self.path).unwrap_or(file)), fs::read(file)?)?;
        }
        for (index, subchart) in self.subcharts.iter().enumerate() {
            let added = PathBuf::from(format!("charts/plimsoll-{index}"));
            let own = subchart.path.strip_prefix(&self.path).ok().filter(|_| !subchart.is_added);
            subchart.copy(&target.join(own.unwrap_or(&added)))?;
        }
        Ok(())
    }

    /// The template or the package that Helm means by a path, in which a subchart goes by its alias
    /// or its name, and not by its folder's.
    pub fn file_of(&self, source: &str) -> PathBuf {
        let below = source.strip_prefix("charts/").and_then(|rest| rest.split_once('/'));
        let below = below.and_then(|(called, rest)| {
            let aliased = self.dependencies.iter().find(|entry| entry["alias"] == called);
            let name = aliased.and_then(|entry| entry["name"].as_str()).unwrap_or(called);
            Some(self.subcharts.iter().find(|subchart| subchart.is_called(name))?.file_of(rest))
        });
        let own =
            || if self.about.is_null() { self.path.clone() } else { joined(&self.path, source) };
        below.unwrap_or_else(own)
    }
}

fn listed(file: &Value) -> impl Iterator<Item = &Value> {
    file["dependencies"].as_array().into_iter().flatten()
}

/// Null, if it cannot be read. Helm will say why.
fn document(file: &Path) -> Value {
    let page = Quotable::read(file, "".into()).ok();
    let first =
        page.and_then(|page| manifest::documents_in(&page.name, page.text()).into_iter().next());
    first.and_then(Result::ok).map(|document| document.value).unwrap_or_default()
}
