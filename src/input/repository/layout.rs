//! What a file or a folder is, by the names that Kustomize, Helm and Helmfile look for.

use std::path::{Path, PathBuf};

pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
pub const CHART: &str = "Chart.yaml";
/// What only Helm can read in a chart's folder.
const CHART_PARTS: [&str; 4] = ["templates", "charts", "crds", CHART];

pub fn is_kustomization(file: &Path) -> bool {
    KUSTOMIZATIONS.iter().any(|name| file.ends_with(name))
}

pub fn kustomizations_in(folder: &Path) -> Vec<PathBuf> {
    KUSTOMIZATIONS.iter().map(|name| folder.join(name)).filter(|file| file.is_file()).collect()
}

pub fn is_chart(folder: &Path) -> bool {
    let file = folder.join(CHART);
    let has_dependencies = || {
        file.is_symlink()
            || std::fs::read_to_string(&file).is_ok_and(|text| text.contains("dependencies:"))
    };
    file.is_file()
        && (CHART_PARTS.iter().any(|part| folder.join(part).is_dir()) || has_dependencies())
}

pub fn is_chart_part(path: &Path) -> bool {
    CHART_PARTS.iter().any(|part| path.ends_with(part)) && path.parent().is_some_and(is_chart)
}

pub fn is_package(path: &Path) -> bool {
    has_extension(path, &["tgz"]) && path.is_file()
}

pub fn is_helmfile(path: &Path) -> bool {
    let is_own =
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"helmfile."));
    (is_own || path.parent().is_some_and(|folder| folder.ends_with("helmfile.d")))
        && has_extension(path, &["yaml", "yml", "gotmpl"])
}

pub fn is_manifest(path: &Path) -> bool {
    has_extension(path, &["yaml", "yml", "json"])
}

pub fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|own| known.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
