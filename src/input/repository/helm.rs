//! Helm charts: which folders are charts, how one is rendered, and which template wrote a field.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::build::{Builder, Root};
use super::walk::folders_above;
use crate::input::manifest::{self, ACTION, Error, Layer, Object, Origin, Quotable};

const FILE: &str = "Chart.yaml";
/// The folders of a chart that only Helm can read, or that hold no workload.
const PARTS: [&str; 3] = ["templates", "charts", "crds"];
const SOURCE: &str = "# Source: ";

pub struct Chart {
    folder: PathBuf,
    /// The folders and templates that were asked for.
    wanted: Vec<PathBuf>,
}

pub fn is_chart(folder: &Path) -> bool {
    let file = folder.join(FILE);
    let has_dependencies =
        || std::fs::read_to_string(&file).is_ok_and(|it| it.contains("dependencies:"));
    file.is_file() && (PARTS.iter().any(|it| folder.join(it).is_dir()) || has_dependencies())
}

/// The chart that a path is a part of, and what to render for it. A subchart that is one of the
/// PATHs is a chart of its own.
pub fn chart_of(path: &Path, is_named: bool) -> Option<(PathBuf, PathBuf)> {
    if path.ends_with(FILE) {
        return path.parent().filter(|it| is_chart(it)).map(|it| (it.into(), it.into()));
    } else if is_named && is_chart(path) {
        return None;
    }
    let parts = std::iter::once(path).chain(folders_above(path));
    let parts = parts.filter(|it| PARTS.iter().any(|part| it.ends_with(part)));
    let chart = parts.filter_map(Path::parent).find(|it| is_chart(it))?;
    Some((chart.to_owned(), path.to_owned()))
}

/// Beside its templates a chart keeps values and data, which need not be YAML until rendered.
pub fn is_plain_manifest(path: &Path) -> bool {
    let is_values = path.file_stem().is_some_and(|it| it.to_string_lossy().contains("values"));
    let is_plain =
        |page: Quotable| page.text().contains("apiVersion") && !page.text().contains("{{");
    !is_values && Quotable::read(path, "".into()).map_or(true, is_plain)
}

impl Chart {
    pub fn include(charts: &mut Vec<Self>, folder: &Path, part: &Path) {
        match charts.iter_mut().find(|it| it.folder == folder) {
            Some(chart) => chart.wanted.push(part.to_owned()),
            None => charts.push(Self { folder: folder.to_owned(), wanted: vec![part.to_owned()] }),
        }
    }

    pub fn render(&self, builder: &Builder) -> Root {
        let mut root = Root::new(builder.names.of(&self.folder.join(FILE)));
        if let Err(error) = self.fill(&mut root, builder) {
            root.errors.push(error);
        }
        root
    }

    fn fill(&self, root: &mut Root, builder: &Builder) -> Result<(), Error> {
        let page = Arc::new(Quotable::read(&self.folder.join(FILE), root.file.clone())?);
        let about = manifest::documents_in(&page.name, page.text()).into_iter().flatten().next();
        let about = about.map(|it| it.value).unwrap_or_default();
        if about["type"] == "library" {
            return Ok(());
        }
        let Some(helm) = builder.helm() else {
            let (name, namespace) = (about["name"].as_str(), &builder.selection.namespace);
            root.skip(
                "Chart",
                name.unwrap_or_default(),
                namespace,
                "helm is not on the PATH".into(),
            );
            return Ok(());
        };
        let mut command = helm.command();
        command.arg("template").arg(&self.folder);
        // Helm would fetch each schema that `values.schema.json` refers to.
        command.arg("--skip-schema-validation");
        command.arg(format!("--namespace={}", builder.selection.namespace));
        command.arg(format!("--kube-version={}.0", builder.release));
        for values in &builder.values {
            // Helm reads this flag as a line of CSV.
            command.arg(format!("--values=\"{}\"", values.to_string_lossy().replace('"', "\"\"")));
        }
        let printed = helm.output(command, builder.selection.timeout);
        let printed = printed.map_err(|cause| Error::of_file(&root.file, cause))?;

        attach(root, &self.wanted_documents(&printed, builder), builder);
        Ok(())
    }

    /// Each after the template that it was rendered from.
    fn wanted_documents<'p>(&self, printed: &'p str, builder: &Builder) -> Vec<(PathBuf, &'p str)> {
        let mut template = self.folder.join(FILE);
        let documents = manifest::split_documents(printed).filter_map(|(_, document)| {
            // The chart's name comes first, and need not be its folder's.
            let source = document.lines().find_map(|line| line.strip_prefix(SOURCE));
            if let Some((_, inner)) = source.and_then(|it| it.split_once('/')) {
                template = self.folder.join(inner);
            }
            let is_wanted = self.wanted.iter().any(|it| template.starts_with(it) || is_helper(it));
            (is_wanted && !builder.is_left_out(&template, &self.folder))
                .then(|| (template.clone(), document))
        });
        documents.collect()
    }
}

/// Puts the rendered objects into `root`, each with its origin.
fn attach(root: &mut Root, documents: &[(PathBuf, &str)], builder: &Builder) {
    let outlines: HashMap<_, _> = documents.iter().map(|(it, _)| (it, OnceLock::new())).collect();
    let read = |(template, document): &(PathBuf, &str)| {
        let name = builder.names.of(template);
        let (objects, errors) = builder.read(&name, document);
        let traced = objects.into_iter().map(|object| {
            let base = match outlines[template].get_or_init(|| outline(template, &name)) {
                Some((page, documents)) => defining(page, documents, &object),
                // A packaged subchart has no file to show, so what was rendered is shown.
                None => Layer::new(
                    Quotable::new(name.clone(), (*document).into()).into(),
                    object.clone(),
                ),
            };
            let root = root.file.clone();
            object.built_from(Origin { root, is_rendered: true, base, patches: Vec::new() })
        });
        (Vec::from_iter(traced), errors)
    };
    for (mut objects, mut errors) in documents.par_iter().map(read).collect::<Vec<_>>() {
        root.objects.append(&mut objects);
        root.errors.append(&mut errors);
    }
}

/// Any template may call what a helper defines.
fn is_helper(path: &Path) -> bool {
    path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"_"))
}

/// A template, and its documents as they read without its actions.
fn outline(path: &Path, name: &Arc<str>) -> Option<(Arc<Quotable>, Vec<Layer>)> {
    let page = Arc::new(Quotable::read(path, name.clone()).ok()?);
    let masked = without_actions(page.text());
    let documents = manifest::documents_in(name, &masked).into_iter().flatten();
    Some((page.clone(), documents.map(|it| Layer::new(page.clone(), it)).collect()))
}

/// The document that most resembles the object, or else the template's first line.
fn defining(page: &Arc<Quotable>, documents: &[Layer], object: &Object) -> Layer {
    let likeness = |it: &&Layer| {
        let written = &it.written;
        let fixed_parts = written.name().split(ACTION).filter(|it| object.name().contains(it));
        let has_same_name = written.name() == object.name();
        (written.kind() == object.kind(), has_same_name, fixed_parts.map(str::len).sum::<usize>())
    };
    let best = documents.iter().rev().max_by_key(likeness).cloned();
    best.unwrap_or_else(|| Layer::new(page.clone(), Object::blank(page.name.clone())))
}

/// Overwrites each action, and leaves every other character in its line and column. An action that
/// may print nothing, or whole lines, becomes spaces.
fn without_actions(template: &str) -> String {
    const SILENT: [&str; 8] = ["if ", "else", "end", "range ", "with ", "define ", "block ", "/*"];
    const LINE_ENDS: [char; 2] = ['\n', '\r'];
    let (mut masked, mut rest) = (String::with_capacity(template.len()), template);
    let mut opens_value = true;
    while let Some((text, from_action)) = rest.find("{{").map(|at| rest.split_at(at)) {
        let body = from_action.trim_start_matches(['{', '-', ' ']);
        let close = if body.starts_with("/*") { from_action.find("*/").unwrap_or(0) } else { 0 };
        let end = from_action[close..].find("}}").map_or(from_action.len(), |at| close + at + 2);
        let action;
        (action, rest) = from_action.split_at(end);

        let on_line = text.rsplit(LINE_ENDS).next().unwrap_or_default();
        opens_value = match on_line.trim() {
            "" => opens_value || text.contains(LINE_ENDS),
            before => before == "-" || before.ends_with(':') && on_line.ends_with(' '),
        };
        let after = rest.trim_start_matches(' ');
        let ends_value =
            after.is_empty() || after.starts_with(['\n', '\r', '#']) || after.starts_with("{{");
        let is_blank = SILENT.iter().any(|it| body.starts_with(it)) || opens_value && ends_value;
        opens_value &= is_blank;

        masked.push_str(text);
        let mut filler = if is_blank { ' ' } else { ACTION };
        for c in action.chars() {
            filler = if LINE_ENDS.contains(&c) { ' ' } else { filler };
            masked.push(if LINE_ENDS.contains(&c) { c } else { filler });
        }
    }
    masked + rest
}

#[cfg(test)]
mod tests {
    use super::without_actions;

    #[test]
    fn a_template_without_its_actions_keeps_its_keys_in_place() {
        for (template, masked) in [
            ("a: {{ .x }}\nb: 1", "a:         \nb: 1"),
            ("{{- if .x }}\n- {{ .y }}\n{{- end }}", "            \n-         \n          "),
            ("a: {{.x}}:{{.y}}", "a: ¤¤¤¤¤¤:¤¤¤¤¤¤"),
            ("{{$k}}: \"{{$v}}\"{{end}}", "¤¤¤¤¤¤: \"¤¤¤¤¤¤\"       "),
            ("{{/* }}\nb: 1 */}}\nc: {{ é", "       \n         \nc:     "),
        ] {
            for end in ["\n", "\r\n", "\r"] {
                assert_eq!(
                    without_actions(&template.replace('\n', end)),
                    masked.replace('\n', end)
                );
            }
        }
    }
}
