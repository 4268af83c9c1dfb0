//! A directory that holds a file for each exemption, and that people edit too.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Value, json};

use super::advice::{Advice, Proposal};
use crate::commands::survey::readiness::Survey;
use crate::exemption::Exemption;
use crate::exemption::spec::Pin;
use crate::input::manifest::{Decoded, Error, Source, edit};
use crate::snapshot::{Kind, Snapshot};

/// The default one is nowhere, and empty.
#[derive(Default)]
pub struct Directory {
    path: PathBuf,
    /// Exemptions for one service account of one namespace, each alone in its file. They are by
    /// namespace and account.
    revisable: BTreeMap<(String, String), Vec<(Exemption, PathBuf)>>,
    /// Other exemptions, which count as they are.
    fixed: Vec<(Exemption, PathBuf)>,
    /// Of the files that could be read, so that no new exemption takes one.
    stems: Vec<String>,
    /// Why the others could not.
    pub errors: Vec<Error>,
}

/// What saving a proposal did.
pub enum Saved {
    Created,
    Revised,
    Unchanged,
}

impl Directory {
    /// Reads the files. The snapshot loses the exemptions that are to be revised, so that their
    /// workloads' needs show in full, and gains the others.
    pub fn open(path: &Path, snapshot: &Snapshot) -> anyhow::Result<Self> {
        let unusable = || format!("cannot use the directory {}", path.display());
        std::fs::create_dir_all(path).with_context(unusable)?;
        let entries = path.read_dir().and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.with_context(unusable)?;
        files.retain(|it| {
            it.extension().is_some_and(|it| it == "yaml" || it == "yml")
                && !stem(it).starts_with('.')
        });
        files.retain(|it| stem(it) != "kustomization");
        files.sort();

        let mut directory = Self { path: path.to_owned(), ..Self::default() };
        for file in files {
            match directory.take(&file, snapshot) {
                Ok(()) => directory.stems.push(stem(&file)),
                Err(error) => directory.errors.push(error),
            }
        }
        let revisable: HashSet<_> =
            directory.revisable.values().flatten().map(|it| &*it.0.name).collect();
        snapshot.retain(Kind::Exemption, |name| !revisable.contains(name));
        Ok(directory)
    }

    fn take(&mut self, file: &Path, snapshot: &Snapshot) -> Result<(), Error> {
        let mut objects = Vec::new();
        source(file).read(|read| objects.push(read));
        let objects = objects.into_iter().collect::<Result<Vec<_>, _>>()?;
        for object in objects.iter().filter(|it| Kind::of(&it.value) == Some(Kind::Exemption)) {
            let exemption =
                Exemption::from_value(&object.value).map_err(|it| object.error_from(&it))?;
            match account_of(&exemption).filter(|_| objects.len() == 1) {
                Some(account) => {
                    self.revisable.entry(account).or_default().push((exemption, file.to_owned()))
                }
                None => {
                    snapshot.absorb(&object.value).map_err(|it| object.error_from(&it))?;
                    self.fixed.push((exemption, file.to_owned()));
                }
            }
        }
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = &(Exemption, PathBuf)> {
        self.revisable.values().flatten().chain(&self.fixed)
    }

    /// Those that no new exemption may have.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.all().map(|it| it.0.name.clone()).chain(self.stems.iter().cloned())
    }

    pub(super) fn written_for(&self, namespace: &str, account: &str) -> Vec<&Exemption> {
        let files = self.revisable.get(&(namespace.to_owned(), account.to_owned()));
        files.into_iter().flatten().map(|it| &it.0).collect()
    }

    /// `text` is what its file is to hold if it has none yet.
    pub fn save(&self, proposal: &Proposal, text: &[u8]) -> anyhow::Result<(Saved, PathBuf)> {
        let exemption = &proposal.exemption;
        let mut files =
            account_of(exemption).and_then(|it| self.revisable.get(&it)).into_iter().flatten();
        match files.find(|it| it.0.name == exemption.name) {
            Some((old, file)) if old.spec == exemption.spec => Ok((Saved::Unchanged, file.clone())),
            Some((_, file)) => revise(file, proposal).map(|()| (Saved::Revised, file.clone())),
            None => {
                let file = self.path.join(format!("{}.yaml", exemption.name));
                let (name, is_taken) = (&exemption.name, file.exists());
                anyhow::ensure!(
                    !is_taken,
                    "{name} is not written, as {} is in the way",
                    file.display()
                );
                create(&file, text).with_context(|| format!("cannot write {}", file.display()))?;
                Ok((Saved::Created, file))
            }
        }
    }

    /// The files that nothing needs, among those whose workloads were all read.
    pub fn unneeded(&self, survey: &Survey, advice: &[Advice]) -> Vec<&Path> {
        let proposed = advice.iter().flat_map(|it| &it.proposals).map(|it| &it.exemption.name);
        let relied_on = survey.workloads().flat_map(|(_, it)| &it.found.exemptions);
        let needed: HashSet<_> =
            proposed.chain(relied_on).chain(advice.iter().flat_map(|it| &it.untouched)).collect();
        let reading = &survey.reading;
        let was_read = |name: &String| {
            let is_listed = survey.namespaces.binary_search_by(|it| it.name().cmp(name)).is_ok();
            (is_listed || !reading.is_filtered) && !reading.unread.contains_key(name)
        };
        let is_idle = |it: &Exemption| {
            let scope = &it.spec.scope;
            let is_known = match &scope.namespaces {
                Some(names) => names.iter().all(was_read),
                None => !reading.is_filtered && reading.unread.is_empty(),
            };
            is_known && !reading.has_blind_spot && !it.is_personal() && !needed.contains(&it.name)
        };
        let in_use: HashSet<_> = self.all().filter(|it| !is_idle(&it.0)).map(|it| &it.1).collect();
        let mut files: Vec<_> = self
            .all()
            .map(|it| &it.1)
            .filter(|it| !in_use.contains(it))
            .map(PathBuf::as_path)
            .collect();
        files.sort_unstable();
        files.dedup();
        files
    }
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn source(file: &Path) -> Source {
    Source::file(&file.to_string_lossy(), file)
}

/// The namespace and the service account of an exemption that `recommend` could have written.
fn account_of(exemption: &Exemption) -> Option<(String, String)> {
    let scope = &exemption.spec.scope;
    let ([namespace], [account]) =
        (scope.namespaces.as_deref()?, scope.service_accounts.as_deref()?)
    else {
        return None;
    };
    let is_plain = scope.namespace_selector.is_none() && !exemption.is_personal();
    is_plain.then(|| (namespace.clone(), account.clone()))
}

/// All at once, and never over a file that is there, such as one that could not be read.
fn create(file: &Path, text: &[u8]) -> std::io::Result<()> {
    let open = |path: &Path| std::fs::File::create_new(path);
    let mut new = tempfile::Builder::new().make_in(file.parent().unwrap_or(file), open)?;
    new.write_all(text)?;
    new.as_file().sync_all()?;
    new.persist_noclobber(file)?;
    Ok(())
}

/// In steps that each only add to a list or only take from it, which is what keeps a comment
/// beside its item.
fn revise(file: &Path, proposal: &Proposal) -> anyhow::Result<()> {
    let mut source = source(file);
    let original = Decoded::new(&source.contents()?);
    anyhow::ensure!(!original.lossy, "{} is left alone: it is not valid UTF-8", file.display());
    let mut text = original.content.clone();
    for step in [add, trim, drop_entries, drop_old_pins, add_pins] {
        let (edited, outcomes) = edit::rewrite(source.name(), &text, |object| {
            let mut wanted = object.value.clone();
            step(&mut wanted["spec"], proposal);
            (wanted, ())
        });
        if let Some(why) = outcomes.iter().find_map(|it| it.left_alone) {
            anyhow::bail!("{} is left alone: {why}", file.display());
        }
        text = edited;
    }
    Ok(source.replace(&original.encode(&text))?)
}

const LISTS: [&str; 2] = ["values", "containers"];

fn add(spec: &mut Value, proposal: &Proposal) {
    let wanted = json!(proposal.exemption.spec);
    if let Some(selector) = wanted["match"].get("podSelector") {
        spec["match"]["podSelector"] = selector.clone();
    }
    let Some(entries) = spec["allow"].as_array_mut() else {
        return;
    };
    for (index, allow) in proposal.places.iter().enumerate().filter(|it| it.1.is_some()) {
        let allow = json!(allow);
        match entries.get_mut(index).map(|it| it.get_mut("values").and_then(Value::as_array_mut)) {
            None => entries.push(allow),
            Some(None) => {}
            Some(Some(values)) => {
                let wanted = allow["values"].as_array().into_iter().flatten();
                values.extend(Vec::from_iter(wanted.filter(|it| !values.contains(it)).cloned()));
            }
        }
    }
}

fn trim(spec: &mut Value, proposal: &Proposal) {
    for (entry, allow) in spec["allow"].as_array_mut().into_iter().flatten().zip(&proposal.places) {
        let allow = json!(allow);
        for key in LISTS {
            if let (Some(items), Some(wanted)) =
                (entry.get_mut(key).and_then(Value::as_array_mut), allow[key].as_array())
            {
                items.retain(|it| wanted.contains(it));
            }
        }
    }
}

fn drop_old_pins(spec: &mut Value, proposal: &Proposal) {
    let is_kept = serde_json::from_value(spec["pins"].clone())
        .is_ok_and(|it: Option<Vec<Pin>>| it == proposal.exemption.spec.pins);
    if let Some(spec) = spec.as_object_mut().filter(|_| !is_kept) {
        spec.shift_remove("pins");
    }
}

fn add_pins(spec: &mut Value, proposal: &Proposal) {
    if let Some(pins) = proposal.exemption.spec.pins.as_ref().filter(|_| spec["pins"].is_null()) {
        spec["pins"] = json!(pins);
    }
}

fn drop_entries(spec: &mut Value, proposal: &Proposal) {
    let mut places = proposal.places.iter();
    if let Some(entries) = spec["allow"].as_array_mut() {
        entries.retain(|_| places.next().is_some_and(Option::is_some));
    }
}
