//! What a kustomization refers to, and the copy of it that Kustomize is given.
//!
//! Kustomize has no switch that keeps it from fetching, and reads some entries in two ways. So it
//! never sees a kustomization of the repository. It sees a copy in which each path is one that was
//! written here, and from which whatever is not plainly in the repository is left out.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

pub use super::entries::Role;
use super::entries::{self, REFERENCES, is_empty, keys, strings};
use crate::input::manifest::{self, Error, Layer, Part};
use crate::input::repository::boundary::{Repository, joined, relative};
use crate::input::repository::layout::{KUSTOMIZATIONS, kustomizations_in};
use crate::pod::descendant;

/// The key of annotations for every object, in a kustomization and in a built-in plugin's configuration.
const ANNOTATIONS: [&str; 2] = ["commonannotations", "annotations"];

pub struct TargetedPatch {
    /// Null, if the patch names its object itself or is for all.
    pub target: Value,
    pub documents: Vec<Layer>,
}

/// A file beside the copy.
pub enum Attachment {
    Copy(PathBuf),
    Text(String),
    /// An address, and the place of its entry.
    Remote(String, Error),
}

/// Keys of a kustomization, and where they are written.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub value: &'a Value,
    pub layer: &'a Layer,
    pub at: &'a [String],
}

#[derive(Default)]
pub struct Kustomization {
    pub folder: PathBuf,
    pub file: PathBuf,
    /// Its own text, or else its deployer's. Nothing, if it cannot be read.
    pub own: Option<Layer>,
    /// What Kustomize is given.
    pub copy: Value,
    /// By their paths from the copy's folder.
    pub attachments: Vec<(PathBuf, Attachment)>,
    /// Under `--fetch`, the copy holds an address that Kustomize is to follow.
    pub is_online: bool,
    /// Canonical.
    pub uses: Vec<(PathBuf, Role)>,
    /// In the order applied.
    pub patches: Vec<TargetedPatch>,
    /// Annotations and replacements, which are applied once objects have their new names.
    pub late_patches: Vec<TargetedPatch>,
    /// What the copy lacks, and why.
    pub omissions: Vec<Error>,
    pub errors: Vec<Error>,
}

impl Kustomization {
    /// With a deployer's settings, the folder needs no kustomization of its own.
    pub fn read(
        folder: &Path,
        settings: Option<Settings>,
        repository: &Repository,
        may_fetch: bool,
    ) -> Self {
        let files = kustomizations_in(folder);
        let file = files.first().cloned().unwrap_or_else(|| folder.join(KUSTOMIZATIONS[0]));
        let fault = |cause| Error::of_file(&repository.name(&file), cause);
        let read = Self { folder: folder.into(), file: file.clone(), ..Self::default() };
        let mut copier = Copier { repository, may_fetch, seen: HashSet::new(), read };
        let own = match files.len() {
            0 if settings.is_some() => Ok(None),
            0 => Err(fault("the folder has no kustomization.yaml")),
            1 => copier.documents(&file).and_then(|all| {
                let first = all.into_iter().next().filter(|first| first.written.value.is_object());
                first.map(Some).ok_or_else(|| fault("it is empty, or no mapping"))
            }),
            _ => Err(fault("its folder has a second kustomization")),
        };
        // Kustomize refuses a kustomization with no setting, as one may be once a part is left out.
        let mut copy = json!({"buildMetadata": []});
        match own {
            Ok(own) => {
                for settings in own.iter().map(Settings::of).chain(settings) {
                    entries::amend(&mut copy, &copier.follow(settings));
                }
                copier.read.own = own.or(settings.map(|settings| settings.layer.clone()));
            }
            Err(error) => copier.read.errors.push(error),
        }
        Self { copy, ..copier.read }
    }

    /// The value of a key at the top, which is given in lower case.
    pub fn setting(&self, key: &str) -> Option<&str> {
        strings(&self.copy, key).pop().map(|(_, text)| text)
    }

    pub fn used_as(&self, roles: &[Role]) -> impl Iterator<Item = &Path> {
        self.uses.iter().filter(|(_, role)| roles.contains(role)).map(|(path, _)| path.as_path())
    }

    /// Gives the entry that leads to it. A ConfigMap takes its key from the file's name.
    pub fn attach(&mut self, name: impl AsRef<Path>, attachment: Attachment) -> String {
        let path = Path::new(".plimsoll").join(self.attachments.len().to_string()).join(name);
        self.attach_at(path, attachment)
    }

    fn attach_at(&mut self, path: PathBuf, attachment: Attachment) -> String {
        let entry = entry_for(&path);
        self.attachments.push((path, attachment));
        entry
    }
}

/// No address starts with a dot.
pub fn entry_for(relative: &Path) -> String {
    format!("./{}", relative.display())
}

impl<'a> Settings<'a> {
    fn of(layer: &'a Layer) -> Self {
        Self { value: &layer.written.value, layer, at: &[] }
    }

    fn within(self, at: &[String]) -> Vec<String> {
        [self.at, at].concat()
    }

    fn error(self, at: &[String], cause: impl ToString) -> Error {
        self.layer.place(&self.within(at)).error(cause)
    }
}

struct Copier<'a> {
    repository: &'a Repository,
    may_fetch: bool,
    /// The plugin configurations that are being read, which may name each other.
    seen: HashSet<PathBuf>,
    read: Kustomization,
}

impl Copier<'_> {
    fn omit<T>(&mut self, why: Error) -> Option<T> {
        self.read.omissions.push(why);
        None
    }

    fn ok<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.read.errors.push(error)).ok()
    }

    fn documents(&self, path: &Path) -> Result<Vec<Layer>, Error> {
        let page = self.repository.read(path)?;
        let documents = manifest::documents_in(&page.name, page.text()).into_iter();
        documents.map(|document| Ok(Layer::new(Arc::clone(&page), document?))).collect()
    }

    /// Gives the copy of a kustomization or of a plugin's configuration.
    fn follow(&mut self, from: Settings) -> Value {
        let (mut copy, mut left_out) = (from.value.clone(), Vec::new());
        for (folded, key, value) in keys(from.value).filter(|(_, _, value)| !is_empty(value)) {
            let at = vec![key.clone()];
            if folded.starts_with("helmchart") {
                let cause = "it needs Kustomize's Helm plugin, which is never run";
                self.read.omissions.push(from.error(&at, cause));
                left_out.push(at);
            } else if ANNOTATIONS.contains(&&*folded) && value.is_object() {
                let documents = vec![from.layer.only(Part::Annotations(from.within(&at).into()))];
                self.read.late_patches.push(TargetedPatch { target: Value::Null, documents });
            }
        }
        for (keys, role) in REFERENCES {
            for (at, text) in strings(from.value, keys) {
                // A generator's file may be written `key=path`.
                let start =
                    text.find('=').filter(|_| keys.ends_with("files")).map_or(0, |at| at + 1);
                let (key, path) = text.split_at(start);
                match self.refer(from, &at, path, *role) {
                    Some(entry) => entries::set(&mut copy, &at, format!("{key}{entry}").into()),
                    None => left_out.push(at),
                }
            }
        }
        self.note_replacements(from.layer, "replacements.targets.fieldpaths");
        entries::remove(&mut copy, &left_out);
        copy
    }

    fn note_replacements(&mut self, layer: &Layer, keys: &str) {
        for (at, _) in strings(&layer.written.value, keys) {
            let entry = descendant(&layer.written.value, &at[..at.len().saturating_sub(2)]);
            let documents = vec![layer.only(Part::FieldPath(at.into()))];
            let target = entry["select"].clone();
            self.read.late_patches.push(TargetedPatch { target, documents });
        }
    }

    /// What the copy has in place of an entry, if anything.
    fn refer(&mut self, from: Settings, at: &[String], text: &str, role: Role) -> Option<String> {
        let folder = self.read.folder.clone();
        let written = joined(&folder, text);
        let (entry, documents) = if entries::is_inline(role, at, text) {
            let is_text = entries::is_never_a_path(at);
            if !is_text && written.exists() {
                return self.omit(from.error(at, "an entry is both YAML and the name of a file"));
            }
            let documents = self.ok(entries::inline(from.layer, &from.within(at), text))?;
            let in_file = || self.read.attach("inline.yaml", Attachment::Text(text.into()));
            ((!is_text).then(in_file).unwrap_or(text.into()), documents)
        } else if self.may_fetch && role != Role::Plugin && is_address(text, &written) {
            self.read.is_online |= role != Role::Resource;
            let remote = Attachment::Remote(text.into(), from.error(at, ""));
            let cached = (role == Role::Resource).then(|| self.read.attach("remote.yaml", remote));
            return Some(cached.unwrap_or(text.into()));
        } else {
            let real = self.resolve(&folder, from, at, text)?;
            let documents = self.load(real.clone(), role)?;
            let entry = if real.is_dir() {
                entry_for(&relative(&folder, &real))
            } else if let Ok(below) = written.strip_prefix(&folder) {
                self.read.attach_at(below.to_owned(), Attachment::Copy(real))
            } else {
                // Flux reads any file of the repository, and Kustomize only those below the folder.
                self.read.attach(written.file_name()?, Attachment::Copy(real))
            };
            (entry, documents)
        };
        match role {
            Role::Plugin => return self.configure(&documents),
            Role::Replacements => {
                documents
                    .iter()
                    .for_each(|layer| self.note_replacements(layer, "targets.fieldpaths"));
            }
            Role::Patch => {
                let target = descendant(from.value, &at[..at.len() - 1])["target"].clone();
                self.read.patches.push(TargetedPatch { target, documents });
            }
            _ => {}
        }
        Some(entry)
    }

    /// The canonical path of a file or a folder in the repository.
    fn resolve(
        &mut self,
        folder: &Path,
        from: Settings,
        at: &[String],
        text: &str,
    ) -> Option<PathBuf> {
        const OUTSIDE: &str = "it uses a file outside the repository, which is never read";
        let written = joined(folder, text);
        if is_address(text, &written) {
            // The address itself may hold a password.
            let cause = match self.may_fetch {
                true => "it uses the remote configuration of a plugin, which is never fetched",
                false => "it uses a remote file or base, which only --fetch fetches",
            };
            return self.omit(from.error(at, cause));
        }
        let real = written.canonicalize();
        let is_inside = |real: &PathBuf| self.repository.holds(real);
        let leads_out = |real: &PathBuf| {
            let mut files =
                kustomizations_in(real).into_iter().flat_map(|file| file.canonicalize());
            !is_inside(real) || files.any(|file| !is_inside(&file))
        };
        if !is_inside(&written) || real.as_ref().is_ok_and(leads_out) {
            return self.omit(from.error(at, OUTSIDE));
        }
        self.ok(real.map_err(|error| from.error(at, format!("{text}: {error}"))))
    }

    /// The documents of a patch or of a plugin's configuration.
    fn load(&mut self, path: PathBuf, role: Role) -> Option<Vec<Layer>> {
        let is_folder = path.is_dir();
        let role = if role == Role::Resource && is_folder { Role::Base } else { role };
        self.read.uses.push((path.clone(), role));
        let documents = match role {
            Role::Plugin if !self.seen.insert(path.clone()) => Ok(Vec::new()),
            Role::Plugin if is_folder => return self.configurations_in(&path),
            Role::Plugin | Role::Patch | Role::Replacements => self.documents(&path),
            Role::Base | Role::Component => Ok(Vec::new()),
            _ if path.is_file() => Ok(Vec::new()),
            _ => Err(Error::of_file(&self.repository.name(&path), "it is not a regular file")),
        };
        self.ok(documents)
    }

    /// A kustomization that edits them could put an address into a configuration.
    fn configurations_in(&mut self, folder: &Path) -> Option<Vec<Layer>> {
        let mut configurations = Vec::new();
        for file in kustomizations_in(folder) {
            for layer in self.ok(self.documents(&file))? {
                let from = Settings::of(&layer);
                if !entries::is_passive(from.value) {
                    let cause = "it builds the configuration of a plugin, which is never run";
                    return self.omit(from.error(&[], cause));
                }
                for (at, text) in
                    ["resources", "bases"].map(|key| strings(from.value, key)).concat()
                {
                    let path = self.resolve(folder, from, &at, text)?;
                    configurations.extend(self.load(path, Role::Plugin)?);
                }
            }
        }
        Some(configurations)
    }

    /// Gives the entry for the copies of those configurations that can be used whole.
    fn configure(&mut self, configurations: &[Layer]) -> Option<String> {
        let mut copies = Vec::new();
        for layer in configurations {
            let (written, known) = (&layer.written, self.read.omissions.len());
            // Kustomize reads these with another parser, for which a merge key means something else.
            let is_built_in = written.api_version() == "builtin"
                && !written.shares_text()
                && !written.kind().starts_with("Helm")
                && written.value.get("items").is_none();
            if is_built_in {
                let copy = self.follow(Settings::of(layer));
                copies.extend((self.read.omissions.len() == known).then(|| copy.to_string()));
            } else {
                let cause = format!("it needs the plugin {}, which is never run", written.kind());
                self.read.omissions.push(layer.place(&[]).error(cause));
            }
        }
        let text = (!copies.is_empty()).then(|| copies.join("\n---\n"))?;
        Some(self.read.attach("plugin.yaml", Attachment::Text(text)))
    }
}

fn is_address(text: &str, written: &Path) -> bool {
    !text.starts_with("./") && entries::is_remote(text)
        || entries::starts_with_host(text) && !written.exists()
}
