//! A file or a pipe, as a stream of text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tempfile::{NamedTempFile, SpooledTempFile};

use super::split::Documents;
use super::{Error, Object, stream};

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
        self.skim(|_| true, visit);
    }

    /// As [`Self::read`], but may leave out the documents whose text is not wanted.
    pub fn skim(
        &mut self,
        is_wanted: fn(&str) -> bool,
        mut visit: impl FnMut(Result<Object, Error>),
    ) {
        let name = self.name.clone();
        match self.bytes() {
            Ok(bytes) => {
                let mut text = decoded(bytes);
                let mut documents = Documents::new(&mut text, 1);
                documents.is_wanted = is_wanted;
                stream::objects_of(&name, documents, &mut visit);
            }
            Err(error) => visit(Err(Error::of_file(&name, error))),
        }
    }
}

/// Reads a file of at most one document, such as the configuration. A key given twice is an error.
pub fn read_single(path: &Path) -> Result<Option<Object>, Error> {
    let name = path.to_string_lossy();
    single_in(&name, File::open(path).map_err(|error| Error::of_file(&name, error))?)
}

/// As [`read_single`], from elsewhere than a file.
pub fn single_in(name: &str, bytes: impl Read) -> Result<Option<Object>, Error> {
    let name: Arc<str> = name.into();
    stream::single(&name, &mut decoded(bytes)).map_err(|fault| fault.in_file(&name))
}

/// UTF-8, or the UTF-16 that a byte-order mark announces.
pub(super) fn decoded(bytes: impl Read) -> impl BufRead {
    BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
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
