//! A release, and the command line that renders it.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::input::repository::boundary::joined;
use crate::input::repository::build::Builder;
use crate::input::repository::fetch::RemoteChart;
use crate::input::repository::root::Failure;
use crate::standard;

#[derive(Default, Hash)]
pub struct Release {
    /// A folder or a package, unless the chart is remote.
    pub chart: PathBuf,
    pub remote: Option<RemoteChart>,
    /// The folders and templates that were asked for, if not all are.
    pub wanted: Vec<PathBuf>,
    pub name: String,
    pub namespace: String,
    /// A later one wins.
    pub values: Vec<Values>,
    /// The chart's own `values.yaml` counts only if it is among them.
    pub replaces_defaults: bool,
    pub flags: Vec<String>,
    /// Argo CD renders every version as a first install.
    pub is_never_upgraded: bool,
    /// For each, the keys of a kustomization.
    pub post_renderers: Vec<Value>,
}

#[derive(Hash)]
pub enum Values {
    Text(String),
    /// From the chart's folder.
    File {
        path: PathBuf,
        is_optional: bool,
    },
}

impl Release {
    /// All but the chart and its values.
    pub fn arguments(&self, builder: &Builder) -> Vec<String> {
        let given = builder.selection.api_versions.iter().cloned();
        let apis: Vec<_> = served_apis(builder.snapshot.release()).chain(given).collect();
        let own = [
            // Helm would fetch each schema that `values.schema.json` refers to.
            "--skip-schema-validation".to_owned(),
            format!("--name-template={}", name_template(&self.name)),
            format!("--namespace={}", self.namespace),
            format!("--kube-version={}.0", builder.snapshot.release()),
            format!("--api-versions={}", apis.join(",")),
        ];
        [&own, &self.flags[..]].concat()
    }

    /// The canonical files of its values. Those that are text are written into `scratch`.
    pub fn values_files(
        &self,
        chart: &Path,
        scratch: &Path,
        builder: &Builder,
    ) -> Result<Vec<PathBuf>, Failure> {
        let is_fetched = |real: &Path| self.remote.is_some() && real.starts_with(chart);
        let mut files = Vec::new();
        for values in &self.values {
            match values {
                Values::Text(text) => {
                    let file = scratch.join(format!("values-{}.yaml", files.len()));
                    std::fs::write(&file, text)?;
                    files.push(file);
                }
                Values::File { path, is_optional } => match joined(chart, path).canonicalize() {
                    Ok(real) if is_fetched(&real) || builder.repository.holds(&real) => {
                        files.push(real);
                    }
                    Err(_) if *is_optional => {}
                    _ => {
                        let name = path.file_name().unwrap_or_default().display();
                        let reason = format!("its values file {name} is not in the repository");
                        return Err(Failure::Skipped(reason));
                    }
                },
            }
        }
        Ok(files)
    }
}

/// Flux cuts a name that is too long for Helm, and ends it with a hash, which Helm can work out.
/// The name is quoted, so that it stays text.
fn name_template(name: &str) -> String {
    let quoted = Value::from(name);
    match name.len() {
        ..=53 => format!("{{{{ {quoted} }}}}"),
        _ => format!("{{{{ trunc 40 {quoted} }}}}-{{{{ sha256sum {quoted} | trunc 12 }}}}"),
    }
}

/// Helm reads this flag as a line of CSV.
pub fn values_flag(file: &Path) -> String {
    format!("--values=\"{}\"", file.to_string_lossy().replace('"', "\"\""))
}

fn served_apis(release: standard::Release) -> impl Iterator<Item = String> {
    let served = move |line: &'static str| {
        let mut words = line.split(' ');
        let minors = words.next()?.parse().ok()?..=words.next()?.parse().ok()?;
        let api = words.next().filter(|_| minors.contains(&release.0))?;
        Some(words.map(move |kind| format!("{api}/{kind}")).chain([api.to_owned()]))
    };
    include_str!("apis.txt").lines().filter_map(served).flatten()
}
