//! The first reading: the Namespaces, exemptions, Nodes and so on that verdicts depend on.

use memchr::memmem;

use crate::input::manifest::{Error, Object, schema};
use crate::pod::Unreadable;
use crate::snapshot::{Installation, Kind, Snapshot};

pub fn includes(object: &Object) -> bool {
    Kind::of(&object.value).is_some() || object.kind() == Installation::KIND
}

/// Parsing is most of the work, and a document that names none of the kinds holds none. An escape
/// or a tag could spell one in another way.
pub fn may_hold_any(document: &str) -> bool {
    let places = |word: &'static str| memmem::find_iter(document.as_bytes(), word);
    let names = |kind: &Kind| {
        let (_, name, _) = kind.names();
        let mut after = places(name).map(|at| &document[at + name.len()..]);
        after.any(|rest| rest.starts_with("List") || !rest.starts_with(char::is_alphabetic))
    };
    Kind::ALL.iter().any(names)
        || [Installation::KIND, "\\", "binary"]
            .into_iter()
            .any(|word| places(word).next().is_some())
}

pub fn absorb(object: &Object, snapshot: &Snapshot) -> Result<(), Error> {
    let kind = Kind::of(&object.value);
    if kind.is_some() {
        schema::inspect(object)?;
    }
    snapshot.absorb(&object.value).map_err(|error| object.error_from(&error))?;
    let namespace = snapshot.namespace(object.name()).filter(|_| kind == Some(Kind::Namespace));
    match namespace.as_ref().and_then(|namespace| namespace.errors.first()) {
        Some(error) => Err(object.error_from(&Unreadable::at(&error.field, &error.message))),
        None => Ok(()),
    }
}
