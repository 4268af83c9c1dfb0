//! A directory that holds a file for each exemption, and that people edit too.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use serde_json::json;

use super::editing;
use super::proposal::Proposal;
use crate::exemption::{Exemption, Spec};
use crate::input::manifest::{Decoded, Error, Source};
use crate::pod::Unreadable;
use crate::snapshot::{Kind, Snapshot};

/// The default one is nowhere, and empty.
#[derive(Default)]
pub struct Directory {
    path: PathBuf,
    /// By name.
    files: BTreeMap<String, (Arc<Exemption>, PathBuf)>,
    /// By namespace and service account: the exemptions that are for those alone, each alone in its
    /// file. The others count as they are.
    revisable: HashMap<(String, String), Vec<Arc<Exemption>>>,
    /// Of the files that could be read, so that no new exemption takes one.
    stems: Vec<String>,
    /// Why the others could not.
    pub errors: Vec<Error>,
}

impl Directory {
    /// Reads the files. The snapshot loses the exemptions that are to be revised, so that their
    /// workloads' needs show in full, and gains the others.
    pub fn open(path: &Path, snapshot: &Snapshot) -> anyhow::Result<Self> {
        let unusable = || format!("cannot use the directory {}", path.display());
        std::fs::create_dir_all(path).with_context(unusable)?;
        let entries = path.read_dir().and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.with_context(unusable)?;
        files.retain(|file| file.extension().is_some_and(|it| it == "yaml" || it == "yml"));
        files.retain(|file| !stem(file).starts_with('.') && stem(file) != "kustomization");
        files.sort_by_key(|file| stem(file));

        let mut directory = Self { path: path.to_owned(), ..Self::default() };
        for file in files {
            match directory.take(&file, snapshot) {
                Ok(()) => directory.stems.push(stem(&file)),
                Err(error) => directory.errors.push(error),
            }
        }
        let revisable: HashSet<_> =
            directory.revisable.values().flatten().map(|exemption| &*exemption.name).collect();
        snapshot.retain(Kind::Exemption, |name| !revisable.contains(name));
        Ok(directory)
    }

    fn take(&mut self, file: &Path, snapshot: &Snapshot) -> Result<(), Error> {
        let mut objects = Vec::new();
        source(file).read(|read| objects.push(read));
        let objects = objects.into_iter().collect::<Result<Vec<_>, _>>()?;
        for object in objects.iter().filter(|it| Kind::of(&it.value) == Some(Kind::Exemption)) {
            let read = Exemption::from_value(&object.value);
            let exemption = Arc::new(read.map_err(|error| object.error_from(&error))?);
            if let Some((_, first)) = self.files.get(&exemption.name) {
                return Err(object.error(format!("{} has this exemption too", first.display())));
            }
            match account_of(&exemption).filter(|_| objects.len() == 1) {
                Some(account) => self.revisable.entry(account).or_default().push(exemption.clone()),
                None => {
                    absorb_undated(&exemption, snapshot).map_err(|it| object.error_from(&it))?
                }
            }
            self.files.insert(exemption.name.clone(), (exemption, file.to_owned()));
        }
        Ok(())
    }

    pub fn exemptions(&self) -> impl Iterator<Item = &Arc<Exemption>> {
        self.files.values().map(|(exemption, _)| exemption)
    }

    /// Those that no new exemption may have.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.files.keys().chain(&self.stems).cloned()
    }

    pub fn written_for(&self, namespace: &str, account: &str) -> Vec<Arc<Exemption>> {
        let key = (namespace.to_owned(), account.to_owned());
        self.revisable.get(&key).cloned().unwrap_or_default()
    }

    pub fn is_revisable(&self, exemption: &Exemption) -> bool {
        let others = account_of(exemption).and_then(|account| self.revisable.get(&account));
        others.into_iter().flatten().any(|other| other.name == exemption.name)
    }

    /// Where the exemption is, or will be.
    pub fn file(&self, name: &str) -> PathBuf {
        let known = self.files.get(name).map(|(_, file)| file.clone());
        known.unwrap_or_else(|| self.path.join(format!("{name}.yaml")))
    }

    /// All at once, and never over a file that is there, such as one that could not be read.
    pub fn create(&self, name: &str, text: &[u8]) -> anyhow::Result<()> {
        let file = self.file(name);
        ensure!(!file.exists(), "{name} is not written, as {} is in the way", file.display());
        let write = || {
            let open = |path: &Path| std::fs::File::create_new(path);
            let mut new = tempfile::Builder::new().make_in(&self.path, open)?;
            new.write_all(text)?;
            new.as_file().sync_all()?;
            std::io::Result::Ok(new.persist_noclobber(&file).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn revise(&self, proposal: &Proposal) -> anyhow::Result<()> {
        let file = self.file(&proposal.exemption().name);
        let mut source = source(&file);
        let original = Decoded::new(&source.contents()?);
        ensure!(!original.lossy, "{} is left alone: it is not valid UTF-8", file.display());
        let text = editing::revised(source.name(), &original.content, proposal);
        let text = text.map_err(|why| anyhow!("{} is left alone: {why}", file.display()))?;
        Ok(source.replace(&original.encode(&text))?)
    }
}

/// What a file's expired exemption covers still counts as granted. The expiry is reported by itself.
pub fn absorb_undated(exemption: &Exemption, snapshot: &Snapshot) -> Result<(), Unreadable> {
    let spec = Spec { expires: None, ..exemption.spec.clone() };
    snapshot.apply(Kind::Exemption, &json!({"metadata": {"name": exemption.name}, "spec": spec}))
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
    let [namespace] = scope.namespaces.as_deref()? else { return None };
    let [account] = scope.service_accounts.as_deref()? else { return None };
    let is_plain = scope.namespace_selector.is_none() && !exemption.is_personal();
    is_plain.then(|| (namespace.clone(), account.clone()))
}
