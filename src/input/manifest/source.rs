//! A file or a pipe, as a stream of text.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::{NamedTempFile, SpooledTempFile};

use super::error::Error;
use super::layout::Duplicate;
use super::object::Object;
use super::split::Documents;
use super::stream;
use super::text::{decoded, next_piece};

/// What a pipe delivers beyond this is kept in a temporary file.
const SPOOL_BYTES: usize = 16 << 20;

/// A file or standard input. It can be read more than once.
pub struct Source {
    name: Arc<str>,
    content: Content,
}

enum Content {
    File(PathBuf),
    Piped(SpooledTempFile),
}

impl Source {
    pub fn file(name: &str, path: &Path) -> Self {
        Self { name: name.into(), content: Content::File(path.to_owned()) }
    }

    pub fn piped(name: &str, mut pipe: impl Read) -> Result<Self, Error> {
        let mut spool = SpooledTempFile::new(SPOOL_BYTES);
        io::copy(&mut pipe, &mut spool).map_err(|error| Error::of_file(name, error))?;
        Ok(Self { name: name.into(), content: Content::Piped(spool) })
    }

    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// The file, unless the text came through a pipe.
    pub fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::File(path) => Some(path),
            Content::Piped(_) => None,
        }
    }

    /// Everything at once. [`Self::read`] needs far less memory.
    pub fn contents(&mut self) -> Result<Vec<u8>, Error> {
        let mut contents = Vec::new();
        let read = self.bytes().and_then(|mut bytes| bytes.read_to_end(&mut contents));
        read.map_err(|error| Error::of_file(&self.name, error))?;
        Ok(contents)
    }

    /// Gives the file new contents. A reader, or a crash, finds the old or the new, never a part.
    pub fn replace(&self, contents: &[u8]) -> Result<(), Error> {
        let path = self.path().ok_or(io::ErrorKind::Unsupported.into());
        path.and_then(|path| replace_file(path, contents))
            .map_err(|error| Error::of_file(&self.name, format_args!("cannot write: {error}")))
    }

    fn bytes(&mut self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &mut self.content {
            Content::File(path) => Box::new(File::open(path)?),
            Content::Piped(spool) => {
                spool.rewind()?;
                Box::new(spool)
            }
        })
    }

    /// Visits each object in turn and keeps none. A broken document is visited as an error, and
    /// those after it are still read.
    pub fn read(&mut self, visit: impl FnMut(Result<Object, Error>)) {
        self.visit_wanted(|_| true, visit);
    }

    /// As [`Self::read`], but may leave out the documents whose text is not wanted.
    pub fn skim(&mut self, is_wanted: fn(&str) -> bool, visit: impl FnMut(Result<Object, Error>)) {
        // A word can lie across two pieces.
        let mut last = String::new();
        let has_any =
            self.pieces().any(|piece| is_wanted(&(std::mem::replace(&mut last, piece) + &last)));
        if has_any {
            self.visit_wanted(is_wanted, visit);
        }
    }

    fn visit_wanted(
        &mut self,
        is_wanted: fn(&str) -> bool,
        mut visit: impl FnMut(Result<Object, Error>),
    ) {
        let name = self.name.clone();
        match self.bytes() {
            Ok(bytes) => {
                stream::objects(
                    &name,
                    Documents::new(&mut decoded(bytes), 1),
                    is_wanted,
                    &mut visit,
                );
            }
            Err(error) => visit(Err(Error::of_file(&name, error))),
        }
    }

    /// As [`Self::read`], on several threads. The results are in order.
    pub fn map<T: Send>(
        &mut self,
        work: impl Fn(Result<Object, Error>) -> Option<T> + Sync,
    ) -> Vec<T> {
        let name = self.name.clone();
        match self.bytes() {
            Ok(bytes) => stream::map_objects(&name, Documents::new(&mut decoded(bytes), 1), work),
            Err(error) => Vec::from_iter(work(Err(Error::of_file(&name, error)))),
        }
    }

    /// Its text, some lines at a time, as far as it can be read.
    pub fn pieces(&mut self) -> impl Iterator<Item = String> {
        let mut text = self.bytes().ok().map(decoded);
        std::iter::from_fn(move || {
            next_piece(text.as_mut()?).ok().filter(|piece| !piece.is_empty())
        })
    }
}

/// Reads a file of at most one document, such as the configuration. A key given twice is an error.
pub fn read_single(path: &Path) -> Result<Option<Object>, Error> {
    let name = path.to_string_lossy();
    single_in(&name, File::open(path).map_err(|error| Error::of_file(&name, error))?)
}

/// As [`read_single`], from elsewhere than a file.
pub fn single_in(name: &str, bytes: impl Read) -> Result<Option<Object>, Error> {
    let mut documents = stream::whole_documents(&name.into(), &mut decoded(bytes)).into_iter();
    let Some(only) = documents.next().transpose()? else {
        return Ok(None);
    };
    if let Some(second) = documents.next().transpose()? {
        return Err(second.error("a second document, where one is expected"));
    }
    match only.duplicates.first() {
        Some(Duplicate { path, .. }) => {
            Err(only.error_at(path, format!("duplicate key {:?}", path[path.len() - 1])))
        }
        None => Ok(Some(only)),
    }
}

/// Keeps the file's mode, and any symbolic link to it.
fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = path.canonicalize()?;
    let old = path.metadata()?;
    if old.permissions().readonly() {
        return Err(io::Error::other("the file is read-only"));
    }
    let mut new = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(contents)?;
    #[cfg(unix)]
    {
        // Root, as in a container, must not take the file from its owner. Nobody else can help it.
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
    }
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}
